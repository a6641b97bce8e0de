"""DINOv2 features: what a vision transformer that learned without labels sees. It stays frozen.

224×224 photo -> 16×16 patches and a class token -> 12 layers of attention -> the class token
"""

from typing import Any

import numpy as np
import safetensors.torch

from softmax_core.data.dataset import Split
from softmax_core.features.frozen import FrozenNetwork
from softmax_core.features.weights import fetch_weights
from softmax_core.progress import Work


class Features(FrozenNetwork):
    size, side = 384, 224
    backbone: Any  # timm's VisionTransformer

    def __init__(self) -> None:
        import timm

        super().__init__(
            timm.create_model("vit_small_patch14_dinov2", img_size=self.side, weight_init="skip")
        )


def fit(train: Split) -> Work[tuple[Features, np.ndarray]]:
    """The pretrained network, standardised on the training images, and those images' features."""
    weights = safetensors.torch.load_file((yield from fetch_weights("dinov2")))
    from timm.models.vision_transformer import checkpoint_filter_fn  # slow, so after any refusal

    features = Features()
    # The position embeddings were learned for 518×518 images, and are resampled for ours.
    features.backbone.load_state_dict(checkpoint_filter_fn(weights, features.backbone))
    # Stored as float16, the network takes 43 MB in each model file and not 87. It computes in
    # float32, but from the rounded weights, so that a saved model sees exactly the same features.
    features.backbone.half().float()
    rows = yield from features.fit_to(train, "dinov2")
    features.backbone.half()
    return features, rows
