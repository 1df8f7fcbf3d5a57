"""What each part of a detector learns from: some cascades, or whole stories, at one horizon."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.stories import Stories
from rumorshape.detector.learning.selection import TrainingSet, suffices, traits_at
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


@dataclass(frozen=True)
class Lesson:
    hours: float
    edges: Edges
    families: tuple[str, ...]
    source: Cascades
    #: Positions in `source`, and row for row with them, where each is cut and what is known of it.
    rows: Ints
    cut: Floats
    examples: Examples
    #: False where the folds split a story, whose own accounts would then give it away.
    may_use_history: bool = True


def cascade_lessons(
    data: TrainingSet, horizons: Sequence[float], edges: Sequence[Edges], method: Method, seed: int
) -> list[Lesson]:
    lessons, left_out, has_tree = [], [], ~data.cascades.info["flat"].to_numpy()
    for hours in horizons:
        traits = traits_at(data.cascades, hours)
        rows = data.judged & (traits.defect == OK)
        if not suffices(data.examples[rows]):
            left_out.append(hours)
            continue
        if suffices(data.examples[large := rows & (traits.posts >= FEWEST_POSTS)]):
            rows = large
        kinds: dict[Edges, Flags] = {}
        if "observed" in edges and suffices(data.examples[rows & has_tree]):
            kinds["observed"] = rows & has_tree
        if "flat" in edges or not kinds:
            kinds["flat"] = rows
        for kind, wanted in kinds.items():
            some = _sample(wanted, data.examples, seed)
            read, cut = families(method, kind == "flat"), np.full(len(some), hours)
            lessons.append(Lesson(hours, kind, read, data.cascades, some, cut, data.examples[some]))
    cause = (
        f"Too few cascades were observed for {listed(left_out)} h: a horizon needs {FEWEST_PER_LABEL} of "
        "each label, from more than one story or week."
    )
    if not lessons:
        raise LabelError(f"{cause} Label more cascades, or give --as-of if collection went on longer.")
    if left_out:
        notes.warning(f"{cause} The detector has the other horizons.")
    return lessons


def labelled_stories(cascades: Cascades) -> Stories | None:
    """The stories that the labels name, if there is a calendar to merge them on."""
    if cascades.labels is None or not (splits.has_stories(cascades) and splits.has_calendar(cascades)):
        return None
    return Stories.of(cascades, cascades.labels["story"].cast(pl.String))


def story_lessons(
    data: TrainingSet, stories: Stories, horizons: Sequence[float], seed: int
) -> Iterator[Lesson]:
    """From the stories of one label that would be judged whole, at each horizon that has enough of them."""
    examples = data.examples[stories.first]
    mixed = np.bincount(stories.number, data.examples.truth != examples.truth[stories.number]) > 0
    kept_whole = np.array_equal(data.examples.group, examples.group[stories.number])
    for hours in horizons:
        cut = np.nan_to_num(stories.noticed_hours) + hours
        wanted = ~mixed & is_scattered(stories, hours) & (traits_at(stories.posts, cut).defect == OK)
        if wanted.sum() >= _FEWEST_STORIES and suffices(examples[wanted]):
            some = _sample(wanted, examples, seed)
            own = replace(examples[some], prior=examples[wanted].counts() / wanted.sum())
            yield Lesson(hours, "flat", ("story",), stories.posts, some, cut[some], own, kept_whole)


def listed(horizons: Sequence[float]) -> str:
    return ", ".join(f"{hours:g}" for hours in horizons)


def _sample(wanted: Flags, examples: Examples, seed: int) -> Ints:
    """Large groups and common labels give up the most."""
    rows = np.flatnonzero(wanted)
    if len(rows) <= MOST_ROWS:
        return rows
    weights = examples[rows].balanced_weights()
    return np.sort(
        np.random.default_rng(seed).choice(rows, MOST_ROWS, replace=False, p=weights / weights.sum())
    )
