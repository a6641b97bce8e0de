"""`softmax-lab train`."""

import json
import signal
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from threading import Event
from typing import Any

from softmax_core.analysis.metrics import baseline
from softmax_core.data.catalog import load_dataset
from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.files import data_folder
from softmax_core.progress import Progress
from softmax_core.settings import PRESETS, REGRESSION_PRESETS, SETTINGS, TEST_FRACTION, TrainConfig
from softmax_core.storage.model_file import save_model
from softmax_core.storage.runs import RunStore
from softmax_core.storage.uploads import UploadStore, is_upload
from softmax_core.training.run import Run
from softmax_ui.cli import INTERRUPTED
from softmax_ui.cli.progress_bar import progress_bar
from softmax_ui.text import baseline_text, number, printable, recipe

MOST_LINES = 20  # of history in the report: --json has it all


def run(args: Namespace) -> int:
    typed = {name: getattr(args, name) for name in SETTINGS if getattr(args, name) is not None}
    flags = {name: SETTINGS[name].parse(text) for name, text in typed.items()}
    config = TrainConfig(**{**(PRESETS | REGRESSION_PRESETS).get(args.preset, {}), **flags})

    fraction = None if args.test_fraction is None else TEST_FRACTION.parse(args.test_fraction)
    if args.out:
        _check_out(Path(args.out), args.data)

    stop = Event()
    with progress_bar() as show:
        reading = {"target": args.target, "task": args.task, "test_fraction": fraction}
        dataset = load_dataset(args.data, **reading, on_progress=show)
    _tell(*dataset.notes, *(f"Warning: {warning}" for warning in dataset.warnings))
    if dataset.has_photos and config.features == "pixels":
        _tell("For photos, --features resnet18 usually does far better.")
    from softmax_core.training.trainer import train  # after the quick refusals: torch is slow

    def show_until_stopped(progress: Progress) -> None:
        if stop.is_set() and progress.task != "Training":
            raise KeyboardInterrupt  # there is no model yet
        show(progress)

    with progress_bar() as show:
        usual = signal.signal(signal.SIGINT, lambda *_: stop.set())  # Ctrl-C keeps the model so far
        try:
            result = train(dataset, config, on_progress=show_until_stopped, stop=stop)
        finally:
            signal.signal(signal.SIGINT, usual)

    _tell(result.warning, *_keep(result, dataset))
    if args.out:
        save_model(result, args.out)
    print(
        json.dumps(_summary(result, dataset), indent=2) if args.json else _report(result, dataset)
    )
    return INTERRUPTED if stop.is_set() else 0


def _check_out(path: Path, data: str) -> None:
    """Before training, so that a slip costs no time and no data."""
    try:
        is_free = path.parent.is_dir() and not path.is_dir()
    except OSError as error:
        raise LabError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    if not is_free:
        raise LabError(f"Cannot write {path}. Name a file in a folder that exists.")
    if path.resolve() == Path(data).resolve():
        raise LabError(f"--out would overwrite the data, {path}. Choose another name.")


def _tell(*sentences: str) -> None:
    for sentence in filter(None, sentences):
        print(printable(sentence), file=sys.stderr)


def _keep(result: Run, dataset: Dataset) -> list[str]:
    """Save where the app will find them. A failure is reported, and spoils nothing else."""
    store = RunStore(data_folder())
    try:
        if result.steps:
            store.save(result)
        if is_upload(dataset.name):
            UploadStore(data_folder()).save(dataset)
    except LabError as error:
        return [str(error)]
    return [store.notice]


def _equation(result: Run, dataset: Dataset) -> dict[str, Any]:
    if result.classes:
        return {}
    weight, bias = result.encoder.in_original_units(result.weight, result.bias)
    coefficients = dict(zip(dataset.columns, weight[0].tolist(), strict=True))
    return {"intercept": bias.item(), "coefficients": coefficients}


def _summary(result: Run, dataset: Dataset) -> dict[str, Any]:
    return {
        "data": result.data,
        "status": result.status,
        "unstable": result.unstable,
        "config": asdict(result.config),
        "classes": result.classes,
        "n_train": result.n_train,
        "n_test": result.n_test,
        "history": result.epochs,
        "test": result.test,
        "baseline": baseline(dataset),
        "seconds": result.seconds,
        "notes": dataset.notes,
        "warnings": dataset.warnings,
        **_equation(result, dataset),
    }


def _report(result: Run, dataset: Dataset) -> str:
    def cell(name: str, value: float) -> str:
        return f"{value:.2%}" if "accuracy" in name else number(value)

    widths = {name: len(name) + 2 for name in result.scores if name != "epoch"}
    lines = [f"{dataset.title}: {recipe(result.config)}", ""]
    lines.append("epoch" + "".join(name.rjust(width) for name, width in widths.items()))
    every = len(result.epochs) // (MOST_LINES + 1) + 1
    for row in result.epochs[::-every][::-1]:
        cells = (cell(name, row[name]).rjust(width) for name, width in widths.items())
        lines.append(f"{row['epoch']:5}" + "".join(cells))
    if equation := _equation(result, dataset):
        terms = [("intercept", equation["intercept"]), *equation["coefficients"].items()]
        lines += ["", *(f"{value:16.8g}  {name}" for name, value in terms)]
    ending = f"{result.status.title()} after {result.seconds:.2f} s of compute."
    if result.test:
        scores = ", ".join(f"{name} {cell(name, value)}" for name, value in result.test.items())
        ending += f" On {result.n_test:,} test samples: {scores}."
    lines += ["", ending]
    if guessing := baseline(dataset):
        lines.append(baseline_text(guessing))
    return "\n".join(map(printable, lines))
