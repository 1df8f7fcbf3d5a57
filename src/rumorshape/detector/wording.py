"""Features in plain words."""

from rumorshape.features import structure, timing
from rumorshape.features.measures import Measure, Unit

_PAPER = (
    Measure("users", "size", "the number of accounts", "count"),
    Measure("average_degree", "size", "the mean number of reshares of a post"),
    Measure("root_degree", "direct", "the number of reshares of the root", "count"),
    Measure("structural_virality", "depth", "the mean number of hops between two posts"),
    Measure("root_closeness", "depth", "the root's closeness to the other posts"),
    Measure("mean_closeness", "depth", "the posts' mean closeness to each other"),
    Measure("max_hops", "depth", "the number of hops in the longest chain", "count"),
    Measure("level0_nodes", "direct", "the number of posts one hop from the root", "count"),
    Measure("level1_nodes", "indirect", "the number of posts two hops from the root", "count"),
    Measure("level0_mean_minutes", "direct time", "the mean delay one hop from the root", "minutes"),
    Measure("level1_mean_minutes", "indirect time", "the mean delay two hops from the root", "minutes"),
    Measure("level0_minutes_per_user", "direct time", "the delay per account at one hop", "minutes"),
    Measure("level1_minutes_per_user", "indirect time", "the delay per account at two hops", "minutes"),
)
_MEASURES = {measure.name: measure for measure in (*timing.MEASURES, *structure.MEASURES, *_PAPER)}

_TIME_UNITS = (("d", 86400, 2), ("h", 3600, 1.5), ("min", 60, 1.5))


def measure(column: str) -> Measure:
    """The words for a feature. Those without an entry are the SEIZ fit's, which go by their symbols."""
    return _MEASURES.get(column) or Measure(column, "seiz", f"the SEIZ fit's {column}")


def show(value: float, unit: Unit) -> str:
    """A value as a person would say it: ``9 h``, ``35%``, ``1,200``."""
    if unit == "count":
        return f"{value:,.0f}"
    if unit == "share":
        return f"{_rounded(100 * value)}%"
    if unit == "number":
        return f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"
    seconds = value * 60 if unit == "minutes" else value
    for name, length, least in _TIME_UNITS:
        if seconds >= least * length:
            return f"{_rounded(seconds / length)} {name}"
    return f"{_rounded(seconds)} s"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 else f"{round(value, 1):g}"
