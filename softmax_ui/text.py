"""Numbers as people read them, and users' words kept as plain text."""

import html
import math
import re

from softmax_core.settings import TrainConfig

JOINER = "\N{WORD JOINER}"  # invisible


def plain(text: str) -> str:
    """For anything that Streamlit reads as Markdown: labels, captions, alerts and options."""
    # Links, emoji codes and icons are found after unescaping, so those patterns are broken up.
    text = re.sub(r"(:(?=[^\s\d])|www(?=\.)|@|-(?=[->])|<(?=[-=]))", rf"\1{JOINER}", text)
    return re.sub(r"([\\`*_{}\[\]<>#|~$&!]|^[-+]|(?<=^\d)\.)", r"\\\1", " ".join(text.split()))


def chart_text(text: str) -> str:
    """For Plotly, which reads its own subset of HTML, and %{...} in hover templates."""
    return html.escape(text, quote=False).replace("%{", f"%{JOINER}{{")


def number(value: float) -> str:
    """About three decimals' worth, whatever the size."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "∞"
    if value == 0 or 0.1 <= abs(value) < 100:
        return f"{value:.3f}"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def setting_text(value: float | str) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def recipe(config: TrainConfig) -> str:
    if config.optimizer == "exact":
        return f"exact solution, weight decay {config.weight_decay:g}"
    epochs = count(config.epochs, "epoch")
    return f"learning rate {config.lr:g}, {epochs}, batch size {config.batch_size:,}"
