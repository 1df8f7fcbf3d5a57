"""The queue's columns and its order, defined once for every interface."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import polars as pl

from rumorshape.checks import check_choice
from rumorshape.errors import OptionError
from rumorshape.events import TIME
from rumorshape.scoring import Rank

_TEXT, _COUNT, _NUMBER = pl.String(), pl.Int64(), pl.Float64()


@dataclass(frozen=True)
class QueueColumn:
    name: str
    dtype: pl.DataType
    meaning: str


def queue_columns(labels: Sequence[str], *, stories: bool = False, text: bool = False) -> list[QueueColumn]:
    """The columns of `score`, in order, for a detector with these labels.

    >>> [column.name for column in queue_columns(["false", "true"])][:7]
    ['cascade', 'posts', 'hours', 'edges', 'status', 'p_false', 'p_true']
    """
    cascade = [("cascade", _TEXT, "The cascade's id")]
    story = [
        ("story", _TEXT, "The story's name, or the id of a cascade that has no story"),
        ("cascades", _COUNT, "How many of its cascades were judged"),
    ]
    judgement = [
        ("posts", _COUNT, "The posts that the detector judged: those within `hours`"),
        ("hours", _NUMBER, "The horizon at which the detector judged it"),
        ("edges", _TEXT, "`observed`, or `flat` where only the timing was used"),
        ("status", _TEXT, "`ok`, or why it is out of the detector's scope"),
        *((f"p_{label}", _NUMBER, f"The probability of the label {label}") for label in labels),
        ("likely", _TEXT, "The most probable label"),
        ("verdict", _TEXT, "The suspect label where that can be trusted, else `undecided`"),
        ("why", _TEXT, "What put the row where it is"),
        ("base_rate", _NUMBER, "The share of the suspect label that the probabilities assume"),
    ]
    spread = [
        (
            "priority",
            _NUMBER,
            "`to_come` times the suspect label's probability, or the base rate without one",
        ),
        ("to_come", _NUMBER, "The expected number of further posts within `--ahead`"),
        ("to_come_low", _NUMBER, "The low end of an 80% interval for them"),
        ("to_come_high", _NUMBER, "The high end of that interval"),
        ("posts_now", _COUNT, "Its posts in the input, within `age_hours`"),
        ("posts_last_hour", _COUNT, "Its reshares and replies in the last hour of those"),
        ("platform_count", _COUNT, "Its reshares and replies by the platform's own count, if it gives one"),
        ("age_hours", _NUMBER, "Its age when observation ended, or at `--horizon`; null if it is complete"),
        ("posted", TIME, "When its root was posted; for a story, its onset"),
        ("platform", _TEXT, "Where it was posted, if the input says"),
        ("link", _TEXT, "The address of its root"),
    ]
    words = [("author", _TEXT, "The root's author"), ("text", _TEXT, "The root's opening words")]
    columns = [*(story if stories else cascade), *judgement, *spread, *(words if text else [])]
    return [QueueColumn(*column) for column in columns]


def sort_queue(queue: pl.DataFrame, suspect: str, rank: Rank = "priority") -> pl.DataFrame:
    """Put rows in the queue's order, for example after joining the results of separate calls.

    In scope first, then by the suspect label's probability, then by id. With ``priority``, that only breaks
    ties in priority, and the larger of two equally suspect rows comes first.

    >>> queue = rs.score("examples/simulated.csv")
    >>> sort_queue(queue.reverse(), "false").equals(queue)
    True
    """
    check_choice("rank", rank, get_args(Rank))
    if f"p_{suspect}" not in queue.columns:
        raise OptionError(f"suspect is {suspect!r}, but the queue has no column p_{suspect}.")
    if queue.height < 2:
        return queue
    keys = [pl.col("status") != "ok", -pl.nth(queue.columns.index(f"p_{suspect}"))]
    if rank == "priority":
        keys = [-pl.col("priority"), *keys, -pl.max_horizontal("posts_now", "platform_count")]
    # Most of a real feed ties on every key. NumPy's stable sort passes over such rows faster than Polars.
    name = "cascade" if "cascade" in queue.columns else "story"
    by_name = queue.select(pl.arg_sort_by(name, maintain_order=True)).to_series().to_numpy()
    columns = queue.select(key.alias(str(place)) for place, key in enumerate(keys))
    # It takes the main key last, and puts nulls, which become NaN, at the end.
    order = np.lexsort([column.to_numpy()[by_name] for column in reversed(columns.get_columns())])
    return queue[by_name[order]]
