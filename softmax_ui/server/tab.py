"""What one browser tab is sent between Streamlit's reruns, and how it is told of a change."""

import secrets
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
        self._renewed: set[str] = set()
        Tab.by_token[self.token] = self

    def notify(self, urgent: bool = True) -> None:
        """Something has changed. If it is not urgent, it can wait for the next regular frame."""
        if listener := self.listener:
            listener(urgent)

    def set_feed(self, name: str, feed: Feed) -> None:
        self.feeds = self.feeds | {name: feed}  # a new dict, as another thread may be drawing
        self._renewed.add(name)
        self.notify()

    def end_rerun(self) -> None:
        """Feeds that the page did not set again are no longer on it."""
        renewed, self._renewed = self._renewed, set()
        self.feeds = {name: feed for name, feed in self.feeds.items() if name in renewed}

    def draw(self) -> Parts:
        feeds = self.feeds.items()
        return {f"{name}/{key}": part for name, feed in feeds for key, part in feed.draw().items()}
