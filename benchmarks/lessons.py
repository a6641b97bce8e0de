"""How soon the lessons' controls redraw, in a real Chromium. The target for each is 200 ms."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from benchmarks.pages import PLOT, REGIONS, REPEATS, differs, release_slider, report, shown, timed
from benchmarks.timing import machine, table
from softmax_core.settings import SETTINGS
from softmax_ui.views.regression.curve import CONTROLS
from tests.browser.driver import chromium, running_app

# Each is the last thing on its page to be drawn.
DEGREE_CHART = "[aria-label='Loss by degree']"
CURVE = f"JSON.stringify({shown(DEGREE_CHART, 'data')})"


def visit(page: Page, url: str, ready: str) -> None:
    page.goto(url)
    page.wait_for_function(ready)
    page.wait_for_timeout(2500)  # for the imports that the server makes in the background


def up_the_stops(page: Page, label: str, stops: int, watched: str) -> list[float]:
    """From the lowest stop to the highest, so that no result has been seen before."""
    move, times = partial(release_slider, page, label, 1 / (stops - 1)), []
    for _ in range(stops - 1):
        times += timed(page, move, differs(page, watched))
    return times


def noisy_curve(page: Page, url: str) -> None:
    for name, setting in CONTROLS.items():
        visit(page, f"{url}/regression?view=curve&{name}={setting.stops[0]}", CURVE)
        times = up_the_stops(page, setting.label, len(setting.stops), CURVE)
        report(f"Noisy curve: move {setting.label}", times)


def squares(page: Page, url: str) -> None:
    visit(page, f"{url}/softmax?step=4&shape=ring&instant=true", REGIONS)
    switch = page.get_by_text("Add x₁², x₂² and x₁x₂").click
    times = []
    for _ in range(REPEATS):
        times += timed(page, switch, differs(page, REGIONS))
    report("Boundaries: switch the squares", times)


def initial_weights(page: Page, url: str) -> None:
    first_loss, setting = f"{PLOT}?.data?.[0]?.y[0]", SETTINGS["init_std"]
    visit(page, f"{url}/?instant=true&init_std=0", first_loss)
    page.get_by_text("Advanced").click()
    page.get_by_role("slider", name=setting.label).scroll_into_view_if_needed()
    times = up_the_stops(page, setting.label, len(setting.stops), first_loss)
    report(f"Train: move {setting.label} → first point", times)


def main() -> None:
    print(machine())
    with TemporaryDirectory() as home, chromium() as browser, running_app(Path(home)) as app:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        table("Action", "Median", "Slowest")
        for measure in (noisy_curve, squares, initial_weights):
            measure(page, app.url)


if __name__ == "__main__":
    main()
