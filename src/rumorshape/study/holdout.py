"""`evaluate`: train on each fold, and score only what that fold never saw."""

import logging
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from rumorshape import detector, progress
from rumorshape.cascades import Cascades
from rumorshape.cascades.fingerprints import fingerprints
from rumorshape.detector.scope import OK
from rumorshape.detector.selection import FEWEST_PER_LABEL, MOST_LABELS, traits_at
from rumorshape.durations import Duration, to_hours
from rumorshape.errors import LabelError, OptionError
from rumorshape.events import Edges
from rumorshape.kernels import Floats, Ints
from rumorshape.study import findings, plans
from rumorshape.study.evaluation import Evaluation, Procedure
from rumorshape.study.plans import Fold, Plan
from rumorshape.study.wording import span
from rumorshape.validation import baselines, splits

#: The default horizon is the longest that this share of the labelled cascades were observed for.
_MOSTLY = 0.8


def evaluate(
    cascades: Cascades,
    *,
    split: str | None = None,
    test: Cascades | None = None,
    horizons: Duration | Sequence[Duration | float] | None = None,
    method: detector.Method = "shape",
    history: bool = True,
    suspect: str | None = None,
    precision: float = 0.8,
    folds: int = 5,
    gap: Duration | None = None,
    stars: bool = False,
    root_account: bool = True,
    seed: int = 0,
    jobs: int | None = None,
) -> Evaluation:
    """Cross-validate the whole of `detector.train` on labelled cascades, beside three baselines.

    `split` is ``story``, ``week``, ``time``, ``random`` or a column of the labels; `test` is another
    labelled corpus to test on instead. `horizons` are durations, or numbers of hours. Three options are
    controls: `gap` keeps training cascades that far in time from the tested ones, `stars` flattens the
    tested cascades, and ``root_account=False`` hides who posted each root.
    """
    _check(split, test, folds, precision, seed)
    gap_hours = None if gap is None else to_hours(gap, "--gap")
    source = _labelled(cascades, "--labels", root_account)
    if test is None:
        chosen = split or splits.default_split(source)
        plan = plans.plan_split(source, chosen, folds=folds, seed=seed, gap_hours=gap_hours)
    else:
        plan = plans.plan_transfer(
            source, _labelled(test, "--test-labels", root_account), gap_hours=gap_hours
        )
    procedure = Procedure(
        method=method,
        history=history and method != "paper",
        suspect=_suspect(source, suspect),
        precision=precision,
        horizons=_horizons(plan, horizons),
        stars=stars,
        root_account=root_account,
        seed=seed,
    )
    plan = replace(plan, folds=[_learnable(plan.source, fold, procedure.horizons[-1]) for fold in plan.folds])
    held_out, failures = [], []
    with progress.task("Training and testing each fold", len(plan.folds)) as advance, _warnings() as warnings:
        for number, fold in enumerate(plan.folds):
            try:
                held_out.append(_run_fold(plan, fold, procedure, jobs).with_columns(fold=number))
            except LabelError as error:
                failures.append((number, error))
            advance(1)
    if not held_out:
        raise LabelError(f"No fold could be trained ({plan.description}). {failures[0][1]}")
    notes = findings.about_plan(plan, dict(failures), split_chosen=split is not None)
    for text, count in warnings.items():
        notes.append("From training" + f", in {count} of the folds" * (len(plan.folds) > 1) + f": {text}")
    return Evaluation.of(plan, procedure, pl.concat(held_out), [number for number, _ in failures], notes)


@contextmanager
def _warnings() -> Iterator[Counter[str]]:
    """Count this thread's warnings instead of showing them: each is about one fold, not the result."""
    counts, thread = Counter[str](), threading.get_ident()
    first_wording: dict[str, str] = {}  # of warnings that differ only in their figures

    def show(record: logging.LogRecord) -> bool:
        held = record.thread == thread and record.levelno >= logging.WARNING
        counts.update([first_wording.setdefault(record.msg, record.getMessage())] * held)
        return not held

    progress.notes.addFilter(show)
    try:
        yield counts
    finally:
        progress.notes.removeFilter(show)


def _check(split: str | None, test: Cascades | None, folds: int, precision: float, seed: int) -> None:
    if split is not None and test is not None:
        raise OptionError("--split and --test both say what to test on. Give one of them.")
    if split == "label":
        raise OptionError("--split is 'label', which would hold out whole labels. Choose another column.")
    if folds < 2:
        raise OptionError(f"--folds is {folds}. Give 2 or more.")
    if not 0 < precision <= 1:
        raise OptionError(f"--precision is {precision}. Give a share above 0 and up to 1, such as 0.8.")
    if seed < 0:
        raise OptionError(f"--seed is {seed}. Give 0 or more.")


def _labelled(cascades: Cascades, option: str, root_account: bool) -> Cascades:
    """The cascades that have a label, by id, so that the order of the input cannot matter."""
    if cascades.labels is None or cascades.labels["label"].null_count() == len(cascades):
        raise LabelError(
            f"The cascades have no labels. Give {option} a table with cascade and label columns."
        )
    if (count := cascades.labels["label"].drop_nulls().n_unique()) > MOST_LABELS:
        raise LabelError(
            f"{option} has {count:,} different labels; the limit is {MOST_LABELS}. "
            "Check that the label column holds classes, not ids or text."
        )
    positions = cascades.labels.with_row_index("position").drop_nulls("label").sort("cascade")["position"]
    labelled = cascades.take(positions.to_numpy().astype(np.int64))
    return labelled if root_account else _without_root_accounts(labelled)


def _without_root_accounts(cascades: Cascades) -> Cascades:
    """Give each root's author an alias used in that cascade only: its shape stays, its history goes."""
    author = np.repeat(cascades.account[cascades.offsets[:-1]], cascades.sizes)
    alias = np.repeat(fingerprints("author of " + cascades.ids), cascades.sizes)
    return replace(
        cascades, account=np.where((cascades.account == author) & (author != 0), alias, cascades.account)
    )


def _suspect(cascades: Cascades, suspect: str | None) -> str:
    """The label that ranks the queue: the one asked for, else ``false``, else the rarest."""
    names = plans.labels_of(cascades).value_counts().sort("count", "label")["label"].to_list()
    if len(names) < 2:
        raise LabelError(f"Every label is {names[0]!r}. An evaluation needs cascades of two labels or more.")
    if suspect is not None and suspect not in names:
        raise OptionError(f"--suspect is {suspect!r}, which is not a label. Give one of: {', '.join(names)}.")
    return suspect or ("false" if "false" in names else str(names[0]))


def _horizons(plan: Plan, asked: Duration | Sequence[Duration | float] | None) -> tuple[float, ...]:
    tested = plan.target.hours()[np.concatenate([fold.test for fold in plan.folds])]
    if isinstance(asked, Duration | int | float):
        asked = [asked]
    if asked:
        hours = {to_hours(each if isinstance(each, Duration) else f"{each:f}h") for each in asked}
    else:
        usual = min(np.quantile(seen, 1 - _MOSTLY, method="lower") for seen in (plan.source.hours(), tested))
        hours = {max((each for each in detector.HORIZONS if each <= usual), default=min(detector.HORIZONS))}
    if max(hours) > tested.max():
        raise OptionError(
            f"No cascade to test was observed for {span(max(hours))}; the longest was for "
            f"{span(tested.max())}. Give a shorter --horizon, or --as-of if collection went on for longer."
        )
    return tuple(sorted(hours))


def _learnable(source: Cascades, fold: Fold, hours: float) -> Fold:
    """`fold` without the training cascades of any label too rare to learn. That label is still tested."""
    labels = plans.labels_of(source).gather(fold.train)
    usable = traits_at(source, hours).defect[fold.train] == OK
    enough = labels.filter(usable).value_counts().filter(pl.col("count") >= FEWEST_PER_LABEL)["label"]
    return replace(fold, train=fold.train[labels.is_in(enough.implode()).to_numpy()])


def _run_fold(plan: Plan, fold: Fold, procedure: Procedure, jobs: int | None) -> pl.DataFrame:
    """Held-out predictions of the detector and the baselines: a row per test cascade and horizon."""
    observed = plan.target.hours()[fold.test]
    if observed.max() < procedure.horizons[0]:
        raise LabelError(f"No cascade on its test side was observed for {span(procedure.horizons[0])}.")
    training, groups = plan.source.take(fold.train), plan.source_groups[fold.train]
    known = sorted(set(plans.labels_of(training)))
    if len(known) < 2:
        raise LabelError(
            f"Its training side needs {FEWEST_PER_LABEL} cascades or more of each of two labels."
        )
    flat = plan.target.info["flat"].to_numpy()[fold.test] | procedure.stars
    needed: dict[Edges, bool] = {"observed": not flat.all(), "flat": flat.any()}
    trained = detector.train(
        training,
        method=procedure.method,
        history=procedure.history,
        suspect=procedure.suspect if procedure.suspect in known else known[0],
        horizons=procedure.horizons,
        edges=[kind for kind in needed if needed[kind]],
        groups=groups if np.ptp(groups) else splits.groups_by(training, "random"),
        seed=procedure.seed,
        jobs=jobs,
    )
    names = sorted({*plans.labels_of(plan.source), *plans.labels_of(plan.target)})
    tables = []
    for hours in procedure.horizons:
        positions = fold.test[observed >= hours]
        if len(positions):
            tested = plan.target.take(positions)
            facts = pl.DataFrame(
                {
                    "cascade": tested.ids,
                    "label": plans.labels_of(tested),
                    "story": plans.stories(tested),
                    "group": plan.target_groups[positions],
                    "posts": _sizes(tested, hours),
                }
            ).with_columns(hours=pl.lit(hours, pl.Float64))
            scores = _scores(trained, tested, hours, names, procedure, jobs)
            tables.append(facts.hstack(scores).hstack(_baselines(training, tested, hours, names)))
    return pl.concat(tables)


def _scores(
    trained: detector.Detector,
    tested: Cascades,
    hours: float,
    names: list[str],
    procedure: Procedure,
    jobs: int | None,
) -> pl.DataFrame:
    """The detector's results, row for row with `tested`, whose labels it is not shown."""
    blind = replace(tested.flattened() if procedure.stars else tested, labels=None)

    def score(keys: pl.DataFrame, stories: pl.DataFrame | None = None) -> pl.DataFrame:
        scored = trained.score(
            blind,
            horizon=timedelta(hours=hours),
            stories=stories,
            precision=procedure.precision,
            extrapolate=True,
            reasons=False,
            jobs=jobs,
        )
        return keys.join(scored, on=keys.columns, how="left", maintain_order="left")

    alone = score(tested.info.select("cascade"))
    pooled = pl.lit(None, pl.String)
    if splits.has_stories(tested):
        story = pl.Series("story", splits.groups_by(tested, "story")).cast(pl.String)
        pooled = pl.lit(score(story.to_frame(), pl.DataFrame([tested.ids, story]))["likely"].cast(pl.String))
    return alone.select(
        pl.col("status", "likely", "verdict").cast(pl.String),
        *((pl.col(f"p_{n}") if n in trained.labels else pl.lit(0.0)).alias(f"p_{n}") for n in names),
        story_likely=pooled,
    )


def _baselines(training: Cascades, tested: Cascades, hours: float, names: list[str]) -> pl.DataFrame:
    truth = plans.labels_of(training).cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
    grown = training.hours() >= min(hours, training.hours().max())
    size = baselines.by_size(_sizes(training, hours)[grown], truth[grown], _sizes(tested, hours), len(names))
    date = baselines.by_date(plans.start_hours(training), truth, plans.start_hours(tested), len(names))

    def likely(probabilities: Floats) -> pl.Series:
        return pl.Series(names).gather(probabilities.argmax(axis=1))

    return pl.DataFrame(
        {"date_likely": likely(date), "size_likely": likely(size)}
        | {f"size_p_{name}": size[:, code] for code, name in enumerate(names)}
    )


def _sizes(cascades: Cascades, hours: float) -> Ints:
    return cascades.ends(hours) - cascades.offsets[:-1]
