"""`train`: from labelled cascades to a detector."""

import hashlib
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import PurePath
from typing import get_args

import numpy as np

from rumorshape import progress
from rumorshape.cascades import Cascades
from rumorshape.detector.archive import Archive
from rumorshape.detector.assessment import measure
from rumorshape.detector.history import EXPERTS, Evidence, History, Spreaders
from rumorshape.detector.interface import Detector
from rumorshape.detector.manifest import FamilyEntry, Figures, Manifest, PartEntry
from rumorshape.detector.part import Head, Part, fit_part
from rumorshape.detector.scope import OK
from rumorshape.detector.selection import FEWEST_PER_LABEL, TrainingSet, traits_at
from rumorshape.detector.shape import Method, families
from rumorshape.errors import LabelError, OptionError
from rumorshape.events import Edges
from rumorshape.features.sets import FAMILIES
from rumorshape.kernels import Flags, Ints, threads
from rumorshape.validation import metrics

#: In hours.
HORIZONS = (1.0, 4.0, 24.0, 48.0, 72.0, 120.0, 240.0)
_LONGEST_HORIZON = 1e6


def train(
    cascades: Cascades,
    *,
    method: Method = "shape",
    history: bool = True,
    suspect: str = "false",
    horizons: Sequence[float] = HORIZONS,
    edges: Sequence[Edges] = ("observed", "flat"),
    groups: Ints | None = None,
    withhold: Sequence[str] = (),
    name: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Detector:
    """Train a detector on the cascades that have a label. docs/detector.md has the method.

    Args:
        cascades: With labels attached.
        method: ``shape``, or ``paper`` for gradient boosting on graph and SEIZ features without history.
        history: Also learn from which accounts spread which label, where the cascades have accounts.
        suspect: The label whose probability ranks the queue.
        horizons: In hours. Those for which too few cascades were observed are left out.
        edges: The kinds of edges that it will score. A timing-only part stands in where trees are too few.
        groups: One for each cascade; a group is held out whole. By default stories, else weeks.
        withhold: Labels never to give as a verdict.
        name: What reports call it.
        seed: For the folds and the models.
        jobs: Threads; by default one for each core. The result does not depend on it.
    """
    _check_options(method, horizons, edges, seed)
    horizons, workers = sorted({float(hours) for hours in horizons}), threads(jobs)
    data = TrainingSet.of(cascades, horizons, suspect, groups, seed)
    plan = _plan(data, horizons, edges)

    with _one_blas_thread(), ThreadPoolExecutor(workers) as pool:
        memory = _Memory(data, horizons[-1]) if history and method == "shape" else None

        def fit(step: tuple[float, Edges, Flags]) -> Part:
            hours, kind, rows = step
            some, flat = data.cascades.take(np.flatnonzero(rows)), kind == "flat"
            return fit_part(
                measure(some, families(method, flat), hours, flat, jobs=1),
                traits_at(some, hours),
                memory.held_out(hours, rows) if memory else None,
                data.examples[rows],
                method=method,
                suspect=data.labels.index(suspect),
                seed=seed,
            )

        parts = []
        with progress.task("Training", len(plan)) as advance:
            for part in pool.map(fit, plan):
                parts.append(part)
                advance(1)
        kept = memory.fit() if memory and any(part.history_head for part in parts) else None

    entries = [
        _entry(*step[:2], part, data.labels.index(suspect)) for step, part in zip(plan, parts, strict=True)
    ]
    used = {
        family: FAMILIES[family] for entry in entries for family in families(method, entry.edges == "flat")
    }
    sources = sorted({PurePath(source.name).name for source in cascades.sources})
    manifest = Manifest(
        name=name or f"{method} detector",
        method=method,
        labels=dict(zip(data.labels, data.examples.counts().tolist(), strict=True)),
        suspect=suspect,
        withheld=tuple(withhold),
        families={family: FamilyEntry(it.version, it.columns) for family, it in sorted(used.items())},
        trained_on=", ".join(sources) if 0 < len(sources) <= 3 else f"{len(data.cascades):,} cascades",
        split=data.split,
        groups=int(data.examples.group.max()) + 1,
        unused=data.unused | _left_over(plan),
        accounts=len(kept.accounts) if kept else 0,
        seed=seed,
        parts=tuple(entries),
    )
    _report_no_signal(entries)
    members: dict[str, object] = {entry.member: part for entry, part in zip(entries, parts, strict=True)}
    return Detector(Archive.pack(manifest, members | ({"history": kept} if kept else {})))


def _one_blas_thread() -> AbstractContextManager[object]:
    """Parts are the unit of parallel work, and BLAS rounds differently on different numbers of threads."""
    # The limit reaches only libraries that are loaded, and the pool's threads should not race to load them.
    for library in ("lightgbm", "scipy.linalg", "scipy.optimize", "scipy.sparse.linalg", "scipy.special"):
        import_module(library)
    limit: AbstractContextManager[object] = import_module("threadpoolctl").threadpool_limits(1, "blas")
    return limit


class _Memory:
    """The spreader history that all parts share, and one without each fold.

    A training cascade is over by the time it has a label, so every part may remember all of its accounts
    up to the longest horizon. Only the cascade being scored is cut at the part's own.
    """

    def __init__(self, data: TrainingSet, longest: float) -> None:
        self.cascades, self.examples = data.cascades, data.examples
        # Drawn from the data, the key differs between detectors and yet training is repeatable.
        digest = hashlib.sha256(np.unique(self.cascades.account).tobytes()).digest()
        self.key = np.frombuffer(digest[:16], np.uint64).copy()
        self.spreaders = Spreaders.of(self.cascades, self.cascades.hours(max(longest, *HORIZONS)), self.key)
        self.folds = [
            (held, History.fit(self.spreaders[~held], self.examples[~held], self.key))
            for held in self.examples.folds()
        ]

    def fit(self) -> History:
        return History.fit(self.spreaders, self.examples, self.key)

    def held_out(self, hours: float, rows: Flags) -> Evidence:
        spreaders, count = Spreaders.of(self.cascades, hours, self.key), len(rows)
        scores = np.empty((count, EXPERTS, self.examples.labels))
        known, share = np.empty(count, np.int64), np.empty(count)
        for held, history in self.folds:
            evidence = history.evidence(spreaders[held])
            scores[held], known[held], share[held] = evidence.scores, evidence.known, evidence.known_share
        return Evidence(scores[rows], known[rows], share[rows])


def _check_options(method: str, horizons: Sequence[float], edges: Sequence[str], seed: int) -> None:
    if method not in get_args(Method):
        raise OptionError(f"--method is {method!r}. Give shape or paper.")
    if len(horizons) == 0 or not all(0 < hours <= _LONGEST_HORIZON for hours in horizons):
        raise OptionError(
            f"The horizons are {list(horizons)}. Give one or more, each above 0 and up to 1e6 h."
        )
    if not edges or not set(edges) <= set(get_args(Edges)):
        raise OptionError(f"The edges are {edges!r}. Give a list of 'observed', 'flat' or both.")
    if not 0 <= seed < 2**31:
        raise OptionError(f"--seed is {seed}. Give a whole number from 0 to {2**31 - 1}.")


def _plan(
    data: TrainingSet, horizons: Sequence[float], edges: Sequence[Edges]
) -> list[tuple[float, Edges, Flags]]:
    """The parts that the data can train, each with the rows that it learns from."""
    plan: list[tuple[float, Edges, Flags]] = []
    has_tree, left_out = ~data.cascades.info["flat"].to_numpy(), []
    for hours in horizons:
        rows = traits_at(data.cascades, hours).defect == OK
        if not data.suffices(rows):
            left_out.append(hours)
            continue
        trees = "observed" in edges and data.suffices(rows & has_tree)
        if trees:
            plan.append((hours, "observed", rows & has_tree))
        if "flat" in edges or not trees:
            plan.append((hours, "flat", rows))
    cause = (
        f"Too few cascades were observed for {_listed(left_out)} h: a horizon needs {FEWEST_PER_LABEL} of "
        "each label, from more than one story or week."
    )
    if not plan:
        raise LabelError(f"{cause} Label more cascades, or give --as-of if collection went on longer.")
    if left_out:
        progress.notes.warning(f"{cause} The detector has the other horizons.")
    return plan


def _left_over(plan: list[tuple[float, Edges, Flags]]) -> dict[str, int]:
    count = int(np.sum(~np.any([rows for _, _, rows in plan], axis=0)))
    if count:
        progress.notes.warning(f"Not used for training: {count:,} that suit none of the detector's parts.")
    return {"suit no part": count} if count else {}


def _entry(hours: float, edges: Edges, part: Part, suspect: int) -> PartEntry:
    def figures(head: Head) -> Figures:
        record = head.cascade.record
        truth, probabilities = record.truth.astype(np.int64), record.probabilities.astype(np.float64)
        auc = metrics.auc(truth == suspect, probabilities[:, suspect])
        return Figures(
            cascades=len(truth),
            accuracy=round(float(np.mean(probabilities.argmax(axis=1) == truth)), 4),
            majority=round(float(np.bincount(truth).max() / len(truth)), 4),
            auc=None if math.isnan(auc) else round(auc, 4),
            calibration_error=round(metrics.calibration_error(truth, probabilities), 4),
            beats_prior=record.beats_prior,
        )

    with_history = figures(part.history_head) if part.history_head else None
    return PartEntry(
        hours, edges, part.scope.fewest_posts, part.scope.farthest, figures(part.shape_head), with_history
    )


def _report_no_signal(entries: list[PartEntry]) -> None:
    useful = {it.hours for it in entries if it.shape.beats_prior or (it.history and it.history.beats_prior)}
    useless = sorted({entry.hours for entry in entries} - useful)
    if useless:
        progress.notes.warning(
            f"On held-out data the detector does not beat the prior at {_listed(useless)} h, so it gives no "
            "verdicts there. More labelled stories may help."
        )


def _listed(horizons: Sequence[float]) -> str:
    return ", ".join(f"{hours:g}" for hours in horizons)
