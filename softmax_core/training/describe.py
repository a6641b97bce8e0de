"""A run in words, for its default name, the pages and the command line."""

from collections.abc import Container
from typing import TYPE_CHECKING, Any

from softmax_core.engines import OPTIMIZERS
from softmax_core.messages import count
from softmax_core.settings import DEFAULTS, SETTINGS, TrainConfig
from softmax_core.training.plan import effective_settings, engines_for
from softmax_core.training.steering import changes, phases

if TYPE_CHECKING:
    from softmax_core.training.run import Run

ALWAYS = ("lr", "epochs", "batch_size")
MAX_RATES = 4  # of a steered run, in full
_WORDS = {
    "batch_size": "batch size {:,}",
    "features": "{} features",
    "schedule": "{} schedule",
    "order": "{} order",
    "train_fraction": "{:g} of the data",
    "balance": "balanced classes",
    "engine": "{} engine",
    "device": "on {}",
}


def describe(subject: "Run | TrainConfig", target: str = "", without: Container[str] = ()) -> str:
    """The three main settings and each other that is not at its default, if it has an effect.

    A config must be resolved. `target` is the predicted column, which a run knows for itself.
    The result is plain text, which may hold a user's words.
    """
    config = subject if isinstance(subject, TrainConfig) else subject.config
    shown = effective_settings(config)
    usual = DEFAULTS | dict.fromkeys(ALWAYS)
    usual |= {"engine": engines_for(config)[0], "earlier": config.earlier}
    ending = ""
    if not isinstance(subject, TrainConfig):
        target = subject.target
        if config.choose_penalty and subject.steps:
            shown["choose_penalty"] = "done"
        if config.batch_size >= subject.n_train:  # one batch has no order
            shown.pop("order", None)
        if subject.status in ("stopped", "diverged"):
            where = f"epoch {subject.steps / subject.steps_per_epoch:.4g}"
            ending = f"{subject.status} at {f'step {subject.steps}' if config.is_exact else where}"
    names = sorted(shown, key=lambda name: name != "optimizer")
    parts = [
        _words(n, shown[n], config) for n in names if shown[n] != usual[n] and n not in without
    ]
    return ", ".join(filter(None, [target and f"predicting {target}", *parts, ending]))


def _words(name: str, value: Any, config: TrainConfig) -> str:
    if name == "optimizer":
        return OPTIMIZERS[value].title
    if name == "lr":
        return f"learning rate {_rates(config)}"
    if name == "epochs":
        first = phases(config)[0].epochs
        return count(value, "epoch") + (f" (at first {first:,})" if first != value else "")
    if name == "choose_penalty":  # a config's is not chosen yet, but a run's is
        return "chosen weight decay" + (f" {config.weight_decay:g}" if value == "done" else "")
    label = SETTINGS[name].label.lower()
    if isinstance(value, bool) and name not in _WORDS:
        return label if value else f"no {label}"
    return _WORDS.get(name, label + (" {:g}" if isinstance(value, float) else " {}")).format(value)


def _rates(config: TrainConfig) -> str:
    pairs = changes(config)
    later = [f"{new.lr:g} after step {old.until:,}" for old, new in pairs if new.lr != old.lr]
    if len(later) >= MAX_RATES:
        later = [count(len(later) - 1, "other"), later[-1]]
    return " then ".join([f"{phases(config)[0].lr:g}", *later])
