"""Models as MessagePack with typed arrays, and the check between a stored array and a kernel."""

from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

_T = TypeVar("_T")

_ARRAY_TYPES = ("|b1", "|u1", "<i4", "<u8", "<f2", "<f4", "<f8")


def encode(model: object) -> bytes:
    return msgspec.msgpack.encode(model, enc_hook=_encode_array)


def decode(data: bytes, kind: type[_T]) -> _T:
    """Only the dataclasses that `kind` names are built, so none of `data` is run."""
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_decode_array)


def require(array: NDArray[Any], dtype: type, *shape: int | None, finite: bool = True) -> None:
    """Raise ValueError unless `array` has this type and shape. None matches any length."""
    fits = array.ndim == len(shape) and all(
        n in (None, length) for n, length in zip(shape, array.shape, strict=True)
    )
    if array.dtype != dtype or not fits:
        raise ValueError(f"an array is {array.dtype}{array.shape}, not {np.dtype(dtype)}{shape}")
    if finite and array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError("an array holds a value that is not finite")


def _encode_array(array: Any) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def _decode_array(_kind: type, stored: Any) -> Any:
    dtype, shape, content = msgspec.convert(stored, tuple[str, list[int], bytes])
    if dtype not in _ARRAY_TYPES:
        raise ValueError(f"an array has the unknown type {dtype!r}")
    # A copy is writable and aligned, like the arrays that the kernels were compiled for.
    return np.frombuffer(content, dtype).reshape(shape).copy()
