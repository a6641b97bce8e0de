"""Regression on a user's table: the exact fit first, and coefficients that outlast the data."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.linear_model import LinearRegression

from softmax_core import load_dataset, train
from tests.browser.driver import button
from tests.browser.steps import SAMPLE, add_data, dismiss, status


def houses(path, seed):
    rng = np.random.default_rng(seed)
    area, age = rng.uniform(40, 200, 80).round(1), rng.uniform(0, 90, 80).round(1)
    price = (1_200_000 + 3000 * area - 900 * age + rng.normal(0, 5000, 80)).round(2)
    pd.DataFrame({"area": area, "age": age, "price": price}).to_csv(path, index=False)
    rows = load_dataset(path).train
    return LinearRegression().fit(rows.originals[["area", "age"]], rows.targets)


def last_row(page, key):
    """The bias, as a number for each column. It must be written with commas."""
    cells = page.locator(f".st-key-{key} tbody tr").last.locator("td")
    expect(cells.first).to_contain_text("1,")
    return [float(text.replace(",", "")) for text in cells.all_inner_texts()]


def test_a_table_gets_the_exact_fit_and_sgd_is_one_click_away(app, visit, tmp_path):
    fit = houses(tmp_path / "houses.csv", seed=0)
    page = visit(f"{app.url}/?{SAMPLE}")
    add_data(page, tmp_path / "houses.csv")
    button(page, "Train").click()
    expect(status(page)).to_contain_text("Finished")
    assert last_row(page, "comparison") == pytest.approx([fit.intercept_] * 2, rel=1e-8)
    expect(page.get_by_role("slider", name="Learning rate")).to_have_count(0)
    button(page, "Report").click()
    expect(page.get_by_role("dialog")).to_contain_text("Coefficients")
    cells = page.get_by_role("dialog").locator("tbody tr").last.locator("td")
    expect(cells.first).to_have_text(f"{fit.intercept_:,.0f}")  # without the page's decimals
    expect(page.get_by_role("dialog")).to_contain_text("houses.csv: predicting price")
    dismiss(page)
    button(page, "SGD").click()
    expect(page.get_by_role("slider", name="Learning rate")).to_be_enabled()


def test_a_saved_run_shows_its_coefficients_without_its_data(app, visit, store, tmp_path):
    fit = houses(tmp_path / "elsewhere.csv", seed=1)
    store.save(run := train(load_dataset(tmp_path / "elsewhere.csv")))
    page = visit(f"{app.url}/compare?runs={run.id}")
    assert last_row(page, "coefficients-A") == pytest.approx([fit.intercept_], rel=1e-8)


def test_a_text_column_gets_its_words_weights_and_no_unpenalised_reference(app, visit, tmp_path):
    rng, words = np.random.default_rng(0), [a + b for a in "bcdfg" for b in ("ake", "ing", "old")]
    reviews = [" ".join(rng.choice([*words, "superb"], 8)) for _ in range(200)]
    stars = [2 + 2 * ("superb" in review) + rng.normal(0, 0.1) for review in reviews]
    pd.DataFrame({"review": reviews, "stars": stars}).to_csv(tmp_path / "stars.csv", index=False)
    page = visit(f"{app.url}/?{SAMPLE}")
    add_data(page, tmp_path / "stars.csv")
    button(page, "Train").click()
    expect(page.locator(".st-key-comparison")).to_contain_text("superb")
    expect(page.locator(".st-key-comparison thead")).not_to_contain_text("Exact")
