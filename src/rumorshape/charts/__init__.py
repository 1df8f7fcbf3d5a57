"""Altair charts of one cascade. They show in a notebook, and `save` writes PNG or SVG.

`layouts` says how each chart looks, and `tree`, `growth`, `horizons` and `deciding` make its tables. The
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


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"rumorshape.charts.{'fits' if name == 'fit_chart' else 'plots'}"), name)
    raise AttributeError(f"module 'rumorshape.charts' has no attribute {name!r}")
