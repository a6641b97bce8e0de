"""What Python's `predict` takes besides files and frames."""

from dataclasses import replace

import pandas as pd
import pytest

from softmax_core import LabError, TrainConfig, load_dataset, predict, train
from tests.core.test_reporting import payments
from tests.support import fruit_table

EXACT = TrainConfig(optimizer="exact", weight_decay=0.01)
MOODS = ["good", "bad"] * 20
REVIEWS = pd.DataFrame(
    {"review": [f"this was a {mood} film w{i}" for i, mood in enumerate(MOODS)], "mood": MOODS}
)


def model_of(table, target):
    return train(load_dataset(table, target=target), EXACT)


@pytest.mark.parametrize(
    ("table", "target"),
    [
        (fruit_table(), "kind"),
        (fruit_table()[["grams", "price"]], "price"),
        (payments(100).set_axis(range(3), axis=1), 2),
        (REVIEWS, "mood"),
    ],
)
def test_a_row_of_a_frame_is_answered_as_in_the_frame(table, target):
    run, row = model_of(table, target), table.iloc[1]
    expected = predict(run, table.iloc[[1]])
    assert predict(run, row) == predict(run, row.drop(target)[::-1]) == expected


def test_a_row_that_lacks_a_column_is_told_which():
    with pytest.raises(LabError, match=r'lacks 1 column.*"colour"'):
        predict(model_of(fruit_table(), "kind"), fruit_table().iloc[0].drop("colour"))


def test_a_model_of_text_takes_texts_and_still_takes_files(tmp_path):
    run, texts = model_of(REVIEWS, "mood"), ["So bad.", "good, see films.com", "good " * 999]
    expected = predict(run, pd.DataFrame({"review": texts}))
    assert [each["label"] for each in expected] == ["bad", "good", "good"]
    assert predict(run, texts) == predict(run, pd.Series(texts)) == expected
    assert predict(run, texts[0]) == expected[:1]
    REVIEWS.to_csv(tmp_path / "reviews", index=False)
    assert len(predict(run, [str(tmp_path / "reviews")])) == 40
    with pytest.raises(LabError, match="Cannot read reveiws"):
        predict(run, ["reveiws.cvs"])


def test_a_series_of_texts_needs_its_labels():
    assert load_dataset(REVIEWS["review"], target=MOODS).classes == ("bad", "good")
    with pytest.raises(LabError, match="target=labels"):
        load_dataset(REVIEWS["review"])


def test_texts_alone_are_refused_by_a_model_with_more_columns():
    run = model_of(REVIEWS.assign(stars=[1.5, 2, 4, 3.5, 5] * 8), "mood")
    with pytest.raises(LabError, match='reads the columns "stars", "review"'):
        predict(run, ["so bad", "a good one"])


def test_a_threshold_is_for_the_positive_class_unless_one_is_named():
    run = model_of(table := payments(), "label")
    found = predict(run, table, threshold=0.2)
    expected = ["fraud" if each["probabilities"]["fraud"] > 0.2 else "honest" for each in found]
    assert [each["label"] for each in found] == expected and found != predict(run, table)
    assert predict(run, table, threshold=("honest", 0.8)) == found
    with pytest.raises(LabError, match=r"threshold=\('honest', 0.2\)"):
        predict(replace(run, positive=None), table, threshold=0.2)  # as an older file has it
    for bad, cause in ((20, "from 0 to 1"), ("high", "number"), (("spam", 0.2), "no class")):
        with pytest.raises(LabError, match=cause):
            predict(run, table, threshold=bad)
