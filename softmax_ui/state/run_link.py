"""The URL's part that names a run, and sliders that have moved on from it.

`?lr=0.1&epochs=10&batch_size=256&next_lr=0.7` names the run at 0.1, with the slider at 0.7.
"""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from softmax_core.data.dataset import Dataset
from softmax_core.settings import SETTINGS, Setting, TrainConfig
from softmax_core.training.run_name import RunName, short_settings
from softmax_ui.state.url_state import UrlState

NEXT = "next_"
SLIDERS = [name for name in SETTINGS if name != "earlier"]
STOPPED_AT = Setting("Stopping step", 0, "The step at which the run was stopped.", (0, 10**12))
RUN_SETTINGS = {**SETTINGS, "stopped_at": STOPPED_AT}
Query = dict[str, str | None]  # None for a parameter that must not be in the URL


class RunSettings(UrlState):
    """`chosen` holds the sliders. `linked` holds the link's run, until a page takes it up."""

    def __init__(self, group: str, about_data: Mapping[str, Setting], prefix: str = "") -> None:
        self.about_data = about_data
        sliders = {NEXT + name: SETTINGS[name] for name in SLIDERS}
        super().__init__(group, {**about_data, **RUN_SETTINGS, **sliders}, prefix)
        if self.is_new:
            given = dict(self.chosen)
            st.session_state[f"{group} link"] = {n: given[n] for n in RUN_SETTINGS if n in given}
            self.chosen.clear()
            self.chosen |= {n: given[n] for n in [*about_data, *SLIDERS] if n in given}
            self.chosen |= {n: given[NEXT + n] for n in SLIDERS if NEXT + n in given}
        self.linked: dict[str, Any] = st.session_state[f"{group} link"]

    def reset(self, **values: Any) -> None:
        self.linked.clear()
        super().reset(**values)

    def query(self, named: Mapping[str, Any], sliders: Mapping[str, Any]) -> Query:
        values = {name: self.chosen[name] for name in self.about_data if name in self.chosen}
        values |= named
        values |= {NEXT + n: v for n, v in sliders.items() if n in SLIDERS and named.get(n) != v}
        return dict.fromkeys(self.settings) | {name: str(value) for name, value in values.items()}

    def query_for(self, name: RunName | None, sliders: TrainConfig, dataset: Dataset) -> Query:
        if name is None:
            return self.query({}, self.chosen)
        named = short_settings(name.config, dataset)
        same = name.has_settings(sliders)
        moved = {} if same else {**named, **short_settings(sliders, dataset)}
        named |= {"stopped_at": name.stopped_at} if name.stopped_at else {}
        return self.query(named, {each: getattr(sliders, each) for each in moved})
