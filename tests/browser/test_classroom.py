"""A shared server, still on loopback. Each call to `visit` is another person's browser."""

import re

import pytest
from playwright.sync_api import expect

from softmax_core import TrainConfig, train
from tests.browser.driver import button, open_page
from tests.browser.steps import (
    ENDLESS,
    SAMPLE,
    act_on,
    add_data,
    run_row,
    start_training,
    status,
    train_and_save,
)

NO_RUNS = "Runs that you train are saved here"


@pytest.fixture(scope="module")
def app(serve, tmp_path_factory):
    with serve(tmp_path_factory.mktemp("home"), SOFTMAX_LAB_SHARED="1") as app:
        yield app


def test_the_owners_runs_are_not_listed_and_do_not_open(app, visit, store, sample):
    store.save(run := train(sample, TrainConfig(epochs=1)), "Model answer")
    page = visit(f"{app.url}/compare?runs={run.id}")
    expect(page.get_by_text(NO_RUNS)).to_be_visible()
    expect(page).not_to_have_url(re.compile(run.id))
    page.goto(f"{app.url}/gallery?{SAMPLE}&run={run.id}")
    expect(page.get_by_text("or is someone else's")).to_be_visible()
    expect(page.get_by_text("It was trained for you")).to_be_visible()


def test_a_run_in_progress_is_its_visitors_alone_and_survives_a_reload(app, visit):
    ada = visit(f"{app.url}/?{SAMPLE}&{ENDLESS}")
    start_training(ada)
    expect(status(visit(ada.url))).to_contain_text("Ready")
    ada.reload()
    expect(status(ada)).to_contain_text("Training")
    button(ada, "Stop").click()
    expect(status(ada)).to_contain_text("Stopped")


def test_uploads_and_saved_runs_are_private_even_with_a_copied_link(app, visit, tmp_path):
    rows = (f"{n * 7 % 41},{n % 9},{'pass' if n * 7 % 41 > 20 else 'fail'}" for n in range(60))
    (file := tmp_path / "marks.csv").write_text("\n".join(["hours,group,result", *rows]))
    ada = visit(app.url + "/compare")
    add_data(ada, file)
    train_and_save(ada)
    open_page(ada, "Compare")
    act_on(run_row(ada, "marks.csv"), "Open")
    expect(ada).to_have_url(re.compile(r"gallery\?data=own-.*run=\w+"))
    ada.reload()
    expect(ada.locator(".sl-grid.rows")).to_contain_text("hours")

    ben = visit(ada.url)
    expect(ben.get_by_text("someone else's")).to_be_visible()
    expect(ben.locator(".sl-tile img")).to_have_count(48)
    expect(ben.get_by_text("It was trained for you")).to_be_visible()
    ben.goto(ada.url)  # now with a run of his own, which is shown in its place
    expect(ben.locator(".sl-tile img")).to_have_count(48)
    expect(ben.get_by_text("someone else's")).to_be_visible()
    for title, content in [("Compare", "Fashion-MNIST"), ("Your data", "pets.zip")]:
        open_page(ben, title)
        expect(ben.get_by_test_id("stMain")).to_contain_text(content)
        expect(ben.get_by_test_id("stMain")).not_to_contain_text("marks.csv")
        open_page(ada, title)
        expect(ada.get_by_role("row", name="marks.csv")).to_be_visible()
