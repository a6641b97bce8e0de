"""`softmax-lab predict`."""

import glob
import json
import os
import shutil
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import SpooledTemporaryFile

from softmax_core.errors import LabError
from softmax_core.files import write_for_user
from softmax_core.formatting import digits
from softmax_core.messages import count, printable, quoted
from softmax_core.prediction import Answers, answer_paths, answers_csv
from softmax_core.storage.model_file import load_model
from softmax_ui.cli import print_notes
from softmax_ui.cli.flags import check_csv_out, parse_threshold

MAX_BUFFER = 1 << 26  # past this, output waits in a temporary file


def run(args: Namespace) -> int:
    files = [file for word in args.files for file in _expand(word)]
    if args.out:
        check_csv_out(Path(args.out), files, "predictions", [b'"predicted', b',"warning'])
    model, total = load_model(args.model), 0
    if threshold := parse_threshold(args.threshold, model):
        name = quoted(model.classes[threshold.positive])
        print_notes(f"Naming {name} whenever its probability is above {threshold.probability:g}.")
    # Standard output gets all of the answers or, after a refusal, none.
    with SpooledTemporaryFile(MAX_BUFFER, "w+", encoding="utf-8") as output:

        def printed() -> Iterator[Answers]:
            nonlocal total
            for answers in answer_paths(model, files, args.sheet, print_notes):
                answers = replace(answers, threshold=threshold)
                if args.json:
                    records = ", ".join(map(json.dumps, answers.records()))
                    output.write((", " if total else "[") + records)
                elif not args.out:
                    output.write("".join(map(_line, answers.records(probabilities=False))))
                total += len(answers.sources)
                yield answers

        if args.out:
            write_for_user(Path(args.out), answers_csv(printed(), len(files) > 1))
            print_notes(f"Wrote {count(total, 'prediction')} to {args.out}.")
        else:
            deque(printed(), maxlen=0)
        output.write("]\n" if args.json else "")
        output.seek(0)
        shutil.copyfileobj(output, sys.stdout)
    return 0


def _expand(word: str) -> list[str]:
    """Windows' shells leave * and ? to the program. To them, a bracket is no wildcard."""
    if not {"*", "?"} & set(word) or os.path.lexists(word):
        return [word]
    if matches := glob.glob(word.replace("[", "[[]")):  # noqa: PTH207 - it may be absolute
        return sorted(matches)
    raise LabError(f"No file matches {word}. Check the folder and the pattern.")


def _line(record: dict) -> str:
    if "value" in record:
        answer = [digits(record["value"], 8).replace(",", "")]
    else:
        confidence = "unknown" if record.get("extrapolated") else f"{record['confidence']:.1%}"
        answer = [record["label"], confidence]
    cells = [record["source"], *answer, *filter(None, [record.get("warning")])]
    return "\t".join(map(printable, cells)) + "\n"
