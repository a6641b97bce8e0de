"""The CSV scores a row by itself, and standard errors agree with NIST and statsmodels."""

import calendar
import io
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special
from statsmodels.datasets import longley

from softmax_core import TrainConfig, load_dataset, predict, report, train
from softmax_core.export.coefficients import coefficients_csv


def shop(n=400, days=900):
    rng = np.random.default_rng(0)
    words = ["good", "bad", "late", "quick", "broken", "fine", "cheap", "box", "the", "was"]
    table = pd.DataFrame(
        {
            "grams": rng.normal(900, 200, n).round(1),
            "price": rng.uniform(1, 9, n).round(2),
            "colour": rng.choice(["green", "red", "yellow"], n),
            "size": rng.choice(["small", "large", None], n),
            "day": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, days, n), "D"),
            "review": [" ".join(rng.choice(words, 7)) for _ in range(n)],
            "customer": rng.integers(0, 30, n),
        }
    )
    score = table["grams"] / 200 + (table["colour"] == "red") + rng.normal(size=n)
    return table.assign(
        score=score,
        liked=np.where(score > 5, "yes", "no"),
        stars=pd.qcut(score, 3, ["few", "many", "some"]).astype(str),
    )


def fitted(table, target, columns, config=None, **options):
    data = load_dataset(table[[*columns, target]], target=target, test_fraction=0, **options)
    return report(train(data, config), data, folds=0)


def multipliers(terms, row):
    """What the manual says to multiply each term by, using nothing but the CSV."""
    found = pd.Series(1.0 * (terms["kind"] == "intercept"))
    for name, own in terms.groupby("column"):
        cell, kinds = row[name], own["kind"]
        if pd.isna(cell):
            found[own.index] = 1.0 * (kinds == "empty")
        elif (kinds == "word").all():
            words = cell.split()
            counts = Counter([*words, *map(" ".join, pairwise(words))])
            tf = [1 + np.log(counts[word]) if word in counts else 0 for word in own["value"]]
            found[own.index] = tf * own["idf"] / np.linalg.norm(tf * own["idf"])
        else:
            parts = {"number": cell} if isinstance(cell, float) else {"category": cell}
            if isinstance(cell, pd.Timestamp):
                serial = (cell - pd.Timestamp("1899-12-30")).days
                angle = 2 * np.pi * serial / 365.25
                parts = {"trend": serial, "month": cell.month_name(), "weekday": cell.day_name()}
                parts |= {"season sine": np.sin(angle), "season cosine": np.cos(angle)}
            for kind, value in parts.items():
                rows = own[kinds == kind]
                found[rows.index] = (
                    1.0 * (rows["value"] == value) if isinstance(value, str) else value
                )
                found[own.index[kinds == f"other {kind}"]] = 1.0 * (value not in set(rows["value"]))
    return found.to_numpy()


@pytest.mark.parametrize(
    ("target", "days", "gaps"), [("score", 900, 20), ("liked", 300, 0), ("stars", 900, 0)]
)
def test_the_csv_alone_scores_a_row_as_predict_does(target, days, gaps):
    table, columns = shop(days=days), ["grams", "price", "colour", "size", "day", "review"]
    table.loc[:30, "grams"] = np.nan
    table.loc[table.index[:gaps] + 100, "day"] = pd.NaT
    found = fitted(table, target, columns, TrainConfig(optimizer="exact", weight_decay=0.01))
    rows = table.loc[28:39, columns].copy()
    rows.loc[33, "colour"] = "purple"
    for row, name in enumerate(columns, 34):
        rows.loc[row, name] = None

    content = io.BytesIO(coefficients_csv(found.coefficients))
    terms = pd.read_csv(content, encoding="utf-8-sig", dtype={"value": str})
    assert {"word", "trend", "month" if days > 365 else "season sine"} < set(terms["kind"])
    coefficients = terms.loc[:, "multiply by":].iloc[:, 1:].to_numpy(float)
    sums = np.array([multipliers(terms, row) @ coefficients for _, row in rows.iterrows()])
    answers = predict(found.run, rows)
    if target == "score":
        np.testing.assert_allclose(sums[:, 0], [each["value"] for each in answers], rtol=1e-5)
    else:
        p = (
            special.expit(np.hstack([-sums, sums]))
            if target == "liked"
            else special.softmax(sums, 1)
        )
        np.testing.assert_allclose(p, [[*a["probabilities"].values()] for a in answers], atol=1e-5)


def test_seasons_are_in_calendar_order_and_words_by_size():
    config = TrainConfig(optimizer="exact", weight_decay=0.01)
    found = fitted(shop(), "score", ["day", "review"], config).coefficients
    terms = pd.read_csv(io.BytesIO(coefficients_csv(found)))
    values = terms.groupby("kind")["value"].agg(list)
    assert values["month"] == calendar.month_name[1:] and values["weekday"] == [*calendar.day_name]
    sizes = terms.loc[terms["kind"] == "word", "Coefficient"].abs()
    assert len(sizes) == 10 and sizes.is_monotonic_decreasing
    for most in (40, 12):  # all of them, and a choice
        shown = [found.names[f] for f in found.strongest(most)]
        assert shown == [name for name in terms["term"] if name in shown] and len(shown) >= 12
    assert found.labels[0] == "day: trend (per day)" and "one day to the next" in found.meaning


def test_longley_has_the_certified_values():
    """NIST's Statistical Reference Datasets give these for its nearly collinear columns."""
    table = longley.load_pandas().data
    columns = ["GNPDEFL", "GNP", "UNEMP", "ARMED", "POP", "YEAR"]
    found = fitted(table, "TOTEMP", columns, numbers=columns).coefficients
    values = [15.0618722713733, -0.0358191792925910, -2.02022980381683, -1.03322686717359]
    values += [-0.0511041056535807, 1829.15146461355, -3482258.63459582]
    errors = [84.9149257747669, 0.0334910077722432, 0.488399681651699, 0.214274163161675]
    errors += [0.226073200069370, 455.478499142212, 890420.383607373]
    np.testing.assert_allclose([found.values[0], found.errors[0]], [values, errors], rtol=1e-9)


@pytest.mark.parametrize("target", ["score", "liked"])
@pytest.mark.parametrize("by_customer", [False, True])
def test_standard_errors_are_those_of_statsmodels(target, by_customer):
    table, columns = shop(), ["grams", "colour", *["customer"] * by_customer]
    config = TrainConfig(optimizer="exact", weight_decay=1e-12 * (target == "liked"))
    found = fitted(table, target, columns, config, group="customer" if by_customer else None)
    table["y"] = table["score"] if target == "score" else 1 * (table["liked"] == "yes")
    model = (smf.ols if target == "score" else smf.logit)("y ~ C(colour, Sum) + grams", table)
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": table["customer"]}}
    expected = model.fit(**robust if by_customer else {})

    order = [-1, 1, 2, 0]  # the intercept, green, red and grams
    np.testing.assert_allclose(found.coefficients.values[-1, order], expected.params, rtol=1e-6)
    np.testing.assert_allclose(found.coefficients.errors[-1, order], expected.bse, rtol=1e-6)
    terms = pd.read_csv(io.BytesIO(coefficients_csv(found.coefficients)), index_col=0)
    assert terms.loc["grams", "Standard error"] == pytest.approx(expected.bse["grams"])


def test_three_classes_have_the_standard_errors_of_a_multinomial_logit():
    table = shop()
    found = fitted(table, "stars", ["grams"], TrainConfig(optimizer="exact", weight_decay=1e-12))
    expected = smf.mnlogit(
        "y ~ grams", table.assign(y=table["stars"].factorize(sort=True)[0])
    ).fit()
    centring = (np.eye(3) - 1 / 3)[:, 1:]  # statsmodels measures from the first class
    covariance = centring @ np.asarray(expected.cov_params())[1::2, 1::2] @ centring.T
    np.testing.assert_allclose(found.coefficients.errors[:, 0], np.diag(covariance) ** 0.5, 1e-5)


def test_there_are_none_where_the_formula_would_be_wrong():
    table = shop().assign(kilograms=lambda t: t["grams"] / 1000)
    found = fitted(table, "score", ["grams", "kilograms", "price"]).to_json()["standard_errors"]
    price = pytest.approx(smf.ols("score ~ grams + price", table).fit().bse["price"])
    assert found["coefficients"] == {"grams": None, "kilograms": None, "price": price}
    for config in (TrainConfig(weight_decay=0.1), TrainConfig(optimizer="sgd", epochs=1)):
        assert fitted(table, "score", ["grams"], config).coefficients.errors is None


@pytest.mark.parametrize("group", [None, "customer"])
def test_a_term_that_separates_the_classes_has_none(group):
    """Its estimate is infinite, and a clustered standard error would make it look certain."""
    table, config = shop(), TrainConfig(optimizer="exact", weight_decay=1e-9)
    table.loc[table["colour"] == "red", "liked"] = "yes"
    also = [group] if group else []
    errors = fitted(table, "liked", ["grams", "colour", *also], config, group=group).coefficients
    rest = table[table["colour"] != "red"].assign(y=lambda t: 1 * (t["liked"] == "yes"))
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": rest["customer"]}} if group else {}
    expected = smf.logit("y ~ colour + grams", rest).fit(**robust).bse["grams"]
    assert errors.errors[1, 0] == pytest.approx(expected, rel=0.01)
    assert np.isnan(errors.errors[1, 1:]).all()

    table["liked"] = np.where(table["grams"] > 900, "yes", "no")
    found = fitted(table, "liked", ["grams", "price", *also], config, group=group).coefficients
    assert np.isnan(found.errors[1]).all() and "separate the classes" in found.about_errors
