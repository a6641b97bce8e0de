import re

from playwright.sync_api import expect

from softmax_core import load_dataset, train
from softmax_core.analysis.polynomials import CurveFit
from softmax_core.data.builtin.points import points
from tests.browser.driver import button, choose


def figure_data(name):
    return f"document.querySelector('[role=figure][aria-label^=\"{name}\"]')?.data"


def test_regression_ends_with_true_learned_and_exact_side_by_side(app, visit):
    page = visit(app.url + "/regression")
    expect(page.locator(".js-plotly-plot")).to_have_count(4)
    button(page, "Train").click()
    expect(page.locator(".sl-status")).to_contain_text("Finished")
    learned = train(load_dataset("synthetic-regression")).weight[0, 1]
    expect(page.get_by_role("row", name="w2")).to_contain_text(f"-2.2{learned:.5g}-2.")
    page.wait_for_function(f"{figure_data('The path')}[1].x.length > 50")
    assert "Exact (the floor)" in page.evaluate(f"{figure_data('Loss')}.map(line => line.name)")
    choose(page, "Against", "w1")
    expect(page.get_by_role("figure", name="contours of w2 and w1")).to_be_visible()


def test_edited_truth_is_learned_and_crossing_the_limit_is_explained(app, visit):
    page = visit(app.url + "/regression?instant=true&lr=0.5&batch_size=1000&epochs=200")
    expect(page.get_by_text(re.compile(r"Above 0\.5\d+, full-batch"))).to_be_visible()
    page.get_by_text("Edit the data").click()
    page.get_by_role("spinbutton", name="True w1").fill("-4.5")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="w1")).to_contain_text(re.compile(r"-4\.5-4\.\d+-4\.\d+"))
    expect(page.get_by_text("past the limit")).to_have_count(0)
    page.get_by_role("slider", name="Learning rate").press("ArrowRight")
    expect(page.get_by_text("0.7 is past the limit")).to_be_visible()


def test_the_animal_steps_answer_to_their_controls(app, visit):
    page = visit(app.url + "/softmax")
    winner = page.locator("tr.marked").first
    expect(winner).to_contain_text("Cat2.0007.38966.7%")
    page.get_by_role("slider", name="Temperature").press("Home")
    expect(winner).to_contain_text("99.9%")
    page.get_by_role("slider", name="Size").press("End")
    expect(winner).to_contain_text("Dog")

    button(page, "Next: Learn").click()
    page.get_by_text("Hen", exact=True).locator("visible=true").first.click()
    expect(winner).to_contain_text("Hen")
    button(page, "Take one SGD step").click()
    sentence = page.get_by_text("The loss went from").inner_text()
    before, after = map(float, re.findall(r"\d+\.\d+", sentence))
    assert after < before

    table = page.locator(".st-key-gradient")
    shown = table.inner_text()
    expect(page).to_have_url(re.compile("hen-fur="))
    page.reload()
    expect(table).to_have_text(shown, use_inner_text=True)
    expect(page.get_by_role("slider", name="Size")).to_have_value("1")

    button(page, "Next: Overflow").click()
    expect(page.get_by_text("Overflow: the total")).to_be_visible()
    page.get_by_role("slider", name="Add to every logit").press("Home")
    expect(page.get_by_text("Underflow:")).to_be_visible()
    expect(page.get_by_text("add up to 1")).to_have_count(1)
    assert page.locator(".katex-error").count() == 0


def test_decision_regions_move_and_the_real_source_is_shown(app, visit):
    page = visit(app.url + "/softmax?step=4")
    button(page, "Step").click()
    regions = f"{figure_data('Decision').removesuffix('data')}layout?.images?.[0].source"
    expect(page.locator(".sl-status")).to_contain_text("step 1 ")
    page.wait_for_function(regions)
    first = page.evaluate(regions)
    button(page, "Resume").click()
    page.wait_for_function(f"first => {regions} !== first", arg=first)
    choose(page, "Points", "Ring")
    expect(page.get_by_text("No straight line")).to_be_visible()
    page.get_by_text("Add x₁², x₂² and x₁x₂").click()
    expect(page.get_by_text("can be a circle")).to_be_visible()
    button(page, "Train").click()
    accuracy = train(points("ring", squares=True)).test["accuracy"]
    expect(page.locator(".sl-status")).to_contain_text(re.compile(f"Finished.*{accuracy:.1%}"))

    button(page, "Next: The code").click()
    for line in ("errors.T @ x / len(x)", "optimizer.zero_grad()"):
        expect(page.get_by_test_id("stCode").filter(has_text=line)).to_be_visible()
    expect(page.get_by_role("row", name="w gradient")).to_contain_text("(10, 784)")


def test_a_noisy_curve_is_overfitted_and_cured_and_a_reload_keeps_it(app, visit):
    page = visit(app.url + "/regression")
    button(page, "Noisy curve").click()
    verdict = page.locator(".st-key-verdict")
    expect(verdict).to_contain_text("Underfitting")
    page.get_by_role("slider", name="Degree").press("End")
    expect(verdict).to_contain_text("Overfitting")
    page.get_by_role("slider", name="Samples").press("End")
    expect(verdict).to_contain_text("A good fit")
    expect(page).to_have_url(re.compile("curve_samples=500"))
    page.reload()
    expect(verdict).to_contain_text(f"{CurveFit(15, 0, 500, 0.3).losses[1]:.3g}")
    expect(page.get_by_role("figure", name="Loss by degree")).to_be_visible()
