"""Features are extracted once, can be cancelled, and are worth it."""

import gc
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from softmax_core import LabError, TrainConfig, train
from softmax_core.features import extraction
from softmax_core.features.cache import FeatureCache
from softmax_core.features.extraction import featured
from softmax_core.progress import Progress, finish, once
from softmax_core.settings import PRESETS
from tests.support import few_images, random_data


def counting(log, steps=5):
    for step in range(steps):
        log.append(step)
        yield Progress("Counting", step / steps)
    return "result"


def test_cancelled_work_is_resumed_by_the_next_to_ask_and_then_cached():
    cache, log = {}, []
    first = once(cache, "key", lambda: counting(log))
    next(first)
    first.close()
    assert log == [0]
    assert [finish(once(cache, "key", lambda: counting(log))) for _ in range(2)] == ["result"] * 2
    assert log == [0, 1, 2, 3, 4]


def test_threads_that_want_the_same_work_do_it_once():
    cache, log = {}, []
    works = [once(cache, "key", lambda: counting(log, 20_000)) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(finish, works)) == ["result"] * 4
    assert log == list(range(20_000))


def test_a_failure_is_not_cached():
    def offline():
        yield Progress("Downloading", 0)
        raise LabError("offline")

    cache = {}
    with pytest.raises(LabError, match="offline"):
        finish(once(cache, "key", offline))
    assert finish(once(cache, "key", lambda: counting([]))) == "result"


def test_only_the_first_run_extracts(sample):
    data, first, second = few_images(sample), [], []
    train(data, TrainConfig(features="patches"), on_progress=first.append)
    train(data, TrainConfig(features="patches", seed=1), on_progress=second.append)
    assert Progress("Extracting patches from the test images", 1) in first
    assert {progress.task for progress in second} == {"Training"}


def test_cancelling_an_extraction_changes_no_feature(sample):
    data = few_images(sample, 300)
    work = featured(data, "patches")
    assert next(step for step in work if step.task.startswith("Extracting")).fraction < 1
    work.close()
    resumed, straight = (finish(featured(d, "patches")) for d in (data, few_images(sample, 300)))
    np.testing.assert_equal(resumed.train.inputs, straight.train.inputs)


@pytest.fixture
def cache(monkeypatch):
    """Room for two data sets of 20 + 20 images, which take 752,640 bytes each."""
    monkeypatch.setattr(extraction, "CACHE", cache := FeatureCache(1_600_000))
    return cache


def extractions(data):
    return sum(step.task.startswith("Extracting") for step in featured(data, "patches"))


def test_the_least_recently_used_features_make_room_for_new_ones(sample, cache):
    a, b, c = (few_images(sample, 20) for _ in range(3))
    assert [extractions(data) for data in (a, b, a, c, a, b)] == [2, 2, 0, 2, 0, 2]
    assert cache.nbytes == 2 * 40 * 4704 * 4
    cache.max_bytes = 0
    cache.evict()
    assert cache.nbytes == 0


def test_two_extractions_that_each_exceed_the_budget_both_finish_at_the_first_go(sample, cache):
    sets = [few_images(sample, 600) for _ in range(2)]
    steps = list(itertools.islice(zip(*(featured(d, "patches") for d in sets), strict=True), 2000))
    for tasks in zip(*steps, strict=True):
        assert sum(step.task.startswith("Extracting") for step in tasks) == 6


def test_features_in_use_are_found_again_and_go_with_their_data_set(sample, cache):
    cache.max_bytes, data = 0, few_images(sample, 20)
    held = finish(featured(data, "patches"))
    cache.evict()
    assert extractions(data) == 0 and cache.nbytes == held.train.inputs.nbytes * 2
    del held, data
    gc.collect()
    assert cache.nbytes == 0


def test_an_unknown_name_is_refused(sample):
    with pytest.raises(LabError, match="one of pixels, patches, resnet18, dinov2, not 'x'"):
        finish(featured(sample, "x"))


def test_features_are_only_for_images():
    with pytest.raises(LabError, match="only for images"):
        train(random_data(), TrainConfig(features="patches"))


def test_the_best_preset_is_far_ahead_of_pixels_on_the_sample(sample):
    data = few_images(sample, 8000)  # a copy, so that its features are freed afterwards
    best = train(data, TrainConfig(**PRESETS["best"])).test["accuracy"]
    assert best > 0.88 and best > train(data).test["accuracy"] + 0.07
