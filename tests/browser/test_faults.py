"""What goes wrong in a classroom."""

import signal
import sys

import pytest
from playwright.sync_api import expect

from softmax_core import TrainConfig, train
from softmax_core.storage.model_file import read_model
from softmax_core.storage.runs import RunStore
from tests.browser.driver import button, choose, open_page
from tests.browser.steps import (
    ENDLESS,
    SAMPLE,
    act_on,
    export,
    run_row,
    saved_badge,
    start_training,
    status,
    step_count,
)

# The page's socket is out of reach, until the page next sends something.
NOTE_SOCKETS = """() => {
  const send = WebSocket.prototype.send;
  window.sockets = new Set();
  WebSocket.prototype.send = function (message) {
    sockets.add(this);
    send.call(this, message);
  };
}"""


def expect_progress(page):
    page.wait_for_function(
        r"""before => before < +document.querySelector('.sl-status')
            .innerText.match(/step ([\d,]+)/)[1].replaceAll(',', '')""",
        arg=step_count(page),
    )


def stop(page):
    button(page, "Stop").click()
    expect(saved_badge(page)).to_be_visible()


def test_a_run_outlasts_a_dropped_connection(app, visit, store):
    page = visit(f"{app.url}/?{SAMPLE}&{ENDLESS}&seed=11")
    page.evaluate(NOTE_SOCKETS)
    start_training(page)
    page.get_by_role("slider", name="Epochs").press("ArrowLeft")  # Streamlit's socket sends too
    page.wait_for_function("sockets.size >= 2")
    page.evaluate("window.ours = softmaxLive.socket; sockets.forEach(socket => socket.close())")
    page.wait_for_function("softmaxLive.socket !== ours && sockets.has(softmaxLive.socket)")
    expect_progress(page)
    expect_progress(page)
    stop(page)
    assert [entry.status for entry in store.entries("seed 11")] == ["stopped"]


def test_two_tabs_watch_and_drive_the_same_run(app, visit):
    first = visit(f"{app.url}/?{SAMPLE}&{ENDLESS}&seed=12")
    start_training(first)
    second = visit(first.url)
    expect(status(second)).to_contain_text("Training")
    stop(second)
    expect(status(first)).to_contain_text("Stopped")
    assert step_count(first) == step_count(second)


def test_double_clicks_start_and_save_one_run(app, visit, store):
    page = visit(f"{app.url}/?{SAMPLE}&{ENDLESS}&seed=13")
    before = store.count()
    button(page, "Train").dblclick()
    expect(status(page)).to_contain_text("Training")
    expect_progress(page)
    button(page, "Stop").dblclick()
    expect(saved_badge(page)).to_be_visible()
    expect(status(page)).to_contain_text("Stopped")
    assert store.count() == before + 1


def test_a_run_deleted_in_one_tab_is_let_go_in_the_other(app, visit, store, sample):
    store.save(train(sample), "Spare")
    store.save(run := train(sample, TrainConfig(epochs=1)), "Doomed")
    watching = visit(f"{app.url}/gallery?{SAMPLE}&run={run.id}")
    expect(watching.locator(".sl-tile")).to_have_count(48)
    deleting = visit(app.url + "/compare")
    act_on(run_row(deleting, "Doomed"), "Delete")
    button(deleting, "Yes, delete it").click()
    expect(run_row(deleting, "Doomed")).to_have_count(0)
    button(watching, "Next").click()
    expect(watching.get_by_text("That run has been deleted")).to_be_visible()
    expect(watching.locator(".sl-tile").first).to_have_attribute("value", "48")


def test_another_data_set_neither_shows_nor_stops_the_run(app, visit):
    page = visit(f"{app.url}/?{SAMPLE}&{ENDLESS}&seed=14")
    start_training(page)
    before = step_count(page)
    button(page, "This is the sample. Use the full set").click()
    expect(page.get_by_text("60,000 training")).to_be_visible()
    expect(status(page)).to_contain_text("Ready")
    choose(page, "Data set", "sample")
    expect(status(page)).to_contain_text("Training")
    expect_progress(page)
    assert step_count(page) > before
    stop(page)


def test_with_a_home_that_cannot_be_written_a_run_is_still_usable(serve, visit, tmp_path):
    (tmp_path / "file").touch()  # not even root can make a folder inside a file
    with serve(tmp_path, SOFTMAX_LAB_HOME=str(tmp_path / "file/home")) as app:
        page = visit(f"{app.url}/?{SAMPLE}&{ENDLESS}")
        start_training(page)
        button(page, "Stop").click()
        expect(page.get_by_text("The run could not be saved")).to_be_visible()
        model = export(page, "Model (.safetensors)").read_bytes()
        assert read_model(model, "model").steps == step_count(page)
        page.keyboard.press("Escape")
        open_page(page, "Gallery")
        expect(page.locator(".sl-tile")).to_have_count(48)
        open_page(page, "Compare")
        expect(run_row(page, "Stopped")).to_contain_text("Unsaved")


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_ends_the_server_cleanly_and_saves_the_run(serve, visit, tmp_path):
    with serve(tmp_path) as app:
        page = visit(f"{app.url}/?{SAMPLE}&{ENDLESS}")
        start_training(page)
        seen = step_count(page)
        app.process.send_signal(signal.SIGINT)
        # Streamlit's command says "Aborted!" and gives 1, unless it was started in the background.
        assert app.process.wait(timeout=30) in (0, 1)
    store = RunStore(tmp_path)
    (entry,) = store.entries()
    assert entry.status == "stopped" and store.load(entry.id).steps >= seen
