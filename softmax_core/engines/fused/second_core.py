"""A large batch is summed in two halves, and a partner thread may take the second.

The leading thread redoes whatever its partner is late with. The sums are the same whoever makes
them, so results do not depend on the number of cores.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from softmax_core.engines.fused.vectors import compiled, index, instruction

# Where a half is summed. The second half has a place for each thread that might sum it.
FIRST, SECOND, PARTNER_SECOND = range(3)
# The rows of `flags`: the latest step that the leader has begun, and that the partner has begun
# and has finished.
ASKED, BEGUN, DONE = np.arange(3)
NEVER = 2**62


@instruction(types.void, types.Array, index, index)
def publish(builder: Any, flags: Callable, row: Any, step: Any) -> None:
    """Set a flag. Whoever sees it also sees all that this thread wrote before."""
    builder.store_atomic(step, flags(row, row.type(0), lanes=1), "release", 8)


@instruction(index, types.Array, index)
def _read(builder: Any, flags: Callable, row: Any) -> Any:
    return builder.load_atomic(flags(row, row.type(0), lanes=1), "acquire", 8)


@compiled
def _spin_until(flags: np.ndarray, row: int, step: int, spins: int) -> int:
    """The flag once it reaches the step, or after `spins` reads: to sleep would take longer."""
    while spins and _read(flags, row) < step:
        spins -= 1
    return _read(flags, row)


@compiled
def must_sum(flags: np.ndarray, leading: bool, step: int, half: int, spins: int) -> bool:
    """Whether this thread must sum this half. A late partner's sums are simply never used."""
    if leading and half == FIRST:
        publish(flags, ASKED, step)
        return True
    if leading:
        return _read(flags, BEGUN) != step or _spin_until(flags, DONE, step, spins) != step
    if half == FIRST or _read(flags, BEGUN) == NEVER:
        return False
    asked = _spin_until(flags, ASKED, step, spins)
    if asked <= step:  # if the leader is behind, it has lost its core: do not hold on to this one
        publish(flags, BEGUN, step if asked == step else NEVER)
    return asked == step
