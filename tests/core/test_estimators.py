import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from softmax_core import LinearRegressor, SoftmaxClassifier
from tests.support import fruit_table


@pytest.mark.parametrize("estimator", [SoftmaxClassifier(), LinearRegressor()], ids=str)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 40 and not failed


@pytest.mark.parametrize("balance", [False, True])
def test_a_given_penalty_is_logistic_regression_on_standardised_columns(balance):
    x, y = load_wine(return_X_y=True)
    ours = SoftmaxClassifier(0.01, balance).fit(x, y)
    weights = "balanced" if balance else None
    logistic = LogisticRegression(C=100 / len(y), tol=1e-10, class_weight=weights, max_iter=999)
    expected = make_pipeline(StandardScaler(), logistic).fit(x, y).predict_proba(x)
    np.testing.assert_allclose(ours.predict_proba(x), expected, atol=1e-5)
    by_hand = special.softmax(x @ ours.coef_.T + ours.intercept_, axis=1)
    np.testing.assert_allclose(by_hand, expected, atol=1e-5)


def test_coefficients_line_up_with_the_columns_even_if_one_is_constant():
    x, y = load_diabetes(return_X_y=True, scaled=False)
    x = np.insert(x, 3, 7.0, axis=1)
    ours, expected = LinearRegressor(0).fit(x, y), LinearRegression(tol=1e-12).fit(x, y)
    np.testing.assert_allclose(ours.coef_, expected.coef_, atol=1e-8)
    assert ours.intercept_ == pytest.approx(expected.intercept_)


@pytest.mark.filterwarnings("ignore:Flagged")
def test_a_raw_frame_with_words_and_gaps_goes_through_a_search_and_a_pickle():
    table = fruit_table()
    x, y = table[["colour", "grams"]].copy(), table["kind"]
    x.loc[:5, "grams"], x.loc[6:8, "colour"] = np.nan, None
    search = GridSearchCV(SoftmaxClassifier(), {"weight_decay": [100, None]}, cv=3).fit(x, y)
    assert search.best_params_ == {"weight_decay": None} and search.best_score_ > 0.85

    model = pickle.loads(pickle.dumps(search.best_estimator_))
    new = pd.DataFrame({"colour": ["yellow", "purple", "red"], "grams": [np.nan, 240, 60]})
    assert model.predict(new).tolist() == ["lemon", "apple", "plum"]
    assert model.coef_names_[-3:].tolist() == ["colour = yellow", "grams", "grams = (empty)"]
    as_array = clone(model).fit(x.to_numpy(), y)
    np.testing.assert_allclose(as_array.predict_proba(new.to_numpy()), model.predict_proba(new))


def test_it_follows_a_step_with_sparse_output():
    table = fruit_table()
    model = make_pipeline(OneHotEncoder(), SoftmaxClassifier())
    assert cross_val_score(model, table[["colour"]], table["kind"] == "lemon", cv=2).min() == 1


@pytest.mark.parametrize("estimator", [SoftmaxClassifier(), LinearRegressor()], ids=str)
def test_noise_gets_a_larger_penalty_than_a_clean_signal(estimator):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 20))
    clean, noise = (clone(estimator).fit(x, y > 0) for y in (x[:, 0], rng.normal(size=200)))
    assert noise.weight_decay_ > 10 * clean.weight_decay_


def test_bad_input_names_the_cause():
    table = fruit_table()
    with pytest.raises(ValueError, match="y has gaps"):
        SoftmaxClassifier().fit(table[["grams"]], table["kind"].shift())
    with pytest.raises(ValueError, match="Weight decay must be"):
        LinearRegressor(-1).fit(table[["grams"]], table["price"])


def test_a_column_is_never_left_out_in_silence():
    days = pd.date_range("2024-01-01", periods=12)
    x = pd.DataFrame({"id": range(12), "when": days.strftime("%d/%m/%Y"), "x": np.sin(range(12))})
    with pytest.warns(UserWarning, match="is left out") as caught:
        LinearRegressor().fit(x, range(12))
    assert [str(each.message).split()[0] for each in caught] == ['"id"', '"when"']
    mended = x.assign(when=days).rename(columns={"id": "dose"})
    for name in ("dose", "when"):
        assert LinearRegressor(0).fit(mended[[name]], range(12)).coef_[0] == pytest.approx(1)


def test_a_series_of_texts_is_one_column():
    y = ["good", "bad"] * 20
    texts = pd.Series([f"this was a {word} film w{i}" for i, word in enumerate(y)])
    model = SoftmaxClassifier().fit(texts, y)
    assert model.predict(pd.Series(["so bad", "a good one"])).tolist() == ["bad", "good"]
    for given in (texts.rename("review"), texts.tolist(), texts.to_numpy(str)):
        model = SoftmaxClassifier(0.01).fit(given, y)
        for new in (pd.Series(["so bad"]), pd.Series(["so bad"], name="new"), ["so bad"]):
            assert model.predict(new).tolist() == ["bad"]


def test_a_series_of_categories_is_one_column_too():
    colour = fruit_table()["colour"].astype("category")
    assert SoftmaxClassifier(0.01).fit(colour, colour == "red").score(colour, colour == "red") == 1


def test_a_series_may_be_one_row_but_not_one_column_of_several():
    table = fruit_table()
    x = table[["colour", "grams"]]
    model = LinearRegressor(0).fit(x, table["price"])
    assert model.predict(x.iloc[7]) == pytest.approx([table["price"][7]])
    with pytest.raises(ValueError, match=r'one column of texts.*"colour", "grams"'):
        model.predict(x["colour"])


@pytest.mark.filterwarnings("error")
def test_rows_that_predict_would_flag_give_a_warning():
    table = fruit_table()
    x = table[["colour", "grams"]]
    model = SoftmaxClassifier(0.01).fit(x, table["kind"])
    model.predict(x)
    new = pd.DataFrame({"colour": ["red", "blue", "red"], "grams": [150, 150, 150_000]})
    with pytest.warns(UserWarning, match='2 of 3 rows, starting at row 1: "blue"') as caught:
        model.predict_proba(new)
    assert caught[0].filename == __file__
