"""How soon the pages answer, in a real Chromium on the full data set.

Each time is taken inside the browser, from the visitor's action to the frame that shows its result.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from playwright.sync_api import Browser, Page

from benchmarks.timing import machine, ms, row, seconds, table
from tests.browser.driver import button, chromium, go_to, running_app

REPEATS = 15
# Notes when the action ends, and the first frame after it in which each condition holds.
STOPWATCH = """conditions => {
  const watch = (window.watch = { times: conditions.map(() => null) });
  for (const kind of ["pointerup", "keydown"]) {
    const start = (event) => (watch.start ??= event.timeStamp);
    document.addEventListener(kind, start, { capture: true, once: true });
  }
  const tests = conditions.map((code) => new Function(`return ${code}`));
  const look = () => {
    tests.forEach((test, i) => {
      if (watch.start && test()) watch.times[i] ??= performance.now() - watch.start;
    });
    if (watch.times.includes(null)) requestAnimationFrame(look);
  };
  look();
}"""
PLOT = "document.querySelector('.js-plotly-plot')"
PLOTS = "document.querySelectorAll('.js-plotly-plot')"
REGIONS = f"{PLOT}?.layout?.images?.[0]?.source"
CONTROLS = """document.querySelectorAll('[data-testid=stSliderThumbValue]').length === 3
  && [...document.querySelectorAll('button p')].some((label) => label.textContent === 'Train')"""


def shown(selector: str, part: str = "textContent") -> str:
    return f"document.querySelector({selector!r})?.{part}"


def timed(page: Page, action: Callable[[], None], *conditions: str) -> list[float]:
    page.wait_for_timeout(700)  # as a person would, let the last action settle
    page.evaluate(STOPWATCH, conditions)
    action()
    page.wait_for_function("!watch.times.includes(null)", polling=500)
    return [each / 1000 for each in page.evaluate("watch.times")]


def differs(page: Page, expression: str) -> str:
    """A condition that holds once the expression has a new value."""
    page.evaluate(f"window.was = {expression}")
    return f"(now => now !== undefined && now !== was)({expression})"


def report(name: str, times: list[float]) -> None:
    row(name, ms(statistics.median(times)), ms(max(times)))


def release_slider(page: Page, label: str, share: float) -> None:
    slider = page.get_by_test_id("stSlider").filter(has_text=label).first
    box = slider.get_by_test_id("stSliderThumbValue").bounding_box()
    track = slider.bounding_box()
    assert box and track
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] + 6
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + share * track["width"], y, steps=2)
    page.mouse.up()


def slider_times(page: Page, label: str, watched: str, *more: str) -> list[list[float]]:
    """To and fro, by more each time, so that in Instant mode the runs are new ones."""
    times = []
    for n in range(REPEATS // 2):
        move = partial(release_slider, page, label, (n + 2) * (1 if n % 2 else -1) / 31)
        changed = differs(page, watched)
        times.append(timed(page, move, changed, *(f"{changed} && {each}" for each in more)))
    return times


def start_up(browser: Browser, home: Path, **env: Any) -> tuple[float, float]:
    """From the command to the controls, and from a click just then to the first point."""
    page, began = browser.new_page(viewport={"width": 1366, "height": 768}), time.perf_counter()
    with running_app(home, **env) as app:
        page.goto(app.url)
        page.wait_for_function(CONTROLS)  # on every frame: a locator looks only now and then
        controls = time.perf_counter() - began
        page.evaluate(STOPWATCH, [f"{PLOT}?.data?.[0]?.x.length > 1"])
        button(page, "Train").click()
        page.wait_for_function("watch.times[0] !== null", polling=200)
        first_point = page.evaluate("watch.times[0]") / 1000
    page.close()
    return controls, first_point


def train_page(page: Page, url: str) -> None:
    """A new seed makes every run new. The slider then goes to the next stop, back, and further."""
    first_trained = f"{PLOT}.data[0].y[1]"  # undefined while there is only the untrained point
    both_ended = f"[...{PLOTS}].every((plot) => plot.data[0].x.at(-1) === 10)"
    moves = {"the next stop": 1, "a stop seen before": -1, "a new run": -3}
    times: dict[str, list[list[float]]] = {what: [] for what in moves}
    for seed in range(1, REPEATS // 2 + 1):
        page.goto(f"{url}/?instant=true&next_seed={seed}")
        page.get_by_text("Finished").wait_for()
        for what, stops in moves.items():
            page.wait_for_timeout(600)
            changed = differs(page, first_trained)
            all_changed = f"{changed} && {both_ended} && {PLOTS}[1].data[0].y.at(-1) !== accuracy"
            page.evaluate(f"window.accuracy = {PLOTS}[1].data[0].y.at(-1)")
            move = partial(release_slider, page, "Learning rate", stops / 31)
            times[what].append(timed(page, move, changed, all_changed))
    for what, pairs in times.items():
        if what == "a new run":
            report(f"Instant: slider released on {what} → first point", [each[0] for each in pairs])
        report(f"Instant: slider released on {what} → both curves whole", [e[1] for e in pairs])


def gallery(page: Page) -> None:
    go_to(page, "Gallery")
    first = shown(".sl-tile", "value")

    def turn() -> float:
        return timed(page, button(page, "Next").click, differs(page, first))[0]

    def change_filter(n: int) -> float:
        option = page.get_by_text(["Misclassified (", "Correct ("][n % 2])
        return timed(page, option.click, differs(page, first))[0]

    def open_tile(n: int) -> float:
        (took,) = timed(page, page.locator(".sl-tile").nth(n).click, shown(".sl-odds"))
        page.keyboard.press("Escape")
        return took

    page.locator(".sl-tile").first.wait_for()
    report("Gallery: turn a page", [turn() for _ in range(REPEATS)])
    report("Gallery: change a filter", [change_filter(n) for n in range(REPEATS)])
    report("Gallery: open a tile", [open_tile(n) for n in range(REPEATS)])


def open_pages(page: Page) -> None:
    signs = {
        "Train": ".st-key-curves path.js-line",
        "Gallery": ".sl-tile",
        "Inspect": ".st-key-difference img",
        "Try it": "canvas.sl-canvas",
        "Compare": ".sl-tick",
        "Your data": "[data-testid=stFileUploader]",
        "How softmax works": ".st-key-flow table",
        "Linear regression": ".st-key-maps path.js-line",
    }
    rounds = [
        [
            timed(page, partial(go_to, page, title), f"!!document.querySelector({sign!r})")[0]
            for title, sign in signs.items()
        ]
        for _ in range(3)
    ]
    for title, times in zip(signs, zip(*rounds, strict=True), strict=True):
        report(f"Open {title}", list(times))


def lessons(page: Page, url: str) -> None:
    moves = [
        ("/softmax", "Temperature", shown(".st-key-flow")),
        ("/softmax?step=2", "Climbs", shown(".st-key-gradient")),
        ("/softmax?step=3", "Add to every logit", shown(".st-key-Naive")),
        ("/softmax?step=4&instant=true", "Learning rate", REGIONS),
        (
            "/regression?instant=true",
            "Learning rate",
            shown(".st-key-maps [role=figure]:last-child", "data?.[1].x[1]"),
        ),
    ]
    for path, label, watched in moves:
        page.goto(url + path)
        page.wait_for_timeout(2500)
        report(f"`{path}`: move {label}", [each[0] for each in slider_times(page, label, watched)])


def streaming(page: Page, url: str) -> None:
    table("A whole run in Instant mode", "Redraws a second", "Longest gap", "Most points in a line")
    for query in ("epochs=200", "batch_size=1&lr=0.003&epochs=30"):
        page.goto(f"{url}/?next_{query.replace('&', '&next_')}")
        page.locator(".js-plotly-plot").first.wait_for()
        page.wait_for_timeout(1000)
        note = f"drawn.push([performance.now(), {PLOT}.data[0].x.length])"
        page.evaluate(f"() => {{ window.drawn = []; {PLOT}.on('plotly_afterplot', () => {note}) }}")
        page.get_by_text("Instant", exact=True).click()
        page.get_by_text("Training", exact=True).wait_for()
        page.get_by_text("Finished").wait_for(timeout=120_000)
        when, points = zip(*page.evaluate("drawn"), strict=True)
        gap = max(b - a for a, b in pairwise(when)) / 1000
        row(f"`{query}`", f"{1000 * len(when) / (when[-1] - when[0]):.1f}", ms(gap), max(points))


def main() -> None:
    print(machine())
    with TemporaryDirectory() as scratch, chromium() as browser:
        home = Path(scratch)
        table("Action", "Median", "Slowest")
        cold = [
            start_up(browser, home / f"cold{n}", NUMBA_CACHE_DIR=f"{scratch}/{n}") for n in range(3)
        ]
        warm = [start_up(browser, home / "warm") for _ in range(4)][1:]
        report("Command → controls on screen", [each[0] for each in warm])
        report("First ever Train click → first point, with compiling", [each[1] for each in cold])
        command = [str(Path(sys.executable).with_name("softmax-lab")), "--help"]
        ask = partial(subprocess.run, command, capture_output=True, check=True)
        report("`softmax-lab --help`", [seconds(ask) for _ in range(REPEATS)])

        with running_app(home / "main") as app:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            train_page(page, app.url)
            gallery(page)
            memory = psutil.Process(app.process.pid).memory_info().rss
            open_pages(page)
            lessons(page, app.url)
            streaming(page, app.url)
        print(f"\nThe server after Train and Gallery: {memory / 1e6:,.0f} MB.")


if __name__ == "__main__":
    main()
