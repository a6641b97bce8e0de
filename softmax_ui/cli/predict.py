"""`softmax-lab predict`."""

import json
import shutil
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile

from softmax_core.errors import LabError
from softmax_core.files import check_writable, write_for_user
from softmax_core.formatting import digits
from softmax_core.messages import count
from softmax_core.prediction import Answers, answer_paths, answers_csv
from softmax_core.storage.model_file import load_model
from softmax_ui.cli import print_notes
from softmax_ui.text import printable

MAX_BUFFER = 1 << 26  # past this, output waits in a temporary file


def run(args: Namespace) -> int:
    if args.out:
        _check_out(Path(args.out), args.files)
    model, total = load_model(args.model), 0
    # Standard output gets all of the answers or, after a refusal, none.
    with SpooledTemporaryFile(MAX_BUFFER, "w+", encoding="utf-8") as output:

        def printed() -> Iterator[Answers]:
            nonlocal total
            for answers in answer_paths(model, args.files, args.sheet, print_notes):
                if args.json:
                    records = ", ".join(map(json.dumps, answers.records()))
                    output.write((", " if total else "[") + records)
                elif not args.out:
                    output.write("".join(map(_line, answers.records(probabilities=False))))
                total += len(answers.sources)
                yield answers

        if args.out:
            write_for_user(Path(args.out), answers_csv(printed(), len(args.files) > 1))
            print_notes(f"Wrote {count(total, 'prediction')} to {args.out}.")
        else:
            deque(printed(), maxlen=0)
        output.write("]\n" if args.json else "")
        output.seek(0)
        shutil.copyfileobj(output, sys.stdout)
    return 0


def _check_out(path: Path, files: list[str]) -> None:
    """Only earlier predictions are replaced."""
    if path.suffix.lower() != ".csv":
        raise LabError(f"Predictions are written as CSV, so end {path} with .csv.")
    if (start := check_writable(path)) and path.resolve() in [Path(f).resolve() for f in files]:
        raise LabError(f"--out would overwrite the data, {path}. Choose another name.")
    header = start.partition(b"\n")[0]
    if start and not (b'"predicted' in header and b',"warning' in header):
        raise LabError(f"{path} exists, and is not a file of predictions. Choose another name.")


def _line(record: dict) -> str:
    if "value" in record:
        answer = [digits(record["value"], 8).replace(",", "")]
    else:
        answer = [record["label"], f"{record['confidence']:.1%}"]
    cells = [record["source"], *answer, *filter(None, [record.get("warning")])]
    return "\t".join(map(printable, cells)) + "\n"
