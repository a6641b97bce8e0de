"""Retake the pictures in the README and the manual: `python -m scripts.screenshots`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from tests.browser.driver import ROOT, button, chromium, running_app

IMAGES = ROOT / "docs" / "images"


def take(page: Page, name: str) -> None:
    page.mouse.move(0, 0)  # no hover effects
    page.wait_for_timeout(1500)
    page.screenshot(path=IMAGES / f"{name}.png")


def main() -> None:
    with TemporaryDirectory() as home, running_app(Path(home)) as app, chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(120_000)
        for path, start, name in [
            ("/", "Train", "train"),
            ("/regression", "Train", "regression"),
            ("/compare?view=sweep", "Run sweep", "sweep"),
        ]:
            page.goto(app.url + path)
            button(page, start).click()
            page.get_by_text("Finished").wait_for()
            take(page, name)
        page.goto(app.url + "/gallery")
        page.locator(".sl-tile").first.wait_for()
        take(page, "gallery")
        page.locator(".sl-tile.wrong").first.click()
        take(page, "why")


if __name__ == "__main__":
    main()
