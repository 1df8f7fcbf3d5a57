"""The statistics of held-out queues of mixed ages: what their tops catch, and how good the forecasts are."""

import numpy as np
import polars as pl

from rumorshape.kernels import Floats
from rumorshape.validation import ages, baselines
from rumorshape.validation.intervals import Statistics, estimate
from rumorshape.validation.resampling import Resamples, share

TOP_SHARE = 0.1
#: Precision is measured among this many rows from the top.
TOP_ROWS = (10, 50)
#: What each order sorts by, highest first. Ties share their places, so a constant is a random order.
ORDERS = {
    "priority": pl.col("priority"),
    "expected": pl.col("expected"),
    "suspicion": pl.col("suspicion"),
    "fastest": pl.col("last_hour"),
    "biggest": pl.col("posts"),
    "random": pl.col("posts") * 0,
}
PLAIN_RULES = ("fastest", "biggest")

#: The column that each kind of band cuts, and the lowest value and the name of each band.
_BANDS = {
    "by_age": ("hours", {0: "under 1 h", 1: "1 to 4 h", 4: "4 to 16 h", 16: "16 h or more"}),
    "by_size": ("posts", {0: "under 20 posts", 20: "20 to 99 posts", 100: "100 posts or more"}),
}


def measure_queues(rows: pl.DataFrame, suspect: str, seed: int) -> Statistics:
    """``queue`` and ``forecast``. A cascade's rows are resampled together, with the rest of its group."""
    cascade = rows["cascade"].rank("dense").to_numpy().astype(np.int64) - 1
    groups = np.zeros(cascade.max() + 1, np.int64)
    groups[cascade] = rows["group"].to_numpy()

    def measure(resamples: Resamples) -> Statistics:
        return {
            "queue": _queue(rows, suspect, resamples[cascade]) | {"cascades": len(groups)},
            "forecast": _forecast(rows, resamples[cascade]),
        }

    return estimate(measure, groups, seed)


def _queue(rows: pl.DataFrame, suspect: str, resamples: Resamples) -> Statistics:
    is_suspect = (rows["label"] == suspect).to_numpy()
    at_stake = rows["later_posts"].to_numpy() * is_suspect
    values, draw = np.column_stack([at_stake, is_suspect]).astype(np.float64), rows["draw"].to_numpy()
    queues = [np.flatnonzero(draw == each) for each in np.unique(draw)]
    lengths = np.array([resamples[queue].total(1) for queue in queues])

    def top(score: Floats, places: Floats) -> tuple[Floats, Floats]:
        """Of the top `places` of each queue together: the share of the posts at stake, and the precision."""
        posts, suspects = np.sum(
            [
                resamples[it].top_totals(score[it], values[it], room)
                for it, room in zip(queues, places, strict=True)
            ],
            axis=0,
        )
        return share(posts, resamples.total(at_stake)), share(suspects, places.sum(axis=0))

    orders: Statistics = {}
    for name, key in ORDERS.items():
        score = rows.select(key.cast(pl.Float64)).to_series().to_numpy()
        caught, precision = top(score, TOP_SHARE * lengths)
        orders[name] = {"caught": caught, "precision": precision}
        orders[name] |= {f"precision_at_{k}": top(score, np.minimum(lengths, k))[1] for k in TOP_ROWS}
        if name != "priority":
            orders[name]["priority_lead"] = orders["priority"]["caught"] - caught
    plain = max(PLAIN_RULES, key=lambda name: orders[name]["caught"][0])
    return {
        "rows": rows.height,
        "later_suspect_posts": int(at_stake.sum()),
        "orders": orders,
        "better_plain_rule": plain,
        "times_plain_rule": share(orders["priority"]["caught"], orders[plain]["caught"]),
    }


def _forecast(rows: pl.DataFrame, resamples: Resamples) -> Statistics:
    hours, posts, later = (rows[name].to_numpy() for name in ("hours", "posts", "later_posts"))
    plain = baselines.by_constant_factor(np.log2(hours / ages.YOUNGEST_HOURS).astype(np.int64), posts, later)
    error, plain_error = (np.log2((1 + it) / (1 + later)) ** 2 for it in (rows["median"].to_numpy(), plain))
    covered = ((rows["low"] <= rows["later_posts"]) & (rows["later_posts"] <= rows["high"])).to_numpy()

    def among(counted: Floats) -> Statistics:
        return {
            "rows": int(counted.sum()),
            "msle": resamples.mean(error, counted),
            "plain_msle": resamples.mean(plain_error, counted),
            "msle_lead": resamples.mean(plain_error - error, counted),
            "coverage": resamples.mean(covered, counted),
        }

    statistics = among(np.ones(rows.height))
    for kind, (column, names) in _BANDS.items():
        band = np.searchsorted(list(names), rows[column].to_numpy(), "right") - 1
        statistics[kind] = {
            name: among((band == number) * 1.0)
            for number, name in enumerate(names.values())
            if number in band
        }
    return statistics
