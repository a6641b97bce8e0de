"""The Gallery's reasons, the Inspect page and the Try it page."""

import re

import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from softmax_core import load_dataset, report, train
from softmax_core.prediction import predict
from softmax_core.storage.uploads import UploadStore
from tests.browser.driver import button, choose, open_page, upload
from tests.browser.steps import (
    SAMPLE,
    close_up,
    dismiss,
    figure,
    odds,
    open_section,
    percentages,
    status,
)
from tests.browser.truth import logits, predicted, probabilities
from tests.core.test_reporting import payments

TROUSERS = [(0.38, 0.92), (0.42, 0.08), (0.58, 0.08), (0.62, 0.92)]  # one stroke, across the canvas


@pytest.fixture(scope="module")
def run(sample, store):
    store.save(run := train(sample))
    return run


@pytest.fixture
def look(app, visit, run):
    return lambda path, **options: visit(f"{app.url}{path}&{SAMPLE}&run={run.id}", **options)


def on_canvas(page, points):
    page.locator("canvas").scroll_into_view_if_needed()
    box = page.locator("canvas").bounding_box()
    return [
        {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]} for x, y in points
    ]


def stroke(page, points):
    first, *rest = on_canvas(page, points)
    page.mouse.move(**first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(**point)
    page.mouse.up()


def best_class(page):
    return page.locator(".sl-odds .sl-clip").first


def test_a_mistake_is_explained_by_pushes_that_sum_to_the_logit_gap(look, run, sample):
    guesses, truths = predicted(run, sample), sample.test.targets
    row = np.argmax(guesses != truths)
    guess, true = guesses[row], truths[row]
    dialog = close_up(look("/gallery?show=misclassified"))
    expect(dialog).to_contain_text(f"Why {sample.classes[guess]}, and not {sample.classes[true]}")
    *parts, gap = map(float, dialog.locator(".sl-sums td").all_inner_texts())
    outputs = logits(run, sample)[row].numpy()
    assert [gap, sum(parts)] == pytest.approx([outputs[guess] - outputs[true]] * 2, abs=0.002)
    expect(dialog.locator(".sl-strip img")).to_have_count(10)


def test_weights_go_back_in_time_and_two_classes_can_be_contrasted(look):
    page = look("/inspect?view=weights")
    first, difference = page.locator(".sl-strip img").first, page.locator(".sl-pushes img")
    before = difference.get_attribute("src")
    choose(page, "Against", "Bag")
    expect(difference).not_to_have_attribute("src", before)
    trained = first.get_attribute("src")
    page.get_by_role("slider", name="Epoch").press("Home")
    expect(first).not_to_have_attribute("src", trained)


def test_class_scores_and_confused_pairs_link_into_the_gallery(look, run, sample):
    truths, guesses = sample.test.targets, predicted(run, sample)
    scores = [each[9] for each in precision_recall_fscore_support(truths, guesses)[:3]]
    page = look("/inspect?view=report")
    boots = page.locator(".st-key-classes tr", has_text="Ankle boot")
    expect(boots.locator(".sl-share")).to_have_text([f"{score:.1%}" for score in scores])
    boots.get_by_role("button").click()
    expect(page.get_by_role("button", name="true Ankle boot, predicted").first).to_be_visible()
    expect(page.get_by_text("· 200 images")).to_be_visible()

    mistakes = confusion_matrix(truths, guesses) * (1 - np.eye(10, dtype=int))
    true, guess = divmod(mistakes.argmax(), 10)
    open_page(page, "Inspect")
    page.get_by_text(f"{sample.classes[true]} taken for {sample.classes[guess]}").click()
    expect(page.get_by_text(re.compile(rf"\b{mistakes.max()} images"))).to_be_visible()


def test_a_large_data_set_is_cross_validated_when_asked(look, run, sample):
    page = look("/inspect?view=report")
    button(page, "Cross-validate").click()
    expected = report(run, sample, folds=5).cross_validation.mean
    expect(figure(page, "Cross-validated accuracy")).to_have_text(f"{expected:.1%}")


def test_a_table_opens_on_the_report_that_python_gives(app, visit, store):
    UploadStore(app.log.parent).save(data := load_dataset(payments(), target="label"))
    store.save(run := train(data))
    expected = report(run, data, threshold=("fraud", 0.01))
    page = visit(f"{app.url}/inspect?data={data.name}&run={run.id}")
    for sentence in (expected.missed, *expected.summary):
        expect(page.get_by_text(sentence)).to_be_visible()
    slope = expected.coefficients.values[1, 0]
    expect(page.get_by_role("row", name="amount")).to_contain_text(f"{slope:.4g}")
    page.get_by_role("slider", name="Threshold").press("Home")
    for source, scored in zip(
        ["Test set", "Cross-validation"], expected.class_reports, strict=True
    ):
        button(page, source).click()
        expect(page.get_by_text(scored.threshold_sentence(expected.threshold))).to_be_visible()
        auc = scored.to_json(expected.threshold)["roc_auc"]
        expect(figure(page, "ROC-AUC")).to_have_text(f"{auc:.3f}")


def test_confidence_suspects_stress_and_the_ladder(look, run, sample):
    accuracy = f"{run.test['accuracy']:.1%}"
    answered = (probabilities(run, sample).max(axis=1) >= 0.8).mean()
    page = look("/inspect?view=confidence")
    expect(page.get_by_text("It answers")).to_contain_text(f"{answered:.1%}")
    page.get_by_role("slider", name="Confidence threshold").press("Home")
    expect(page.get_by_text("It answers")).to_contain_text(re.compile(f"100.0%.*{accuracy}"))

    open_section(page, "Suspects")
    expect(page.locator(".sl-tile")).to_have_count(48)
    row, label, looks = page.locator(".sl-tile").first.locator(".sl-clip").all_inner_texts()
    true = sample.classes[sample.train.targets[int(row.removeprefix("No. "))]]
    assert label == f"Label: {true}" and true not in looks

    open_section(page, "Stress test")
    button(page, "Invert").click()
    expect(page.get_by_role("slider", name=re.compile("Shift"))).to_have_count(0)
    page.get_by_role("slider").press("End")
    expect(page.get_by_text(re.compile(rf"goes from {accuracy} to \d\.\d%"))).to_be_visible()

    open_section(page, "Ladder")
    expect(page.locator("tr.marked")).to_contain_text(accuracy)
    expect(page.get_by_role("row", name="Always guessing")).to_contain_text("10.0%")


def test_a_mouse_drawing_is_answered_and_can_be_cleared(look):
    page = look("/try?view=draw")
    stroke(page, TROUSERS)
    expect(best_class(page)).to_have_text("Trouser")
    button(page, "Clear").click()
    expect(page.locator(".sl-odds")).to_have_count(0)


def test_a_finger_draws_on_a_phone(look):
    page = look("/try?view=draw", width=390, height=800, has_touch=True, is_mobile=True)
    first, *rest = on_canvas(page, TROUSERS)
    screen = page.context.new_cdp_session(page)  # Playwright itself can only tap
    moves = [("touchMove", [point]) for point in rest]
    for kind, points in [("touchStart", [first]), *moves, ("touchEnd", [])]:
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(best_class(page)).to_have_text("Trouser")
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 390


def test_a_test_image_scores_as_in_the_gallery_until_it_is_painted_on(look, run, sample):
    untouched = percentages(probabilities(run, sample)[0])
    page = look("/try?view=paint-on-a-test-image")
    expect(odds(page)).to_have_text(untouched)
    stroke(page, TROUSERS)
    expect(odds(page)).not_to_have_text(untouched)


def test_a_photo_gets_the_same_answer_as_in_python_beside_a_bad_file(look, run, tmp_path):
    photo = Image.new("RGB", (300, 400), "wheat")
    legs = [(300 * x, 400 * y) for x, y in TROUSERS]
    ImageDraw.Draw(photo).line(legs, "navy", width=50)
    photo.save(good := tmp_path / "jeans.jpg")
    (bad := tmp_path / "notes.png").write_text("no picture")
    page = look("/try?view=upload-photos")
    upload(page, good, bad)
    expected = percentages(predict(run, good)[0]["probabilities"].values())
    expect(odds(page)).to_contain_text(expected[:4])
    expect(page.locator(".sl-odds")).to_contain_text("6 others")
    expect(page.get_by_text("notes.png is not a picture")).to_be_visible()


def test_a_run_on_patches_works_on_every_page(app, visit, run):
    page = visit(f"{app.url}/?{SAMPLE}&features=patches&epochs=2&instant=true")
    expect(status(page)).to_contain_text("Finished", timeout=180_000)
    accuracy = re.search(r"Test accuracy\s+(\S+)%", status(page).inner_text())[1]
    assert float(accuracy) > 100 * run.test["accuracy"]
    open_page(page, "Gallery")
    expect(page.get_by_role("heading", name="Confusion matrix")).to_contain_text(accuracy)
    dialog = close_up(page)
    expect(dialog).to_contain_text("pooled cells")
    in_gallery = odds(dialog).all_inner_texts()
    dismiss(page)
    open_page(page, "Inspect")
    expect(page.get_by_text("pooled cell")).to_be_visible()
    open_page(page, "Try it")
    open_section(page, "Paint on a test image")
    expect(odds(page)).to_have_text(in_gallery)
    open_page(page, "Compare")
    expect(page.get_by_role("row", name="patches")).to_contain_text(accuracy)
