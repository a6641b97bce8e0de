"""A number from the user's data, as people write it."""

import math


def digits(value: float, significant: int = 6) -> str:
    """1,167,810 and 0.00042, never 1.16781e+06. Only the very large or small get an exponent."""
    if not 1e-6 <= abs(value) < 1e15:  # NaN, too
        return f"{value:z.{significant}g}"
    decimals = max(significant - 1 - math.floor(math.log10(abs(value))), 0)
    grouping = "," if abs(value) >= 10_000 else ""  # a year has no comma
    text = f"{value:{grouping}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text
