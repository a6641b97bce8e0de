"""Columns of dates and of free text, from the file to the explanation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from softmax_core import LabError, TrainConfig, load_dataset, load_model, predict, save_model, train
from softmax_core.analysis.explanations import explain
from softmax_core.data.tables.words import terms
from softmax_core.storage.uploads import UploadStore
from tests.core.data.tables import dataset_of, encoded, said

DAYS = pd.date_range("2021-01-01", periods=360, freq="3D")
SERIALS = (DAYS - pd.Timestamp("1899-12-30")).days
SALES = 0.05 * (SERIALS - 44_000) + 30 * (DAYS.month == 12) + 8 * (DAYS.day_of_week == 5)


def sales(days, **choices):
    return dataset_of({"day": days, "sales": SALES[: len(days)]}, test_fraction=0, **choices)


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%Y/%m/%d", "%d-%b-%y"),
        *(
            "%A, %B %d, %Y",
            "%Y年%m月%d日",
            "%Y%m%d",
            "%Y-%m-%dT00:00:00+02:00",
            "%m/%d/%Y 12:00 AM",
        ),
        *(SERIALS, (SERIALS - 25_569) * 86_400),
    ],
    ids=lambda form: str(form if isinstance(form, str) else form[0]),
)
def test_every_way_to_write_a_date(form):
    dataset = sales(DAYS.strftime(form) if isinstance(form, str) else form)
    assert dataset.train.originals["day"].tolist() == DAYS.tolist()


@pytest.mark.parametrize(
    "cells",
    [SERIALS, [f"1.{i % 9 + 1}.{10 + i % 7}" for i in range(360)], [f"A-{i}" for i in range(360)]],
)
def test_salaries_versions_and_codes_are_no_dates(cells):
    assert not dataset_of({"it": cells, "x": np.sin(SERIALS), "y": SALES}).encoder.dates


def test_trend_and_seasons_are_learned_and_named():
    run = train(dataset := sales(DAYS))
    weight, _ = run.encoder.in_original_units(run.weight, run.bias)
    by_name = dict(zip(dataset.columns, weight[0], strict=True))
    assert by_name["day: trend"] == pytest.approx(0.05)
    assert by_name["day: month = December"] - by_name["day: month = May"] == pytest.approx(30)
    names = explain(run, dataset.train.inputs[0], 0).names
    assert names == ("day: month", "day: trend", "day: weekday")
    saturday = predict(run, {"day": ["2024-12-07", "7 Dec 2024", "45633", "2100-01-01", "soon"]})
    assert [each["value"] for each in saturday[:3]] == pytest.approx([0.05 * 1633 + 38] * 3)
    assert "far outside" in saturday[3]["warning"]
    assert "is not a date" in saturday[4]["warning"]


def test_one_year_gets_a_smooth_season_and_times_their_hour():
    when = pd.date_range("2021-01-01", periods=340, freq="25h")
    y = np.sin(2 * np.pi * (when.day_of_year + when.hour / 24) / 365.25) + (when.hour == 13)
    dataset = dataset_of({"when": when.strftime("%d %b %Y %I:%M %p"), "y": y})
    assert train(dataset).test["r2"] > 0.9999


def test_an_unclear_order_is_asked_for_and_then_kept():
    months = pd.date_range("2020-01-01", periods=40, freq="MS")
    written = months.strftime("%d/%m/%Y")
    with pytest.raises(LabError, match="could be 1 February 2020 or 2 January 2020"):
        sales(written)
    with_other = dataset_of({"day": written, "x": np.sin(range(40)), "y": SALES[:40]})
    assert with_other.columns == ("x",)
    assert said(with_other.warnings, '"day first" or "month first"')
    dataset = sales(written, units={"day": "day first"})
    assert dataset.train.originals["day"].tolist() == months.tolist()
    inputs, _ = encoded(dataset.encoder, "day\n01/02/2020\n")
    np.testing.assert_array_equal(inputs[0], dataset.train.inputs[1])
    with pytest.raises(LabError, match='had the day first, but "01/25/2020" in row 3'):
        encoded(dataset.encoder, "day\n01/02/2020\n01/25/2020\n")
    with pytest.raises(LabError, match="Write the dates as"):
        encoded(sales(DAYS).encoder, "day\n01/02/2022\n")


LANGUAGES = {
    "English": ("the box was so very it this item", "great superb", "poor awful", " "),
    "Chinese": ("这个 产品 我们 觉得 真的 包装 今天 收到", "满意 喜欢", "失望 糟糕", ""),
    "Japanese": ("この 商品 は とても 本当に です ね 今日", "最高 うれしい", "最悪 ひどい", ""),
}


def reviews(language="English", n=150):
    *kinds, space = LANGUAGES[language]
    rng, (filler, *signs) = np.random.default_rng(0), (each.split() for each in kinds)
    texts = [[*rng.choice(filler, 6), rng.choice(signs[i % 2])] for i in range(n)]
    return {
        "review": [space.join(rng.permutation(words)) for words in texts],
        "label": ["good", "bad"] * (n // 2),
    }


@pytest.mark.parametrize("language", LANGUAGES)
def test_words_are_learned_stored_and_named(language, tmp_path):
    dataset, word = dataset_of(reviews(language)), LANGUAGES[language][2].split()[0]
    save_model(train(dataset), tmp_path / "m")
    run = load_model(tmp_path / "m")
    assert run.test["accuracy"] > 0.95
    known, unknown = predict(run, {"review": [word.upper(), "zzz"]})
    assert known["label"] == "bad"
    assert "no word that the model knows" in unknown["warning"]
    (inputs,), _ = encoded(run.encoder, {"review": [word]})
    why = explain(run, inputs, 0, 1)
    assert f'"{word}"' in why.names
    assert why.gap == pytest.approx((run.weight @ inputs + run.bias) @ [1, -1])


def test_an_array_of_texts_predicts_a_number():
    texts = np.array(reviews()["review"], object)
    stars = np.resize([5.0, 1.0], 150) + np.sin(range(150)) / 9
    run = train(load_dataset(texts, target=stars))
    assert run.test["r2"] > 0.9
    assert predict(run, texts[:1])[0]["value"] == pytest.approx(5, abs=0.5)


def test_features_are_tf_idf_of_the_training_rows():
    dataset = dataset_of(reviews())
    peer = TfidfVectorizer(sublinear_tf=True)
    peer.fit(dataset.train.originals["review"])
    (column,) = dataset.encoder.texts
    assert list(column.words) == peer.get_feature_names_out().tolist()
    wanted = peer.transform(dataset.test.originals["review"]).toarray()
    np.testing.assert_allclose(dataset.test.inputs[:], wanted, atol=1e-6)


def test_words_keep_their_marks_and_apostrophes():
    assert terms("Don’t, हिन्दी! 不好") == ["don't", "हिन्दी", "!", "不", "好", "不好"]


def test_names_are_left_out_unless_asked_for():
    names = [f"{a} Mary {b}" for a in "ABCDEFGHIJ" for b in ("Lee", "Kim", "Roy", "Fox")]
    table = {"who": names, "x": np.sin(range(40)), "label": ["a", "b"] * 20}
    assert dataset_of(table).columns == ("x",)
    assert 'who: "lee"' in dataset_of(table, roles={"who": "text"}).columns


def test_a_kept_data_set_comes_back_the_same(tmp_path):
    days = DAYS[:150].strftime("%Y-%m-%d").where(np.arange(150) % 9 > 0)
    dataset = dataset_of({"day": days, "x": np.sin(range(150)), **reviews()})
    UploadStore(tmp_path).save(dataset)
    assert UploadStore(tmp_path).load(dataset.name).fingerprint == dataset.fingerprint
    stored = sum(np.count_nonzero(split.inputs[:]) for split in dataset.splits)
    assert dataset.nbytes > stored * 8 + sum(map(len, reviews()["review"]))


@pytest.mark.parametrize("name", ["sales per day", "steps a day", "visitors_per_day"])
def test_a_daily_rate_is_a_number_however_like_a_date_serial(name):
    rate = np.random.default_rng(0).integers(40_000, 46_000, 60)
    data = load_dataset(pd.DataFrame({name: rate, "y": rate / 7}), target="y")
    assert data.columns == (name,)


def test_copies_of_a_row_do_not_talk_the_penalty_down():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(40, 30))).add_prefix("x")
    noise["y"] = random.choice(["no", "yes"], 40)
    data = load_dataset(pd.concat([noise] * 5, ignore_index=True), target="y", test_fraction=0)
    assert train(data, TrainConfig(choose_penalty=True)).config.weight_decay > 0.05
