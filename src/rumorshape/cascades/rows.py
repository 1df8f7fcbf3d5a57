"""Event rows with their ids reduced to fingerprints: the form that is linked, spilled and shuffled."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rumorshape.cascades.fingerprints import fingerprints
from rumorshape.events import BATCH
from rumorshape.kernels import threads

_IDS = ("post", "parent", "ancestor", "user")
_NUMBERS = (*_IDS, "time", "source")
#: What `with_fingerprints` gives.
ROWS = pl.Schema({**BATCH, **dict.fromkeys(_IDS, pl.Int64()), "own_id": pl.String(), "above_id": pl.String()})
_NULLS = {name: pl.lit(None, dtype) for name, dtype in ROWS.items()}


def with_fingerprints(batch: pl.DataFrame) -> pl.DataFrame:
    """A reader's batch with `post`, `parent`, `ancestor` and `user` as fingerprints, zero for none.

    A row whose cascade is still unknown keeps the two ids that could come to name it: `own_id`, and
    `above_id`, the highest other post that it points at.
    """
    names = {name: _NULLS[name] for name in ("own_id", "above_id")}
    if batch["cascade"].has_nulls():
        unlinked = pl.col("cascade").is_null()
        pointers = (pl.when(pl.col(name) != pl.col("post")).then(name) for name in ("ancestor", "parent"))
        names = {
            "own_id": pl.when(unlinked).then("post"),
            "above_id": pl.when(unlinked).then(pl.coalesce(pointers)),
        }
    return batch.with_columns(*(pl.Series(name, fingerprints(batch[name])) for name in _IDS), **names)


def without_empty_columns(rows: pl.DataFrame) -> pl.DataFrame:
    """Most columns of `ROWS` say nothing, and need not be stored. `join_rows` brings them back."""
    empty = [
        name
        for name, nulls in zip(rows.columns, rows.null_count().row(0), strict=True)
        if nulls == rows.height
    ]
    unused = ["ancestor"] if "ancestor" in rows and not array_of(rows, "ancestor").any() else []
    return rows.drop({*empty, *unused} - {"post", "line"})


def join_rows(parts: Sequence[pl.DataFrame], jobs: int | None = 1) -> pl.DataFrame:
    """`parts` as one frame with every column of `ROWS`. A column that kernels read is one piece of memory."""
    rows = pl.concat([part.drop(_NUMBERS, strict=False) for part in parts], how="diagonal")
    with ThreadPoolExecutor(threads(jobs)) as pool:
        each = pool.map if len(parts) > 1 and threads(jobs) > 1 else map
        columns = dict(zip(_NUMBERS, each(partial(_joined_column, parts), _NUMBERS), strict=True))
    absent = {name: null for name, null in _NULLS.items() if name not in rows and name not in columns}
    return rows.hstack(list(columns.values())).with_columns(**absent)[ROWS.names()]


def _joined_column(parts: Sequence[pl.DataFrame], name: str) -> pl.Series:
    if len(parts) == 1 and name in parts[0] and not parts[0][name].has_nulls():
        return parts[0][name].rechunk()
    # NumPy asks the system for huge pages, which makes this several times faster than a rechunk.
    values = np.zeros(sum(part.height for part in parts), np.uint32 if name == "source" else np.int64)
    end = 0
    for part in parts:
        end += part.height
        if name in part and part.height:
            column = part[name].to_physical()
            values[end - part.height : end] = (
                column.fill_null(0) if column.has_nulls() else column
            ).to_numpy()
    return pl.Series(name, values).cast(ROWS[name])


def array_of(rows: pl.DataFrame, name: str) -> NDArray[Any]:
    """A column without nulls, uncopied if it can be. It is always read-only, so kernels compile once."""
    values = rows[name].to_physical().to_numpy()
    values.flags.writeable = False
    return values


@cache
def zero_id() -> int:
    """The fingerprint of the id 0, which many tables give as a root's parent."""
    return int(fingerprints(pl.Series(["0"]))[0])
