"""The URL names the run, and runs do not vanish."""

import re

import pytest
import torch
from playwright.sync_api import expect

from softmax_core import TrainConfig, train
from tests.browser.driver import button, open_page, settle
from tests.browser.steps import (
    ENDLESS,
    SAMPLE,
    act_on,
    figure,
    run_row,
    start_training,
    status,
    step_count,
)


@pytest.fixture(scope="module")
def app(serve, tmp_path_factory):
    """Shared, so that each browser is another person."""
    with serve(tmp_path_factory.mktemp("home"), SOFTMAX_LAB_SHARED="1") as app:
        yield app


def accuracy(data, split="test", **settings):
    """Worked out with the torch model."""
    run, samples = train(data, TrainConfig(**settings)), getattr(data, split)
    answers = run.model(torch.from_numpy(samples.inputs) / 255).argmax(1).numpy()
    return f"{(answers == samples.targets).mean():.1%}"


def gallery_score(page):
    return page.get_by_role("heading", name="Confusion matrix")


def move(page, slider, key):
    page.get_by_role("slider", name=slider).press(key)


@pytest.mark.parametrize("instant", [False, True])
def test_the_train_figure_is_the_models_whatever_the_pace(app, visit, sample, instant):
    page = visit(f"{app.url}/?{SAMPLE}&lr=0.7&epochs=2&seed=31&instant={instant}")
    expected = accuracy(sample, "train", lr=0.7, epochs=2, seed=31)
    expect(figure(page, "Train accuracy")).to_have_text(expected)


def test_a_link_shows_its_run_and_its_tile_to_someone_with_another(app, visit, sample):
    ada = visit(f"{app.url}/?{SAMPLE}&lr=0.7&epochs=2")
    expect(status(ada)).to_contain_text("Finished")
    move(ada, "Learning rate", "Home")  # without training
    expect(ada).to_have_url(re.compile(r"[?&]lr=0\.7&.*next_lr=0\.0001"))
    open_page(ada, "Gallery")
    ada.locator(".sl-tile").nth(5).click()
    expect(ada).to_have_url(re.compile("tile=5"))

    ben = visit(f"{app.url}/gallery?{SAMPLE}")
    expect(gallery_score(ben)).to_contain_text(accuracy(sample))
    ben.goto(ada.url)
    expect(ben.get_by_role("dialog")).to_contain_text("No. 5")
    ben.keyboard.press("Escape")
    expect(gallery_score(ben)).to_contain_text(accuracy(sample, lr=0.7, epochs=2))
    expect(ben).not_to_have_url(re.compile("tile="))


def test_a_stopped_run_has_a_link_too_and_a_slow_one_is_asked_about(app, visit):
    ada = visit(f"{app.url}/?{SAMPLE}&{ENDLESS}")
    expect(status(ada)).to_contain_text("takes a while")
    for step in (1, 2):
        button(ada, "Step").click()
        expect(status(ada)).to_contain_text(f"step {step} ")
    button(ada, "Stop").click()
    expect(ada).to_have_url(re.compile("stopped_at=2"))
    ben = visit(ada.url)
    expect(status(ben)).to_contain_text("Stopped")
    assert figure(ben, "Test loss").inner_text() == figure(ada, "Test loss").inner_text()

    ben.goto(f"{app.url}/gallery?{SAMPLE}&{ENDLESS}")
    button(ben, "Train it").click()
    button(ben, "Cancel").click()
    expect(ben.get_by_text("stopped at epoch")).to_be_visible()


def test_sliders_the_run_and_instant_outlast_a_reload_on_any_page(app, visit):
    page = visit(f"{app.url}/?{SAMPLE}&lr=0.3&epochs=2&instant=true")
    for title in ("Compare", "Your data", "How softmax works", "Linear regression", "Gallery"):
        expect(status(page)).to_contain_text(re.compile("Finished.*Learning rate 0.3, 2 epochs"))
        open_page(page, title)
        expect(page).to_have_url(re.compile(r"lr=0\.3"))
        page.reload()
        page.wait_for_function("title => document.title.startsWith(title)", arg=title)
        settle(page)
        open_page(page, "Train")
        expect(page).to_have_url(re.compile("instant=True"))
    expect(page.get_by_test_id("stSliderThumbValue").first).to_have_text("0.3")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_instant_runs_outlast_the_next_one_and_a_restart(serve, visit, sample, tmp_path):
    with serve(tmp_path) as app:
        page = visit(f"{app.url}/?{SAMPLE}&lr=0.01&epochs=2&instant=true")
        for key, rate in [("ArrowRight", "0.01"), ("ArrowLeft", "0.02"), (None, "0.01")]:
            expect(status(page)).to_contain_text(re.compile(f"Finished.*Learning rate {rate},"))
            if key:
                move(page, "Learning rate", key)
        open_page(page, "Compare")
        expect(page.locator(".st-key-runs tbody tr").first).to_contain_text("rate 0.01")
    with serve(tmp_path) as app:
        page = visit(f"{app.url}/gallery?{SAMPLE}")  # the latest is the one that was repeated
        expect(gallery_score(page)).to_contain_text(accuracy(sample, lr=0.01, epochs=2))
        open_page(page, "Compare")
        expect(page.locator(".st-key-runs tbody tr")).to_have_count(2)
        expect(run_row(page, "rate 0.02")).to_contain_text("Recent")


def test_another_tabs_instant_link_leaves_a_paused_run_alone(app, visit):
    first = visit(f"{app.url}/?{SAMPLE}&{ENDLESS}")
    start_training(first)
    button(first, "Pause").click()
    expect(status(first)).to_contain_text("Paused")
    paused_at, second = step_count(first), first.context.new_page()
    second.goto(f"{app.url}/?{SAMPLE}&lr=0.3&epochs=1&instant=true")
    expect(status(second)).to_contain_text("Finished")
    button(first, "Step").click()
    expect(status(first)).to_contain_text(re.compile(f"Paused.*step {paused_at + 1:,} "))


def test_a_deleted_run_is_not_trained_again_from_the_url(app, visit):
    page = visit(f"{app.url}/?{SAMPLE}&lr=0.3&epochs=1")
    expect(status(page)).to_contain_text("Finished")
    open_page(page, "Compare")
    act_on(run_row(page, "rate 0.3"), "Delete")
    button(page, "Yes, delete it").click()
    expect(page).to_have_url(re.compile(r"sample&next_lr=0\.3"))
    open_page(page, "Train")
    expect(status(page)).to_contain_text("Ready")
