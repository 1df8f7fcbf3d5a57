"""Which parts a detector gets, and the cascades or whole stories that each one learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.stories import Stories
from rumorshape.detector.file.manifest import STORY_FAMILIES
from rumorshape.detector.learning.training_set import TrainingSet, can_train_a_part, traits_at
from rumorshape.detector.models.examples import FEWEST_PER_LABEL, Examples
from rumorshape.detector.models.scattered import is_scattered
from rumorshape.detector.models.scope import FEWEST_POSTS, OK
from rumorshape.detector.models.shape import Method, families
from rumorshape.errors import LabelError
from rumorshape.events import Edges
from rumorshape.kernels import Flags, Floats, Ints
from rumorshape.progress import notes
from rumorshape.validation import splits

#: A part learns from a sample of this many. More add little to models this small.
MOST_ROWS = 12_000
_FEWEST_STORIES = 40
_SHORTEST_STORY_HOURS = 1.0


class PartKind(NamedTuple):
    """What tells one part of a detector from the others."""

    hours: float
    edges: Edges
    #: The feature families that the part reads.
    families: tuple[str, ...]


@dataclass(frozen=True)
class PartData:
    """What one part learns from."""

    kind: PartKind
    #: Cascades, or stories that are each merged into one row. Parts share it, so it is not cut to `rows`.
    source: Cascades
    #: Positions in `source`. The next two fields are row for row with these.
    rows: Ints
    #: How long after its first post each row is cut.
    cut_hours: Floats
    examples: Examples
    #: False where the folds split a story, whose own accounts would then give its label away.
    may_use_history: bool = True


def cascade_part_data(
    training: TrainingSet, horizons: Sequence[float], edges: Sequence[Edges], method: Method, seed: int
) -> list[PartData]:
    """For each horizon and kind of edges that enough cascades were observed for."""
    parts, left_out = [], []
    for hours in horizons:
        rows_by_edges = _rows_by_edges(training, hours, edges)
        if not rows_by_edges:
            left_out.append(hours)
        for part_edges, wanted in rows_by_edges.items():
            kind = PartKind(hours, part_edges, families(method, part_edges == "flat"))
            rows = _sample(wanted, training.examples, seed)
            parts.append(
                PartData(kind, training.cascades, rows, np.full(len(rows), hours), training.examples[rows])
            )
    cause = (
        f"Too few cascades were observed for {listed_hours(left_out)}: a horizon needs {FEWEST_PER_LABEL} of "
        "each label, from more than one story or week."
    )
    if not parts:
        raise LabelError(f"{cause} Label more cascades, or give --as-of if collection went on longer.")
    if left_out:
        notes.warning(f"{cause} The detector has the other horizons.")
    return parts


def _rows_by_edges(training: TrainingSet, hours: float, edges: Sequence[Edges]) -> dict[Edges, Flags]:
    """The cascades for each part at this horizon. Where too few have a tree, a flat part stands in."""
    examples, traits = training.examples, traits_at(training.cascades, hours)
    usable = training.large_enough & (traits.defect == OK)
    if not can_train_a_part(examples[usable]):
        return {}
    large_by_then = usable & (traits.posts >= FEWEST_POSTS)
    if can_train_a_part(examples[large_by_then]):
        usable = large_by_then
    with_tree = usable & ~training.cascades.info["flat"].to_numpy()
    rows: dict[Edges, Flags] = {}
    if "observed" in edges and can_train_a_part(examples[with_tree]):
        rows["observed"] = with_tree
    if "flat" in edges or not rows:
        rows["flat"] = usable
    return rows


def labelled_stories(cascades: Cascades) -> Stories | None:
    """The stories that the labels name, if there is a calendar to merge their cascades on."""
    if cascades.labels is None or not (splits.has_stories(cascades) and splits.has_calendar(cascades)):
        return None
    return Stories.of(cascades, cascades.labels["story"].cast(pl.String))


def story_part_data(training: TrainingSet, horizons: Sequence[float], seed: int) -> Iterator[PartData]:
    """For each horizon that has enough scattered stories whose cascades all have one label."""
    stories = labelled_stories(training.cascades)
    if stories is None:
        return
    of_cascades = training.examples
    examples = of_cascades[stories.first]
    has_one_label = np.bincount(stories.number, of_cascades.truth != examples.truth[stories.number]) == 0
    held_out_whole = np.array_equal(of_cascades.group, examples.group[stories.number])
    for hours in horizons:
        if hours < _SHORTEST_STORY_HOURS:
            continue
        cut_hours = np.nan_to_num(stories.noticed_hours) + hours
        wanted = (
            has_one_label & is_scattered(stories, hours) & (traits_at(stories.posts, cut_hours).defect == OK)
        )
        if wanted.sum() >= _FEWEST_STORIES and can_train_a_part(examples[wanted]):
            rows = _sample(wanted, examples, seed)
            prior = examples[wanted].rows_per_label() / wanted.sum()
            yield PartData(
                kind=PartKind(hours, "flat", STORY_FAMILIES),
                source=stories.posts,
                rows=rows,
                cut_hours=cut_hours[rows],
                examples=replace(examples[rows], prior=prior),
                may_use_history=held_out_whole,
            )


def listed_hours(horizons: Sequence[float]) -> str:
    return ", ".join(f"{hours:g}" for hours in horizons) + " h"


def _sample(wanted: Flags, examples: Examples, seed: int) -> Ints:
    """Up to `MOST_ROWS` of the `wanted` rows. Large groups and common labels lose the most."""
    rows = np.flatnonzero(wanted)
    if len(rows) <= MOST_ROWS:
        return rows
    weights = examples[rows].balanced_weights()
    chosen = np.random.default_rng(seed).choice(rows, MOST_ROWS, replace=False, p=weights / weights.sum())
    return np.sort(chosen)
