"""How many posts had come by set times, and how long set numbers of them took."""

from rumorshape.features.family import Row
from rumorshape.features.measures import Measure
from rumorshape.features.statistics import DAY, HOUR, MINUTE, ZERO, time_to
from rumorshape.kernels import Floats, kernel


def _reshares(name: str, topic: str, period: str, hours: float) -> Measure:
    title, says = f"the number of reshares in {period}", "{} reshare{s} in " + period
    return Measure(name, topic, title, "count", says=says, needs_hours=hours)


def _growth(name: str, period: str, hours: float) -> Measure:
    title, says = f"growth {period}", "it grew {} " + period
    return Measure(name, "growth", title, "share", says=says, needs_hours=hours)


def _time_to_first(name: str, reshares: str) -> Measure:
    title, says = f"the time to the first {reshares}", f"the first {reshares} took {{}}"
    return Measure(name, "start", title, "seconds", says=says)


def _time_to_share(name: str, share: str) -> Measure:
    title, says = f"the time to {share} of the reshares", share + " of the reshares came within {}"
    return Measure(name, "lifetime", title, "seconds", says=says)


MEASURES = (
    Measure("posts", "size", "the number of posts", "count", says="it reached {} post{s}"),
    _reshares("reshares_5min", "start", "the first 5 minutes", hours=5 / 60),
    _reshares("reshares_1h", "size", "the first hour", hours=1),
    _reshares("reshares_4h", "size", "the first 4 hours", hours=4),
    _growth("growth_15min", "from minute 5 to minute 15", hours=0.25),
    _growth("growth_1h", "from minute 15 to minute 60", hours=1),
    _growth("growth_4h", "from hour 1 to hour 4", hours=4),
    _growth("growth_12h", "from hour 4 to hour 12", hours=12),
    _growth("growth_1d", "from hour 12 to hour 24", hours=24),
    _growth("growth_3d", "from day 1 to day 3", hours=72),
    _time_to_first("time_to_1", "reshare"),
    _time_to_first("time_to_5", "5 reshares"),
    _time_to_first("time_to_10", "10 reshares"),
    _time_to_first("time_to_50", "50 reshares"),
    _time_to_first("time_to_100", "100 reshares"),
    _time_to_share("time_to_quarter", "a quarter"),
    _time_to_share("time_to_half", "half"),
    _time_to_share("time_to_most", "90%"),
    Measure(
        "time_to_last",
        "lifetime",
        "the time to the latest reshare",
        "seconds",
        says="the latest reshare came after {}",
    ),
)


@kernel
def measure(seconds: Floats, row: Row) -> None:
    # These count the root too.
    by_5min = by_15min = by_1h = by_4h = by_12h = by_1d = by_3d = ZERO
    for delay in seconds:
        by_5min += delay <= 5 * MINUTE
        by_15min += delay <= 15 * MINUTE
        by_1h += delay <= HOUR
        by_4h += delay <= 4 * HOUR
        by_12h += delay <= 12 * HOUR
        by_1d += delay <= DAY
        by_3d += delay <= 3 * DAY
    row["posts"] = len(seconds)
    row["reshares_5min"] = by_5min - 1
    row["reshares_1h"] = by_1h - 1
    row["reshares_4h"] = by_4h - 1
    row["growth_15min"] = by_15min / by_5min - 1
    row["growth_1h"] = by_1h / by_15min - 1
    row["growth_4h"] = by_4h / by_1h - 1
    row["growth_12h"] = by_12h / by_4h - 1
    row["growth_1d"] = by_1d / by_12h - 1
    row["growth_3d"] = by_3d / by_1d - 1

    reshares = len(seconds) - 1
    row["time_to_1"] = time_to(seconds, 1.0)
    row["time_to_5"] = time_to(seconds, 5.0)
    row["time_to_10"] = time_to(seconds, 10.0)
    row["time_to_50"] = time_to(seconds, 50.0)
    row["time_to_100"] = time_to(seconds, 100.0)
    row["time_to_quarter"] = time_to(seconds, reshares / 4)
    row["time_to_half"] = time_to(seconds, reshares / 2)
    row["time_to_most"] = time_to(seconds, reshares * 9 / 10)
    row["time_to_last"] = time_to(seconds, float(reshares))
