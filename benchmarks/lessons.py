"""How soon the lessons' controls redraw, in a real Chromium. The target for each is 200 ms."""

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from benchmarks.pages import PLOT, REPEATS, differs, report, shown, slider_times, timed
from benchmarks.timing import machine, table
from tests.browser.driver import chromium, running_app

# Each is the last thing on its page to be drawn.
DEGREE_CHART = "[aria-label='Loss by degree']"
CURVE = f"JSON.stringify({shown(DEGREE_CHART, 'data')})"
REGIONS = f"{PLOT}?.layout?.images?.[0]?.source"


def visit(page: Page, url: str, ready: str) -> None:
    page.goto(url)
    page.wait_for_function(ready)
    page.wait_for_timeout(2500)  # for the imports that the server makes in the background


def noisy_curve(page: Page, url: str) -> None:
    visit(page, f"{url}/regression?view=curve&degree=9&curve_decay=0.001", CURVE)
    for label in ("Degree", "Weight decay", "Samples", "Noise"):
        report(f"Noisy curve: move {label}", [each[0] for each in slider_times(page, label, CURVE)])


def squares(page: Page, url: str) -> None:
    visit(page, f"{url}/softmax?step=4&shape=ring&instant=true", REGIONS)
    switch = page.get_by_text("Add x₁², x₂² and x₁x₂").click
    times = []
    for _ in range(REPEATS):
        page.wait_for_timeout(500)
        times += timed(page, switch, differs(page, REGIONS))
    report("Boundaries: switch the squares", times)


def initial_weights(page: Page, url: str) -> None:
    first_loss = f"{PLOT}?.data?.[0]?.y[0]"
    visit(page, f"{url}/?instant=true", first_loss)
    page.get_by_text("Advanced").click()
    page.get_by_role("slider", name="Initial weight size").scroll_into_view_if_needed()
    times = slider_times(page, "Initial weight size", first_loss)
    report("Train: move Initial weight size → first point", [each[0] for each in times])


def main() -> None:
    print(machine())
    with TemporaryDirectory() as home, chromium() as browser, running_app(Path(home)) as app:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        table("Action", "Median", "Slowest")
        for measure in (noisy_curve, squares, initial_weights):
            measure(page, app.url)


if __name__ == "__main__":
    main()
