"""ResNet features: what a network that was trained on ImageNet sees in a photo. It stays frozen."""

from collections import OrderedDict

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from softmax_core.data.dataset import Split
from softmax_core.features.frozen import FrozenNetwork
from softmax_core.features.weights import fetch_weights
from softmax_core.progress import Work


class Features(FrozenNetwork):
    size, side = 512, 224

    def __init__(self) -> None:
        from torchvision.models import resnet18

        layers = list(resnet18().named_children())[:-2]  # without its pooling and its classifier
        super().__init__(nn.Sequential(OrderedDict(layers)))

    def embed(self, images: Tensor) -> Tensor:
        maps = self.backbone(images.contiguous(memory_format=torch.channels_last))  # (N, 512, 7, 7)
        # Unlike the plain mean, the root mean square lets a small detail such as a collar count.
        return maps.square().mean((2, 3)).sqrt()


def fit(train: Split) -> Work[tuple[Features, np.ndarray]]:
    """The pretrained network, standardised on the training images, and those images' features."""
    weights = safetensors.torch.load_file((yield from fetch_weights("resnet18")))
    features = Features()
    features.backbone.load_state_dict({k: v for k, v in weights.items() if not k.startswith("fc.")})
    return features, (yield from features.fit_to(train, "resnet18"))
