import re

import pytest
from playwright.sync_api import expect

from softmax_core import TrainConfig, train
from tests.browser.driver import button, go_to, settle
from tests.browser.steps import add_data, figure, status, step_count

# On every frame: how many points the train line has, or 0 if there is no line to see.
WATCH = """() => {
  window.frames_seen = [];
  window.first_plot = document.querySelector('.js-plotly-plot');
  const look = () => {
    const plot = document.querySelector('.js-plotly-plot');
    const drawn = plot === first_plot && plot.querySelector('.scatterlayer path.js-line');
    frames_seen.push(drawn ? plot.data[0].x.length : 0);
    requestAnimationFrame(look);
  };
  look();
}"""
NOTE_NEXT_MESSAGE = """() => {
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (message) {
    const copy = message.slice();
    if (typeof copy !== 'string') window.send_again ??= () => send.call(this, copy);
    send.call(this, message);
  };
}"""
PLOT = "document.querySelector('.js-plotly-plot')"


def test_the_curve_grows_with_no_blank_frame_and_ends_as_in_python(app, visit, fashion):
    page = visit(app.url)
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    expect(page).to_have_url(re.compile(r"\?data=fashion-mnist$"))
    page.evaluate(WATCH)
    button(page, "Train").click()
    expect(status(page)).to_contain_text("Finished")
    expect(button(page, "Step")).to_be_disabled()

    frames = page.evaluate("frames_seen")
    frames = frames[next(i for i, points in enumerate(frames) if points) :]
    assert frames == sorted(frames) and len(set(frames)) > 3
    assert page.evaluate(f"{PLOT}.data.map(line => line.x.length)") == [31, 31]
    expect(status(page)).to_contain_text(f"{train(fashion).test['accuracy']:.1%}")
    expect(page.locator(".sl-strip img")).to_have_count(20)
    for part in (".sl-charts", ".sl-model", ".st-key-controls"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= 768


def test_pause_step_resume_and_stop(app, visit):
    page = visit(app.url + "/?epochs=5000")
    button(page, "Train").click()
    expect(status(page)).to_contain_text("Training")
    button(page, "Pause").click()
    expect(status(page)).to_contain_text("Paused")
    button(page, "Step").click()
    page.wait_for_timeout(1000)
    paused_at = step_count(page)
    button(page, "Step").click()
    expect(status(page)).to_contain_text(f"step {paused_at + 1:,} ")
    button(page, "Resume").click()
    expect(status(page)).to_contain_text("Training")
    button(page, "Stop").click()
    expect(status(page)).to_contain_text("Stopped")
    accuracy = re.search(r"Test accuracy\s+(\S+)", status(page).inner_text())[1]
    go_to(page, "Gallery")
    expect(page.get_by_role("heading", name="Confusion matrix")).to_contain_text(accuracy)


def test_a_run_its_zoom_and_the_settings_outlast_widgets_pages_and_reloads(app, visit):
    page = visit(app.url + "/?epochs=6000&lr=0.05")
    button(page, "Train").click()
    expect(status(page)).to_contain_text("Training")
    box = page.locator(".nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 150, box["y"] + 150, steps=8)
    page.mouse.up()
    page.wait_for_function(f"{PLOT}.layout.xaxis.range[0] > 0")
    zoom, points = page.evaluate(f"[{PLOT}.layout.xaxis.range, {PLOT}.data[0].x.at(-1)]")
    page.get_by_role("slider", name="Learning rate").press("ArrowRight")
    expect(page).to_have_url(re.compile(r"lr=0\.07"))
    page.wait_for_function(f"{PLOT}.data[0].x.at(-1) > {points + 5}")
    assert page.evaluate(f"{PLOT}.layout.xaxis.range") == zoom

    for leave_and_return in (page.go_back, page.reload):
        before = step_count(page)
        if leave_and_return == page.go_back:
            go_to(page, "Gallery")
            expect(page.locator(".sl-tile")).to_have_count(48)
        leave_and_return()
        expect(status(page)).to_contain_text("Learning rate 0.05, 6,000 epochs")
        expect(page).to_have_url(re.compile(r"lr=0\.07"))
        assert step_count(page) > before
    button(page, "Stop").click()
    expect(status(page)).to_contain_text("Stopped")


def test_instant_retrains_on_release_and_leaves_a_ghost(app, visit, sample):
    page = visit(app.url + "/?data=fashion-mnist-sample")
    expect(page.get_by_text("This is the sample")).to_be_visible()
    page.get_by_text("Instant", exact=True).click()
    expect(status(page)).to_contain_text("Finished")
    page.get_by_role("slider", name="Epochs").press("ArrowLeft")
    expect(status(page)).to_contain_text("Finished · epoch 9 of 9")
    page.wait_for_function(f"{PLOT}.data.map(l => l.x.at(-1)).join().startsWith('9,9,10')")
    page.get_by_text("Cautious").click()
    cautious = train(sample, TrainConfig(lr=0.01, epochs=5))
    expect(status(page)).to_contain_text(f"{cautious.test['accuracy']:.1%}")


@pytest.mark.parametrize(("control", "rate"), [("slider", "0.07"), ("recipe", "0.01")])
def test_a_rerun_that_is_behind_the_page_undoes_no_choice(app, visit, control, rate):
    page = visit(app.url + "/?data=fashion-mnist-sample")
    slider = page.get_by_role("slider", name="Learning rate")
    expect(slider).to_be_enabled()
    settle(page)
    page.evaluate(NOTE_NEXT_MESSAGE)
    slider.press("ArrowLeft") if control == "slider" else page.get_by_text("Cautious").click()
    expect(page).to_have_url(re.compile(f"lr={rate}"))
    settle(page)
    page.evaluate("send_again()")  # the other control is still as it was, as in an early rerun
    page.wait_for_timeout(1000)
    expect(page).to_have_url(re.compile(f"lr={rate}"))


def test_a_bad_link_gets_a_notice_and_the_default(app, visit):
    page = visit(app.url + "/?lr=![x](http://example.com/x.png)&data=own-0123456789ab")
    notice = page.get_by_role("alert")
    expect(notice).to_contain_text("Learning rate must be a number")
    expect(notice).to_contain_text("The link's data set is not here")
    expect(notice.locator("a, img")).to_have_count(0)
    expect(notice).not_to_contain_text("own-")
    expect(page).to_have_url(re.compile(r"\?data=fashion-mnist$"))


def test_too_high_a_learning_rate_is_explained(app, visit):
    page = visit(app.url + "/?lr=50&instant=true")
    expect(page.get_by_role("alert")).to_contain_text("unstable")
    page.get_by_text("Textbook").click()
    expect(status(page)).to_contain_text("Learning rate 0.1,")
    # Its ghost stays on the accuracy chart, but would flatten the new loss curve.
    plots = "[...document.querySelectorAll('.js-plotly-plot')]"
    page.wait_for_function(f"(([a, b]) => b.data.length === a.data.length + 1)({plots})")


def test_a_recipe_is_selected_only_if_nothing_else_differs(app, visit):
    page = visit(app.url + "/?data=fashion-mnist-sample&next_order=sorted")
    expect(status(page)).to_contain_text("sorted order")
    textbook = page.get_by_role("radio", name="Textbook")
    expect(textbook).not_to_be_checked()
    textbook.click()
    expect(status(page)).not_to_contain_text("sorted")
    expect(textbook).to_be_checked()


def test_a_rare_class_that_is_missed_is_named_beside_the_accuracy(app, visit, tmp_path):
    rows = (f"{n * 37 % 101},{n * 11 % 53},{'fraud' if n % 8 == 0 else 'ok'}" for n in range(400))
    (file := tmp_path / "claims.csv").write_text("\n".join(["amount,age,kind", *rows]))
    page = visit(app.url + "/compare")
    add_data(page, file)
    page.get_by_text("Instant", exact=True).click()
    expect(figure(page, "Test accuracy")).to_have_text("87.5%")  # by always saying "ok"
    expect(page.locator(".st-key-missed")).to_contain_text("fraud")
