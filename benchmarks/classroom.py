"""A class on one shared server: `python -m benchmarks.classroom [VISITORS]`.

A hundred browsers would need more cores than the server, so each visitor is a small client on
loopback. Like a browser, it speaks Streamlit's protocol on one socket and takes frames on another.
"""

import asyncio
import json
import re
import secrets
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.timing import machine, ms, percentile, row, table
from softmax_ui.server.guard import COOKIE
from tests.browser.driver import running_app

PATIENCE = 150  # seconds, after which the whole test gives up


class Visitor:
    socket: ClientConnection
    frames: ClientConnection

    def __init__(self, seed: int) -> None:
        self.query, self.instant_id, self.live_path = f"next_seed={seed}", "", ""
        self.errors = 0

    async def arrive(self, url: str) -> "Visitor":
        cookie = {"Cookie": f"{COOKIE}={secrets.token_urlsafe(32)}"}
        options: dict = {"additional_headers": cookie, "max_size": None, "proxy": None}
        self.socket = await connect(url.replace("http", "ws") + "/_stcore/stream", **options)
        await self.rerun()
        self.frames = await connect(f"{url.replace('http', 'ws')}/{self.live_path}", **options)
        await self.status()
        return self

    async def rerun(self, instant: bool = False) -> float:
        """Ask for a run of the page, and read until it has ended. Returns how long that took."""
        request = BackMsg()
        request.rerun_script.query_string = self.query
        if self.instant_id:
            request.rerun_script.widget_states.widgets.add(id=self.instant_id, bool_value=instant)
        began = time.perf_counter()
        await self.socket.send(request.SerializeToString())
        while not self._ends_run(ForwardMsg.FromString(await self.socket.recv(decode=False))):
            pass
        return time.perf_counter() - began

    def _ends_run(self, message: ForwardMsg) -> bool:
        element = message.delta.new_element
        kind = element.WhichOneof("type")
        if kind == "checkbox":
            self.instant_id = element.checkbox.id
        elif kind == "bidi_component" and element.bidi_component.component_name == "live":
            self.live_path = json.loads(element.bidi_component.json)["url"]
        self.errors += kind == "exception"
        ended = message.HasField("script_finished")
        return ended and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN

    async def status(self) -> str:
        frame = json.loads(await self.frames.recv())
        await self.frames.send("drawn")
        return frame.get("settings/status", "")

    async def train(self, delay: float = 0, paced: bool = False) -> tuple[float, float]:
        """Press Train, or switch Instant on, which like a slider takes a rerun.

        Returns the time to the first trained point, and that of the rerun.
        """
        await asyncio.sleep(delay)
        began, first, status = time.perf_counter(), 0.0, ""
        start = self.frames.send("settings/Train") if paced else self.rerun(instant=True)
        rerun = asyncio.create_task(start)
        while "Finished" not in status:
            status = await self.status()
            self.errors += "sl-alert" in status
            if not first and re.search(r"step [1-9]", status):
                first = time.perf_counter() - began
        return first, await rerun or 0.0


async def lesson(
    url: str, server: psutil.Process, what: str, seeds: list[int], paced: bool
) -> None:
    room = [await Visitor(seed).arrive(url) for seed in seeds]
    onlooker = await Visitor(0).arrive(url)
    began, peak, reruns = time.perf_counter(), 0, []
    training = asyncio.gather(*(each.train(n / len(room), paced) for n, each in enumerate(room)))
    while not training.done():
        peak = max(peak, server.memory_info().rss)
        reruns.append(await onlooker.rerun())
        await asyncio.wait([training], timeout=0.2)
    took = time.perf_counter() - began
    firsts, starts = zip(*training.result(), strict=True)
    times = [percentile(firsts, 0.95), took, percentile(starts, 0.95), percentile(reruns, 0.95)]
    errors = sum(visitor.errors for visitor in room)
    row(f"{len(room)}, {what}", *map(ms, times), errors, f"{peak / 1e6:,.0f} MB")
    for visitor in [*room, onlooker]:
        await visitor.frames.close()
        await visitor.socket.close()


async def lessons(url: str, server: psutil.Process, size: int) -> None:
    await (await Visitor(0).arrive(url)).train()  # the teacher has tried another run
    for what, seeds, paced in [
        ("Instant, the same new run", [1] * size, False),
        ("Instant, a run seen before", [1] * size, False),
        ("Instant, different new runs", list(range(1000, 1000 + size)), False),
        ("Train (paced to 5 s), the same new run", [2] * size, True),
        ("Train, different new runs", list(range(2000, 2000 + size)), True),
    ]:
        await asyncio.wait_for(lesson(url, server, what, seeds, paced), PATIENCE)


def main() -> None:
    print(machine())
    reruns = "Their reruns, p95", "Another's reruns, p95"
    table("Visitors", "First point, p95", "All done", *reruns, "Errors", "Server's peak")
    for size in [min(int(size), 140) for size in sys.argv[1:]] or [30, 100]:
        with TemporaryDirectory() as home, running_app(Path(home), SOFTMAX_LAB_SHARED="1") as app:
            asyncio.run(lessons(app.url, psutil.Process(app.process.pid), size))


if __name__ == "__main__":
    main()
