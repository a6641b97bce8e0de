"""What visitors do in many tests."""

import re

from playwright.sync_api import expect

from tests.browser.driver import button, download, open_page, settle, upload

SAMPLE = "data=fashion-mnist-sample"
ENDLESS = "epochs=9000&batch_size=4"  # no test outlasts this run


def status(page):
    return page.locator(".sl-status")


def figure(page, name):
    """One of the headline figures, as it is written."""
    return page.locator(".sl-figures > div", has_text=name).locator("b")


def step_count(page):
    return int(re.search(r"step ([\d,]+)", status(page).inner_text())[1].replace(",", ""))


def saved_badge(page):
    return page.locator(".stMarkdownBadge, .sl-badge", has_text=re.compile(r"\bSaved"))


def train_and_save(page):
    """On a page whose data set has no run yet."""
    expect(status(page)).to_contain_text("Ready")
    button(page, "Train").click()
    expect(saved_badge(page)).to_be_visible()


def start_training(page):
    button(page, "Train").click()
    expect(status(page)).to_contain_text(re.compile(r"Training.*step [1-9]"))


def open_section(page, name):
    button(page, name).click()
    page.locator(f".st-key-section-{name.lower().replace(' ', '-')}").wait_for(state="attached")
    settle(page)


def run_row(page, name):
    return page.locator(".st-key-runs tr", has_text=name)


def act_on(row, action):
    row.get_by_role("button", name=action, exact=True).click()


def add_data(page, file):
    open_page(page, "Your data")
    upload(page, file)
    button(page, "Use this data").click()
    expect(page).to_have_url(re.compile("data=own-"))
    expect(status(page)).to_be_visible()


def export(page, label):
    """The menu stays open, for the next file."""
    if not page.get_by_test_id("stPopoverBody").is_visible():
        button(page, "Export").click()
    return download(page, label)


def close_up(page):
    page.locator("button.sl-tile").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("Logit gap")
    return page.get_by_role("dialog")


def dismiss(page):
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def odds(place):
    return place.locator(".sl-odds").first.locator(".value")


def percentages(probabilities):
    return [f"{p:.1%}" for p in sorted(probabilities, reverse=True)]
