"""Call a student's function, compare its answer, and put the verdict into words."""

import random
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

# What a known mistake would have returned for this input, and how to say what the mistake is.
Mistakes = Iterable[tuple[Any, str]]

_LIBRARIES = (Path(__file__).parent, Path(torch.__file__).parent, Path(np.__file__).parent)
_ERROR_HINTS = {
    "torch.return_types": "With a dim, max returns both values and indices. Take .values of it.",
    "must match the size of tensor": "Two shapes do not broadcast. Look for a sum or a maximum "
    "without keepdim=True, or a one_hot whose num_classes is not the logits' width.",
    "cannot be multiplied": "The inner sizes of a matrix product differ. Is a transpose missing, "
    "or a size fixed that should come from the arguments?",
    "a leaf Variable that requires grad": "Update parameters inside `with torch.no_grad():`.",
    "could not infer output dtype": "Turn booleans or integers into numbers first, with .float().",
}


@dataclass(frozen=True, repr=False)
class Result:
    """True if the answer is right. As text, the verdict."""

    passed: bool
    message: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"{'✓' if self.passed else '✗'} {self.message}"


class WrongAnswerError(Exception):
    def __init__(self, mistake: str, expected: Any, got: Any, what: str = "") -> None:
        self.mistake = mistake
        self.facts = {f"Expected {what}".strip(): expected, f"Got {what}".strip(): got}


class Trial:
    """One function under examination. It remembers its last input, which is the failing one."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.given: dict[str, Any] = {}
        self.remark = ""  # said along with the verdict

    def call(self, **given: Any) -> Any:
        """Tensors are passed as copies, so that the function may change them in place."""
        self.given = given
        copies = (each.clone() if isinstance(each, Tensor) else each for each in given.values())
        return self.function(*copies)


def judge(title: str, function: Any, examine: Callable[[Trial], None]) -> Result:
    if not callable(function):
        return Result(False, f"{title}: pass the function itself, without calling it.")
    trial, remark = Trial(function), ""
    fault = _first_fault(trial, examine)
    if fault and _may_use_numpy(function):
        again = Trial(partial(_with_arrays, function))
        other = _first_fault(again, examine)
        if other is None or lines_reached(other) > lines_reached(fault):
            trial, fault, remark = again, other, "It needs NumPy arrays in place of tensors. "
    remark += trial.remark
    if fault is None:
        return Result(True, f"{title} is right. {remark}".strip())
    if isinstance(fault, NotImplementedError) and not fault.args:  # torch's own have a message
        return Result(False, f"{title} is not written yet, or calls a function that is not.")
    mistake, facts = _diagnosis(fault)
    lines = [f"{title} is not right yet. {remark}".strip()]
    lines += [_labelled(f"  {name} = ", value) for name, value in trial.given.items()]
    lines += [_labelled(f"{label}: ", value) for label, value in facts.items()]
    return Result(False, "\n".join([*lines, f"Likely mistake: {mistake}"] if mistake else lines))


def _first_fault(trial: Trial, examine: Callable[[Trial], None]) -> BaseException | None:
    try:
        with _own_randomness(), torch.enable_grad(), np.errstate(all="ignore"):
            examine(trial)
    except (Exception, SystemExit) as error:
        return error
    return None


def lines_reached(fault: BaseException) -> list[float]:
    """How far the function got: the line at which each of its calls raised, if it did raise."""
    if isinstance(fault, WrongAnswerError):
        return [float("inf")]
    return [frame.lineno or 0 for frame in _own_frames(fault)]


def _own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [f for f in frames if not any(map(Path(f.filename).is_relative_to, _LIBRARIES))]


def _may_use_numpy(function: Any) -> bool:
    """Without this test, a slip in torch code that NumPy happens to allow would pass."""
    return any(each is np for each in getattr(function, "__globals__", {}).values())


def _with_arrays(function: Callable[..., Any], *given: Any) -> Any:
    return function(*(g.detach().numpy() if isinstance(g, Tensor) else g for g in given))


@contextmanager
def _own_randomness() -> Iterator[None]:
    """Seeded, so that a verdict repeats, and restored, so that a check changes no later result."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            random.seed(0)
            np.random.seed(0)
            torch.default_generator.manual_seed(0)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


@contextmanager
def crash_means(mistake: str) -> Iterator[None]:
    """For an input that is unlike those already passed in one way, so that its cause is known."""
    try:
        yield
    except Exception as error:
        if isinstance(error, WrongAnswerError) or not mistake:
            raise
        raise WrongAnswerError(mistake, "an answer", f"{type(error).__name__}: {error}") from None


def _diagnosis(error: BaseException) -> tuple[str, dict[str, Any]]:
    """The likely mistake, and the facts to show with it."""
    if isinstance(error, WrongAnswerError):
        return error.mistake, error.facts
    facts = {"It raised": f"{type(error).__name__}: {error}"}
    own = _own_frames(error)
    if not own and "positional argument" in str(error):
        return "It does not take the arguments that are listed above.", facts
    if own and own[-1].line:
        facts[f"In {own[-1].name}"] = own[-1].line
    return next((hint for sign, hint in _ERROR_HINTS.items() if sign in str(error)), ""), facts


def _labelled(label: str, value: Any) -> str:
    return label + _text(value).replace("\n", "\n" + " " * len(label))


def _text(value: Any) -> str:
    if isinstance(value, Tensor):
        array = (numbers(value) if value.is_floating_point() else value.cpu()).numpy()
        text = np.array2string(array, precision=4, separator=", ", threshold=40, edgeitems=2)
        return f"{text} of shape {array.shape}" if array.size > 40 else text
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def numbers(answer: Any, what: str = "") -> Tensor:
    """A tensor, an array, a list or a plain number, as a float64 tensor."""
    if isinstance(answer, list | tuple) and answer:
        parts = [numbers(each, what) for each in answer]
        if len({part.shape for part in parts}) == 1:
            return torch.stack(parts)
    elif isinstance(answer, Tensor):
        return answer.detach().to("cpu", torch.float64, copy=True)
    elif isinstance(answer, np.ndarray | np.number | int | float):
        return torch.from_numpy(np.array(answer, dtype=np.float64))
    raise unreadable(answer, "a tensor or a number", what)


def pair(answer: Any, expected: str) -> tuple[Tensor, Tensor]:
    is_sequence = isinstance(answer, list | tuple) or getattr(answer, "ndim", 0) == 1
    if not is_sequence or len(answer) != 2:
        raise unreadable(answer, f"two values, {expected}")
    return numbers(answer[0]), numbers(answer[1])


def unreadable(answer: Any, expected: str, what: str = "") -> WrongAnswerError:
    mistake = "It returns nothing. Is `return` missing?" if answer is None else ""
    return WrongAnswerError(mistake or f"It should return {expected}.", expected, answer, what)


def same(got: Tensor, expected: Any) -> bool:
    """Equal to within float32's rounding. A vector or a number may have extra axes of size 1."""
    expected = numbers(expected)
    if expected.ndim < 2:
        got, expected = got.squeeze(), expected.squeeze()
    return got.shape == expected.shape and torch.allclose(got, expected, rtol=5e-4, atol=2e-4)


def expect(
    answer: Any, expected: Any, mistakes: Mistakes = (), otherwise: str = "", what: str = ""
) -> None:
    """Raise unless the answer is right, naming the known mistake that gives the same answer."""
    got = numbers(answer, what)
    if same(got, expected):
        return
    shape = tuple(numbers(expected).shape)
    if not otherwise and got.shape != shape:
        wanted = f"have shape {shape}" if shape else "be one number"
        otherwise = f"The answer has shape {tuple(got.shape)}, but should {wanted}."
    mistake = next((words for value, words in mistakes if same(got, value)), otherwise)
    raise WrongAnswerError(mistake, expected, got, what)
