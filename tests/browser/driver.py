"""Start the app on loopback and open Chromium on it. The browser tests use this too."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from playwright.sync_api import Browser, Locator, Page, sync_playwright

ROOT = Path(__file__).parents[2]
FROM_CHECKOUT = (sys.executable, "-m", "streamlit", "run", "app.py")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@dataclass
class App:
    url: str
    process: subprocess.Popen
    log: Path


def running_app(
    home: Path, command: Sequence[str] = FROM_CHECKOUT, cwd: Path = ROOT, port: int = 0, **env: str
) -> AbstractContextManager[App]:
    home.mkdir(parents=True, exist_ok=True)
    port = port or free_port()
    command = [*command, f"--server.port={port}", "--server.headless=true"]
    env = {"SOFTMAX_LAB_HOME": str(home), **env}
    return running_server(command, port, home / "server.log", cwd, **env)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_server(
    command: Sequence[str], port: int, log: Path, cwd: Path = ROOT, **env: str
) -> Iterator[App]:
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=cwd, env={**os.environ, **env}, stdout=output, stderr=output
        )
    try:
        _wait_until_up(app := App(f"http://127.0.0.1:{port}", process, log))
        yield app
    finally:
        process.kill()
        process.wait()


def _wait_until_up(app: App) -> None:
    deadline = time.monotonic() + 90
    while app.process.poll() is None and time.monotonic() < deadline:
        try:
            with urlopen(app.url, timeout=5):
                return
        except HTTPError:  # a refusal is an answer too
            return
        except OSError:
            time.sleep(0.02)
    raise RuntimeError(f"The server did not start:\n{app.log.read_text()}")


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


def button(page: Page, label: str) -> Locator:
    return page.locator(f"button:visible:has(p:text-is('{label}'))")


def go_to(page: Page, title: str) -> None:
    """Through the navigation bar, as a visitor would."""
    page.get_by_test_id("stTopNavLink").filter(has_text=title, visible=True).first.click()


def choose(page: Page, label: str, option: str) -> None:
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).first.click()


def open_page(page: Page, title: str) -> None:
    """Like `go_to`, but waits until nothing of the last page is left."""
    go_to(page, title)
    page.wait_for_function("title => document.title.startsWith(title)", arg=title)
    settle(page)


def settle(page: Page) -> None:
    """Wait for the end of the rerun that is under way."""
    page.locator("[data-test-script-state=notRunning]").wait_for()


def upload(page: Page, *files: Path) -> None:
    page.locator("input[type=file]").set_input_files(files)


def download(page: Page, label: str) -> Path:
    with page.expect_download() as started:
        button(page, label).click()
    return started.value.path()
