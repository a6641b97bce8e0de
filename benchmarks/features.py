"""Everything but plain training, small and large, through each of the three ways in."""

import contextlib
import io
import os
import signal
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.timing import best_times, machine, ms, row, seconds, table
from softmax_core import TrainConfig, load_dataset, load_model, predict, save_model, train
from softmax_core.analysis.predictions import classify_folds
from softmax_core.analysis.stress import stress_test
from softmax_core.data.dataset import Dataset
from softmax_core.export.spreadsheets import predictions_csv
from softmax_core.progress import finish
from softmax_core.settings import PRESETS
from softmax_core.storage.runs import RunStore
from softmax_core.training.cross_validation import out_of_fold
from tests.browser.driver import button, chromium, running_app

FILES = {
    "small.csv": "300 rows",
    "large.csv": "100,000 rows × 52",
    "pixels.csv": "a 133 MB pixel table",
    "small.zip": "a zip of 200 photos",
    "large.zip": "a zip of 10,000 small PNGs",
}
# Run in a small go-between, as a child of this process would start with our own peak.
PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def make_files(data: Dataset, folder: Path) -> None:
    random = np.random.default_rng(0)
    for name, n, width in [("small.csv", 300, 6), ("large.csv", 100_000, 50)]:
        frame = pd.DataFrame(random.normal(size=(n, width)).round(4)).add_prefix("x")
        frame["colour"] = random.choice(["red", "green", "blue"], n)
        frame["label"] = np.where(frame["x0"] + random.normal(size=n) > 0, "yes", "no")
        frame.to_csv(folder / name, index=False)
    pixels = pd.DataFrame(data.train.inputs.reshape(-1, 784)).add_prefix("pixel")
    pd.concat([pd.Series(data.train.targets, name="label"), pixels], axis=1).to_csv(
        folder / "pixels.csv", index=False
    )

    def picture(n: int, side: int, kind: str) -> bytes:
        Image.fromarray(data.train.inputs[n, 0]).resize((side, side)).save(
            content := io.BytesIO(), kind
        )
        return content.getvalue()

    for name, count, side, kind in [
        ("small.zip", 200, 500, "jpeg"),
        ("large.zip", 10_000, 28, "png"),
    ]:
        with zipfile.ZipFile(folder / name, "w") as archive:
            for n in range(count):
                archive.writestr(f"{data.train.targets[n]}/{n}.{kind}", picture(n, side, kind))
    (folder / "small.jpg").write_bytes(picture(0, 500, "jpeg"))
    (folder / "large.jpg").write_bytes(picture(0, 7100, "jpeg"))


def command(what: str, *words: str) -> None:
    """A fresh process each time, so imports count. Its peak memory is what the system reports."""
    began = time.perf_counter()
    program = [str(Path(sys.executable).with_name("softmax-lab")), *words]
    kilobytes = int(subprocess.check_output([sys.executable, "-c", PEAK_OF_CHILD, *program]))
    row(what, f"{time.perf_counter() - began:.1f} s", f"{kilobytes * 1024 / 1e6:,.0f} MB")


def from_the_command_line() -> None:
    table("Command", "Time", "Peak memory")
    command("`train`", "train", "--out", "pixels.safetensors")
    command("`train --preset best`", "train", "--preset", "best", "--out", "best.safetensors")
    command("`train --optimizer adam`", "train", "--optimizer", "adam")
    command("`train --optimizer exact`", "train", "--optimizer", "exact")
    command("`train`, 300 rows", "train", "--data", "small.csv")
    command(
        "`train`, 100,000 rows × 52", "train", "--data", "large.csv", "--out", "table.safetensors"
    )
    command("`train`, 133 MB pixel table", "train", "--data", "pixels.csv")
    command("`train`, zip of 10,000 small PNGs", "train", "--data", "large.zip")
    command(
        "`train --features resnet18`, 200 photos",
        "train",
        "--data",
        "small.zip",
        "--features",
        "resnet18",
    )
    command("`predict`, one photo", "predict", "pixels.safetensors", "small.jpg")
    command("`predict`, one photo, `best` model", "predict", "best.safetensors", "small.jpg")
    command("`predict --json`, 100,000 rows", "predict", "table.safetensors", "large.csv", "--json")


def from_python(data: Dataset) -> None:
    run, store = train(data), RunStore(Path("store"))
    for seed in range(5000):
        store.save(
            replace(run, config=replace(run.config, seed=seed), snapshots=run.snapshots[-1:])
        )
    jobs: dict[str, Callable[[], Any]] = {
        "Load Fashion-MNIST": partial(load_dataset, "fashion-mnist"),
        **{f"Load {what}": partial(load_dataset, file) for file, what in FILES.items()},
        "Predict a photo of 0.25 megapixels": partial(predict, run, "small.jpg"),
        "Predict a JPEG of 50 megapixels": partial(predict, run, "large.jpg"),
        "Predict 100,000 rows": partial(predict, load_model("table.safetensors"), "large.csv"),
        "Find suspects in 60,000 images": lambda: finish(
            classify_folds(
                data.train.targets,
                finish(out_of_fold(data, TrainConfig(features="pixels", schedule="cosine"))),
            )
        ),
        "Stress test: rotate": lambda: finish(stress_test(run, data, "rotate")),
        "Stress test: noise": lambda: finish(stress_test(run, data, "noise")),
        "Write and read a model file": lambda: (save_model(run, "m"), load_model("m")),
        "Export 10,000 predictions": lambda: finish(predictions_csv(run, data)),
        "Search and list 5,000 saved runs": lambda: (
            store.count("seed 4"),
            store.entries("seed 4", 6),
        ),
    }
    table("In Python", "Time")
    for name, job in jobs.items():
        row(name, ms(best_times({name: job}, 2)[name]))

    best = TrainConfig(**PRESETS["best"])
    first = seconds(partial(train, data, best))
    runs = [train(data, replace(best, seed=seed)) for seed in range(5)]
    row("`best`, extraction included", ms(first))
    row("`best` again, features cached", ms(min(each.seconds for each in runs)))
    scores = [each.scores["test_accuracy"] for each in runs]
    print(
        f"\n`best`, five seeds: mean {np.mean(scores):.2%}, {min(scores):.2%} to {max(scores):.2%}."
    )


def from_the_pages(home: Path) -> None:
    """From the click or the upload to the result on screen, on a server that has trained once."""
    table("On a page", "Time")
    with running_app(home) as app, chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(120_000)

        def measure(what: str, path: str, action: str, sign: str) -> None:
            page.goto(app.url + path)
            page.wait_for_timeout(1500)
            began = time.perf_counter()
            if Path(action).is_file():
                page.locator("input[type=file]").set_input_files(action)
            else:
                button(page, action).click()
            page.wait_for_function("sign => document.body.innerText.includes(sign)", arg=sign)
            row(what, f"{time.perf_counter() - began:.1f} s")

        page.goto(app.url + "/gallery")
        page.locator(".sl-tile").first.wait_for()
        measure("Sweep of 16 settings", "/compare?view=sweep", "Run sweep", "Winner")
        measure("Suspects in 60,000 images", "/inspect", "Suspects", "Misjudged:")
        measure("Stress test", "/inspect", "Stress test", "test samples, accuracy")
        photos = "/try?view=upload-photos"
        measure("A photo of 0.25 megapixels", photos, "small.jpg", "model's input")
        measure("A JPEG of 50 megapixels", photos, "large.jpg", "model's input")
        for file, what in FILES.items():
            measure(f"Preview {what}", "/data", file, "Training samples")
        best = urlencode({f"next_{name}": value for name, value in PRESETS["best"].items()})
        measure("`best`, extraction included", f"/?{best}", "Train", "epoch 15 of 15")

        page.goto(app.url + "/?next_epochs=5000")
        button(page, "Train").click()
        page.get_by_text("Training", exact=True).wait_for()
        app.process.send_signal(signal.SIGINT)
        row("Ctrl-C in mid-run → the server has exited", f"{seconds(app.process.wait):.1f} s")


def main() -> None:
    print(machine())
    with TemporaryDirectory() as scratch:
        data = load_dataset("fashion-mnist")
        os.environ["SOFTMAX_LAB_HOME"] = scratch
        with contextlib.chdir(scratch):
            make_files(data, Path())
            from_the_command_line()
            from_the_pages(Path(scratch, "app"))
            from_python(data)


if __name__ == "__main__":
    main()
