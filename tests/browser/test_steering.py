"""Changing a run on its way, looking back along it, and bringing back an earlier one."""

import re

import pytest
import torch
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from softmax_core import TrainConfig, train
from tests.browser.driver import button
from tests.browser.steps import SAMPLE, figure, status

PLOT = "document.querySelector('.js-plotly-plot')"
COUNT_RERUNS = """() => {
  const send = WebSocket.prototype.send;
  window.reruns = 0;
  WebSocket.prototype.send = function (message) {
    window.reruns += this.url.includes("_stcore");
    send.call(this, message);
  };
}"""


@pytest.fixture(scope="module")
def app(serve, tmp_path_factory):
    """Shared, so that no test sees the ghosts of another."""
    with serve(tmp_path_factory.mktemp("home"), SOFTMAX_LAB_SHARED="1") as app:
        yield app


def by_plain_pytorch(data, rates):
    """The test loss after one batch for each rate."""
    x, y = torch.from_numpy(data.train.inputs).flatten(1) / 255, torch.tensor(data.train.targets)
    torch.manual_seed(0)
    layer = torch.nn.Linear(784, 10)
    torch.nn.init.normal_(layer.weight, std=0.01)
    torch.nn.init.zeros_(layer.bias)
    batches = (batch for _ in rates for batch in torch.randperm(len(y)).split(256))
    for lr, batch in zip(rates, batches, strict=False):
        layer.zero_grad()
        torch.nn.functional.cross_entropy(layer(x[batch]), y[batch]).backward()
        torch.optim.SGD(layer.parameters(), lr).step()
    logits = layer(torch.from_numpy(data.test.inputs).flatten(1) / 255)
    return torch.nn.functional.cross_entropy(logits, torch.tensor(data.test.targets)).item()


def test_a_new_rate_and_more_epochs_are_part_of_the_run_and_its_link(app, visit, sample):
    page = visit(f"{app.url}/?{SAMPLE}&next_epochs=1")
    for step in (1, 2, 3):
        button(page, "Step").click()
        expect(status(page)).to_contain_text(f"step {step} ")
    page.get_by_role("slider", name="Learning rate").press("ArrowLeft")
    expect(status(page)).to_contain_text("Resume goes on at 0.07")
    page.get_by_text("Instant", exact=True).click()
    expect(page).to_have_url(re.compile("instant=True"))
    button(page, "Resume").click()
    expect(status(page)).to_contain_text("Finished · epoch 1 of 1")
    button(page, "Continue").click()
    expect(status(page)).to_contain_text("Finished · epoch 6 of 6")
    expect(page.get_by_test_id("stSliderThumbValue").nth(1)).to_have_text("6")
    expected = by_plain_pytorch(sample, [0.1] * 3 + [0.07] * (6 * 32 - 3))
    assert float(figure(page, "Test loss").inner_text()) == pytest.approx(expected, abs=6e-4)
    page.wait_for_function(f"{PLOT}.layout.shapes?.length === 2")
    assert page.evaluate(f"{PLOT}.layout.shapes.map(mark => mark.x0)") == [3 / 32, 1]

    again = visit(page.url)
    expect(status(again)).to_contain_text("0.1 then 0.07 after step 3")
    expect(figure(again, "Test loss")).to_have_text(figure(page, "Test loss").inner_text())


def test_a_whole_run_needs_no_rerun_and_can_be_looked_back_on(app, visit, sample):
    page = visit(f"{app.url}/?{SAMPLE}&next_epochs=4&next_seed=5")
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    page.evaluate(COUNT_RERUNS)
    button(page, "Train").click()
    expect(status(page)).to_contain_text("Finished")
    assert page.evaluate("reruns") == 0

    def expect_answers_after(epochs):
        run = train(sample, TrainConfig(epochs=epochs, seed=5))
        rows = [int(each.get_attribute("value")) for each in tiles.all()]
        answers = run.model(torch.from_numpy(sample.test.inputs[rows]) / 255).argmax(1)
        marks = [
            "✓" if k == sample.test.targets[r] else "✗" for k, r in zip(answers, rows, strict=True)
        ]
        expect(tiles.locator("b")).to_have_text(
            [f"{mark} {sample.classes[k]}" for mark, k in zip(marks, answers, strict=True)]
        )
        return rows

    tiles, weights = page.locator(".sl-answers button"), page.locator(".sl-model figure img").first
    rows, final = expect_answers_after(4), weights.get_attribute("src")
    page.wait_for_function(f"{PLOT}.layout.xaxis.range[1] === 4 && {PLOT}.data[0].x.at(-1) === 4")
    box = page.locator(".nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 40, steps=3)
    expect(page.locator(".sl-when")).to_have_text("At epoch 1")
    expect(weights).not_to_have_attribute("src", final)
    expect_answers_after(1)
    page.mouse.move(0, 0)
    expect(weights).to_have_attribute("src", final)
    tiles.nth(2).click()
    expect(page.get_by_role("dialog")).to_contain_text(f"No. {rows[2]}")


def test_a_ghost_says_what_differed_and_comes_back(app, visit, sample):
    page = visit(f"{app.url}/?{SAMPLE}&lr=0.02&epochs=3&seed=6&instant=true")
    expect(status(page)).to_contain_text("Finished")
    page.get_by_role("slider", name="Learning rate").press("ArrowRight")
    score = train(sample, TrainConfig(lr=0.02, epochs=3, seed=6)).test["accuracy"]
    ghost = page.locator(".sl-ghost").first
    expect(ghost).to_have_text(f"learning rate 0.02{score:.1%}")
    expect(status(page)).to_contain_text(re.compile("Finished.*rate 0.03"))
    ghost.click()
    expect(page.get_by_test_id("stSliderThumbValue").first).to_have_text("0.02")
    expect(figure(page, "Test accuracy")).to_have_text(f"{score:.1%}")
    expect(ghost).to_contain_text("learning rate 0.03")


def test_the_live_route_is_only_for_the_tabs_own_visitor(app, visit):
    page = visit(f"{app.url}/?{SAMPLE}")
    expect(status(page)).to_contain_text("Ready")
    url, (cookie,) = (
        page.evaluate("softmaxLive.socket.url"),
        [
            {"Cookie": f"{each['name']}={each['value']}"}
            for each in page.context.cookies()
            if "softmax" in each["name"]
        ],
    )
    for headers in ({}, cookie | {"Origin": "http://127.0.0.1:1"}):
        with pytest.raises(InvalidStatus):
            connect(url, additional_headers=headers, proxy=None)
    with connect(url, additional_headers=cookie, proxy=None) as socket:
        assert "press Train to start" in socket.recv(timeout=30)
