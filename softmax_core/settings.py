"""Every setting, declared once: sliders, flags, URL parameters and validation come from here."""

import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, fields
from numbers import Real
from typing import Any, NamedTuple

from softmax_core.engines import OPTIMIZERS
from softmax_core.errors import LabError
from softmax_core.features import FEATURE_KINDS

MAX_CHANGES = 100


@dataclass(frozen=True)
class Setting:
    label: str
    default: Any  # its type is the setting's type
    help: str
    limits: tuple[float, float] = (-math.inf, math.inf)  # both ends are allowed
    choices: tuple[str, ...] = ()
    stops: tuple[float, ...] = ()  # where a slider rests; any value within the limits is valid
    tidy: Callable[[Any], Any] = lambda value: value  # for text with a form: checks and respells it

    @property
    def allowed(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if isinstance(self.default, str | bool):
            return "text" if isinstance(self.default, str) else "true or false"
        low, high = self.limits
        if isinstance(self.default, int):
            return f"a whole number from {low:,} to {high:,}"
        return f"a number from {low:g} to {high:g}"

    def check(self, value: Any) -> Any:
        """The value as this setting's type, or a refusal."""
        if isinstance(self.default, str | bool):
            if isinstance(value, type(self.default)) and (
                not self.choices or value in self.choices
            ):
                return self.tidy(value)
        elif isinstance(value, Real) and not isinstance(value, bool):
            number: Any = value
            in_range = self.limits[0] <= number <= self.limits[1]
            if in_range and (isinstance(self.default, float) or number % 1 == 0):
                return type(self.default)(number)
        raise self._refusal(value)

    def parse(self, text: str) -> Any:
        """The value that was typed in a flag or a URL, or a refusal."""
        if isinstance(self.default, str) and not self.choices:
            return self.check(text)
        try:
            if isinstance(self.default, bool):
                return bool(("false", "true").index(text.lower()))
            if self.choices:
                return self.check(text.strip().lower())
            return self.check(float(text))
        except ValueError:
            raise self._refusal(text) from None

    def _refusal(self, value: Any) -> LabError:
        return LabError(f"{self.label} must be {self.allowed}, not {value!r:.40}.")


def declare(label: str, default: Any, help: str, *, per_data: bool = False, **rest: Any) -> Any:
    """A dataclass field with its Setting. A `per_data` one stays None until a data set fills it."""
    setting = Setting(label, default, help, **rest)
    return field(default=None if per_data else default, metadata={"setting": setting})


def declared(config_class: Any) -> dict[str, Setting]:
    return {each.name: each.metadata["setting"] for each in fields(config_class)}


class Checked:
    """Base of the dataclasses made of declared settings: a bad value never gets in."""

    def __post_init__(self: Any) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is None:
                value = each.default
            if value is not None:
                object.__setattr__(self, each.name, each.metadata["setting"].check(value))


def log_stops(low: int, high: int) -> tuple[float, ...]:
    """Round numbers, about evenly spaced on a log scale from 10**low to 10**high."""
    decades = [float(f"{m}e{power}") for power in range(low, high) for m in (1, 2, 3, 5, 7)]
    return (*decades, float(f"1e{high}"))


class Phase(NamedTuple):
    """Part of a run that was steered: until this step, it had this rate and planned length."""

    until: int
    lr: float
    epochs: int


def parse_earlier(text: str) -> list[Phase]:
    found = [Phase(0, 0, 0)]
    if text.count(",") >= MAX_CHANGES:
        raise LabError(f"A run can be changed at most {MAX_CHANGES} times. Start a new one.")
    for item in text.split(",") if text.strip() else []:
        if len(parts := item.split(":")) != 3:
            raise LabError(
                f"Earlier settings must look like 470:0.1:10,900:0.3:10, not {item!r:.40}: "
                "until which step, the learning rate, and the epochs that were planned."
            )
        step = Setting("An earlier setting's step", 1, "", (found[-1].until + 1, 10**13))
        checks = step, SETTINGS["lr"], SETTINGS["epochs"]
        found.append(Phase(*map(Setting.parse, checks, parts)))
    return found[1:]


def earlier_text(phases: Iterable[Phase]) -> str:
    return ",".join(":".join(map(str, phase)) for phase in phases)


@dataclass(frozen=True, kw_only=True)
class TrainConfig(Checked):
    """How to train. What is left unset comes from the data set, and a run records the result."""

    lr: float = declare(
        "Learning rate",
        0.1,
        "How far each step moves the weights: too small crawls, too large overshoots.",
        limits=(1e-9, 1e6),
        stops=log_stops(-4, 2),
        per_data=True,
    )
    epochs: int = declare(
        "Epochs",
        10,
        "How many times training passes over the whole training set.",
        limits=(1, 10_000),
        stops=(*range(1, 21), 25, 30, 40, 50, 75, 100, 150, 200),
        per_data=True,
    )
    batch_size: int = declare(
        "Batch size",
        256,
        "How many samples are averaged for each step, up to the whole training set.",
        limits=(1, 1_000_000_000),
        stops=tuple(2**power for power in range(16)),
        per_data=True,
    )
    features: str = declare(
        "Features",
        "pixels",
        "What the layer sees of an image: pixels, fixed patch filters, or a pretrained network.",
        choices=tuple(FEATURE_KINDS),
        per_data=True,
    )
    optimizer: str = declare(
        "Optimizer",
        "sgd",
        "SGD follows the gradient, Adam scales each weight's step, and exact finds the minimum.",
        choices=tuple(OPTIMIZERS),
        per_data=True,
    )
    momentum: float = declare(
        "Momentum",
        0.0,
        "The share of its previous step that SGD carries into the next.",
        limits=(0, 0.999),
        stops=(0.0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99),
        per_data=True,
    )
    weight_decay: float = declare(
        "Weight decay",
        0.0,
        "An L2 penalty that pulls the weights, but not the biases, toward zero.",
        limits=(0, 100),
        stops=(0.0, *log_stops(-5, 0)),
        per_data=True,
    )
    choose_penalty: bool = declare(
        "Choose the weight decay",
        False,
        "The exact optimizer picks the weight decay by cross-validation on the training set.",
        per_data=True,
    )
    balance: bool = declare(
        "Balance the classes",
        False,
        "Weight the samples so that each class counts the same in training, however rare it is.",
    )
    init_std: float = declare(
        "Initial weight size",
        0.01,
        "The standard deviation of the random weights from which training starts.",
        limits=(0, 100),
        stops=(0.0, 0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0),
    )
    schedule: str = declare(
        "Schedule",
        "constant",
        "Keep the learning rate constant, or lower it to zero along a cosine.",
        choices=("constant", "cosine"),
        per_data=True,
    )
    order: str = declare(
        "Sample order",
        "shuffled",
        "Shuffle for every epoch, keep the data's own order, or sort by the target.",
        choices=("shuffled", "fixed", "sorted"),
    )
    train_fraction: float = declare(
        "Share of the data",
        1.0,
        "Train on a random share of the training set.",
        limits=(0.0001, 1),
        stops=log_stops(-3, 0),
    )
    validation_fraction: float = declare(
        "Validation share",
        0.0,
        "Hold back this share of the training set, to choose settings without the test set.",
        limits=(0, 0.5),
        stops=(0.0, 0.05, 0.1, 0.2, 0.3, 0.5),
    )
    seed: int = declare(
        "Seed",
        0,
        "Fixes the starting weights and the shuffling, so that a run can be repeated.",
        limits=(0, 2**32 - 1),
    )
    engine: str = declare(
        "Engine",
        "auto",
        "Fused is a fast twin of torch for SGD and Adam on the CPU, which auto takes if it can.",
        choices=("auto", "fused", "torch"),
    )
    device: str = declare(
        "Device",
        "cpu",
        "Where the torch engine computes: the CPU, an NVIDIA GPU (cuda) or an Apple GPU (mps).",
        choices=("cpu", "cuda", "mps"),
    )
    earlier: str = declare(
        "Earlier settings",
        "",
        "For a run changed on the way: 470:0.1:10 is a rate of 0.1 and 10 epochs until step 470.",
        tidy=lambda text: earlier_text(parse_earlier(text)),
    )

    @property
    def ignored(self) -> tuple[str, ...]:
        """The settings that have no effect with this optimizer."""
        chosen = ("weight_decay",) if self.is_exact and self.choose_penalty else ()
        return OPTIMIZERS[self.optimizer or "sgd"].ignores + chosen

    @property
    def is_exact(self) -> bool:
        """Whether the optimizer solves for the minimum, in float64, from all the samples."""
        return OPTIMIZERS[self.optimizer or "sgd"].exact

    @property
    def options(self) -> dict[str, float]:
        """The keyword arguments of the optimizer's class in torch.optim."""
        return {key: getattr(self, key) for key in ("lr", "momentum") if key not in self.ignored}

    def to_record(self) -> dict[str, Any]:
        """What is stored and hashed. A newer setting is left out at its default, so ids last."""
        items = asdict(self).items()
        return {k: v for k, v in items if k in _IN_EVERY_RECORD or v != SETTINGS[k].default}


SETTINGS = declared(TrainConfig)
DEFAULTS = {name: setting.default for name, setting in SETTINGS.items()}
_IN_EVERY_RECORD = {
    *("lr", "epochs", "batch_size", "features", "optimizer", "momentum", "weight_decay", "order"),
    *("schedule", "train_fraction", "validation_fraction", "seed", "engine", "device"),
}

TEST_FRACTION = Setting(
    "Test share",
    0.2,
    "The share of your samples that is held back to score the model.",
    limits=(0, 0.9),
    stops=(0.0, 0.1, 0.2, 0.3, 0.4, 0.5),
)


def _recipe(**settings: Any) -> dict[str, Any]:
    plain = {"optimizer": "sgd", "momentum": 0.0, "weight_decay": 0.0, "schedule": "constant"}
    return {**plain, "features": "pixels", **settings}


PRESETS = {
    "textbook": _recipe(lr=0.1, epochs=10, batch_size=256),
    "short": _recipe(lr=0.1, epochs=5, batch_size=256),
    "cautious": _recipe(lr=0.01, epochs=5, batch_size=256),
}
PRESETS["best"] = PRESETS["textbook"] | {"features": "patches", "epochs": 15}
PRESETS["best"] |= FEATURE_KINDS["patches"].defaults
REGRESSION_PRESETS = {
    "converges": _recipe(lr=0.05, epochs=20, batch_size=10),
    "tutorial": _recipe(lr=0.01, epochs=5, batch_size=10),  # stops well short
}
