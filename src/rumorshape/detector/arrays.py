"""The check that stands between a stored array and a kernel, which trusts its indices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def require(array: NDArray[Any], dtype: type, *shape: int | None, finite: bool = True) -> None:
    """Raise ValueError unless `array` has this type and shape. None matches any length."""
    fits = array.ndim == len(shape) and all(
        n in (None, length) for n, length in zip(shape, array.shape, strict=True)
    )
    if array.dtype != dtype or not fits:
        raise ValueError(f"an array is {array.dtype}{array.shape}, not {np.dtype(dtype)}{shape}")
    if finite and array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError("an array holds a value that is not finite")
