"""This module makes the arrays that are handed to the solver's C library."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


def aligned_memory(size: int) -> NDArray[np.uint64]:
    """Return at least `size` bytes that are aligned as the library needs them."""
    return np.empty(size // 8 + 1, np.uint64)


def exact(values: ArrayLike, dtype: DTypeLike, *shape: int) -> np.ndarray:
    """Return values as C reads them, or raise an error if they do not fill exactly this shape."""
    return np.require(values, dtype, ["C", "A"]).reshape(shape)
