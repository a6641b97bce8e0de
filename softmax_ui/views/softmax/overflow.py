"""Step 3: why the largest logit is subtracted first."""

import numpy as np
import streamlit as st

from softmax_core.analysis.worked_example import FLOAT32_LIMIT, float32_softmax
from softmax_ui.text import number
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
    help = "Slide either way until the naive version breaks."
    shift = st.slider("Add to every logit", -150, 150, 90, help=help, key="shift", **animals.KEEP)
    logits = animals.current().logits + shift
    for place, (name, formula) in zip(st.columns(2, gap="large"), FORMULAS.items(), strict=True):
        exponents, exponentials, p = float32_softmax(logits, stable=name == "Stable")
        with place:
            st.subheader(name, anchor=False)
            st.latex(formula)
            columns: dict = {
                "Animal": animals.ANIMALS,
                "Exponent": map(number, exponents),
                "Exponential": map(number, exponentials),
                "Probability": (number(v) if np.isnan(v) else markup.share(v) for v in p),
            }
            browser.view(name, markup.table(columns))
            if abs(p.sum() - 1) < 1e-3:
                st.success("The probabilities add up to 1.", icon=":material/check:")
            elif exponentials.any():
                message = "Overflow: the total is ∞, and ∞ ÷ ∞ is NaN, not a number."
                st.error(message, icon=":material/close:")
            else:
                message = (
                    "Underflow: every exponential rounds to 0, and 0 ÷ 0 is NaN, not a number."
                )
                st.error(message, icon=":material/close:")
