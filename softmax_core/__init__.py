"""Softmax and linear regression, without the app.

Names load on first use, so that settings and `softmax-lab --help` never wait for torch.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "Dataset": "data.dataset",
    "LabError": "errors",
    "LinearRegressor": "estimators",
    "Run": "training.run",
    "SoftmaxClassifier": "estimators",
    "Split": "data.dataset",
    "TrainConfig": "settings",
    "load_dataset": "loading",
    "load_model": "storage.model_file",
    "predict": "prediction",
    "report": "reporting",
    "save_model": "storage.model_file",
    "train": "training.trainer",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
