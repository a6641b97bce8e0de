"""Step 5: the torch engine, read from its real source."""

import inspect

import streamlit as st

MODEL = """
**`features`** is `nn.Flatten` for pixels: it lays a 28×28 image out as one row of 784 numbers. The
model never learns which pixels were neighbours.

**`linear`** holds $W$ and $b$, and computes the logits $o = Wx + b$.

**`initial_weight`** draws small random weights, and the biases start at zero. Every logit then
starts near 0, so every class starts about equally likely.
"""
STEP = r"""
**`cross_entropy`** takes logits, not probabilities, so it can use the stable softmax of step 3.

**`zero_grad`** clears the last batch's gradients, as PyTorch would otherwise add to them.

**`backward`** works out the gradient of the loss for every weight. Here that is step 2's
$(p - y)\,x^\top$, averaged over the batch.

**`step`** moves each weight against its gradient, scaled by the learning rate.
"""


def show() -> None:
    from softmax_core.engines.torch import loss_of, train_step
    from softmax_core.model import LinearModel, initial_weight

    st.markdown(
        "This is the code that runs when you choose the **torch** engine under Advanced on the "
        "Train page. The default engine is a faster twin, which tests hold to the same answers."
    )
    parts: list[tuple[list, str]] = [
        ([LinearModel, initial_weight], MODEL),
        ([loss_of, train_step], STEP),
    ]
    for things, explanation in parts:
        code, words = st.columns([2, 1], gap="medium")
        code.code("\n\n".join(map(inspect.getsource, things)), language="python")
        words.markdown(explanation)
