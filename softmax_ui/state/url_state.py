"""What a visitor has chosen: kept across pages, shown by widgets, and written in the URL."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from softmax_core.errors import LabError
from softmax_core.messages import count
from softmax_core.settings import Setting
from softmax_ui.text import plain, setting_text

_serial = itertools.count()


def widget_binding(name: str, value: Any, labels: tuple, on_change: Callable[[Any], None]) -> dict:
    """The key and callback of a widget that must show this value, and report only real changes.

    A widget is replaced rather than set: a rerun already on its way would set it back, and pass for
    the visitor's doing. New labels need a new widget too, as the browser answers with a label.
    """
    state, slot = st.session_state, f"{name} widget"
    key, old_labels = state.get(slot, ("", None))
    if labels != old_labels or state.get(key, value) != value:
        key = f"{name}-{next(_serial)}"
        state[slot] = key, labels

    def changed() -> None:
        is_echo = state[slot][0] != key and state[key] == value  # of a widget since replaced
        if not is_echo:
            on_change(state[key])

    return {"key": key, "on_change": changed}


def follow_link(page: str) -> None:
    """Call first on every page. Only the URL that a session starts with is read, on that page.

    Later ones are our own, and may lag behind a moving slider or belong to another page.
    """
    state = st.session_state
    state.setdefault("link", st.query_params.to_dict())
    if state.setdefault("link's page", page) != page:
        state["link"] = {}


def redirect_link(page: str) -> None:
    del st.session_state["link's page"]
    st.switch_page(page)


def write_url(values: Mapping[str, str | None]) -> None:
    """None takes a parameter out."""
    url = st.query_params.to_dict()
    others = {name: text for name, text in url.items() if name not in values}
    wanted = others | {name: text for name, text in values.items() if text is not None}
    if wanted != url:
        st.query_params.from_dict(wanted)


class UrlState:
    """Values for a group of declared settings. Only what the visitor set is kept."""

    def __init__(self, group: str, settings: Mapping[str, Setting], prefix: str = "") -> None:
        """In the link, the settings' names start with `prefix`."""
        self.group, self.settings = group, settings
        groups = st.session_state.setdefault("url groups", {})  # apart from the widgets' keys
        self.is_new = group not in groups
        if self.is_new:
            groups[group] = self._read_link(prefix)
        self.chosen: dict[str, Any] = groups[group][0]
        self.notices: list[str] = groups[group][1]

    def __getitem__(self, name: str) -> Any:
        return self.chosen.get(name, self.settings[name].default)

    def set(self, **values: Any) -> None:
        """None means back to the default."""
        self.notices.clear()
        for name, value in values.items():
            if value is None:
                self.chosen.pop(name, None)
            else:
                self.chosen[name] = value

    def reset(self, **values: Any) -> None:
        self.chosen.clear()
        self.set(**values)

    def publish(self, values: Mapping[str, str | None] | None = None) -> None:
        """Write the URL, and show any notices, such as what was wrong with the link."""
        write_url(values or {n: str(self[n]) if n in self.chosen else None for n in self.settings})
        if self.notices:
            st.warning("  \n".join(map(plain, self.notices)), icon=":material/info:")

    def widget(
        self,
        kind: Callable[..., Any],
        name: str,
        value: Any = None,
        *,
        then: Callable[[], None] | None = None,
        **options: Any,
    ) -> None:
        """A Streamlit widget tied to one setting. `then` runs when the visitor changes it."""
        setting = self.settings[name]
        value = self[name] if value is None else value
        labels = tuple(map(options.get("format_func", str), options.get("options", ())))
        if kind == st.selectbox:
            options["index"] = list(options["options"]).index(value)
        else:
            options["default" if kind == st.segmented_control else "value"] = value

        def changed(new: Any) -> None:
            self.set(**{name: new})
            if then:
                then()

        options |= widget_binding(f"{self.group}-{name}", value, labels, changed)
        kind(setting.label, help=setting.help, **options)

    def control(
        self, name: str, value: Any = None, stops: Sequence[float] = (), **options: Any
    ) -> None:
        """The usual widget for this kind of setting."""
        setting = self.settings[name]
        value = self[name] if value is None else value
        if isinstance(setting.default, bool):
            self.widget(st.toggle, name, value, **options)
        elif setting.choices:
            self.widget(st.selectbox, name, value, **{"options": setting.choices, **options})
        elif setting.stops:
            positions = sorted({*(stops or setting.stops), value})
            options = {"options": positions, "format_func": setting_text, **options}
            self.widget(st.select_slider, name, value, **options)
        else:
            low, high = map(type(setting.default), setting.limits)
            step = 0.1 if isinstance(low, float) else 1
            self.widget(
                st.number_input, name, value, min_value=low, max_value=high, step=step, **options
            )

    def tabs(self, name: str, labels: Mapping[Any, str], **options: Any) -> None:
        options = {"required": True, "label_visibility": "collapsed", **options}
        self.widget(st.segmented_control, name, options=labels, format_func=labels.get, **options)

    def pager(self, total: int, size: int, summary: str) -> slice:
        """Buttons that turn the setting "page". Returns the part of the list that is on it."""
        pages = max(1, math.ceil(total / size))
        page = min(self["page"], pages)
        if pages == 1:
            st.caption(summary, width="content")
            return slice(0, size)
        for label, side, to in [("Previous", "left", page - 1), ("Next", "right", page + 1)]:
            turn, icon = partial(self.set, page=to), f":material/chevron_{side}:"
            st.button(label, icon=icon, on_click=turn, disabled=not 1 <= to <= pages)
        jump: dict = {
            "min_value": 1,
            "max_value": pages,
            "label_visibility": "collapsed",
            "width": 70,
        }
        self.widget(st.number_input, "page", page, **jump)
        st.caption(f"of {count(pages, 'page')} · {summary}", width="content")
        return slice((page - 1) * size, page * size)

    def _read_link(self, prefix: str) -> tuple[dict[str, Any], list[str]]:
        chosen, notices, link = {}, [], st.session_state.get("link", {})
        for name, setting in self.settings.items():
            try:
                if prefix + name in link:
                    chosen[name] = setting.parse(link.pop(prefix + name))
            except LabError as error:
                notices.append(f"Part of the link was ignored, and the default is used. {error}")
        return chosen, notices


def section(group: str, names: Iterable[str]) -> str:
    """A row of tabs, of which only the one that is chosen need be drawn."""
    labels = {name: name.replace("-", " ").capitalize() for name in names}
    setting = Setting("Section", next(iter(labels)), "The part to show.", choices=tuple(labels))
    choices = UrlState(group, {"view": setting})
    with st.container():
        choices.publish()
        choices.tabs("view", labels)
    return choices["view"]
