import re

import pytest
import torch
from playwright.sync_api import expect
from sklearn.metrics import confusion_matrix

from softmax_core import train
from tests.browser.driver import button, choose


@pytest.fixture(scope="module")
def answers(fashion):
    with torch.no_grad():
        return train(fashion).model(torch.from_numpy(fashion.test.inputs) / 255).softmax(dim=1)


def test_a_cold_link_trains_the_default_and_says_so(app, visit):
    page = visit(app.url + "/gallery")
    expect(page.get_by_text("It was trained for you")).to_be_visible()
    expect(page.locator(".sl-tile")).to_have_count(48)
    expect(page.get_by_test_id("stTopNavLink").first).to_contain_text("Train")
    button(page, "Next").click()
    expect(page.locator(".sl-tile").first).to_have_attribute("value", "48")


def test_filters_and_sorting_live_in_the_url(app, visit, fashion, answers):
    confidence, predicted = answers.max(dim=1)
    wrong = predicted != torch.from_numpy(fashion.test.targets)
    wrong_shirts = wrong & torch.from_numpy(fashion.test.targets == 6)
    page = visit(app.url + "/gallery")
    choose(page, "True class", "Shirt (1,000)")
    page.get_by_text("Misclassified (" + f"{wrong_shirts.sum():,})").click()
    expect(page.locator(".sl-tile.wrong")).to_have_count(48)
    choose(page, "Sort by", "Most confident")
    worst = str((confidence * wrong_shirts).argmax().item())
    expect(page.locator(".sl-tile").first).to_have_attribute("value", worst)
    expect(page).to_have_url(re.compile("show=misclassified&true=6&sort=most-confident"))
    expect(visit(page.url).locator(".sl-tile").first).to_have_attribute("value", worst)


def test_a_matrix_cell_filters_the_grid(app, visit, fashion, answers):
    count = int(confusion_matrix(fashion.test.targets, answers.argmax(dim=1))[4, 3])
    page = visit(app.url + "/gallery?show=correct&page=3")
    cell = page.get_by_role("button", name=f"True Coat, predicted Dress: {count}")
    cell.click()
    tiles = page.get_by_role("button", name=re.compile("Mistake.*true Coat, predicted Dress"))
    expect(tiles).to_have_count(min(count, 48))
    expect(page.locator(".sl-tile")).to_have_count(min(count, 48))
    cell.click()
    expect(page.get_by_text("10,000 images")).to_be_visible()


def test_a_tile_opens_by_keyboard_at_phone_width(app, visit, answers):
    page = visit(app.url + "/gallery", width=390, height=800)
    page.locator(".sl-tile").first.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    odds = page.get_by_role("dialog").locator(".sl-odds .value")
    expect(odds).to_have_text([f"{p:.1%}" for p in answers[1].sort(descending=True).values])
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 390
