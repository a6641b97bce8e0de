"""Retake the pictures in the README and the manual: `python -m scripts.screenshots`."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Page

from tests.browser.driver import ROOT, button, chromium, running_app

IMAGES = ROOT / "docs" / "images"
STOPS = 6  # by which the film moves the learning rate


def take(page: Page, name: str) -> None:
    page.mouse.move(0, 0)  # no hover effects
    page.wait_for_timeout(1500)
    page.screenshot(path=IMAGES / f"{name}.png")


def film_steering(page: Page) -> None:
    """A slow run is paused, given a higher learning rate, and resumed."""
    frames: list[Image.Image] = []

    def film(count: int) -> None:
        for _ in range(count):
            frames.append(Image.open(BytesIO(page.screenshot())).convert("RGB"))
            page.wait_for_timeout(100)

    button(page, "Train").wait_for()
    page.wait_for_timeout(3000)
    film(3)
    button(page, "Train").click()
    page.mouse.move(0, 0)
    film(8)
    button(page, "Pause").click()
    for _ in range(STOPS):
        page.get_by_role("slider").first.press("ArrowRight")
        film(1)
    film(3)
    button(page, "Resume").click()
    page.mouse.move(0, 0)
    while not page.get_by_text("Finished").is_visible():
        film(1)
    film(2)
    # With one palette for all, only what changes between frames is stored.
    palette = frames[-1].quantize(255)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [220] * len(rest) + [3000]
    first.save(
        IMAGES / "steering.gif", save_all=True, append_images=rest, duration=durations, loop=0
    )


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
    with TemporaryDirectory() as home, running_app(Path(home)) as app, chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(f"{app.url}/?next_lr=0.001")
        film_steering(page)


if __name__ == "__main__":
    main()
