"""What one browser tab is sent between Streamlit's reruns, and how it is told of a change."""

import logging
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar
from weakref import WeakValueDictionary

Parts = dict[str, Any]  # for each component, by its key, what it should show
RERUN, QUERY = "rerun", "query"  # parts that act on the page as a whole


@dataclass(frozen=True)
class Feed:
    """Neither function may call Streamlit, as they run outside any script."""

    draw: Callable[[], Parts]
    on_command: Callable[[str], None] = lambda _: None


class Tab:
    """It lasts as long as its Streamlit session, which holds it."""

    by_token: ClassVar[WeakValueDictionary[str, "Tab"]] = WeakValueDictionary()

    def __init__(self, visitor: str) -> None:
        self.visitor, self.token = visitor, secrets.token_urlsafe(16)
        self.feeds: dict[str, Feed] = {}
        self.listener: Callable[[bool], None] | None = None  # while the browser is connected
        self.has_left = False  # it was connected, and is no longer
        self.charts_drawn = threading.Event()  # set whenever the browser has drawn some
        self._renewed: set[str] = set()
        self._reruns, self._script = 0, threading.local()
        Tab.by_token[self.token] = self

    def notify(self, urgent: bool = True) -> None:
        """Something has changed. If it is not urgent, it can wait for the next regular frame."""
        if listener := self.listener:
            listener(urgent)

    def begin_rerun(self) -> None:
        self._reruns += 1
        self._script.number, self._renewed = self._reruns, set()

    def set_feed(self, name: str, feed: Feed) -> None:
        if not self._superseded:
            self.feeds = self.feeds | {name: feed}  # a new dict, as another thread may be drawing
            self._renewed.add(name)
            self.notify()

    def end_rerun(self) -> None:
        """Feeds that the page did not set again are no longer on it."""
        if not self._superseded:
            self.feeds = {name: feed for name, feed in self.feeds.items() if name in self._renewed}

    @property
    def _superseded(self) -> bool:
        """Streamlit starts a rerun's thread without waiting for that of the last to end."""
        return getattr(self._script, "number", self._reruns) != self._reruns

    def draw(self) -> Parts:
        parts: Parts = {}
        for name, feed in self.feeds.items():
            try:
                drawn = feed.draw()
            except Exception:  # dropping the connection would only bring the same fault back
                logging.getLogger(__name__).exception("A feed could not be drawn")
                drawn = {"status": "This could not be drawn. Reload the page to try again."}
            parts |= {f"{name}/{key}": part for key, part in drawn.items()}
        return parts
