"""Retake the pictures in the README and the manual: `python -m scripts.screenshots`."""

from base64 import b64decode
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Page

from tests.browser.driver import ROOT, button, chromium, running_app

IMAGES = ROOT / "docs" / "images"
STOPS = 9  # by which the film moves the learning rate


def take(page: Page, name: str) -> None:
    page.mouse.move(0, 0)  # no hover effects
    page.wait_for_timeout(1500)
    page.screenshot(path=IMAGES / f"{name}.png")


def steer(page: Page) -> None:
    """A slow run is paused, given a higher learning rate, and resumed."""
    button(page, "Train").click(delay=500)
    page.wait_for_timeout(2000)
    button(page, "Pause").click()
    for _ in range(STOPS):
        page.get_by_role("slider").first.press("ArrowRight")
        page.wait_for_timeout(250)
    button(page, "Resume").click(delay=700)
    page.mouse.move(0, 0)
    page.get_by_text("Finished").wait_for()
    page.wait_for_timeout(1000)


def film_steering(page: Page) -> None:
    """Screenshots are too slow for this, so Chromium sends its frames as it paints them."""
    shots: dict[int, str] = {}  # the last of each fifth of a second
    camera = page.context.new_cdp_session(page)

    def keep(frame: dict) -> None:
        shots[int(5 * frame["metadata"]["timestamp"])] = frame["data"]
        camera.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})

    page.locator(".js-plotly-plot").first.wait_for()
    page.wait_for_timeout(4000)  # for the imports that the server makes in the background
    camera.on("Page.screencastFrame", keep)
    camera.send("Page.startScreencast", {"format": "png"})
    steer(page)
    camera.send("Page.stopScreencast")

    frames = [Image.open(BytesIO(b64decode(shot))).convert("RGB") for shot in shots.values()]
    palette = frames[-1].quantize(255)  # with one for all, only what changes is stored
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    times = [200 * (later - earlier) for earlier, later in pairwise(shots)] + [3000]
    first.save(IMAGES / "steering.gif", save_all=True, append_images=rest, duration=times, loop=0)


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
