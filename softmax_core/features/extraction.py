"""Images to features. It is done once for each data set, so that later runs start at once."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from softmax_core.data.dataset import Dataset, Split
from softmax_core.features import feature_kind
from softmax_core.features.cache import CACHE
from softmax_core.features.feature_map import FeatureMap, implementation
from softmax_core.progress import Progress, Work, once


class Featured(NamedTuple):
    """A data set as the linear layer sees it."""

    features: FeatureMap | None
    train: Split
    test: Split


def featured(dataset: Dataset, name: str) -> Work[Featured]:
    if not feature_kind(name).module:
        return Featured(None, dataset.train, dataset.test)
    features = yield from once(dataset.cache, ("features", name), lambda: _fit(dataset, name))
    train = yield from features_of(dataset, "train", features)
    return Featured(features, train, (yield from features_of(dataset, "test", features)))


def features_of(dataset: Dataset, part: str, features: FeatureMap | None) -> Work[Split]:
    """The "train" or "test" split under a feature map, which may come from a saved run."""
    split: Split = getattr(dataset, part)
    if features is None:
        return split

    task = f"Extracting {features.name} from the {part} images"
    module, size = features.module, features.module.size
    work = partial(extract, split, features.name, module, size, task)
    rows = yield from CACHE.get(dataset, _key(features, part), 4 * len(split) * size, work)
    return Split(rows, split.targets)


def _key(features: FeatureMap, part: str) -> tuple:
    return "features", features.id, part


def transform(split: Split, features: FeatureMap | None, task: str) -> Work[Split]:
    """The same without the cache, for images that belong to no data set."""
    if features is None:
        return split
    rows = yield from extract(split, features.name, features.module, features.module.size, task)
    return Split(rows, split.targets)


def model_images(split: Split, name: str, rows: slice | np.ndarray) -> np.ndarray:
    """The uint8 images that these features start from: grey, or for some kinds in colour."""
    if feature_kind(name).in_colour and split.originals is not None:
        from softmax_core.data.images.thumbnails import photo_batch

        return photo_batch(split.originals[rows])
    return split.inputs[rows]


def extract(split: Split, name: str, module: Callable, size: int, task: str) -> Work[np.ndarray]:
    result, step = np.empty((len(split), size), np.float32), feature_kind(name).images_per_slice
    for start in range(0, len(split), step):
        rows = slice(start, start + step)
        result[rows] = module(torch.tensor(model_images(split, name, rows)) / 255).numpy()
        yield Progress(task, min((start + step) / len(split), 1.0))
    return result


def _fit(dataset: Dataset, name: str) -> Work[FeatureMap]:
    """Where fitting took a pass over all the training images, their features are cached too."""
    module, rows = yield from implementation(name).fit(dataset.train)
    features = FeatureMap(name, {key: each.numpy() for key, each in module.state_dict().items()})
    if rows is not None:

        def at_hand() -> Work[np.ndarray]:
            yield Progress(f"Extracting {name} from the train images", 1.0)
            return rows

        yield from CACHE.get(dataset, _key(features, "train"), rows.nbytes, at_hand)
    return features
