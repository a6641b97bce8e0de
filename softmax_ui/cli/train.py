"""`softmax-lab train`."""

import shlex
import signal
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from threading import Event
from typing import Any

from softmax_core.analysis.predictions import Threshold
from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.features import FEATURE_KINDS
from softmax_core.features.weights import download_notice
from softmax_core.files import check_writable, data_folder, write_for_user
from softmax_core.loading import load_dataset
from softmax_core.messages import quoted, split_list
from softmax_core.progress import Progress, finish
from softmax_core.reporting import Report, make_report, parse_folds
from softmax_core.settings import PRESETS, REGRESSION_PRESETS, SETTINGS, TEST_FRACTION, TrainConfig
from softmax_core.storage.container import is_model
from softmax_core.storage.model_file import save_model
from softmax_core.storage.runs import RunStore
from softmax_core.storage.uploads import UploadStore, is_upload
from softmax_core.training.plan import resolve
from softmax_core.training.run import Run
from softmax_ui.cli import INTERRUPTED, print_notes
from softmax_ui.cli.flags import check_csv_out, parse_threshold
from softmax_ui.cli.progress_bar import progress_bar
from softmax_ui.cli.report import all_notes, as_json


def run(args: Namespace) -> int:
    typed = {name: getattr(args, name) for name in SETTINGS if getattr(args, name) is not None}
    flags = {name: SETTINGS[name].parse(text) for name, text in typed.items()}
    config = TrainConfig(**{**(PRESETS | REGRESSION_PRESETS).get(args.preset, {}), **flags})

    reading, folds = _reading(args), None if args.folds is None else parse_folds(args.folds)
    if args.coefficients:
        inputs = [args.data, args.test, args.out]
        check_csv_out(Path(args.coefficients), inputs, "coefficients", [b'"term","column","kind"'])
    if args.out:
        _check_out(Path(args.out), args.data)

    stop = Event()
    with progress_bar() as show:
        dataset = load_dataset(args.data, **reading, on_progress=show)
    print_notes(*all_notes(dataset), *(f"Warning: {warning}" for warning in dataset.warnings))
    if dataset.leaks:
        join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        print_notes(f"To leave it out, add --drop {join(dataset.leaks)}")
    features = resolve(config, dataset).features
    print_notes(download_notice(features))
    if dataset.has_photos and features == "pixels":
        better = {name: kind for name, kind in FEATURE_KINDS.items() if kind.photo_advice}
        print_notes(*(f"For photos, --features {n} {k.photo_advice}" for n, k in better.items()))
    threshold = parse_threshold(args.threshold, dataset)
    if args.coefficients and not dataset.encoder:
        raise LabError("Only a model of a table has coefficients to write. Use --out instead.")
    from softmax_core.training.trainer import training  # after the quick refusals: it is slow

    def show_until_stopped(progress: Progress) -> None:
        if stop.is_set() and progress.task != "Training":
            raise KeyboardInterrupt  # there is no model yet
        show(progress)

    with progress_bar() as show:
        usual = signal.signal(signal.SIGINT, lambda *_: stop.set())  # Ctrl-C keeps the model so far
        try:
            result = finish(training(dataset, config, stop), show_until_stopped)
        finally:
            signal.signal(signal.SIGINT, usual)

    print_notes(*_save_for_app(result, dataset))
    if args.out:
        _write_out(result, Path(args.out))
    report = _report(result, dataset, folds, threshold, stop)
    if args.coefficients and report.coefficients:
        from softmax_core.export.coefficients import coefficients_csv

        write_for_user(Path(args.coefficients), coefficients_csv(report.coefficients))
    if args.json:  # the text has these itself
        print_notes(*report.notes, result.warning)
    elif not sys.stdout.isatty():  # a failed run must not go unseen in a file
        print_notes(result.warning)
    print(as_json(report, dataset) if args.json else report)
    return INTERRUPTED if stop.is_set() else 0


def _report(
    result: Run, dataset: Dataset, folds: int | None, threshold: Threshold | None, stop: Event
) -> Report:
    """Ctrl-C drops the cross-validation, and keeps the rest."""
    if not stop.is_set():
        try:
            with progress_bar(only="Cross-validating") as show:
                return finish(make_report(result, dataset, folds, threshold), show)
        except KeyboardInterrupt:
            stop.set()
    return finish(make_report(result, dataset, 0, threshold))


def _reading(args: Namespace) -> dict[str, Any]:
    """The arguments of `load_dataset`."""
    names = "target", "task", "test", "group", "drop", "numbers", "categories", "text", "dates"
    fraction = None if args.test_fraction is None else TEST_FRACTION.parse(args.test_fraction)
    gaps = {name: split_list(marks) for name, marks in _by_column(args.gaps).items()}
    parsed = {"test_fraction": fraction, "units": _by_column(args.units), "gaps": gaps}
    return {name: getattr(args, name) for name in (*names, "sheet", "header")} | parsed


def _by_column(words: list[str]) -> dict[str, str]:
    if lacking := [word for word in words if "=" not in word]:
        raise LabError(f"Write {quoted(lacking[0])} as COLUMN=VALUE.")
    return dict(word.rsplit("=", 1) for word in words)


def _check_out(path: Path, data: str) -> None:
    """Before training, so that a mistake costs no time and no data."""
    if check_writable(path) and not is_model(path):
        what = "the data" if path.resolve() == Path(data).resolve() else "a file that is no model"
        raise LabError(f"--out would overwrite {what}, {path}. Choose another name.")


def _write_out(result: Run, path: Path) -> None:
    if (result.status == "diverged" or result.unstable) and check_writable(path):
        print_notes(f"{path} is left as it was, as this run failed.")
    else:
        save_model(result, path)


def _save_for_app(result: Run, dataset: Dataset) -> list[str]:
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
