"""Each kind of upload, on every page. All the names in them try to be more than text."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.driver import button, choose, download, open_page, upload
from tests.browser.steps import (
    act_on,
    add_data,
    close_up,
    dismiss,
    export,
    open_section,
    run_row,
    status,
    train_and_save,
)

# None has a slash, so that each can name a file or a folder too.
FORMULA = '=1+1 "a" **b** <u>c'
EMOJI = ":smile: :red[d] $e$ www.example.com"
PICTURE = "![f](g.png) <img src=h> `i` 'j'"
LINK = "[k](http://127.0.0.1:1/) http://127.0.0.1:1/"
RENDERED = ", ".join(
    [
        "a:is([href*='example.com'], [href*=':1/'])",
        "img:is([src='h'], [src='g.png'])",
        "u",
        "strong:text-is('b')",
        "code:text-is('i')",
        ".stMarkdownColoredText",
        "annotation:text-is('e')",
        "p:has-text('😄')",
    ]
)


def shows(page, *names):
    """Each name is there letter for letter, and none has become formatting."""
    for name in names:
        # Some labels hold an invisible joiner that keeps Streamlit from reading them.
        letters = "\N{WORD JOINER}?".join(map(re.escape, name))
        expect(page.locator("body")).to_contain_text(re.compile(letters))
    expect(page.locator(RENDERED)).to_have_count(0)


def table(rows=150):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, rows)).round(3)
    kinds = rng.choice([FORMULA, LINK], rows)
    return pd.DataFrame({FORMULA: x, EMOJI: y, PICTURE: kinds}), x, y


def test_a_table_goes_from_upload_to_every_page_and_is_deleted(app, visit, store, tmp_path):
    frame, x, y = table()
    frame.loc[:1, PICTURE] = None  # empty text cells, where the preview shows them
    frame[LINK] = np.where(x + y > 0, FORMULA, EMOJI)
    frame.to_csv(file := tmp_path / f"{EMOJI}.csv", index=False)
    page = visit(app.url + "/data")
    upload(page, file)
    expect(page.locator(".sl-figures")).to_contain_text("Training samples120Test samples30Classes2")
    shows(page, FORMULA, EMOJI, PICTURE)
    button(page, "Use this data").click()
    train_and_save(page)
    shows(page, FORMULA, EMOJI)

    open_page(page, "Gallery")
    expect(page.locator(".sl-tile")).to_have_count(30)
    expect(close_up(page)).to_contain_text("The columns for")
    shows(page, FORMULA, EMOJI, PICTURE, f"{EMOJI}.csv")
    dismiss(page)
    rows = pd.read_csv(export(page, "Test predictions (.csv)"))
    assert set(rows["true"]) == {f"'{FORMULA}", EMOJI} and f"'{FORMULA}" in rows.columns
    assert (rows["true"] == rows["predicted"]).mean() > 0.8
    page.keyboard.press("Escape")

    open_page(page, "Inspect")
    open_section(page, "Weights")
    shows(page, "Log-odds", FORMULA, PICTURE)
    sections = {"Report": EMOJI, "Confidence": "It answers", "Suspects": "Misjudged"}
    for name, content in (sections | {"Stress test": "On 30 test", "Ladder": "This run"}).items():
        open_section(page, name)
        shows(page, content)

    open_page(page, "Try it")
    for value, name in [("-6", EMOJI), ("6", FORMULA)]:
        page.get_by_role("spinbutton").first.fill(value)
        page.keyboard.press("Enter")
        expect(page.locator(".sl-odds").first).to_contain_text(f"{name}100.0%")
    shows(page, PICTURE)
    open_section(page, "Upload a table")
    new = pd.DataFrame({PICTURE: ["unseen", LINK], EMOJI: [3, -3], FORMULA: [3, -3]})
    new.drop(columns=EMOJI).to_csv(lacking := tmp_path / "lacking.csv", index=False)
    upload(page, lacking)
    expect(page.get_by_test_id("stAlertContentError")).to_contain_text("example.com")
    shows(page, EMOJI)
    new.to_csv(whole := tmp_path / "new.csv", index=False)
    upload(page, whole)
    rows = pd.read_csv(download(page, "Download 2 predictions"))
    assert rows["predicted"].tolist() == [f"'{FORMULA}", EMOJI]

    open_page(page, "Compare")
    name = f"{FORMULA} {PICTURE}"
    act_on(run_row(page, EMOJI), "Rename")
    page.get_by_role("textbox", name="Name").fill(name)
    button(page, "Save name").click()
    run_row(page, name).get_by_role("checkbox").click()
    expect(page.locator(".st-key-differences")).to_contain_text(name)
    act_on(run_row(page, name), "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("gone for good")
    shows(page, f"“{name}”")
    dismiss(page)

    open_page(page, "Your data")
    act_on(page.get_by_role("row", name=EMOJI), "Delete")
    shows(page, f"“{EMOJI}.csv”")
    button(page, "Yes, delete it").click()
    expect(page.get_by_role("row", name=EMOJI)).to_have_count(0)
    assert not (store.path.parent / f"datasets/{store.entries(name)[0].data}.safetensors").exists()
    open_page(page, "Train")
    expect(page.get_by_text("has been deleted")).to_be_visible()


def test_a_number_is_learned_on_the_regression_page_and_predicted(app, visit, tmp_path):
    frame, x, y = table()
    frame["price"] = (3 * x - 2 * y + 10).round(3)
    frame.to_csv(file := tmp_path / "prices.csv", index=False)
    page = visit(app.url + "/compare")
    add_data(page, file)
    expect(page).to_have_url(re.compile("/regression"))
    train_and_save(page)
    learned, exact = page.get_by_role("row", name=EMOJI).locator("td").all_inner_texts()
    assert [float(learned), float(exact)] == pytest.approx([-2, -2], abs=0.01)
    expect(page.locator(".legendtext", has_text=":smile:")).to_be_visible()
    shows(page, FORMULA, EMOJI, PICTURE)

    expect(status(page)).to_contain_text("Test R²1.000")
    open_page(page, "Gallery")
    expect(page.get_by_text("its results are on the Linear regression page")).to_be_visible()
    open_page(page, "Try it")
    shows(page, "Predicted price")
    page.reload()
    shows(page, "Predicted price", FORMULA, EMOJI, PICTURE)
    open_section(page, "Upload a table")
    upload(page, file)
    rows = pd.read_csv(download(page, "Download 150 predictions"))
    assert rows["predicted"].tolist() == pytest.approx(frame["price"].tolist(), abs=0.05)
    open_page(page, "Compare")
    expect(run_row(page, "prices.csv")).to_contain_text("RMSE")


def test_the_schema_is_changed_in_place_and_new_rows_are_read_by_it(app, visit, tmp_path):
    _, x, y = table()
    label = np.where(x > 0, "heavy", "light")
    frame = pd.DataFrame({"mass": x + 5, "shop": np.arange(150) % 3, "hint": label, "label": label})
    frame = frame.join(pd.DataFrame(np.outer(y, np.ones(35))).add_prefix("z"))
    with pd.ExcelWriter(file := tmp_path / "book.xlsx") as book:
        frame[:100].to_excel(book, sheet_name="Mine", index=False)
        pd.DataFrame(np.eye(90)).to_excel(book, sheet_name="Other", index=False)
    frame[100:].assign(label=frame.label.str.upper()).to_csv(test := tmp_path / "t.csv")
    page = visit(app.url + "/data")
    upload(page, file)
    expect(page.get_by_text('the sheet "Other" is used')).to_be_visible()
    choose(page, "Sheet", "Mine")
    figures = page.locator(".sl-figures")
    expect(figures).to_contain_text("Training samples80Test samples20Classes2Features39")
    button(page, "Leave out “hint”").click()
    expect(page.get_by_label("Role of hint")).to_have_value("left out")
    expect(figures).to_contain_text("Features37")
    page.get_by_label("Role of shop").select_option("category")
    expect(figures).to_contain_text("Features39")
    page.get_by_label("Unit of mass").fill("kg")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Unit of mass")).to_have_attribute("value", "kg")
    button(page, "Test file").click()
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(test)
    expect(figures).to_contain_text("Training samples100Test samples50Classes2")
    page.keyboard.press("Escape")
    button(page, "Use this data").click()
    train_and_save(page)

    open_page(page, "Try it")
    page.get_by_role("spinbutton", name="mass (kg)").fill("5000")
    page.keyboard.press("Enter")
    expect(page.get_by_text("far outside the training range")).to_be_visible()
    expect(page.get_by_text("No probabilities are shown")).to_be_visible()
    choose(page, "Columns", "31 to 37")
    expect(page.get_by_role("spinbutton", name="z34")).to_be_visible()
    expect(page.get_by_text("far outside the training range")).to_be_visible()
    open_section(page, "Upload a table")
    new = frame[:3].assign(mass=["3000 g", "7", "tbc"], hint=["007", "1.10", "NA"])
    new.to_csv(file := tmp_path / "new.csv", index=False)
    upload(page, file)
    expect(page.get_by_text("Flagged 1 of 3 rows, starting at row 4")).to_be_visible()
    rows = pd.read_csv(download(page, "Download 3 predictions"), dtype=str, keep_default_na=False)
    assert rows[["mass", "hint"]].equals(new[["mass", "hint"]])
    assert rows["predicted"][:2].tolist() == ["light", "heavy"] and "tbc" in rows["warning"][2]


def test_words_and_dates_are_chosen_explained_and_typed(app, visit, tmp_path):
    rng, good = np.random.default_rng(0), np.arange(120) % 2 == 0
    fillers = (" ".join(rng.choice(["the", "box", "was", "very", "it", "so"], 5)) for _ in good)
    months = pd.date_range("2015-01-01", periods=120, freq="MS").strftime("%d/%m/%Y")
    reviews = [f"{text} {'superb' if good[i] else 'awful'}" for i, text in enumerate(fillers)]
    frame = pd.DataFrame({"review": reviews, "day": months, "label": np.where(good, "stay", "go")})
    frame.assign(day=rng.permutation(months)).to_csv(file := tmp_path / "r.csv", index=False)
    page = visit(app.url + "/data")
    upload(page, file)
    expect(page.get_by_label("Role of review")).to_have_value("text")
    expect(page.get_by_text("A column is left out")).to_be_visible()
    page.get_by_label("Order of day").select_option("day first")
    expect(page.get_by_label("Role of day")).to_have_value("date")
    expect(page.get_by_text("give: trend, month")).to_be_visible()
    button(page, "Use this data").click()
    train_and_save(page)
    expect(page.get_by_role("row", name="stay").first).to_contain_text("superb")

    open_page(page, "Gallery")
    expect(close_up(page)).to_contain_text("day: month")
    dismiss(page)
    open_page(page, "Inspect")
    open_section(page, "Weights")
    shows(page, 'review: "superb"')
    for name, content in {"Suspects": "Misjudged", "Stress test": "On 24 test"}.items():
        open_section(page, name)
        shows(page, content)
    open_section(page, "Ladder")
    shows(page, "This run")
    open_page(page, "Try it")
    for text, label in (("Simply AWFUL", "go"), ("superb!", "stay")):
        page.get_by_role("textbox", name="review").fill(text)
        page.keyboard.press("Control+Enter")
        expect(page.locator(".sl-odds .sl-clip").first).to_have_text(label)
    shows(page, '"superb"', "day: trend")


def test_a_zip_of_pictures_goes_from_upload_to_every_page(app, visit, tmp_path):
    rng = np.random.default_rng(0)

    def picture(bright_half):
        pixels = rng.integers(0, 90, (2, 14, 28, 3), dtype=np.uint8)
        pixels[bright_half] += 150
        Image.fromarray(pixels.reshape(28, 28, 3)).save(content := io.BytesIO(), "PNG")
        return content.getvalue()

    with zipfile.ZipFile(file := tmp_path / f"{PICTURE}.zip", "w") as archive:
        archive.writestr(f"{EMOJI}/{PICTURE}.png", "unreadable")
        for half, name in enumerate([EMOJI, PICTURE]):
            for n in range(15):
                archive.writestr(f"{name}/{FORMULA} {n}.png", picture(half))
    (new := tmp_path / f"{EMOJI}.png").write_bytes(picture(1))
    page = visit(app.url + "/data")
    upload(page, new)
    expect(page.get_by_text("That is a single picture")).to_be_visible()
    upload(page, file)
    shows(page, f"{EMOJI} (12)", f"{PICTURE} (12)", f"{PICTURE}.png")
    button(page, "Use this data").click()
    expect(page.get_by_text("For photos,")).to_be_visible()
    train_and_save(page)
    expect(status(page)).to_contain_text("Test accuracy100.0%")

    open_page(page, "Gallery")
    expect(page.locator(".sl-tile img.photo")).to_have_count(6)
    close_up(page)
    shows(page, EMOJI, PICTURE, f"{PICTURE}.zip")
    dismiss(page)
    open_page(page, "Inspect")
    expect(page.locator(".sl-strip figcaption")).to_have_count(2)
    shows(page, EMOJI, PICTURE)
    open_page(page, "Try it")
    expect(page.get_by_text("Pictures like the ones")).to_be_visible()
    upload(page, new)
    expect(page.locator(".sl-odds .sl-clip").first).to_have_text(PICTURE)
    shows(page, f"{EMOJI}.png")
    open_page(page, "Compare")
    expect(run_row(page, f"{PICTURE}.zip")).to_contain_text("100.0%")
