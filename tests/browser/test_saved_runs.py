import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from softmax_core import TrainConfig, train
from softmax_core.storage.model_file import read_model
from tests.browser.driver import button, choose, free_port, open_page, upload
from tests.browser.steps import (
    SAMPLE,
    act_on,
    close_up,
    export,
    odds,
    percentages,
    run_row,
    saved_badge,
    status,
    train_and_save,
)
from tests.browser.truth import probabilities


def test_a_trained_run_survives_a_reload_and_a_restart(serve, visit, sample, tmp_path):
    accuracy = f"{train(sample, TrainConfig(epochs=3)).test['accuracy']:.1%}"
    with serve(tmp_path) as app:
        page = visit(f"{app.url}/?{SAMPLE}&next_epochs=3")
        train_and_save(page)
        open_page(page, "Compare")
        page.reload()
        expect(run_row(page, "3 epochs")).to_contain_text(accuracy)
    with serve(tmp_path) as app:
        page = visit(f"{app.url}/gallery?{SAMPLE}")
        expect(page).to_have_url(re.compile("epochs=3"))
        expect(page.get_by_role("heading", name="Confusion matrix")).to_contain_text(accuracy)


def test_a_tab_that_was_open_comes_back_to_life_after_a_restart(serve, visit, tmp_path):
    with serve(tmp_path, port=(port := free_port())) as app:
        page = visit(f"{app.url}/?{SAMPLE}&next_epochs=1")
        train_and_save(page)
    expect(page.locator("body.sl-offline")).to_be_attached()
    with serve(tmp_path, port=port):
        expect(page.locator("body.sl-offline")).to_have_count(0)
        button(page, "Continue").click()
        expect(status(page)).to_contain_text("of 6")


def test_an_instant_run_is_only_recent_until_kept_then_renamed_and_deleted(app, visit, store):
    page = visit(f"{app.url}/?{SAMPLE}&instant=true&seed=41")
    expect(status(page)).to_contain_text("Finished")
    expect(button(page, "Keep")).to_be_visible()
    assert not store.count("seed 41")
    button(page, "Keep").click()
    expect(saved_badge(page)).to_be_visible()

    open_page(page, "Compare")
    act_on(run_row(page, "seed 41"), "Rename")
    page.get_by_role("textbox", name="Name").fill("Monday's lab")
    button(page, "Save name").click()
    act_on(run_row(page, "Monday's lab"), "Delete")
    button(page, "No, keep it").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert store.count("Monday's lab") == 1
    act_on(run_row(page, "Monday's lab"), "Delete")
    button(page, "Yes, delete it").click()
    expect(run_row(page, "Monday's lab")).to_have_count(0)
    assert not store.count("Monday's lab")


def test_a_picked_run_is_shown_on_every_page_and_in_the_url(app, visit, store, sample):
    run = train(sample, TrainConfig(lr=0.003, epochs=1))
    store.save(run, "Barely trained")
    store.save(train(sample), "Newer")
    accuracy = f"{run.test['accuracy']:.1%}"
    page = visit(f"{app.url}/gallery?{SAMPLE}")
    choose(page, "Model", "Barely trained")
    expect(page.get_by_role("heading", name="Confusion matrix")).to_contain_text(accuracy)
    expect(page).to_have_url(re.compile(f"run={run.id}"))
    open_page(page, "Inspect")
    button(page, "Ladder").click()
    expect(page.locator("tr.marked")).to_contain_text(accuracy)


def test_exports_agree_with_the_screen_and_the_model_opens_again(
    app, visit, store, sample, tmp_path
):
    run = train(sample, TrainConfig(epochs=2, seed=7))
    store.save(run)
    expected = probabilities(run, sample)
    page = visit(f"{app.url}/gallery?{SAMPLE}&run={run.id}")
    history = pd.read_csv(export(page, "History (.csv)"))
    assert history["test_loss"].tolist() == pytest.approx(run.history["test_loss"].tolist())
    rows = pd.read_csv(export(page, "Test predictions (.csv)"))
    assert rows.filter(like="p(").to_numpy() == pytest.approx(expected, abs=1e-5)
    assert "torch.optim.SGD" in export(page, "Training script (.py)").read_text()
    content = export(page, "Model (.safetensors)").read_bytes()
    assert probabilities(read_model(content, "model"), sample) == pytest.approx(expected)

    store.delete(run.id)
    (whole := tmp_path / "handed in.safetensors").write_bytes(content)
    (cut := tmp_path / "cut.safetensors").write_bytes(content[:-99])
    page = visit(app.url + "/compare")
    button(page, "Open a file").click()
    upload(page, cut)
    expect(page.get_by_role("alert").filter(has_text="cut.safetensors")).to_be_visible()
    upload(page, whole)
    expect(odds(close_up(page))).to_have_text(percentages(expected[0]))
    assert store.count("handed in") == 1
