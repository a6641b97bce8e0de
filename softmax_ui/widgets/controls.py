"""The controls for a run's data and settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import streamlit as st

from softmax_core.analysis.metrics import baseline
from softmax_core.data.builtin.mnist import TITLES
from softmax_core.features import FEATURE_KINDS
from softmax_core.features.weights import download_notice
from softmax_core.formatting import baseline_text
from softmax_core.messages import count
from softmax_core.settings import SETTINGS, TrainConfig
from softmax_core.storage.uploads import is_upload
from softmax_core.training.plan import resolve
from softmax_core.training.run_name import MAIN, RunName
from softmax_ui.state import session
from softmax_ui.state.run_link import SLIDERS
from softmax_ui.state.session import PageContext
from softmax_ui.state.url_state import widget_binding
from softmax_ui.text import plain
from softmax_ui.widgets import downloads, save_export

NOT_IN_RECIPES = ("seed", "engine", "device")


def data_picker(context: PageContext) -> None:
    dataset, choices, classify = context.dataset, context.choices, bool(context.dataset.classes)

    def switch() -> None:
        # The built-in sets share their recipes, but other data needs settings of its own.
        alike = dataset.name in TITLES and choices["data"] in TITLES
        kept = {name: value for name, value in choices.chosen.items() if alike and name != "data"}
        session.use_data(choices["data"], classify, **kept)

    titles = session.data_titles(classify)
    choices.widget(st.selectbox, "data", then=switch, options=titles, format_func=titles.get)
    sizes = f"{len(dataset.train):,} training and {len(dataset.test):,} test"
    guessing = baseline(dataset) if is_upload(dataset.name) else None
    noun = "images" if dataset.is_images else "rows"
    st.caption(f"{sizes} {noun}" + (f". {baseline_text(guessing)}" if guessing else ""))
    with st.container():
        downloads.sample_notice(choices)
        save_export.save_trouble(context.workspace, dataset.name)
        if dataset.warnings:
            with st.expander(count(len(dataset.warnings), "warning"), icon=":material/warning:"):
                st.markdown("\n\n".join(map(plain, dataset.warnings)))


def features(context: PageContext) -> None:
    """New features need other settings, so the old ones are unset."""
    unset = {name: None for kind in FEATURE_KINDS.values() for name in kind.defaults}
    context.choices.control(
        "features", context.config.features, then=lambda: context.choices.set(**unset)
    )
    if notice := download_notice(context.config.features):
        st.caption(notice)
    if context.dataset.has_photos and context.config.features == "pixels":
        for name, kind in FEATURE_KINDS.items():
            if kind.photo_advice:
                st.caption(f"For photos, **{name}** {kind.photo_advice}")


def presets(context: PageContext, recipes: Mapping[str, Mapping[str, Any]]) -> None:
    """The one that matches the settings is selected, however they came about."""
    config, dataset = context.config, context.dataset
    if is_upload(dataset.name):  # the tutorials' recipes were made for other data
        recipes = {"suggested": {"features": config.features}}
    kept = {name: context.choices.chosen.get(name) for name in NOT_IN_RECIPES}

    def matches(recipe: Mapping[str, Any]) -> bool:
        whole = resolve(TrainConfig(**{**recipe, "seed": config.seed}), dataset)
        return RunName(replace(whole, engine=config.engine, device=config.device)).has_settings(
            config
        )

    selected = next((name for name, recipe in recipes.items() if matches(recipe)), None)

    def apply(name: str | None) -> None:
        if name:
            context.choices.set(**{**dict.fromkeys(SLIDERS), **recipes[name], **kept})

    st.segmented_control(
        "Recipe",
        list(recipes),
        default=selected,
        format_func=str.capitalize,
        help="Ready-made settings to start from.",
        width="stretch",
        **widget_binding(f"{context.choices.group}-preset", selected, tuple(recipes), apply),
    )


def slider(context: PageContext, name: str) -> None:
    stops = SETTINGS[name].stops
    if name == "batch_size":
        whole = len(context.dataset.train)
        stops = (*(stop for stop in stops if stop < whole), whole)
    context.choices.control(
        name, getattr(context.config, name), stops, disabled=name in context.config.ignored
    )


def advanced(context: PageContext) -> None:
    expander = st.expander("Advanced", key="advanced", on_change="rerun")
    if not expander.open:  # every widget that is drawn delays the charts a little
        return
    with expander:
        if context.dataset.is_images and not context.dataset.has_photos:
            features(context)
        elsewhere = (*MAIN, "features", *(() if context.dataset.classes else ("balance",)))
        for name in [name for name in SLIDERS if name not in elsewhere]:
            # "auto" must stay on show, not the engine that it came to.
            value = context.choices[name] if name == "engine" else getattr(context.config, name)
            context.choices.control(name, value, disabled=name in context.config.ignored)
