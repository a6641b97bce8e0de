"""What training leaves behind. A Run never changes, so any thread may read it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta

from softmax_core.digest import digest
from softmax_core.features.feature_map import FeatureMap
from softmax_core.settings import SETTINGS, TrainConfig
from softmax_core.training.describe import describe

if TYPE_CHECKING:
    import pandas as pd

    from softmax_core.model import LinearModel

Status = Literal["running", "finished", "stopped", "diverged"]
Count = Annotated[int, Meta(ge=0, le=2**62)]
NonNegative = Annotated[float, Meta(ge=0)]
Row = dict[str, int | float]  # epoch, train_loss, train_accuracy, test_loss, test_accuracy, ...


class Snapshot(NamedTuple):
    epoch: float
    weight: np.ndarray  # (outputs, features)
    bias: np.ndarray  # (outputs,)

    @property
    def parameters(self) -> np.ndarray:
        """For regression: the weights, then the bias."""
        return np.append(self.weight, self.bias).astype(np.float64)


@dataclass(frozen=True)
class Diagnosis:
    trouble: Literal["unstable", "order", "early", "not converged"]
    loss: float  # the figure that shows it
    safe_lr: float = 0.0  # for an unstable run
    lower_loss: float = 0.0  # for one that has not converged: what one Newton step reaches


class TrainingWarning(RuntimeWarning):
    """`train()` gave an unstable or diverged run."""


@dataclass(frozen=True, eq=False, repr=False)
class RunRecord:
    """The part of a run that is stored as plain JSON, and is checked against these types."""

    data: str  # the data set's name
    title: str
    fingerprint: str
    preparation: str  # with a Run's encoder and features, how a file becomes the layer's input
    classes: tuple[str, ...]
    n_train: Count
    n_test: Count
    test_variance: NonNegative  # of the targets: the loss of always guessing their mean
    status: Status
    unstable: bool  # too large a learning rate left the loss above where it began
    steps: Count
    total_steps: Count
    seconds: NonNegative  # spent computing, however the run was paced
    epochs: tuple[Row, ...]  # each whole one: a classifier's train scores are running means
    curve: tuple[Row, ...]  # finer, and from the untrained model on
    scores: Row  # the final model's. Without `train`, the train scores are the curve's last
    # Older files lack these.
    train: Row | None = None  # as `test`, on the whole training set, once the run ends or is scored
    unfinished_epoch: Row | None = None  # as a row of `epochs`, up to where the run ended
    diagnosis: Diagnosis | None = None
    positive: Annotated[int, Meta(ge=0, le=1)] | None = None  # of two classes, the one to find


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run(RunRecord):
    config: TrainConfig  # resolved: nothing is unset
    encoder: Any
    features: FeatureMap | None
    snapshots: tuple[Snapshot, ...]  # from the untrained model to the final one

    def __repr__(self) -> str:
        lines = [f"<Run on {self.title}: {describe(self)}"]
        for split, scores in (("train", self.train), ("test", self.test)):
            if scores:
                figures = (
                    f"{k} {v:{'.1%' if k == 'accuracy' else '.4g'}}" for k, v in scores.items()
                )
                lines.append(f"{split}: {', '.join(figures)}")
        return "\n ".join(filter(None, [*lines, self.warning])) + ">"

    @cached_property
    def id(self) -> str:
        """The same for the same run, taken to the same step."""
        parts = self.fingerprint, self.config.to_record(), self.steps, self.weight, self.bias
        return digest(*parts)[:12]

    @property
    def default_name(self) -> str:
        return describe(self)

    @property
    def target(self) -> str:
        """The column of a table that is predicted, or nothing."""
        return self.encoder.target if self.encoder else ""

    @property
    def steps_per_epoch(self) -> int:
        return max(1, self.total_steps // self.config.epochs)

    @property
    def weight(self) -> np.ndarray:
        return self.snapshots[-1].weight

    @property
    def bias(self) -> np.ndarray:
        return self.snapshots[-1].bias

    @property
    def test(self) -> Row | None:
        """The final model's scores on the whole test set."""
        return headline(self.scores, "test", self.test_variance) if self.n_test else None

    @cached_property
    def history(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(list(self.epochs), columns=list(self.scores))

    @property
    def history_to_end(self) -> "pd.DataFrame":
        """`history`, and a last row for the part of an epoch in which the run ended."""
        import pandas as pd

        last = self.unfinished_epoch or self.curve[-1]
        rest = [last] if last["epoch"] > len(self.epochs) else []
        return pd.DataFrame([*self.epochs, *rest], columns=list(self.scores))

    @cached_property
    def model(self) -> "LinearModel":
        from torch import nn

        from softmax_core.model import LinearModel, linear_layer

        features = self.features.module if self.features else nn.Flatten()
        return LinearModel(features, linear_layer(self.weight, self.bias)).eval()

    @property
    def warning(self) -> str:
        """What went wrong and what to try, or nothing."""
        found, start = self.diagnosis, self.curve[0]["train_loss"]
        if self.status == "diverged":
            model = f"that of epoch {epoch:g}" if (epoch := self.scores["epoch"]) else "untrained"
            return (
                f"The loss stopped being a finite number after step {self.steps:,}, so the run "
                f"ended there, and its model is {model}. {self._advice}"
            )
        if self.status == "stopped" and self.steps == self.total_steps:
            return (
                "The exact optimizer ran out of steps short of the minimum. Try more weight "
                "decay, and look for extreme values in the data."
            )
        if not found:
            older = f"This run is unstable: its loss ended above where it began. {self._advice}"
            return older if self.unstable else ""
        verb = "ended at" if found.loss == self.scores["train_loss"] else "in the last epoch was"
        rise = f"loss {verb} {found.loss:.3g}, above the {start:.3g} at which it began."
        return {
            "unstable": f"This run is unstable: its {rise} {self._advice}",
            "order": f"The {rise} The samples were not shuffled, so the model fits the last "
            "batches at the cost of the others. Choose the shuffled order.",
            "early": f"The {rise} But the run was stopped at step {self.steps}, and the first "
            "steps can overshoot in a run that ends well.",
            "not converged": "This run has not converged, so its weights are not the best fit: "
            f"its loss{', with the penalty,' if self.config.weight_decay else ''} could still fall "
            f"from {found.loss:.3g} to {found.lower_loss:.3g} or less. "
            "Choose the exact optimizer, or more epochs.",
        }[found.trouble]

    @property
    def _advice(self) -> str:
        rate = self.diagnosis.safe_lr if self.diagnosis else min(self.config.lr / 10, 0.1)
        if rate < SETTINGS["lr"].limits[0]:
            return "The inputs are too large for SGD: rescale them, or choose the exact optimizer."
        return f"The steps are too large: train again with a lower learning rate, such as {rate:g}."


def headline(scores: Row, split: str, variance: float) -> Row:
    """One split's scores as people quote them. `variance` is that of its targets."""
    loss = scores[f"{split}_loss"]
    if f"{split}_accuracy" in scores:
        return {"accuracy": scores[f"{split}_accuracy"], "loss": loss}
    return {"rmse": loss**0.5, "r2": 1 - loss / variance if variance else 0.0}
