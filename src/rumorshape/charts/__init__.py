"""Altair charts of one cascade. They show in a notebook, and `save` writes PNG or SVG.

Each kind has a `layout`, which names its tables, and a function that makes those tables. The report
holds each layout once and swaps the tables.
"""

from rumorshape.charts import embed
from rumorshape.charts.deciding import features_chart
from rumorshape.charts.growth import compartments_chart, growth_chart
from rumorshape.charts.horizons import score_chart
from rumorshape.charts.tree import tree_chart

__all__ = ["compartments_chart", "embed", "features_chart", "growth_chart", "score_chart", "tree_chart"]
