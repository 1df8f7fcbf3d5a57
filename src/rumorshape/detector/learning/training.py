"""`train`: from labelled cascades to a detector."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import PurePath
from typing import Any

from rumorshape import forecasting, progress
from rumorshape.cascades import Cascades
from rumorshape.detector.file import layout
from rumorshape.detector.file.archive import Archive
from rumorshape.detector.file.contents import Contents, history_digest
from rumorshape.detector.file.manifest import Manifest, PartEntry
from rumorshape.detector.interface import BUNDLED, Detector
from rumorshape.detector.learning.lessons import (
    Lesson,
    cascade_lessons,
    labelled_stories,
    listed,
    story_lessons,
)
from rumorshape.detector.learning.memory import Memory
from rumorshape.detector.learning.options import HORIZONS, UseOfHistory, check_training_options
from rumorshape.detector.learning.parts import Fitted, fit_part
from rumorshape.detector.learning.selection import TrainingSet, traits_at
from rumorshape.detector.models.history import History
from rumorshape.detector.models.shape import Method
from rumorshape.events import Edges
from rumorshape.features.pinned import PinnedFeatures
from rumorshape.forecasting import Forecaster
from rumorshape.kernels import Ints, threads

__all__ = ["HORIZONS", "UseOfHistory", "adapted", "assemble", "one_blas_thread", "train", "train_unlabelled"]


def train(
    cascades: Cascades,
    *,
    method: Method = "shape",
    history: UseOfHistory = True,
    suspect: str = "false",
    horizons: Sequence[float] = HORIZONS,
    edges: Sequence[Edges] = ("observed", "flat"),
    groups: Ints | None = None,
    withhold: Sequence[str] = (),
    forecaster: Forecaster | bool = True,
    name: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Detector:
    """Train a detector on the cascades that have a label. docs/detector.md has the method.

    Args:
        cascades: With labels attached.
        method: ``shape``, or ``paper`` for gradient boosting on graph and SEIZ features without history.
        history: Also learn from which accounts spread which label, if that helps on later cascades.
        suspect: The label whose probability ranks the queue.
        horizons: In hours. Those for which too few cascades were observed are left out.
        edges: The kinds of edges that it will score. A timing-only part stands in where trees are too few.
        groups: One for each cascade; a group is held out whole. By default stories, else weeks.
        withhold: Labels never to give as a verdict. Only the suspect label can be one.
        forecaster: One to keep; True to adapt the bundled one to these cascades; False for the bundled one.
        name: What reports call it.
        seed: For the folds and the models.
        jobs: Threads; by default one for each core. The result does not depend on it.
    """
    check_training_options(
        method=method,
        history=history,
        suspect=suspect,
        horizons=horizons,
        edges=edges,
        withhold=withhold,
        name=name,
        seed=seed,
    )
    horizons = sorted({float(hours) for hours in horizons})
    data = TrainingSet.of(cascades, horizons, suspect, groups, seed)
    lessons = cascade_lessons(data, horizons, edges, method, seed)
    if method == "shape" and (stories := labelled_stories(data.cascades)):
        lessons += story_lessons(data, stories, [hours for hours in horizons if hours >= 1], seed)

    with one_blas_thread(), ThreadPoolExecutor(threads(jobs)) as pool:
        remembers = history and method == "shape" and data.cascades.account.any()
        memory = Memory(data, max(*horizons, *HORIZONS), pool) if remembers else None

        def fit(lesson: Lesson) -> Fitted:
            some, cut, examples = lesson.source.take(lesson.rows), lesson.cut, lesson.examples
            return fit_part(
                PinnedFeatures.latest(lesson.families).of(some, cut, jobs=1, flat=lesson.edges == "flat"),
                traits_at(some, cut),
                memory.evidence(some, cut, examples) if memory and lesson.may_use_history else None,
                examples,
                same_period=history == "same-period",
                method=method,
                suspect=data.labels.index(suspect),
                seed=seed,
            )

        fitted = []
        with progress.task("Training", len(lessons)) as advance:
            for each in pool.map(fit, lessons):
                fitted.append(each)
                advance(1)

    sources = sorted({PurePath(source.name).name for source in cascades.sources})
    detector = assemble(
        [
            (lesson.hours, lesson.edges, lesson.families, each)
            for lesson, each in zip(lessons, fitted, strict=True)
        ],
        memory.history if memory and any(each.history for each in fitted) else None,
        name=name or f"{method} detector",
        method=method,
        labels=dict(zip(data.labels, data.examples[data.judged].counts().tolist(), strict=True)),
        suspect=suspect,
        withheld=tuple(withhold),
        trained_on=", ".join(sources) if 0 < len(sources) <= 3 else f"{len(data.cascades):,} cascades",
        split=data.split,
        groups=int(data.examples.group.max()) + 1,
        unused=data.unused | ({} if data.judged.all() else {"too small": int((~data.judged).sum())}),
        seed=seed,
        trained_from=data.cascades.info["start"].min(),
        trained_until=data.cascades.info["start"].max(),
    )
    _report_no_signal(detector.describe()["parts"])
    if isinstance(forecaster, Forecaster):
        return detector.with_forecaster(forecaster)
    return adapted(detector, cascades, seed=seed, jobs=jobs) if forecaster else detector


def train_unlabelled(cascades: Cascades, *, name: str | None, seed: int, jobs: int | None) -> Detector:
    """The bundled detector, called `name` if one is given, with its forecaster adapted to `cascades`."""
    detector = Detector.bundled()
    if name:
        detector = Detector(Contents(Archive.open(BUNDLED).repacked({}, name=name), None))
    return adapted(detector, cascades, seed=seed, jobs=jobs)


def adapted(detector: Detector, cascades: Cascades, *, seed: int, jobs: int | None) -> Detector:
    """`detector` with a forecaster learned from `cascades`, if it beats the bundled one on later ones."""
    in_order = cascades.take(cascades.ids.arg_sort().to_numpy())
    own, comparison = forecasting.adapt(in_order, seed=seed, jobs=jobs)
    progress.notes.info(comparison.summary)
    if stories := labelled_stories(in_order):
        told = stories.posts[~stories.alone]
        own = forecasting.adapt(told, stories=True, start=own, seed=seed, jobs=jobs)[0] or own
    return detector if own is None else detector.with_forecaster(own)


def assemble(
    parts: Sequence[tuple[float, Edges, tuple[str, ...], Fitted]], history: History | None, **stated: Any
) -> Detector:
    """A detector of `parts`, each with its horizon, edges and families, and the `stated` manifest."""
    entries = [
        PartEntry(
            hours,
            edges,
            families,
            it.part.scope.fewest_posts,
            it.part.scope.farthest,
            it.shape,
            it.history,
            it.prior,
        )
        for hours, edges, families, it in parts
    ]
    stored = None if history is None else layout.encode(history, layout.History)
    manifest = Manifest(
        families=dict(PinnedFeatures.latest(sorted({name for it in entries for name in it.families})).pins),
        accounts=0 if history is None else len(history.accounts),
        history_digest=None if stored is None else history_digest(stored),
        parts=tuple(entry for entry in entries if "story" not in entry.families),
        story_parts=tuple(entry for entry in entries if "story" in entry.families),
        **stated,
    )
    members = {
        entry.member: layout.encode(it.part, layout.Part)
        for entry, (*_, it) in zip(entries, parts, strict=True)
    }
    return Detector(Contents(Archive.pack(manifest, members), stored))


def one_blas_thread() -> AbstractContextManager[object]:
    """Parts are the unit of parallel work, and BLAS rounds differently on different numbers of threads."""
    # The limit reaches only libraries that are loaded, and the pool's threads should not race to load them.
    for library in (
        "rumorshape.boosting",
        "scipy.linalg",
        "scipy.optimize",
        "scipy.sparse.linalg",
        "scipy.special",
    ):
        import_module(library)
    limit: AbstractContextManager[object] = import_module("threadpoolctl").threadpool_limits(1, "blas")
    return limit


def _report_no_signal(parts: list[dict[str, Any]]) -> None:
    heads = [(part["hours"], part[head]) for part in parts for head in ("shape", "history") if part[head]]
    useless = sorted(
        {hours for hours, _ in heads} - {hours for hours, figures in heads if figures["beats_prior"]}
    )
    if useless:
        progress.notes.warning(
            f"On held-out data the detector does not beat the prior at {listed(useless)} h, so it gives no "
            "verdicts there. More labelled stories may help."
        )
