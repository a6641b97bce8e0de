from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from softmax_core.storage.runs import RunStore
from tests.browser.driver import CHROMIUM, chromium, running_app
from tests.support import need

LOOPBACK = "http://127.0.0.1:", "http://localhost:"
expect.set_options(timeout=30_000)  # only a hang should use it up


@pytest.fixture(scope="session")
def browser():
    need(CHROMIUM, "Chromium on the PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def serve(fashion):
    """Starts a server, which may log no error. With the full set at hand, it downloads nothing."""

    @contextmanager
    def serve(home, **env):
        with running_app(home, **env) as app:
            yield app
            assert "Traceback" not in app.log.read_text()

    return serve


@pytest.fixture(scope="module")
def app(serve, tmp_path_factory):
    with serve(tmp_path_factory.mktemp("home")) as app:
        yield app


@pytest.fixture(scope="module")
def store(app):
    """The app's saved runs, as the command line would reach them."""
    return RunStore(app.log.parent)


@pytest.fixture
def visit(browser):
    """Opens a URL as a new visitor. No page may raise an error or call another host."""
    pages, faults = [], []

    def visit(url, width=1366, height=768, **options):
        def guard(route):
            faults.append(route.request.url)
            route.abort()

        context = browser.new_context(viewport={"width": width, "height": height}, **options)
        context.route(lambda url: not url.startswith(LOOPBACK), guard)
        pages.append(page := context.new_page())
        page.set_default_timeout(30_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(url)
        return page

    yield visit
    for page in pages:
        faults += page.get_by_test_id("stException").all_inner_texts()
        page.context.close()
    assert not faults
