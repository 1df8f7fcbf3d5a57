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

# How a reason states a value that has a unit.
_STATEMENTS = {
    "posts": "it reached {} posts",
    "reshares_5min": "{} reshares in the first 5 minutes",
    "reshares_1h": "{} reshares in the first hour",
    "reshares_4h": "{} reshares in the first 4 hours",
    "growth_15min": "it grew {} from minute 5 to minute 15",
    "growth_1h": "it grew {} from minute 15 to minute 60",
    "growth_4h": "it grew {} from hour 1 to hour 4",
    "growth_12h": "it grew {} from hour 4 to hour 12",
    "growth_1d": "it grew {} from hour 12 to hour 24",
    "growth_3d": "it grew {} from day 1 to day 3",
    "time_to_1": "the first reshare took {}",
    **{f"time_to_{count}": f"the first {count} reshares took {{}}" for count in (5, 10, 50, 100)},
    "time_to_quarter": "a quarter of the reshares came within {}",
    "time_to_half": "half of the reshares came within {}",
    "time_to_most": "90% of the reshares came within {}",
    "time_to_last": "the latest reshare came after {}",
    "gap_usual": "posts usually came {} apart",
    "peak_minute": "{} reshares in the busiest minute",
    "peak_start": "the busiest 10 minutes began after {}",
    "returning_share": "{} of posts came from accounts that had already posted",
    "author_share": "{} of reshares came from the original's author",
    "direct_share": "{} of reshares came straight from the original",
    "indirect_reshares": "{} reshares of reshares",
    "early_direct_share": "{} of the first 50 reshares came straight from the original",
    "passed_on_share": "{} of reshares were reshared in turn",
    "indirect_passed_on": "{} of reshares of reshares were passed on again",
    "fork_share": "{} of reshares were passed on 2 to 4 times",
    "hub_share": "{} of reshares were passed on 5 times or more",
    "top_hub_share": "{} of reshares came through one amplifier",
    "direct_wait": "reshares of the original usually came after {}",
    "indirect_wait": "a reshare was usually passed on after {}",
    "time_to_indirect": "the first reshare of a reshare came after {}",
    "self_share": "{} of reshares were of the account's own post",
}
# An index without a unit means nothing to a reader, so a reason compares it: when low, and when high.
_COMPARISONS = {
    "delay_spread": ("reshares were packed closer in time", "reshares were more strung out in time"),
    "delay_skew": ("fewer stragglers came long after the rest", "more stragglers came long after the rest"),
    "gap_spread": ("the pauses between posts were more alike", "the pauses between posts varied more"),
    "gap_memory": ("quick and slow posts were more mixed", "quick and slow spells were more distinct"),
    "gap_trend": ("it slowed down less steadily", "it slowed down more steadily"),
    "burstiness": ("posts came more evenly", "posts came in sharper bursts"),
    "revival": ("it revived less after lulls", "it revived more strongly after a lull"),
    "roughness": ("its pace changed more smoothly", "its pace changed more abruptly"),
    "depth_mean": ("reshares stayed closer to the original", "reshares ran in longer chains"),
    "branch_concentration": ("it spread over more separate branches", "a few branches carried more of it"),
    "direct_wait_spread": (
        "reshares of the original were packed closer in time",
        "reshares of the original were more strung out in time",
    ),
    "indirect_wait_spread": (
        "the waits before reshares were passed on were more alike",
        "the waits before reshares were passed on varied more",
    ),
}

_TIME_UNITS = (("d", 86400, 2), ("h", 3600, 1.5), ("min", 60, 1.5))


def measure(column: str) -> Measure:
    """The words for a feature. Those without an entry are the SEIZ fit's, which go by their symbols."""
    return _MEASURES.get(column) or Measure(column, "seiz", f"the SEIZ fit's {column}")


def clause(measure: Measure, value: float, typical: str, below: float) -> str:
    """One reason. `below` is the share of training cascades with a lower value."""
    if comparison := _COMPARISONS.get(measure.name):
        return f"{comparison[below > 0.5]} than in {max(below, 1 - below):.0%} of training cascades"
    statement = _STATEMENTS.get(measure.name, measure.title + " is {}").format(show(value, measure.unit))
    if statement.startswith("1 reshares"):
        statement = statement.replace("reshares", "reshare", 1)
    return f"{statement} (typical: {typical})"


def history_clause(known: int, effect: float, suspect: str) -> str:
    return (
        f"{known:,} of its accounts spread earlier labelled cascades, and their record points "
        f"{'toward' if effect > 0 else 'away from'} {suspect}"
    )


def show(value: float, unit: Unit) -> str:
    """A value as a person would say it: ``9 h``, ``35%``, ``1,200``."""
    if unit == "count":
        return f"{value:,.0f}"
    if unit == "share":
        return f"{_rounded(100 * value)}%"
    if unit == "number":
        return f"{value:.2g}" if abs(value) < 10 else f"{value:,.0f}"
    seconds = value * 60 if unit == "minutes" else value
    for name, length, least in _TIME_UNITS:
        if seconds >= least * length:
            return f"{_rounded(seconds / length)} {name}"
    return f"{_rounded(seconds)} s"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 else f"{round(value, 1):g}"
