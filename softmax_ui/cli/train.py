"""`softmax-lab train`."""

import signal
import sys
from argparse import Namespace
from pathlib import Path
from threading import Event

from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.features import FEATURE_KINDS
from softmax_core.files import data_folder
from softmax_core.loading import load_dataset
from softmax_core.progress import Progress
from softmax_core.settings import PRESETS, REGRESSION_PRESETS, SETTINGS, TEST_FRACTION, TrainConfig
from softmax_core.storage.model_file import save_model
from softmax_core.storage.runs import RunStore
from softmax_core.storage.uploads import UploadStore, is_upload
from softmax_core.training.run import Run
from softmax_ui.cli import INTERRUPTED
from softmax_ui.cli.progress_bar import progress_bar
from softmax_ui.cli.report import as_json, as_text
from softmax_ui.text import printable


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
    _print_notes(*dataset.notes, *(f"Warning: {warning}" for warning in dataset.warnings))
    if dataset.has_photos and config.features == "pixels":
        better = {name: kind for name, kind in FEATURE_KINDS.items() if kind.photo_advice}
        _print_notes(*(f"For photos, --features {n} {k.photo_advice}" for n, k in better.items()))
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

    _print_notes(result.warning, *_save_for_app(result, dataset))
    if args.out:
        save_model(result, args.out)
    print((as_json if args.json else as_text)(result, dataset))
    return INTERRUPTED if stop.is_set() else 0


def _check_out(path: Path, data: str) -> None:
    """Before training, so that a mistake costs no time and no data."""
    try:
        is_free = path.parent.is_dir() and not path.is_dir()
    except OSError as error:
        raise LabError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    if not is_free:
        raise LabError(f"Cannot write {path}. Name a file in a folder that exists.")
    if path.resolve() == Path(data).resolve():
        raise LabError(f"--out would overwrite the data, {path}. Choose another name.")


def _print_notes(*sentences: str) -> None:
    for sentence in filter(None, sentences):
        print(printable(sentence), file=sys.stderr)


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
