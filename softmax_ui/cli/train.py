"""`softmax-lab train`."""

import json
import signal
import sys
from argparse import Namespace
from dataclasses import asdict
from threading import Event
from typing import Any

from softmax_core.data.catalog import load_dataset
from softmax_core.data.dataset import Dataset
from softmax_core.settings import PRESETS, REGRESSION_PRESETS, SETTINGS, TrainConfig
from softmax_core.training.run import Run
from softmax_ui.cli import INTERRUPTED
from softmax_ui.cli.progress_bar import progress_bar
from softmax_ui.text import number, recipe


def run(args: Namespace) -> int:
    typed = {name: getattr(args, name) for name in SETTINGS if getattr(args, name) is not None}
    flags = {name: SETTINGS[name].parse(text) for name, text in typed.items()}
    config = TrainConfig(**{**(PRESETS | REGRESSION_PRESETS).get(args.preset, {}), **flags})

    stop = Event()
    with progress_bar() as show:
        dataset = load_dataset(args.data, on_progress=show)
        from softmax_core.training.trainer import train  # after the quick refusals: torch is slow

        usual = signal.signal(signal.SIGINT, lambda *_: stop.set())  # Ctrl-C keeps the model so far
        try:
            result = train(dataset, config, on_progress=show, stop=stop)
        finally:
            signal.signal(signal.SIGINT, usual)

    print(
        json.dumps(_summary(result, dataset), indent=2) if args.json else _report(result, dataset)
    )
    if result.warning:
        print(result.warning, file=sys.stderr)
    return INTERRUPTED if stop.is_set() else 0


def _equation(result: Run, dataset: Dataset) -> dict[str, Any]:
    if result.classes:
        return {}
    coefficients = dict(zip(dataset.columns, result.weight[0].tolist(), strict=True))
    return {"intercept": result.bias.item(), "coefficients": coefficients}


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
        "seconds": result.seconds,
        **_equation(result, dataset),
    }


def _report(result: Run, dataset: Dataset) -> str:
    def cell(name: str, value: float) -> str:
        return f"{value:.2%}" if "accuracy" in name else number(value)

    widths = {name: len(name) + 2 for name in result.scores if name != "epoch"}
    lines = [f"{dataset.title}: {recipe(result.config)}", ""]
    lines.append("epoch" + "".join(name.rjust(width) for name, width in widths.items()))
    for row in result.epochs:
        cells = (cell(name, row[name]).rjust(width) for name, width in widths.items())
        lines.append(f"{row['epoch']:5}" + "".join(cells))
    if equation := _equation(result, dataset):
        terms = [("intercept", equation["intercept"]), *equation["coefficients"].items()]
        lines += ["", *(f"{value:16.8g}  {name}" for name, value in terms)]
    ending = f"{result.status.title()} after {result.seconds:.2f} s of compute."
    if result.test:
        scores = ", ".join(f"{name} {cell(name, value)}" for name, value in result.test.items())
        ending += f" On {result.n_test:,} test samples: {scores}."
    return "\n".join([*lines, "", ending])
