"""Made-up regression data, so that what is learned can be held against the truth."""

from dataclasses import asdict, dataclass
from urllib.parse import parse_qsl, urlencode

import numpy as np

from softmax_core.data.dataset import Dataset, Split
from softmax_core.errors import LabError
from softmax_core.settings import REGRESSION_PRESETS, Checked, declare, declared

SYNTHETIC = "synthetic-regression"
_LIMITS = (-1000, 1000)


@dataclass(frozen=True, kw_only=True)
class Truth(Checked):
    w1: float = declare("True w1", 1.5, "How much y rises with x1.", limits=_LIMITS)
    w2: float = declare("True w2", -2.2, "How much y rises with x2.", limits=_LIMITS)
    w3: float = declare("True w3", 0.8, "How much y rises with x3.", limits=_LIMITS)
    bias: float = declare("True bias", 2.7, "The value of y when every x is 0.", limits=_LIMITS)
    samples: int = declare(
        "Samples",
        1000,
        "How many training samples to draw, with a quarter as many again for testing.",
        limits=(2, 200_000),
        stops=(10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000),
    )
    noise: float = declare(
        "Noise",
        0.1,
        "The standard deviation of the random error added to each target.",
        limits=(0, 1000),
        stops=(0.0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0),
    )

    @property
    def edits(self) -> dict[str, float]:
        return {k: v for k, v in asdict(self).items() if v != TRUTH_SETTINGS[k].default}

    @property
    def name(self) -> str:
        """The data set's name carries whatever was edited, so the name alone can rebuild it."""
        return f"{SYNTHETIC}?{urlencode(self.edits)}" if self.edits else SYNTHETIC

    @classmethod
    def from_name(cls, name: str) -> "Truth":
        edited = dict(parse_qsl(name.partition("?")[2]))
        if unknown := edited.keys() - TRUTH_SETTINGS.keys():
            raise LabError(f"{SYNTHETIC} has {', '.join(TRUTH_SETTINGS)}, but no {min(unknown)}.")
        return cls(**{key: TRUTH_SETTINGS[key].parse(text) for key, text in edited.items()})

    @property
    def parameters(self) -> np.ndarray:
        return np.array([self.w1, self.w2, self.w3, self.bias])


TRUTH_SETTINGS = declared(Truth)


def is_synthetic(name: str) -> bool:
    return name.partition("?")[0] == SYNTHETIC


def synthetic_regression(truth: Truth) -> Dataset:
    """y = w · x + bias + noise, with x uniform on [0, 1) and fresh noise for every sample."""
    from softmax_core.data.tables.encoder import Column, TableEncoder

    columns = ("x1", "x2", "x3")
    random = np.random.RandomState(0)  # NumPy keeps this generator the same in every release

    def draw(n: int) -> Split:
        x = random.random_sample((n, 3))
        exact = (x * truth.parameters[:-1]).sum(axis=1) + truth.bias
        return Split(x, exact + truth.noise * random.standard_normal(n))

    return Dataset(
        truth.name,
        draw(truth.samples),
        draw(max(2, truth.samples // 4)),
        title="Synthetic data",
        columns=columns,
        target="y",
        preparation="table",
        encoder=TableEncoder(
            tuple(Column(name, (0.0,), 1.0, ()) for name in columns), "y", ".", ()
        ),
        defaults=REGRESSION_PRESETS["converges"],
    )
