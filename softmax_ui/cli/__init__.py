"""The `softmax-lab` command. Heavy imports wait until a command needs them."""

import argparse
import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import islice

from softmax_core.errors import LabError
from softmax_core.messages import printable
from softmax_core.settings import PRESETS, REGRESSION_PRESETS, SETTINGS, TEST_FRACTION

BAD_INPUT, INTERRUPTED = 2, 130
METAVARS = {str: "NAME", int: "N", float: "X", bool: "true|false"}


def print_notes(*sentences: str) -> None:
    for sentence in filter(None, sentences):
        print(printable(sentence), file=sys.stderr)


def _write_any_character() -> None:
    """Windows gives a file or a pipe its code page, which lacks most of the world's letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="softmax-lab",
        description="Train softmax regression and see how it works. With no command, open the app.",
        epilog="Streamlit's options, written as --server.headless=true, are passed on to the app.",
    )
    parser.add_argument("--port", type=int, help="where the app listens (default: 8501)")
    parser.add_argument(
        "--share", action="store_true", help="serve a classroom, each visitor apart"
    )
    parser.add_argument(
        "--token",
        action="store_true",
        help="ask for a token, and so work through JupyterHub, Codespaces or another proxy",
    )
    commands = parser.add_subparsers(dest="command", title="commands")

    train = commands.add_parser("train", help="train a model and print its scores")
    train.add_argument(
        "--data",
        default="fashion-mnist",
        metavar="NAME|PATH",
        help="a built-in data set, a table, or a zip or folder of pictures",
    )
    train.add_argument(
        "--preset",
        choices=[*PRESETS, *REGRESSION_PRESETS],
        help="a recipe, which other flags override",
    )
    for name, setting in SETTINGS.items():
        train.add_argument(
            f"--{name.replace('_', '-')}",
            metavar=METAVARS[type(setting.default)],
            nargs="?" if isinstance(setting.default, bool) else None,
            const="true" if isinstance(setting.default, bool) else None,
            help=f"{setting.help} ({setting.allowed}; usually {setting.default})",
        )
    train.add_argument("--out", metavar="MODEL.safetensors", help="also write the model here")
    _add_report_flags(train)
    _add_own_data_flags(train)

    predict = commands.add_parser("predict", help="run a saved model on pictures or tables")
    predict.add_argument("model", metavar="MODEL", help="a .safetensors file from Softmax Lab")
    predict.add_argument(
        "files", metavar="FILE", nargs="+", help="tables, pictures, or folders or zips of pictures"
    )
    predict.add_argument("--out", metavar="FILE.csv", help="write your columns and the answers")
    predict.add_argument("--sheet", metavar="NAME", help="of a workbook")
    predict.add_argument(
        "--threshold",
        metavar="[CLASS=]X",
        help="of two classes, name this one above this probability",
    )
    for command in (train, predict):
        command.add_argument("--json", action="store_true", help="print the result as JSON")

    notebook = commands.add_parser("notebook", help="write the exercise notebook here")
    notebook.add_argument("--solutions", action="store_true", help="with the answers filled in")
    notebook.add_argument("--out", metavar="FILE.ipynb", help="(default: exercises.ipynb)")
    return parser


def _add_report_flags(train: argparse.ArgumentParser) -> None:
    add = train.add_argument_group("the report").add_argument
    add("--folds", metavar="N", help="to cross-validate in, or 0 (default: 5, where it is quick)")
    add("--threshold", metavar="[CLASS=]X", help="of two classes, also score at this threshold")
    add("--coefficients", metavar="FILE.csv", help="write a table's coefficients here")


def _add_own_data_flags(train: argparse.ArgumentParser) -> None:
    add = train.add_argument_group("your own data", "What is not given is proposed.").add_argument
    add("--target", metavar="COLUMN", help="the column to predict")
    add("--task", choices=["classify", "regress"])
    add("--test-fraction", metavar="X", help=f"{TEST_FRACTION.help} (default: 0.2)")
    add("--test", metavar="FILE", help="score on this file, and train on all of --data")
    add("--group", metavar="COLUMN", help="keep rows that share its value on one side of the split")
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the columns are named")
    for flag, metavar, help in (
        ("--drop", "COLUMN", "leave these columns out"),
        ("--numbers", "COLUMN", "read these columns as numbers"),
        ("--categories", "COLUMN", "read these columns as categories"),
        ("--text", "COLUMN", "read these columns as free text"),
        ("--dates", "COLUMN", "read these columns as dates"),
        ("--units", "COLUMN=UNIT", "read numbers in these units, as in mass=kg"),
        (
            "--gaps",
            "COLUMN=MARKS",
            "values that mean missing, as in age=-1,NA; or none, as in age=",
        ),
    ):
        add(flag, metavar=metavar, help=help, action="extend", nargs="+", default=[])


def _split_options(words: list[str]) -> tuple[list[str], list[str]]:
    """Ours, and then Streamlit's, which have a dot in their name and always a value."""
    ours, theirs, rest = [], [], iter(words)
    for word in rest:
        name, equals, _ = word.partition("=")
        if name.startswith("--") and "." in name:
            theirs += [word] if equals else [word, *islice(rest, 1)]
        else:
            ours.append(word)
    return ours, theirs


def main(argv: Sequence[str] | None = None) -> int:
    _write_any_character()
    parser = build_parser()
    words = list(sys.argv[1:] if argv is None else argv)
    ours, theirs = _split_options(words)
    args = parser.parse_args(ours, argparse.Namespace(streamlit=theirs))
    if args.command and args.streamlit:
        parser.error(f"unrecognized arguments: {' '.join(args.streamlit)}")
    if args.command and argv is None:
        # Searching torch's many objects for garbage, as it loads and at exit, is slow.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        return import_module(f"{__name__}.{args.command or 'launch'}").run(args)
    except LabError as error:
        print_notes(f"softmax-lab: {error}")
        return BAD_INPUT
    except OSError as error:
        # A closed pipe, as after `| head`: the reader has all that it wants.
        closed = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)
        if error.errno not in closed or error.filename:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return INTERRUPTED
