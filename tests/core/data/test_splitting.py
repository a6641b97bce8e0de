import numpy as np
import pytest

from softmax_core.data.splitting import split_rows, tiny_class_warnings
from softmax_core.errors import LabError


def test_each_class_gives_the_same_share():
    targets = np.repeat([0, 1, 2], [100, 50, 10])
    train, test = split_rows(targets, np.arange(160), 0.2, stratify=True)
    assert np.bincount(targets[test]).tolist() == [20, 10, 2]
    assert sorted([*train, *test]) == list(range(160))


def test_the_seed_decides_the_split():
    def test_rows(seed):
        return split_rows(np.zeros(50), np.arange(50), 0.2, stratify=False, seed=seed)[1].tolist()

    assert test_rows(0) == test_rows(0) != test_rows(1)


@pytest.mark.parametrize("seed", range(20))
def test_duplicates_stay_together_and_every_class_is_trained_on(seed):
    rng = np.random.default_rng(seed)
    targets, groups = rng.integers(25, size=60), rng.integers(45, size=60)
    train, test = split_rows(targets, groups, 0.9, stratify=True, seed=seed)
    assert len(test)
    assert not set(groups[train]) & set(groups[test])
    assert set(targets[train]) == set(targets)


def test_one_huge_group_does_not_upset_the_share():
    groups = np.maximum(np.arange(100), 59)
    assert len(split_rows(np.zeros(100), groups, 0.2, stratify=False)[1]) == 20


def test_many_small_classes_still_give_a_test_split():
    assert len(split_rows(np.arange(100) // 2, np.arange(100), 0.2, stratify=True)[1]) == 20


def test_a_fraction_of_zero_trains_on_everything():
    train, test = split_rows(np.arange(10) % 2, np.arange(10), 0, stratify=True)
    assert (len(train), len(test)) == (10, 0)


@pytest.mark.parametrize("fraction", [-0.1, 1, float("nan")])
def test_a_fraction_out_of_range_is_refused(fraction):
    with pytest.raises(LabError, match="test fraction"):
        split_rows(np.zeros(4), np.arange(4), fraction, stratify=False)


def test_only_tiny_classes_are_named():
    (warning,) = tiny_class_warnings(np.repeat([0, 1], [30, 3]), ["cat", "dog"])
    assert "dog (3)" in warning
    assert "cat" not in warning
    assert tiny_class_warnings(np.repeat([0, 1], 10), ["cat", "dog"]) == []
