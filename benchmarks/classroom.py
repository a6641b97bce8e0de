"""A class on one shared server: `python -m benchmarks.classroom [VISITORS]`.

Thirty browsers would need more cores than the server, so each visitor is a small client on loopback
that speaks Streamlit's protocol as a browser does: it sends widget values and obeys the polling.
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

PATIENCE = 120  # seconds, after which the whole test gives up


class Visitor:
    def __init__(self, socket: ClientConnection) -> None:
        self.socket = socket
        self.widgets: dict[str, str] = {}
        self.poll: tuple[float, str] | None = None
        self.status, self.errors = "", 0
        self.reruns: list[float] = []

    async def rerun(self, fragment: str = "", instant: bool = False, lr: str = "0.1") -> None:
        """Ask for a run of the page or of its polling part, and read until it has ended."""
        request = BackMsg()
        state = request.rerun_script
        state.fragment_id, state.is_auto_rerun = fragment, bool(fragment)
        if "Instant" in self.widgets:
            state.widget_states.widgets.add(id=self.widgets["Instant"], bool_value=instant)
            state.widget_states.widgets.add(
                id=self.widgets["Learning rate"]
            ).string_array_value.data.append(lr)
        began = time.perf_counter()
        await self.socket.send(request.SerializeToString())
        while not self._ends_run(ForwardMsg.FromString(await self.socket.recv(decode=False))):
            pass
        self.reruns.append(time.perf_counter() - began)

    def _ends_run(self, message: ForwardMsg) -> bool:
        element = message.delta.new_element
        kind = element.WhichOneof("type")
        if message.HasField("navigation"):  # the whole page is being drawn afresh
            self.poll = None
        elif message.HasField("auto_rerun"):
            self.poll = message.auto_rerun.interval, message.auto_rerun.fragment_id
        elif kind in ("checkbox", "slider"):
            self.widgets[getattr(element, kind).label] = getattr(element, kind).id
        elif kind == "bidi_component" and "sl-status" in element.bidi_component.json:
            self.status = json.loads(element.bidi_component.json)["html"]
        elif kind == "exception":
            self.errors += 1
        ended = message.HasField("script_finished")
        return ended and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN

    async def train(self, delay: float = 0, lr: str = "0.1") -> tuple[float, float]:
        """Switch Instant on. Returns the time to the first trained point, and to the end."""
        await asyncio.sleep(delay)
        began = asked = time.perf_counter()
        first = 0.0
        await self.rerun(instant=True, lr=lr)
        while True:
            if not first and re.search(r"step [1-9]", self.status):
                first = time.perf_counter() - began
            if not self.poll:
                self.errors += "Finished" not in self.status
                return first, time.perf_counter() - began
            await asyncio.sleep(asked + self.poll[0] - time.perf_counter())
            asked = time.perf_counter()
            await self.rerun(self.poll[1], instant=True, lr=lr)


async def arrive(url: str) -> Visitor:
    cookie = {"Cookie": f"{COOKIE}={secrets.token_urlsafe(32)}"}
    stream = url.replace("http", "ws") + "/_stcore/stream"
    socket = await connect(stream, additional_headers=cookie, max_size=None, proxy=None)
    visitor = Visitor(socket)
    await visitor.rerun()
    visitor.reruns.clear()
    return visitor


async def lesson(url: str, server: psutil.Process, size: int) -> None:
    await (await arrive(url)).train()  # the teacher has tried it once
    room = [await arrive(url) for _ in range(size)]
    began, peak = time.perf_counter(), 0
    training = asyncio.gather(*(each.train(n / size) for n, each in enumerate(room)))
    while not training.done():
        peak = max(peak, server.memory_info().rss)
        await asyncio.wait([training], timeout=0.1)
    first = percentile((first for first, _ in training.result()), 0.95)
    rerun = percentile((each for visitor in room for each in visitor.reruns), 0.95)
    errors = sum(visitor.errors for visitor in room)
    row(
        size, ms(first), ms(time.perf_counter() - began), ms(rerun), errors, f"{peak / 1e6:,.0f} MB"
    )


async def endurance(url: str, server: psutil.Process) -> None:
    pair = [await arrive(url) for _ in range(2)]
    table("Runs", "Server memory")
    for done in range(2, 501, 2):
        runs = asyncio.gather(
            *(visitor.train(lr="0.05" if done % 4 else "0.1") for visitor in pair)
        )
        await asyncio.wait_for(runs, PATIENCE)
        if done % 100 == 0 or done == 20:
            row(done, f"{server.memory_info().rss / 1e6:,.0f} MB")


def main() -> None:
    print(machine())
    table("Visitors", "First point, p95", "All done", "Rerun, p95", "Errors", "Server's peak")
    sizes = [min(int(size), 140) for size in sys.argv[1:]] or [30, 100, 0]
    for size in sizes:
        with TemporaryDirectory() as home, running_app(Path(home), SOFTMAX_LAB_SHARED="1") as app:
            server = psutil.Process(app.process.pid)
            if size:
                asyncio.run(asyncio.wait_for(lesson(app.url, server, size), PATIENCE))
            else:
                asyncio.run(endurance(app.url, server))


if __name__ == "__main__":
    main()
