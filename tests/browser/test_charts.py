"""Charts and small screens: axes, zooming, swiping, and what must fit."""

import pytest
from playwright.sync_api import expect

from softmax_core import TrainConfig, train
from tests.browser.driver import button, choose
from tests.browser.steps import SAMPLE, run_row, status

ACCURACY = "document.querySelector('[aria-label=\"Accuracy by epoch\"]')"


def wait_for_axes(page, epochs):
    """Until the chart shows the whole of a run of that many epochs, in a frame that suits it."""
    page.wait_for_function(
        f"""epochs => {{
            const plot = {ACCURACY}, curve = plot?.data?.[0];
            if (curve?.x.at(-1) !== epochs) return false;
            const [low, high] = plot._fullLayout.yaxis.range, end = curve.y.at(-1);
            const [left, right] = plot._fullLayout.xaxis.range;
            return 0.2 < low && low < end && end < high && high < 1 && !left && right >= epochs;
        }}""",
        arg=epochs,
    )


def zoom(page):
    box = page.get_by_role("figure", name="Accuracy by epoch").bounding_box()
    page.mouse.move(box["x"] + 150, box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + 250, box["y"] + 230, steps=4)
    page.mouse.up()
    page.wait_for_function(f"{ACCURACY}._fullLayout.xaxis.range[0] > 0")


def test_axes_follow_each_run_and_a_zoom_ends_with_its_run(app, visit):
    page = visit(f"{app.url}/?{SAMPLE}&epochs=2")
    button(page, "Train").click()
    wait_for_axes(page, 2)
    choose(page, "Data set", "Fashion-MNIST")
    expect(status(page)).to_contain_text("Ready")
    button(page, "Train").click()
    wait_for_axes(page, 2)

    zoom(page)
    page.set_viewport_size({"width": 1300, "height": 768})  # a redraw keeps the zoom
    page.wait_for_function(f"{ACCURACY}._fullLayout.width === {ACCURACY}.clientWidth")
    assert page.evaluate(f"{ACCURACY}._fullLayout.xaxis.range[0]") > 0
    page.get_by_role("slider", name="Epochs").press("ArrowRight")
    expect(status(page)).to_contain_text("new settings")
    button(page, "Train").click()
    wait_for_axes(page, 3)

    zoom(page)
    page.mouse.dblclick(*(centre(page.get_by_role("figure", name="Accuracy by epoch"))))
    wait_for_axes(page, 3)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture
def phone(app, visit):
    return lambda path: visit(app.url + path, 390, 700, has_touch=True, is_mobile=True)


def scrolled(page):
    return page.get_by_test_id("stMain").evaluate("main => main.scrollTop")


def test_a_swipe_on_a_chart_scrolls_the_page(phone):
    page = phone(f"/?{SAMPLE}&instant=true")
    wait_for_axes(page, 10)
    chart = page.get_by_role("figure", name="Loss by epoch")
    chart.evaluate("chart => chart.scrollIntoView({block: 'center'})")
    before, (x, y) = scrolled(page), centre(chart)
    touch = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8]):
        points = [{"x": x - 4 * step, "y": y - 12 * step}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert scrolled(page) > before + 40
    assert chart.evaluate("chart => chart._fullLayout.xaxis.range") == [0, 10]


def test_the_menu_closes_after_a_choice_and_next_starts_at_the_top(phone):
    page = phone("/compare")
    page.get_by_placeholder("Search names").wait_for()
    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_test_id("stSidebarNavLink").filter(has_text="How softmax works").click()
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
    button(page, "Next: Learn").scroll_into_view_if_needed()
    assert scrolled(page) > 200
    button(page, "Next: Learn").click()
    expect(button(page, "Next: Overflow")).to_be_attached()
    assert scrolled(page) == 0


def test_on_a_phone_the_score_is_in_view_beside_the_sliders(phone):
    page = phone(f"/?{SAMPLE}&instant=true")
    expect(status(page)).to_contain_text("Finished")
    expect(page.get_by_text("Learning rate", exact=True)).to_be_in_viewport()
    expect(status(page).get_by_text("Test accuracy")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("width", [360, 800, 1024, 1280])
def test_the_matrix_the_recipes_and_a_long_names_buttons_fit(app, visit, store, sample, width):
    store.save(train(sample, TrainConfig(seed=width, epochs=1)), "W" * 80)
    page = visit(f"{app.url}/gallery?{SAMPLE}", width)
    matrix = page.locator(".sl-matrix")
    expect(matrix).to_have_css("display", "grid")  # the style sheet can arrive a moment later
    assert matrix.evaluate("matrix => matrix.scrollWidth <= matrix.clientWidth")
    assert matrix.bounding_box()["y"] < 800

    page.goto(f"{app.url}/?{SAMPLE}")
    first, last = (button(page, name).bounding_box() for name in ("Textbook", "Best"))
    assert first["y"] == last["y"]
    assert button(page, "Textbook").locator("p").evaluate("p => p.scrollWidth <= p.clientWidth")

    page.goto(f"{app.url}/compare")
    delete = run_row(page, "WWW").first.get_by_role("button", name="Delete")
    expect(delete).to_be_in_viewport(ratio=0.99)
