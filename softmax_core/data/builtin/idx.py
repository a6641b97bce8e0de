"""IDX, the file format of MNIST and its relatives: a short header, then the bytes."""

import math
import struct

import numpy as np

from softmax_core.errors import LabError

UNSIGNED_BYTES = b"\0\0\x08"


def parse_idx(content: bytes) -> np.ndarray:
    rank = content[3] if len(content) > 3 else 0
    header = 4 + 4 * rank
    if content[:3] != UNSIGNED_BYTES or not 1 <= rank <= 3 or len(content) < header:
        raise LabError("This is not an IDX file of images or labels.")
    shape = struct.unpack(f">{rank}I", content[4:header])
    if not 0 < math.prod(shape) == len(content) - header:
        raise LabError(f"The IDX file is damaged: its size does not fit its shape, {shape}.")
    return np.frombuffer(content, np.uint8, offset=header).reshape(shape).copy()


def format_idx(array: np.ndarray) -> bytes:
    header = UNSIGNED_BYTES + struct.pack(f">B{array.ndim}I", array.ndim, *array.shape)
    return header + array.astype(np.uint8).tobytes()
