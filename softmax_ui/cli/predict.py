"""`softmax-lab predict`."""

import json
import sys
from argparse import Namespace

from softmax_core.prediction import answer_path
from softmax_core.storage.model_file import load_model
from softmax_ui.text import printable


def run(args: Namespace) -> int:
    model, records = load_model(args.model), []
    for file in args.files:
        for name, answers in answer_path(model, file):
            records += answers.records()
            for note in answers.notes:
                print(printable(f"{name}: {note}"), file=sys.stderr)
    print(json.dumps(records) if args.json else "\n".join(map(_line, records)))
    return 0


def _line(record: dict) -> str:
    if "value" in record:
        return f"{printable(record['source'])}\t{record['value']:.8g}"
    confidence = max(record["probabilities"].values())
    return f"{printable(record['source'])}\t{printable(record['label'])}\t{confidence:.1%}"
