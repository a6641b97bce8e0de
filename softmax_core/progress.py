"""Long work as a generator: it pauses at each `yield`, so it can be shown, shared and cancelled."""

import threading
from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Progress(NamedTuple):
    task: str  # such as "Downloading Fashion-MNIST"
    fraction: float  # 0 to 1


Work = Generator[Progress, None, T]
OnProgress = Callable[[Progress], None]


def finish(work: Work[T], on_progress: OnProgress | None = None) -> T:
    """Do all of the work now, and return its result."""
    while True:
        try:
            progress = next(work)
        except StopIteration as end:
            return end.value
        if on_progress:
            on_progress(progress)


def labelled(work: Generator[Any, None, T], progress: Progress) -> Work[T]:
    """For work that pauses, but cannot say how far it has come."""
    while True:
        try:
            next(work)
        except StopIteration as end:
            return end.value
        yield progress


@dataclass
class _Shared:
    work: Work | None = None
    progress: Progress = field(default_factory=lambda: Progress("Waiting", 0.0))
    done: bool = False
    result: Any = None
    lock: threading.Lock = field(default_factory=threading.Lock)


def once(cache: dict, key: Hashable, make_work: Callable[[], Work[T]]) -> Work[T]:
    """Cached work. Callers with the same key share one generator, and each advances it."""
    while not (shared := cache.setdefault(key, _Shared())).done:
        if shared.lock.acquire(timeout=0.005):
            try:
                if not shared.done:
                    shared.work = shared.work or make_work()
                    shared.progress = next(shared.work)
            except StopIteration as end:
                shared.result, shared.work, shared.done = end.value, None, True
            except BaseException:
                shared.work = None  # the next caller starts afresh
                raise
            finally:
                shared.lock.release()
        if shared.done:
            break
        yield shared.progress
    return shared.result


def remember(cache: dict, key: Hashable, result: Any) -> None:
    """Cache a result that is already at hand, for `once` to find."""
    cache[key] = _Shared(done=True, result=result)
