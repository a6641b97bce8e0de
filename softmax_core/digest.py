"""Content turned into a short name, so that equal things are recognised and damage is noticed."""

import hashlib
import json
from typing import Any

import numpy as np


def digest(*parts: Any) -> str:
    """SHA-256 over arrays, bytes and JSON values. Stored files depend on it never changing."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            total.update(f"{part.dtype.name}{list(part.shape)}".encode())
            total.update(np.ascontiguousarray(part).ravel().data)
        else:
            total.update(
                part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
            )
    return total.hexdigest()
