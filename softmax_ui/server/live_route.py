"""The WebSocket that pushes a tab's feeds to its components, and brings back their commands."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import ClassVar

from starlette.websockets import WebSocket, WebSocketDisconnect

from softmax_core.engines.cores import stopwatch
from softmax_ui.server.guard import VISITOR_HEADER
from softmax_ui.server.tab import Tab
from softmax_ui.server.visitors import Visitors, is_same_visitor

UNKNOWN_TAB = 4404  # a closing code: as after a restart, the page must load again for a new tab
FRAME_GAP = 0.06  # seconds between regular frames
QUICK_RUN = 0.6  # seconds after an urgent frame: drawing a run this short would only delay its end
DRAWING_SHARE = 0.25  # of a core, for the regular frames of all the tabs together

_artist = ThreadPoolExecutor(1)  # so that a crowd's frames cannot hold up pages or training


async def live_route(socket: WebSocket, visitors: Visitors) -> None:
    tab = Tab.by_token.get(socket.query_params.get("tab", ""))
    if tab and not is_same_visitor(tab.visitor, socket.headers.get(VISITOR_HEADER, "")):
        return await socket.close(1008)
    await socket.accept()
    if tab is None:
        return await socket.close(UNKNOWN_TAB)
    connection = Connection(socket, tab)
    tab.listener = listener = connection.notify
    tab.has_left = False
    tasks = [asyncio.create_task(each) for each in (connection.send(), connection.receive())]
    visitors.connected(tab.visitor, +1)
    try:
        with suppress(WebSocketDisconnect):
            await next(asyncio.as_completed(tasks))
    finally:
        visitors.connected(tab.visitor, -1)
        for task in tasks:
            task.cancel()
        if tab.listener is listener:  # and not that of a newer connection
            tab.listener, tab.has_left = None, True
    return None


class Connection:
    """A frame holds the parts that have changed, so a new connection's first frame has them all."""

    resting: ClassVar[int] = 0  # connections that have just drawn a frame

    def __init__(self, socket: WebSocket, tab: Tab) -> None:
        self._socket, self._tab, self._loop = socket, tab, asyncio.get_running_loop()
        self._changed, self._hurried, self._drawn = (asyncio.Event() for _ in range(3))
        self._urgent = self._has_charts = False
        self._sent: dict[str, str] = {}
        self._undrawn = 0  # frames that the browser has not answered yet
        self._changed.set()

    def notify(self, urgent: bool) -> None:
        if urgent:
            self._urgent = True
            self._loop.call_soon_threadsafe(self._hurried.set)
        if not self._changed.is_set():
            self._loop.call_soon_threadsafe(self._changed.set)

    async def send(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            frame, gap = await self._loop.run_in_executor(_artist, self._draw)
            if frame:
                self._undrawn += 1
                await self._socket.send_text(frame)
                await self._rest(gap)
                # Never faster than the browser draws, but charts need not wait behind mere text.
                while self._undrawn > (0 if self._has_charts else 1):
                    self._drawn.clear()
                    await self._drawn.wait()

    async def receive(self) -> None:
        async for message in self._socket.iter_text():
            name, _, command = message.partition("/")
            if message == "drawn":
                self._undrawn = max(self._undrawn - 1, 0)
                self._drawn.set()
                if self._has_charts and not self._undrawn:
                    self._tab.charts_drawn.set()
            elif feed := self._tab.feeds.get(name):
                await asyncio.to_thread(feed.on_command, command)
                self.notify(urgent=True)

    def _draw(self) -> tuple[str, float]:
        """The frame, and how long to wait before a regular one follows it."""
        working, urgent, self._urgent = stopwatch(), self._urgent, False
        parts = {key: json.dumps(part, allow_nan=False) for key, part in self._tab.draw().items()}
        news = {key: text for key, text in parts.items() if text != self._sent.get(key)}
        self._sent, self._has_charts = parts, any(text[0] == "[" for text in news.values())
        frame = ",".join(f"{json.dumps(key)}:{text}" for key, text in news.items())
        affordable = working() * (Connection.resting + 1) / DRAWING_SHARE
        return frame and f"{{{frame}}}", max(QUICK_RUN if urgent else FRAME_GAP, affordable)

    async def _rest(self, seconds: float) -> None:
        Connection.resting += 1
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not self._urgent:
                        self._hurried.clear()
                        await self._hurried.wait()
        finally:
            Connection.resting -= 1
