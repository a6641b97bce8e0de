"""The installed command, away from the checkout."""

import socket
import subprocess
import sys
import tomllib

import pytest
from playwright.sync_api import expect
from streamlit import config

from tests.browser.driver import open_page, running_app
from tests.support import ROOT

PIP = [sys.executable, "-m", "pip", "-q"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
PAGES = {  # and something that each one shows only once it has worked
    "Train": ".js-plotly-plot",
    "Inspect": ".sl-pushes img",
    "Try it": "canvas",
    "Compare": ".sl-tick",
    "Your data": "[data-testid=stFileUploader]",
    "How softmax works": "tr.marked",
    "Linear regression": ".st-key-maps path.js-line",
}


def test_the_settings_that_keep_the_app_safe_and_quick_are_real_options():
    ours = tomllib.loads((ROOT / ".streamlit/config.toml").read_text())
    wanted = {
        "server.address": "127.0.0.1",
        "server.showEmailPrompt": False,
        "browser.gatherUsageStats": False,
        "runner.postScriptGC": False,
    }
    for option, value in wanted.items():
        section, name = option.split(".")
        assert ours[section][name] == value and option in config.get_config_options()


@pytest.mark.skipif(sys.platform != "linux", reason="needs bin/ and the address 127.0.0.2")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_opens_the_same_app(source, tmp_path, visit, fashion):
    if source == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "-w", tmp_path, ROOT], check=True)
        package = next(tmp_path.glob("*.whl"))
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    site = tmp_path / "site"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, package], check=True)
    shipped = site / "softmax_app/.streamlit/config.toml"
    assert "postScriptGC" in shipped.read_text()
    assert "Zalando" in (site / "softmax_core/data/builtin/sample/LICENSE").read_text()

    command = [str(site / "bin/softmax-lab")]
    with running_app(tmp_path / "home", command, cwd=tmp_path, PYTHONPATH=str(site)) as app:
        page = visit(app.url + "/gallery?data=fashion-mnist-sample")
        expect(page.locator(".sl-tile")).to_have_count(48)
        assert page.get_by_test_id("stTopNavLink").locator("visible=true").count() == len(PAGES) + 1
        for title, content in PAGES.items():
            open_page(page, title)
            expect(page.locator(content).first).to_be_attached()
        assert page.evaluate("getComputedStyle(document.documentElement).fontSize") == "15px"
        with pytest.raises(OSError):  # bound to 127.0.0.1 alone, not to every address
            socket.create_connection(("127.0.0.2", int(app.url.rpartition(":")[2])), timeout=5)
        assert "Traceback" not in app.log.read_text()
    assert list(site.glob("softmax_core/engines/fused/__pycache__/*.nbi")), (
        "ran the checkout's code"
    )
