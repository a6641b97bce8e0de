"""The controls for a run's data and settings."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import streamlit as st

from softmax_core.analysis.metrics import baseline
from softmax_core.data.builtin import TITLES
from softmax_core.settings import FEATURE_DEFAULTS, SETTINGS, TrainConfig
from softmax_core.storage.uploads import is_upload
from softmax_core.training.plan import resolve
from softmax_ui import downloads, keeping, session
from softmax_ui.choices import showing
from softmax_ui.session import Bench
from softmax_ui.text import baseline_text, count, plain

MAIN = ("lr", "epochs", "batch_size")


def data_picker(bench: Bench) -> None:
    dataset, choices, classify = bench.dataset, bench.choices, bool(bench.dataset.classes)

    def switch() -> None:
        # The built-in sets share their recipes, but other data needs settings of its own.
        alike = dataset.name in TITLES and choices["data"] in TITLES
        kept = {name: value for name, value in choices.chosen.items() if alike and name != "data"}
        session.use_data(choices["data"], classify, **kept)

    choices.control("data", then=switch, format_func=session.data_titles(classify).get)
    sizes = f"{len(dataset.train):,} training and {len(dataset.test):,} test"
    guessing = baseline(dataset) if is_upload(dataset.name) else None
    noun = "images" if dataset.is_images else "rows"
    st.caption(f"{sizes} {noun}" + (f". {baseline_text(guessing)}" if guessing else ""))
    with st.container():
        downloads.sample_notice(choices)
        keeping.save_trouble(bench.workspace, dataset.name)
        if dataset.warnings:
            with st.expander(count(len(dataset.warnings), "warning"), icon=":material/warning:"):
                st.markdown("\n\n".join(map(plain, dataset.warnings)))


def features(bench: Bench) -> None:
    """New features need other settings, so the old ones are let go."""
    unset = dict.fromkeys(FEATURE_DEFAULTS["patches"])
    bench.choices.control("features", then=lambda: bench.choices.set(**unset))
    if bench.dataset.has_photos and bench.config.features == "pixels":
        st.caption("For photos, **resnet18** usually does far better. It needs one 47 MB download.")


def presets(bench: Bench, recipes: Mapping[str, Mapping[str, Any]]) -> None:
    """The one that matches the settings is lit, however they came about."""
    if is_upload(bench.dataset.name):  # the tutorials' recipes were made for other data
        suggested = asdict(resolve(TrainConfig(features=bench.config.features), bench.dataset))
        recipes = {"suggested": {name: suggested[name] for name in recipes[next(iter(recipes))]}}
    current = asdict(bench.config).items()
    lit = next((name for name, recipe in recipes.items() if recipe.items() <= current), None)

    def apply(name: str) -> None:
        bench.choices.set(**recipes.get(name, {}))

    st.segmented_control(
        "Recipe",
        list(recipes),
        default=lit,
        format_func=str.capitalize,
        help="Ready-made settings to start from.",
        width="stretch",
        **showing(f"{bench.choices.group}-preset", lit, tuple(recipes), apply),
    )


def slider(bench: Bench, name: str) -> None:
    stops = SETTINGS[name].stops
    if name == "batch_size":
        whole = len(bench.dataset.train)
        stops = (*(stop for stop in stops if stop < whole), whole)
    bench.choices.control(name, getattr(bench.config, name), stops, disabled=_unused(bench, name))


def advanced(bench: Bench) -> None:
    expander = st.expander("Advanced", key="advanced", on_change="rerun")
    if not expander.open:  # every widget that is drawn delays the charts a little
        return
    with expander:
        if bench.dataset.is_images and not bench.dataset.has_photos:
            features(bench)
        for name in [name for name in SETTINGS if name not in (*MAIN, "features")]:
            # "auto" must stay on show, not the engine that it came to.
            value = bench.choices[name] if name == "engine" else getattr(bench.config, name)
            bench.choices.control(name, value, disabled=_unused(bench, name))


def _unused(bench: Bench, name: str) -> bool:
    ignored = {"adam": ("momentum",), "exact": (*MAIN, "momentum", "schedule", "order")}
    return name in ignored.get(bench.config.optimizer, ())
