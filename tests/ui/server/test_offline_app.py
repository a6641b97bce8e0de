"""The app on a machine with no full data set and no network."""

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from softmax_core.data.builtin import fetch
from softmax_ui.server import app_server
from softmax_ui.server.guard import OWNER, VISITOR_HEADER
from tests.support import ROOT

TRAIN = f"""
import streamlit as st
from softmax_ui.widgets import frame
frame.show(st.navigation([st.Page({str(ROOT / "pages/train.py")!r}, title="Train")]))
"""


@pytest.fixture
def page(monkeypatch, tmp_path):
    monkeypatch.setattr(fetch, "SYSTEM_FOLDER", tmp_path / "system")
    monkeypatch.setattr(type(st.context), "headers", {VISITOR_HEADER: OWNER})
    app_server.services.cache_clear()
    yield AppTest.from_string(TRAIN, default_timeout=60)
    app_server.services().scheduler.close()
    app_server.services.cache_clear()


def after_the_download_fails(page):
    page.run()
    assert app_server.services().builtin.downloads["fashion-mnist"].wait(30)
    assert not page.run().exception
    return page


def test_the_sample_is_used_named_and_explained(page):
    after_the_download_fails(page)
    assert page.query_params["data"] in ("fashion-mnist-sample", ["fashion-mnist-sample"])
    assert "SOFTMAX" in " ".join(caption.value for caption in page.caption)
    assert "Learning rate" in [slider.label for slider in page.select_slider]


def test_a_link_to_the_full_set_never_gives_the_sample_unasked(page):
    page.query_params["data"] = "fashion-mnist"
    after_the_download_fails(page)
    assert "no whole copy of Fashion-MNIST" in page.error[0].value
    assert [button.label for button in page.button] == ["Try again", "Use the Fashion-MNIST sample"]
    page.button[1].click().run()
    assert "Learning rate" in [slider.label for slider in page.select_slider]


def test_a_request_that_did_not_pass_the_guard_gets_no_workspace(page, monkeypatch):
    monkeypatch.setattr(type(st.context), "headers", {})
    assert "without the app" in page.run().error[0].value and not page.button
