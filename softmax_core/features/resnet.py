"""ResNet features: what a network that was trained on ImageNet sees in a photo. It stays frozen."""

from collections import OrderedDict
from contextlib import suppress
from typing import ClassVar, Self

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional

from softmax_core.data.dataset import Split
from softmax_core.download import download
from softmax_core.errors import LabError
from softmax_core.features.extraction import extract
from softmax_core.files import cache_folder, keep_in_cache, set_aside
from softmax_core.progress import Work

MODEL = "timm/resnet18.a1_in1k"
URL = f"https://huggingface.co/{MODEL}/resolve/main/model.safetensors"
MAX_BYTES = 50_000_000

SIDE = 224  # with the next two, what the network was trained on
COLOUR_MEAN = (0.485, 0.456, 0.406)
COLOUR_STD = (0.229, 0.224, 0.225)

MIN_STD = 0.01
IMAGES_AT_ONCE = 4  # more are no faster on a CPU, and each takes about 10 MB


class Features(nn.Module):
    """(N, 1 or 3, height, width) floats in [0, 1] -> (N, 512)."""

    size: ClassVar[int] = 512

    mean: Tensor
    spread: Tensor  # the standard deviation, under its name in model files

    def __init__(self) -> None:
        from torchvision.models import resnet18

        super().__init__()
        layers = list(resnet18().named_children())[:-2]  # without its pooling and its classifier
        self.backbone = nn.Sequential(OrderedDict(layers)).requires_grad_(False)
        self.register_buffer("mean", torch.zeros(self.size))
        self.register_buffer("spread", torch.ones(()))
        self.eval()

    def train(self, mode: bool = True) -> Self:
        """In training mode, batch normalisation would mix the samples and change its statistics."""
        return super().train(False)

    def forward(self, images: Tensor) -> Tensor:
        return self.standardise(self.raw(images))

    def raw(self, images: Tensor) -> Tensor:
        """The features before they are standardised. This is the slow part."""
        return torch.cat([self._raw(few) for few in images.split(IMAGES_AT_ONCE)])

    def standardise(self, raw: Tensor) -> Tensor:
        return (raw - self.mean) / self.spread

    def standardise_on(self, raw: Tensor) -> None:
        """Take the statistics from the raw features of the training images.

        All features share one standard deviation. With one each, those that hardly respond to
        these photos would be amplified into noise.
        """
        self.mean.copy_(raw.mean(0))
        self.spread.copy_(raw.var(0, correction=0).mean().sqrt().clamp(min=MIN_STD))

    def _raw(self, images: Tensor) -> Tensor:
        if images.shape[2:] != (SIDE, SIDE):
            images = functional.interpolate(images, (SIDE, SIDE), mode="bilinear", antialias=True)
        mean, std = images.new_tensor([COLOUR_MEAN, COLOUR_STD])[:, :, None, None]
        images = (images - mean) / std  # (N, 3, SIDE, SIDE): grey broadcasts to three channels
        maps = self.backbone(images.contiguous(memory_format=torch.channels_last))  # (N, 512, 7, 7)
        # Unlike the plain mean, the root mean square lets a small detail such as a collar count.
        return maps.square().mean((2, 3)).sqrt()


def fit(train: Split) -> Work[tuple[Features, np.ndarray]]:
    """The pretrained network, standardised on the training images, and those images' features."""
    weights = yield from fetch_weights()
    features = Features()
    features.backbone.load_state_dict({k: v for k, v in weights.items() if not k.startswith("fc.")})
    task = "Extracting resnet18 from the train images"
    rows = yield from extract(train, "resnet18", features.raw, features.size, task)
    features.standardise_on(raw := torch.from_numpy(rows))
    return features, features.standardise(raw).numpy()


def fetch_weights() -> Work[dict[str, Tensor]]:
    """Downloaded once from Hugging Face, then kept in our cache."""
    path = cache_folder() / "models" / "resnet18.a1_in1k.safetensors"
    with suppress(OSError):
        try:
            return safetensors.torch.load(path.read_bytes())
        except SafetensorError:
            set_aside(path)
    try:
        content = yield from download(URL, "Downloading ResNet-18", MAX_BYTES)
        weights = safetensors.torch.load(content)
    except (LabError, SafetensorError) as error:
        cause = error if isinstance(error, LabError) else "sent something else"
        raise LabError(
            f"The resnet18 features need one download ({MODEL}, 47 MB), but Hugging Face {cause}. "
            "Check the connection and try again, or use the pixels or patches features, which "
            "work offline."
        ) from None
    keep_in_cache(path, content)
    return weights
