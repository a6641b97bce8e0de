"""A noisy curve and a polynomial's degree: underfitting, overfitting and their cures."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import streamlit as st

from softmax_core.analysis.polynomials import GRID, CurveFit
from softmax_core.data.builtin.curve import MAX_SAMPLES, true_curve
from softmax_core.formatting import number
from softmax_core.settings import SETTINGS, Setting
from softmax_ui.charts.colours import BLUE, GREEN, GREY, ORANGE
from softmax_ui.charts.figures import Figure, axis, dots, figure, line
from softmax_ui.state.url_state import UrlState
from softmax_ui.widgets import browser, markup
from softmax_ui.widgets.markup import tag

DEGREES = tuple(range(1, 16))
DECAYS = (0.0, 0.00001, 0.0001, 0.001, 0.01, 0.1, 1.0)
SAMPLES = (10, 15, 20, 30, 50, 100, 200, MAX_SAMPLES)
LOWEST_LOSS = 1e-4  # on the chart: a fit through every sample would stretch it to 1e-30
CONTROLS = {
    "degree": Setting("Degree", 1, "The highest power of x.", (1, DEGREES[-1]), stops=DEGREES),
    "curve_decay": Setting(
        "Weight decay", 0.0, SETTINGS["weight_decay"].help, (0, DECAYS[-1]), stops=DECAYS
    ),
    "curve_samples": Setting(
        "Samples", 20, "How many points it is fitted to.", (2, MAX_SAMPLES), stops=SAMPLES
    ),
    "curve_noise": Setting(
        "Noise",
        0.3,
        "The standard deviation of the random error added to each target.",
        (0, 1),
        stops=(0.0, 0.1, 0.2, 0.3, 0.5, 1.0),
    ),
}


def show() -> None:
    choices = UrlState("curve", CONTROLS)
    with st.container():
        choices.publish()
    fit = CurveFit(*(choices[name] for name in CONTROLS))
    st.markdown(
        r"Give the same linear layer the features $x, x^2, \dots, x^d$ and it draws a curve. "
        "Raise the degree $d$, and watch both losses."
    )
    sliders = st.container(horizontal=True, gap="medium")  # on a phone, two rows above the curve
    train, test = map(number, fit.losses)
    scores = {"Train loss": train, "Test loss": test, "Noise alone": number(fit.noise_loss)}
    words = tag("div.sl-progress", *verdict(fit))
    browser.view("verdict", tag("div.sl-status", words, markup.figures(scores)))
    browser.charts("polynomial", _fit_chart(fit), _loss_chart(fit), height=360)
    st.caption(
        "Each fit is the exact least-squares one. The test set is in view here to show what "
        "goes on: in real work, choose the degree and the decay on a validation split."
    )
    with sliders:  # last, as the browser draws things in the order that they come
        for name in CONTROLS:
            choices.control(name)


def verdict(fit: CurveFit) -> tuple:
    """What kind of fit this is and, if it is overfitted, each cure that works on these samples."""
    headline, reason = {
        "good": ("A good fit.", "Its test loss is close to what the noise alone causes."),
        "degree too low": ("Underfitting.", "The degree is too low to follow the true curve."),
        "decay too strong": ("Underfitting.", "So much weight decay flattens the curve."),
        "overfitted": ("Overfitting.", "It follows quirks of these samples that new ones lack."),
    }[fit.verdict]
    cures = []
    if fit.verdict == "overfitted":
        stronger = [
            replace(fit, weight_decay=decay) for decay in DECAYS if decay > fit.weight_decay
        ]
        best = min(stronger, key=lambda each: each.losses[1], default=fit)
        if best.losses[1] < 0.8 * fit.losses[1]:
            cures.append(f"{number(best.losses[1])} with a weight decay of {best.weight_decay:g}")
        larger = (replace(fit, samples=n) for n in SAMPLES if n > fit.samples)
        if enough := next((each for each in larger if each.verdict == "good"), None):
            cures.append(f"{number(enough.losses[1])} with {enough.samples} samples")
    cure = f" The test loss would be {', or '.join(cures)}." if cures else ""
    return tag("b", headline), f" {reason}{cure}"


def _fit_chart(fit: CurveFit) -> Figure:
    """The frame holds the samples. A wild fit simply leaves it."""
    train = fit.splits[0]
    reach = 1.3 * max(np.abs(train.targets).max(), 1.2)
    traces = [
        line("True curve", GRID, true_curve(GRID), GREY, "dash", 1.4),
        dots("Samples", train.inputs[:, 0], train.targets, BLUE, size=7 if len(train) < 100 else 4),
        line(f"Degree {fit.degree}", GRID, fit.predict(GRID).clip(-100, 100), ORANGE),
    ]
    return figure("The fitted curve", traces, axis("x"), axis("y", range=[-reach, reach]))


@lru_cache(256)
def _losses_by_degree(fit: CurveFit) -> np.ndarray:
    return np.array([replace(fit, degree=degree).losses for degree in DEGREES]).T


def _loss_chart(fit: CurveFit) -> Figure:
    losses = _losses_by_degree(replace(fit, degree=1))
    traces = [
        line("Train", DEGREES, losses[0], BLUE, mode="lines+markers"),
        line("Test", DEGREES, losses[1], ORANGE, "dot", mode="lines+markers"),
        line("Noise alone", [1, DEGREES[-1]], [fit.noise_loss] * 2, GREEN, "dash", 1.4),
        dots("Shown", [fit.degree] * 2, fit.losses, GREY, "circle-open", 15),
    ]
    low, high = np.log10([max(losses.min(), LOWEST_LOSS), losses.max()])
    log = {"type": "log", "dtick": np.ceil((high - low) / 7), "exponentformat": "power"}
    y = axis("Loss (log scale)", range=[min(low, -1) - 0.2, max(high, 0) + 0.2], **log)
    x = axis("Degree", range=[0.5, DEGREES[-1] + 0.5], tick0=1, dtick=2)
    return figure("Loss by degree", traces, x, y | {"hoverformat": ".3g"})
