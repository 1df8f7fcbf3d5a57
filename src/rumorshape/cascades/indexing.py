"""From what a user writes in ``cascades[...]`` to positions."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from rumorshape.errors import OptionError
from rumorshape.kernels import Ints


class NoSuchCascadeError(OptionError, IndexError):
    """A position or an id names no cascade. As an `IndexError`, it also ends a loop over the cascades."""


class NotAnArrayError(OptionError, TypeError):
    """Cascades were given to something that takes a table of numbers."""


def positions_of(key: Any, ids: pl.Series) -> Ints:
    """The positions in `ids` that `key` chooses: a position, an id, a list of either, a slice or a mask."""
    if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:  # as scikit-learn indexes rows
        key = key[0]
    if isinstance(key, slice):
        return np.arange(*key.indices(len(ids)))
    if isinstance(key, pl.Series) and key.dtype == pl.Boolean:
        key = key.fill_null(False)  # as in a filter: ``labels["label"] == "false"`` is null with no label
    values = np.atleast_1d(key)
    if values.dtype.kind == "b":
        if values.shape != (len(ids),):
            raise OptionError(
                f"The mask has {values.size:,} values for {len(ids):,} cascades. Give one for each."
            )
        return np.flatnonzero(values)
    if values.dtype.kind in "UO" and all(isinstance(value, str) for value in values):
        return _positions_of_ids(pl.Series("cascade", values.tolist(), pl.String), ids)
    return checked_positions(values, len(ids))


def checked_positions(positions: ArrayLike, count: int) -> Ints:
    """`positions` as numbers from 0 to below `count`. A negative one counts from the end."""
    values = np.atleast_1d(positions)
    if values.size == 0:
        return np.empty(0, np.int64)
    if values.dtype.kind not in "iu" or values.ndim > 1:
        raise OptionError(
            f"Positions are a list of whole numbers, not of values like {values.tolist()[0]!r}. "
            "To choose by id or by mask, write cascades[...]."
        )
    lowest, highest = int(values.min()), int(values.max())
    if lowest < -count or highest >= count:
        raise NoSuchCascadeError(
            f"There is no position {highest if highest >= count else lowest} among {count:,} cascades. "
            "To choose by id, give it as text."
        )
    values = values.astype(np.int64, copy=False)
    return values % count if lowest < 0 else values


def _positions_of_ids(wanted: pl.Series, ids: pl.Series) -> Ints:
    known = ids.to_frame("cascade").with_row_index("position").filter(ids.is_in(wanted.implode()))
    found = wanted.to_frame().join(
        known.unique("cascade", keep="first"), on="cascade", how="left", maintain_order="left"
    )
    if found["position"].has_nulls():
        absent = wanted.filter(found["position"].is_null())[0]
        raise NoSuchCascadeError(
            f"There is no cascade {absent!r}. Give an id from `cascades.ids`, like {ids.first()!r}."
        )
    return found["position"].to_numpy().astype(np.int64)
