"""Altair charts of one cascade. They show in a notebook, and `save` writes PNG or SVG.

`layouts` says how each chart looks, and `tree`, `growth`, `scores` and `features` make its tables. The
pages need only the tables, so Altair, which is slow to import, loads with the first chart function.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rumorshape.charts import embed

if TYPE_CHECKING:
    from rumorshape.charts.fits import fit_chart
    from rumorshape.charts.plots import (
        compartments_chart,
        features_chart,
        growth_chart,
        score_chart,
        tree_chart,
    )

__all__ = [
    "compartments_chart",
    "embed",
    "features_chart",
    "fit_chart",
    "growth_chart",
    "score_chart",
    "tree_chart",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name in __all__:
        module = "fits" if name == "fit_chart" else "plots"
        return getattr(import_module(f"rumorshape.charts.{module}"), name)
    raise AttributeError(f"module 'rumorshape.charts' has no attribute {name!r}")
