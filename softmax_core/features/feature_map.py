"""A fitted way of turning images into features, as plain arrays that can be stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from softmax_core.digest import digest
from softmax_core.errors import LabError

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, eq=False)
class FeatureMap:
    name: str  # "patches" or "resnet18": pixels need no map
    state: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, name: str, module: "nn.Module") -> "FeatureMap":
        return cls(name, {key: value.numpy() for key, value in module.state_dict().items()})

    @cached_property
    def id(self) -> str:
        return digest(self.name, *(self.state[key] for key in sorted(self.state)))

    @cached_property
    def module(self) -> Any:
        import torch

        from softmax_core.features.patches import PatchFeatures
        from softmax_core.features.resnet import ResNetFeatures

        module = {"patches": PatchFeatures, "resnet18": ResNetFeatures}[self.name]()
        try:
            module.load_state_dict({key: torch.tensor(value) for key, value in self.state.items()})
        except RuntimeError:
            raise LabError(
                f"The model's {self.name} features are damaged. Save it again."
            ) from None
        return module
