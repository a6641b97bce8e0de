"""Numbers as people write them."""

import math


def digits(value: float, significant: int = 6) -> str:
    """1,167,810 and 0.00042, never 1.16781e+06. Only the very large or small get an exponent."""
    if not 1e-6 <= abs(value) < 1e15:  # NaN, too
        return f"{value:z.{significant}g}"
    decimals = max(significant - 1 - math.floor(math.log10(abs(value))), 0)
    grouping = "," if abs(value) >= 10_000 else ""  # a year has no comma
    text = f"{value:{grouping}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def number(value: float) -> str:
    """About three decimals' worth, whatever the size."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "∞"
    if value == 0 or 0.1 <= abs(value) < 100:
        return f"{value:.3f}"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def baseline_text(score: dict[str, float]) -> str:
    if "accuracy" in score:
        return f"Always guessing the commonest class scores {score['accuracy']:.1%}."
    return f"Always guessing the mean has an RMSE of {number(score['rmse'])}."
