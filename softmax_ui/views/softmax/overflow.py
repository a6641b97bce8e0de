"""Step 3: why the largest logit is subtracted first."""

import numpy as np
import streamlit as st

from softmax_core.analysis.worked_example import FLOAT32_LIMIT, float32_softmax
from softmax_core.formatting import number
from softmax_core.from_scratch import softmax
from softmax_ui.views.softmax import animals
from softmax_ui.widgets import browser, markup

FORMULAS = {
    "Naive": r"p_k = \frac{e^{o_k}}{\sum_j e^{o_j}}",
    "Stable": r"p_k = \frac{e^{o_k - \max o}}{\sum_j e^{o_j - \max o}}",
}


def show() -> None:
    st.markdown(
        "Adding the same number to every logit should change nothing: it cancels between the top "
        "and the bottom of the fraction. But a 32-bit float cannot hold anything above "
        f"$e^{{{FLOAT32_LIMIT:.1f}}}$. So real code subtracts the largest logit first, and the "
        "largest exponential is then exactly 1. Both tables are really computed in float32."
    )
    choices = animals.choices()
    choices.widget(st.slider, "shift", min_value=-150, max_value=150)
    logits = animals.current().logits + choices["shift"]
    for place, (name, formula) in zip(st.columns(2, gap="large"), FORMULAS.items(), strict=True):
        exponents, exponentials, p = float32_softmax(logits, stable=name == "Stable")
        with place:
            st.subheader(name, anchor=False)
            st.latex(formula)
            columns: dict = {
                "Animal": animals.ANIMALS,
                "Exponent": (f"{o:z.3f}" for o in exponents),
                "Exponential": map(number, exponentials),
                "Probability": (number(v) if np.isnan(v) else markup.share(v) for v in p),
            }
            browser.view(name, markup.table(columns))
            if message := fault(exponentials, p, softmax(logits)):
                st.error(message, icon=":material/close:")
            else:
                st.success("The probabilities are right, and add up to 1.", icon=":material/check:")


def fault(exponentials: np.ndarray, p: np.ndarray, exact: np.ndarray) -> str:
    """What went wrong in float32, judged by the `exact` probabilities, or nothing."""
    if np.isinf(exponentials).any():
        return "Overflow: the total is ∞, and ∞ ÷ ∞ is NaN, not a number."
    if not exponentials.any():
        return "Underflow: every exponential rounds to 0, and 0 ÷ 0 is NaN, not a number."
    if not p.any():
        return "Overflow: each exponential fits, but their total is ∞, so every probability is 0."
    shown, right = (", ".join(f"{each:.1%}" for each in values) for values in (p, exact))
    if shown != right and np.abs(p - exact).max() > 1e-5:
        return f"Underflow: numbers this small lose digits. The probabilities should be {right}."
    return ""
