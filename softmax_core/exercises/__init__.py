"""Write softmax regression yourself, and have each function checked in your own process.

    check("softmax", my_softmax)

The result is true or false, and as text it says what is wrong. The app never imports this.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from softmax_core.errors import LabError
from softmax_core.exercises import concise, gradients, minibatches, regression, scores
from softmax_core.exercises.losses import check_losses
from softmax_core.exercises.trial import Result, Trial, judge

__all__ = ["EXERCISES", "Result", "check", "check_all", "check_losses"]


class Exercise(NamedTuple):
    arguments: str
    examine: Callable[[Trial], None]  # raises WrongAnswerError at the first fault


EXERCISES = {
    "batches": Exercise("x, y, batch_size", minibatches.batches),
    "softmax": Exercise("logits", scores.softmax),
    "cross_entropy": Exercise("logits, y", scores.cross_entropy),
    "accuracy": Exercise("logits, y", scores.accuracy),
    "gradient": Exercise("w, b, x, y", gradients.gradient),
    "sgd_step": Exercise("w, b, x, y, lr", gradients.sgd_step),
    "make_model": Exercise("features, classes", concise.make_model),
    "train_epoch": Exercise("model, loader, optimizer", concise.train_epoch),
    "evaluate": Exercise("model, loader", concise.evaluate),
    "make_data": Exercise("w, b, n, noise", regression.make_data),
    "squared_error": Exercise("predictions, y", regression.squared_error),
    "fit_linear": Exercise("x, y", regression.fit_linear),
}


def check(name: str, function: Callable[..., Any]) -> Result:
    """Try a function on small inputs. An unknown exercise raises; a wrong answer never does."""
    if name not in EXERCISES:
        raise LabError(f"There is no exercise called {name!r}. Choose from {', '.join(EXERCISES)}.")
    arguments, examine = EXERCISES[name]
    return judge(f"{name}({arguments})", function, examine)


def check_all(functions: Mapping[str, Any], *names: str) -> Result:
    """Check the named exercises, or all, finding each by its name: `check_all(globals())`."""
    names = names or tuple(EXERCISES)
    left = [name for name in names if not check(name, functions.get(name, _unwritten))]
    score = f"{len(names) - len(left)} of {len(names)} exercises are right."
    return Result(not left, f"{score} Still to do: {', '.join(left)}." if left else score)


def _unwritten(*arguments: Any) -> None:
    raise NotImplementedError
