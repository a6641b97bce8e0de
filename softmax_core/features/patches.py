"""Patch features: how much each part of an image resembles small patches of the training images.

    28×28 image -> a 7×7 patch round every pixel -> its match with each filter -> ReLU
                -> the mean over each 4×4 cell -> square root -> standardise

This is one layer of a convolutional network, but nothing in it is learned from labels.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmax_core.data.dataset import Split
from softmax_core.progress import Progress, Work

FILTERS = 96
PATCH_SIDE = 7
CELL_SIDE = 4
MIN_CONTRAST = 0.15  # a fainter patch is mostly noise, so it is not fully amplified
WHITENING_FLOOR = 0.002  # likewise for the patterns that hardly occur in the training patches
MIN_STD = 0.01  # and for a feature that hardly varies

IMAGES_FOR_FILTERS = 256
IMAGES_FOR_STATISTICS = 2048
IMAGES_AT_ONCE = 8  # so few that their patches and matches stay in the processor's cache


class Features(nn.Module):
    """(N, 1, 28, 28) floats in [0, 1] -> (N, FILTERS * cells * cells), in that order."""

    cells: ClassVar[int] = 28 // CELL_SIDE
    size: ClassVar[int] = FILTERS * cells * cells

    filters: Tensor
    mean: Tensor
    spread: Tensor  # the standard deviation, under its name in model files

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("filters", torch.zeros(FILTERS, PATCH_SIDE**2))
        self.register_buffer("mean", torch.zeros(self.size))
        self.register_buffer("spread", torch.ones(self.size))

    def forward(self, images: Tensor) -> Tensor:
        raw = torch.cat([self.raw(few) for few in images.split(IMAGES_AT_ONCE)])
        return raw.sub_(self.mean).div_(self.spread)

    def raw(self, images: Tensor) -> Tensor:
        """The features before they are standardised."""
        matches = (patches_of(images) @ self.filters.T).relu_()  # (N, 28, 28, FILTERS)
        pooled = functional.avg_pool2d(matches.permute(0, 3, 1, 2), CELL_SIDE)  # (N, FILTERS, 7, 7)
        return pooled.sqrt().flatten(1)  # the root keeps a few strong matches from dominating


def patches_of(images: Tensor) -> Tensor:
    """The patch round every pixel, with its brightness and its contrast taken out.

    What is left is shape and texture, which are the same on a dark shirt as on a light one.
    """
    padded = functional.pad(images[:, 0], [PATCH_SIDE // 2] * 4)  # (N, 34, 34)
    patches = padded.unfold(1, PATCH_SIDE, 1).unfold(2, PATCH_SIDE, 1).flatten(3)  # (N, 28, 28, 49)
    return functional.normalize(patches - patches.mean(3, keepdim=True), dim=3, eps=MIN_CONTRAST)


def fit(train: Split) -> Work[tuple[Features, None]]:
    """Take filters and statistics from a sample of the uint8 (N, 1, 28, 28) training images."""
    images, task = train.inputs, "Choosing patch filters"
    yield Progress(task, 0)
    generator = torch.Generator().manual_seed(0)  # the same for every run, so runs share features
    rows = torch.randperm(len(images), generator=generator)[:IMAGES_FOR_STATISTICS]
    sample = torch.from_numpy(images[rows.numpy()]) / 255

    patches = patches_of(sample[:IMAGES_FOR_FILTERS]).flatten(0, 2)  # (images * 784, 49)
    yield Progress(task, 0)
    features = Features()
    features.filters.copy_(_choose_filters(patches, generator))

    raw = torch.empty(len(sample), features.size)
    for start in range(0, len(sample), IMAGES_AT_ONCE):
        yield Progress(task, start / len(sample))
        few = slice(start, start + IMAGES_AT_ONCE)
        raw[few] = features.raw(sample[few])
    features.mean.copy_(raw.mean(0))
    features.spread.copy_((raw - features.mean).square_().mean(0).sqrt().clamp(min=MIN_STD))
    return features, None  # no features of the whole training set were needed


def _choose_filters(patches: Tensor, generator: torch.Generator) -> Tensor:
    """Random patches, whitened.

    Most patches are smooth edges, so they all match one another. Whitening, Z = covariance^(-1/2),
    turns the common patterns down and the rare ones up. The match of two whitened patches is
    Zp · Zq = p · (covariance⁻¹ q), so the filter alone can carry the whitening of both.
    """
    covariance = patches.T @ patches / len(patches) + WHITENING_FLOOR * torch.eye(PATCH_SIDE**2)
    weights = patches.norm(dim=1) + 1e-9  # flat patches are drawn only when there is nothing else
    chosen = patches[torch.multinomial(weights, FILTERS, generator=generator)]  # (FILTERS, 49)
    return functional.normalize(torch.linalg.solve(covariance, chosen.T).T, dim=1)
