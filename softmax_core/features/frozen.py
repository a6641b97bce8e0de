"""What the pretrained networks share: they never learn, and their outputs are standardised."""

from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from softmax_core.data.dataset import Split
from softmax_core.features.extraction import extract
from softmax_core.progress import Work

COLOUR_MEAN = (0.485, 0.456, 0.406)  # ImageNet's, which the networks were trained with
COLOUR_STD = (0.229, 0.224, 0.225)

MIN_STD = 0.01
IMAGES_AT_ONCE = 4  # more are no faster on a CPU, and each takes about 10 MB


class FrozenNetwork(nn.Module):
    """(N, 1 or 3, height, width) floats in [0, 1] -> (N, size)."""

    size: ClassVar[int]
    side: ClassVar[int]  # of the images that the backbone takes

    mean: Tensor
    spread: Tensor  # the standard deviation, under its name in model files

    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone.requires_grad_(False)
        self.register_buffer("mean", torch.zeros(self.size))
        self.register_buffer("spread", torch.ones(()))
        self.eval()

    def embed(self, images: Tensor) -> Tensor:
        """(N, 3, side, side), normalised -> (N, size)."""
        return self.backbone(images)

    def train(self, mode: bool = True) -> Self:
        """In training mode, batch normalisation would mix the samples and change its statistics."""
        return super().train(False)

    def forward(self, images: Tensor) -> Tensor:
        return self.standardise(self.raw(images))

    def raw(self, images: Tensor) -> Tensor:
        """The features before they are standardised. This is the slow part."""
        return torch.cat([self.embed(self._prepare(few)) for few in images.split(IMAGES_AT_ONCE)])

    def standardise(self, raw: Tensor) -> Tensor:
        return (raw - self.mean) / self.spread

    def standardise_on(self, raw: Tensor) -> None:
        """Take the statistics from the raw features of the training images.

        All features share one standard deviation. With one each, those that hardly respond to
        these photos would be amplified into noise.
        """
        self.mean.copy_(raw.mean(0))
        self.spread.copy_(raw.var(0, correction=0).mean().sqrt().clamp(min=MIN_STD))

    def fit_to(self, train: Split, name: str) -> Work[np.ndarray]:
        """Standardise on the training images, and return their features."""
        task = f"Extracting {name} from the train images"
        raw = torch.from_numpy((yield from extract(train, name, self.raw, self.size, task)))
        self.standardise_on(raw)
        return self.standardise(raw).numpy()

    def _prepare(self, images: Tensor) -> Tensor:
        if images.shape[2:] != (square := (self.side, self.side)):
            images = functional.interpolate(images, square, mode="bilinear", antialias=True)
        mean, std = images.new_tensor([COLOUR_MEAN, COLOUR_STD])[:, :, None, None]
        return (images - mean) / std  # (N, 3, side, side): grey broadcasts to three channels
