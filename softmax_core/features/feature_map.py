"""A fitted way of turning images into features, as plain arrays that can be stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from softmax_core.digest import digest
from softmax_core.errors import LabError
from softmax_core.features import feature_kind


def implementation(name: str) -> Any:
    """The Python module that holds this kind's `Features` and `fit`."""
    return import_module(f"softmax_core.features.{feature_kind(name).module}")


@dataclass(frozen=True, eq=False)
class FeatureMap:
    name: str  # a key of FEATURE_KINDS
    state: Mapping[str, np.ndarray]  # the keys are part of the model file format

    @cached_property
    def id(self) -> str:
        return digest(self.name, *(self.state[key] for key in sorted(self.state)))

    @cached_property
    def module(self) -> Any:
        import torch

        module = implementation(self.name).Features()
        try:
            module.load_state_dict({key: torch.tensor(value) for key, value in self.state.items()})
        except RuntimeError:
            message = f"The model's {self.name} features are damaged. Save it again."
            raise LabError(message) from None
        return module
