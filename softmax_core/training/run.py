"""What training leaves behind. A Run never changes, so any thread may read it."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta

from softmax_core.digest import digest
from softmax_core.features.feature_map import FeatureMap
from softmax_core.settings import SETTINGS, TrainConfig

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
    unstable: bool  # the loss ended above where it began
    steps: Count
    total_steps: Count
    seconds: NonNegative  # spent computing, however the run was paced
    epochs: tuple[Row, ...]  # one for each whole epoch
    curve: tuple[Row, ...]  # finer, and from the untrained model on
    scores: Row  # the final model's point on the curve


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run(RunRecord):
    config: TrainConfig  # resolved: nothing is unset
    encoder: Any
    features: FeatureMap | None
    snapshots: tuple[Snapshot, ...]  # from the untrained model to the final one

    def __repr__(self) -> str:
        return f"Run({self.data!r}, {self.status}, {self.scores})"

    @cached_property
    def id(self) -> str:
        """The same for the same run, taken to the same step."""
        parts = self.fingerprint, self.config.to_record(), self.steps, self.weight, self.bias
        return digest(*parts)[:12]

    @property
    def default_name(self) -> str:
        epochs = round(self.scores["epoch"], 2)
        parts = [f"lr {self.config.lr:g}", f"batch {self.config.batch_size}", f"epochs {epochs:g}"]
        parts = [] if self.config.is_exact else parts
        # Whatever else is unusual, so that two runs seldom share a name.
        for key, value in asdict(self.config).items():
            if (
                key not in ("lr", "batch_size", "epochs", "engine")
                and value != SETTINGS[key].default
            ):
                parts.append(value if isinstance(value, str) else f"{key} {value:g}")
        return ", ".join(parts).replace("_", " ")

    @property
    def weight(self) -> np.ndarray:
        return self.snapshots[-1].weight

    @property
    def bias(self) -> np.ndarray:
        return self.snapshots[-1].bias

    @property
    def test(self) -> Row | None:
        """The final model's scores on the whole test set."""
        if not self.n_test:
            return None
        loss = self.scores["test_loss"]
        if self.classes:
            return {"accuracy": self.scores["test_accuracy"], "loss": loss}
        r2 = 1 - loss / self.test_variance if self.test_variance else 0.0
        return {"rmse": loss**0.5, "r2": r2}

    @cached_property
    def history(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(list(self.epochs), columns=list(self.scores))

    @cached_property
    def model(self) -> "LinearModel":
        from torch import nn

        from softmax_core.model import LinearModel, linear_layer

        features = self.features.module if self.features else nn.Flatten()
        return LinearModel(features, linear_layer(self.weight, self.bias)).eval()

    @property
    def warning(self) -> str:
        """What went wrong and what to try, or nothing."""
        lower = min(self.config.lr / 10, 0.1)
        advice = f"The steps are too large: try a lower learning rate, such as {lower:g}."
        if self.status == "diverged":
            return (
                f"The loss stopped being a finite number at step {self.steps:,}, so the run ended "
                f"there, with the last model that could be scored. {advice}"
            )
        if self.unstable:
            return f"This run is unstable: its loss ended above where it began. {advice}"
        if self.status == "stopped" and self.steps == self.total_steps:
            return (
                "The exact optimizer ran out of steps short of the minimum. Try more weight "
                "decay, and look for extreme values in the data."
            )
        return ""
