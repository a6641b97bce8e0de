"""Inputs that are nearly all zeros, as the features of a text are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from softmax_core.errors import LabError

MAX_DENSE_CELLS = 250_000_000  # 1 GB of float32


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Stands in for an (N, features) array. Any rows that are picked from it come out dense."""

    csr: Any  # a float32 scipy.sparse.csr_array, for those who can compute on it as it is
    ndim, dtype = 2, np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return self.csr.shape

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """All that is stored."""
        return self.csr.data, self.csr.indices, self.csr.indptr

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> np.ndarray:
        rows, columns = index if isinstance(index, tuple) else (index, slice(None))
        if isinstance(rows, int | np.integer):
            return self.csr[[rows]].toarray()[0, columns]
        return np.asarray(SparseRows(self.csr[rows]))[:, columns]

    def __matmul__(self, other: np.ndarray) -> np.ndarray:
        return self.csr @ other

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self.size > MAX_DENSE_CELLS:
            raise LabError(
                f"{len(self):,} texts with {self.shape[1]:,} features are too many for anything "
                "but the exact optimizer. Choose that, or use fewer rows."
            )
        return np.asarray(self.csr.toarray(), dtype)

    def reshape(self, *_: int) -> "SparseRows":
        """Callers flatten each sample, and these are flat already."""
        return self
