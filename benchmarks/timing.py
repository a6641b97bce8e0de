"""Clocks and Markdown tables, for all the benchmarks."""

import platform
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from softmax_core.engines.cores import CORES


def seconds(action: Callable[[], Any]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def best_times(
    actions: Mapping[str, Callable[[], Any]], rounds: int, in_a_row: int = 1
) -> dict[str, float]:
    """They take turns, so that a busy spell of the machine falls on all of them alike."""
    turns = [name for _ in range(rounds) for name in actions for _ in range(in_a_row)]
    times = [(name, seconds(actions[name])) for name in turns]
    return {name: min(took for each, took in times if each == name) for name in actions}


def table(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def ms(value: float) -> str:
    return f"{1000 * value:,.0f} ms" if value >= 0.01 else f"{1000 * value:.1f} ms"


def percentile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[min(int(share * len(ordered)), len(ordered) - 1)]


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return f"{next(names, platform.machine())}, {CORES} core(s), Python {platform.python_version()}"
