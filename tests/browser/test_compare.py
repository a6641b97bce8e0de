import re

from playwright.sync_api import expect

from softmax_core import TrainConfig, train
from tests.browser.driver import button, open_page
from tests.browser.steps import ENDLESS, SAMPLE, run_row, status
from tests.browser.truth import predicted


def test_two_runs_are_compared_and_their_disagreements_shown(app, visit, store, sample):
    slow, quick = (train(sample, TrainConfig(lr=lr)) for lr in (0.001, 0.1))
    store.save(slow, "Slow")
    store.save(quick, "Quick")
    page = visit(app.url + "/compare")
    for name in ("Slow", "Quick"):
        run_row(page, name).get_by_role("checkbox").click()
        expect(run_row(page, name).get_by_role("checkbox")).to_be_checked()
    headings = page.locator(".st-key-differences thead th")
    expect(headings).to_have_text(["Run", "Learning rate", "Test score (95% interval)"])
    expect(page.get_by_text("B is better on this data by more than chance")).to_be_visible()
    expect(page.locator(".legendtext", has_text="B test")).to_have_count(2)

    (disputed,) = (predicted(slow, sample) != predicted(quick, sample)).nonzero()
    button(page, f"See the {len(disputed):,} samples on which they disagree").click()
    expect(page.get_by_text(f"· {len(disputed):,} images")).to_be_visible()
    tile = page.locator(".sl-tile").first
    expect(tile).to_have_attribute("value", str(disputed[0]))
    expect(tile).to_contain_text(f"Other: {sample.classes[predicted(quick, sample)[disputed[0]]]}")


def test_a_sweep_fills_in_and_its_winner_goes_to_train(app, visit):
    page = visit(f"{app.url}/compare?view=sweep&{SAMPLE}&next_epochs=2")
    button(page, "Run sweep").click()
    winner = page.get_by_text(re.compile("^Winner:"))
    expect(winner).to_be_visible()
    cells = page.locator(".sl-matrix button")
    expect(cells).to_have_count(16)
    scores = [float(text.strip("★%")) for text in cells.all_inner_texts() if "%" in text]
    expect(cells.filter(has_text="★")).to_have_text(f"★{max(scores)}%")
    lr, batch = re.search(r"rate (\S+), batch size (\d+)", winner.inner_text()).groups()
    button(page, "Send to Train").click()
    expect(status(page)).to_contain_text(f"Learning rate {lr}, 2 epochs, batch size {int(batch):,}")


def test_a_sweep_of_the_learning_rate_takes_sgd_in_place_of_the_exact_fit(app, visit):
    page = visit(f"{app.url}/compare?view=sweep&{SAMPLE}&next_optimizer=exact&next_seed=4")
    expect(page.get_by_text("In every run: 10 epochs, seed 4.")).to_be_visible()
    expect(button(page, "Run sweep")).to_be_enabled()


def test_a_sweep_can_be_cancelled(app, visit):
    page = visit(f"{app.url}/compare?view=sweep&{SAMPLE}&{ENDLESS}")
    button(page, "Run sweep").click()
    button(page, "Cancel").click()
    expect(page.locator(".st-key-sweep-progress")).to_contain_text("Stopped · 0 of 16 runs")
    expect(button(page, "Cancel")).to_have_count(0)


def test_an_experiment_ends_in_a_finding_from_its_own_results(app, visit):
    page = visit(f"{app.url}/compare?view=experiments&{SAMPLE}")
    page.get_by_text("sorted and never shuffled").click()
    expect(page.get_by_role("heading", name="never shuffled")).to_be_visible()
    button(page, "Find out").click()
    finding = page.get_by_text("with shuffled samples").inner_text()
    shuffled, in_order = re.findall(r"([\d.]+)%", finding)[:2]
    assert float(shuffled) > float(in_order) + 10
    expect(page.locator(".sl-matrix button").first).to_contain_text(f"{shuffled}%")


def test_a_regression_sweep_sends_its_winner_to_the_regression_page(app, visit):
    page = visit(f"{app.url}/regression?noise=0.5")
    expect(status(page)).to_be_visible()
    open_page(page, "Compare")
    button(page, "Sweep").click()
    button(page, "A number").click()
    expect(page.get_by_text("on the Linear regression page")).to_be_visible()
    button(page, "Run sweep").click()
    winner = page.locator("p", has_text="Winner:")
    expect(winner).to_contain_text("with an RMSE of 0.")
    cells = page.locator(".sl-matrix button")
    expect(cells).to_have_count(16)
    errors = [float(text.strip("★")) for text in cells.all_inner_texts() if "⚠" not in text]
    expect(cells.filter(has_text="★")).to_have_text(f"★{min(errors)}")
    lr = re.search(r"rate (\S+),", winner.inner_text())[1]
    button(page, "Send to Linear regression").click()
    expect(page).to_have_url(re.compile(f"regression.*noise=0.5.*lr={lr}"))
