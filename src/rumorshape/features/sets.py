"""The families of features, and the named sets of them that users ask for."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from rumorshape import epidemic
from rumorshape.cascades import Cascades
from rumorshape.features import graph, structure, timing
from rumorshape.features.family import Family
from rumorshape.kernels import Floats


def _fitted(model: str, prefix: str) -> Family:
    names = {parameter: prefix + parameter for parameter in epidemic.PARAMETERS[model]}
    return Family(tuple(names.values()), 1, partial(_parameters, model, names))


def _parameters(
    model: str, names: dict[str, str], cascades: Cascades, hours: Floats, jobs: int | None
) -> pl.DataFrame:
    return epidemic.fit(cascades, model, hours, jobs).select(list(names)).rename(names)


FAMILIES = {
    "graph": graph.FAMILY,
    "si": _fitted("si", "si_"),
    "seiz": _fitted("seiz", ""),
    "timing": timing.FAMILY,
    "structure": structure.FAMILY,
}

SETS = {
    **{name: (name,) for name in FAMILIES},
    "paper": ("graph", "seiz"),
    "shape": ("graph", "timing", "structure"),
    "all": tuple(FAMILIES),
}


def extract(
    cascades: Cascades, families: Sequence[str], hours: float | Floats, jobs: int | None = None
) -> pl.DataFrame:
    """The columns of `families`, one row per cascade, from its posts up to `hours`."""
    each = np.full(len(cascades), hours, np.float64)
    tables = (FAMILIES[name].compute(cascades, each, jobs) for name in families)
    return pl.DataFrame([column for table in tables for column in table])
