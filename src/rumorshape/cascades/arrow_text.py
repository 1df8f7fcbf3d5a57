"""The bytes of a Polars column of text, for kernels to read in place.

Polars hands them over through Arrow's C stream interface, as a 16-byte view of each string: its length, and
then either its first 12 bytes or the buffer and position where it lies. Joining the strings into one
array instead takes several times as long as everything that is then done with them.
"""

import ctypes
from collections.abc import Iterator
from ctypes import CFUNCTYPE, POINTER, c_int, c_int64, c_void_p
from types import SimpleNamespace
from typing import Any

import numpy as np
import polars as pl

from rumorshape.kernels import Bytes, Flags, Indices, Ints, kernel

_VIEW_BYTES, _LONGEST_IN_VIEW = 16, 12
#: Few enough for their positions to stay in the processor's cache.
_ROWS_AT_ONCE = 1 << 15


class _ArrowArray(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
        ("buffers", POINTER(c_void_p)),
        ("children", c_void_p),
        ("dictionary", c_void_p),
        ("release", CFUNCTYPE(None, c_void_p)),
        ("private_data", c_void_p),
    )


class _ArrowStream(ctypes.Structure):
    _fields_ = (
        ("get_schema", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
    )


class _ArrowSchema(ctypes.Structure):
    _fields_ = (
        ("format", ctypes.c_char_p),
        *((name, c_void_p) for name in ("name", "metadata")),
        *((name, c_int64) for name in ("flags", "n_children")),
        *((name, c_void_p) for name in ("children", "dictionary")),
        ("release", CFUNCTYPE(None, c_void_p)),
        ("private_data", c_void_p),
    )


_capsule_address = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def spans_of(text: pl.Series) -> Iterator[tuple[slice, Bytes, Ints, Indices]]:
    """Some rows at a time: which ones, the memory, and where each starts in it and how long it is.

    A null has length 0. Only `word_at` may read the memory, and only until the next rows are asked for.
    """
    first = 0
    for chunk in _chunks(text.cast(pl.String)):
        validity, views, *buffers = (chunk.buffers[at] or 0 for at in range(chunk.n_buffers - 1))
        views += _VIEW_BYTES * chunk.offset
        sizes = _array(chunk.buffers[chunk.n_buffers - 1], 8 * len(buffers)).view(np.int64)
        starts, sizes = np.array([views, *buffers]), np.append(_VIEW_BYTES * chunk.length, sizes)
        # A kernel takes one array, so this one reaches from the first buffer to the last, gaps and all.
        lowest = int(starts[sizes > 0].min())
        memory = _array(lowest, int((starts + sizes)[sizes > 0].max()) - lowest)
        fields = _array(views, _VIEW_BYTES * chunk.length).view(np.int32)
        valid = np.ones(chunk.length, np.bool_)
        if validity:
            bits = _array(validity, (chunk.offset + chunk.length + 7) // 8)
            valid = np.unpackbits(bits[chunk.offset // 8 :], bitorder="little")[chunk.offset % 8 :].view(
                np.bool_
            )
        for row in range(0, chunk.length, _ROWS_AT_ONCE):
            end = min(row + _ROWS_AT_ONCE, chunk.length)
            yield slice(first + row, first + end), memory, *_locate(fields, valid, starts - lowest, row, end)
        first += chunk.length


def _chunks(text: pl.Series) -> Iterator[Any]:
    capsule = text.__arrow_c_stream__()
    address = _capsule_address(capsule, b"arrow_array_stream")
    stream, schema, chunk = _ArrowStream.from_address(address), _ArrowSchema(), _ArrowArray()
    if stream.get_schema(address, ctypes.byref(schema)):
        raise RuntimeError("Polars did not describe a column of text.")
    layout = schema.format
    schema.release(ctypes.byref(schema))
    if layout != b"vu":
        raise RuntimeError(f"This version of Polars lays text out as {layout!r}, and not as views.")
    while not stream.get_next(address, ctypes.byref(chunk)) and chunk.release:
        try:
            if chunk.length:
                yield chunk
        finally:
            chunk.release(ctypes.byref(chunk))


def _array(address: int | None, size: int) -> Bytes:
    if not size:
        return np.zeros(0, np.uint8)
    # Not a ctypes array, whose type would be made anew and kept for each size.
    interface = {"data": (address, False), "shape": (size,), "typestr": "|u1", "version": 3}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


@kernel
def _locate(fields: Indices, valid: Flags, buffers: Ints, first: int, end: int) -> tuple[Ints, Indices]:
    """`buffers` holds where the views start, and then where each buffer of longer strings does."""
    start, length = np.zeros(end - first, np.int64), np.zeros(end - first, np.int32)
    for row in range(first, end):
        if valid[row]:
            length[row - first] = fields[4 * row]
            if fields[4 * row] <= _LONGEST_IN_VIEW:
                start[row - first] = buffers[0] + _VIEW_BYTES * row + 4
            else:
                start[row - first] = buffers[1 + fields[4 * row + 2]] + fields[4 * row + 3]
    return start, length


@kernel
def word_at(memory: Bytes, start: int, length: int, offset: int) -> np.uint64:
    """Eight bytes of a string from `offset`, which is inside it, as a little-endian number padded with zeros.

    It always loads eight bytes: the string's last eight, or for a shorter string, those of its view.
    """
    back = max(min(offset + 8 - length, offset), 0)
    word = np.uint64(0)
    for byte in range(8):  # a constant trip count, which LLVM turns into one load
        word |= np.uint64(memory[np.uint64(start + offset - back + byte)]) << np.uint64(8 * byte)
    past_end = np.uint64(8 * max(offset + 8 - length, 0))
    return (word >> np.uint64(8 * back)) << past_end >> past_end
