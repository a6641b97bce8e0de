"""Whole `train()` calls beside the peers: `make bench`.

It runs twice, on one core and on two. A peer's figure is its best variant's best time.
"""

import os
import subprocess
import sys
import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import peers
from benchmarks.timing import best_times, machine, ms, percentile, row, seconds, table
from softmax_core.data.dataset import Dataset, Split
from softmax_core.engines.cores import CORES, Worker
from softmax_core.loading import load_dataset
from softmax_core.progress import finish
from softmax_core.settings import TrainConfig
from softmax_core.training.plan import resolve
from softmax_core.training.sweep import Sweep
from softmax_core.training.trainer import train

# QUICK was chosen on a validation split, where it passed scikit-learn's defaults.
GOAL, QUICK = 0.844, TrainConfig(lr=0.2, momentum=0.9, epochs=8, schedule="cosine")


def against_jax(
    label: object, data: Dataset, config: TrainConfig, with_torch: bool = False
) -> None:
    config = resolve(config, data)
    ours = partial(train, data, config)
    runs: dict = {f"jax {hand}": peers.jax_scan(data, config, hand) for hand in (False, True)}
    if not np.isclose(runs["jax True"](), ours().epochs[-1]["train_loss"], rtol=0.15):
        raise RuntimeError(f"JAX and we are not doing the same work for {label}.")
    # JAX is at its best on two cores only after a few runs in a row.
    turns = (1, 1) if config.batch_size == 1 else (4, 1) if CORES == 1 else (3, 4)
    times = best_times(runs | {"ours": ours}, *turns)
    jax = min(times["jax False"], times["jax True"])
    cells = [label, ms(times["ours"]), ms(jax), f"{jax / times['ours']:.2f}×"]
    if with_torch:
        plain = partial(train, data, replace(config, engine="torch"))
        cells.append(ms(seconds(plain)))
    row(*cells)


def random_data(n: int, features: int, classes: int, pixels: bool) -> Dataset:
    random, shape = np.random.default_rng(0), (n + n // 6, features)
    x = (
        random.integers(0, 256, shape, np.uint8)
        if pixels
        else random.standard_normal(shape, np.float32)
    )
    y = random.integers(0, classes, len(x)) if classes else random.standard_normal(len(x))
    return Dataset(
        "random", Split(x[:n], y[:n]), Split(x[n:], y[n:]), tuple(map(str, range(classes)))
    )


def other_shapes() -> None:
    table("20,000 random samples, 10 epochs", "Softmax Lab", "JAX", "Ratio", "Our torch engine")
    usual = TrainConfig(lr=0.001)
    for classes in (2, 3, 26, 100):
        against_jax(f"{classes} classes", random_data(20_000, 784, classes, True), usual, True)
    for features in (4, 50, 784, 3136):
        against_jax(
            f"{features:,} float features", random_data(20_000, features, 10, False), usual, True
        )
    against_jax("Regression, 50 features", random_data(20_000, 50, 0, False), usual, True)
    pixels = random_data(20_000, 784, 10, True)
    against_jax("Momentum", pixels, replace(usual, momentum=0.9), True)
    for size in (7, 333):
        against_jax(f"Batch size {size}", pixels, replace(usual, batch_size=size), True)


def slower_peers(data: Dataset) -> None:
    from sklearn.linear_model import LogisticRegression

    config = resolve(TrainConfig(), data)
    table("Peer", "Its time", "Ours", "Ratio")
    for name, peer, settings, rounds in [
        (
            "The tutorial's DataLoader loop, for one epoch",
            peers.tutorial,
            replace(config, epochs=1),
            1,
        ),
        ("Autograd in memory", peers.autograd, config, 3),
    ]:
        theirs = best_times({name: peer(data, settings)}, rounds)[name]
        ours = best_times({name: partial(train, data, settings)}, 5)[name]
        row(name, ms(theirs), ms(ours), f"{theirs / ours:.1f}×")

    x, x_test = (split.inputs.reshape(len(split), -1) / np.float32(255) for split in data.splits)
    model = LogisticRegression()
    with warnings.catch_warnings(action="ignore"):  # it stops at its default 100 iterations
        theirs = seconds(lambda: model.fit(x, data.train.targets))
    ours = best_times({"ours": partial(train, data, QUICK)}, 3)["ours"]
    reached = [train(data, replace(QUICK, seed=seed)).scores["test_accuracy"] for seed in range(5)]
    their_score = model.score(x_test, data.test.targets)
    scores = f"{their_score:.2%}; ours {min(reached):.2%} to {max(reached):.2%} over five seeds"
    row(
        f"scikit-learn to {GOAL:.1%} (it gets {scores})",
        ms(theirs),
        ms(ours),
        f"{theirs / ours:.1f}×",
    )


def sweep_and_adam(data: Dataset) -> None:
    def sixteen() -> None:
        axes: dict = {"lr": [0.01, 0.03, 0.1, 0.3], "batch_size": [32, 128, 512, 2048]}
        sweep = Sweep(data, TrainConfig(), axes)
        workers = [Worker(target=finish, args=[sweep.work()]) for _ in range(CORES)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()

    adam = partial(train, data, TrainConfig(optimizer="adam", lr=0.001))
    times = best_times({"sweep": sixteen, "sgd": partial(train, data), "adam": adam}, 4)
    table("Work", "Time", "Default runs")
    for name, key in [("Adam", "adam"), ("A sweep of 16 settings", "sweep")]:
        row(name, ms(times[key]), f"{times[key] / times['sgd']:.2f}×")


def busy_machine(data: Dataset) -> None:
    """Medians, as the best time would be that of a moment when the others were not running."""

    def typical() -> str:
        return ms(percentile([seconds(partial(train, data)) for _ in range(7)], 0.5))

    idle, spin = typical(), "import time\nend = time.time() + 30\nwhile time.time() < end: pass"
    others = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(CORES)]
    try:
        print(f"\nThe default run takes {idle}, and {typical()} beside {CORES} busy processes.")
    finally:
        for other in others:
            other.kill()
            other.wait()


def measure() -> None:
    print(f"\n## {machine()}")
    data = load_dataset("fashion-mnist")
    table("Batch size", "Softmax Lab", "JAX", "Ratio")
    for size in (1, 16, 100, 256, 4096):
        against_jax(size, data, TrainConfig(batch_size=size, lr=min(0.1, 0.002 * size)))
    if CORES == 1:
        other_shapes()
    else:
        slower_peers(data)
        sweep_and_adam(data)
        busy_machine(data)


if __name__ == "__main__":
    if "--here" in sys.argv or not hasattr(os, "sched_setaffinity"):
        measure()
    else:
        cores = sorted(os.sched_getaffinity(0))
        for count in (1, 2):  # the child inherits the cores before any library counts them
            os.sched_setaffinity(0, cores[:count])
            subprocess.run([sys.executable, "-m", "benchmarks.training", "--here"], check=True)
