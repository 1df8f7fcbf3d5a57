"""`evaluate`: check the options, split the cascades, run each fold and measure the answers."""

import logging
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from rumorshape import progress
from rumorshape.cascades import Cascades
from rumorshape.cascades.fingerprints import fingerprints
from rumorshape.detector import HORIZONS, Detector, Method, UseOfHistory
from rumorshape.durations import Duration, to_hours
from rumorshape.errors import LabelError, OptionError
from rumorshape.scoring import ScoreOptions
from rumorshape.study import findings, inputs
from rumorshape.study.contenders import DetectorContender
from rumorshape.study.evaluation import Evaluation
from rumorshape.study.folds import Split, split_across, split_within
from rumorshape.study.holdout import Answers, Holdout
from rumorshape.study.procedure import Procedure
from rumorshape.study.wording import span
from rumorshape.validation import ages, splits


def evaluate(
    cascades: Cascades,
    *,
    split: str | None,
    folds: int,
    test: Cascades | None,
    detector: Detector | None,
    classifier: Any,
    horizons: Duration | Sequence[Duration | float] | None,
    method: Method,
    history: UseOfHistory,
    suspect: str | None,
    scoring: ScoreOptions,
    draws: int,
    gap: Duration | None,
    stars: bool,
    root_account: bool,
    seed: int,
    jobs: int | None,
) -> Evaluation:
    """`rs.evaluate`, for cascades and a detector that are already read."""
    _check_split(split, test, detector)
    _check_model(detector, classifier, method, history)
    for value, option, least in [(folds, "--folds", 2), (draws, "--draws", 0), (seed, "--seed", 0)]:
        inputs.require_whole(value, option, least)
    for name, flag in {"stars": stars, "root_account": root_account}.items():
        if flag not in (True, False):
            raise OptionError(f"{name} is {flag!r}. Give True or False.")
    gap_hours = None if gap is None else to_hours(gap, "--gap")

    source = _labelled(cascades, "--labels", root_account)
    if test is None:
        name = split or splits.default_split(source)
        chosen = split_within(source, name, folds=folds, seed=seed, gap_hours=gap_hours)
    else:
        chosen = split_across(source, _labelled(test, "--test-labels", root_account), gap_hours=gap_hours)
    procedure = Procedure(
        model="trained",
        method=method,
        history=method != "paper" and history,
        suspect=inputs.suspect_label(source, suspect),
        precision=scoring.precision,
        base_rate=scoring.base_rate,
        horizons=_horizons(chosen, horizons, detector.horizons if detector else HORIZONS),
        ahead_hours=scoring.ahead_hours,
        draws=draws,
        stars=stars,
        root_account=root_account,
        seed=seed,
    )
    names = {*inputs.labels_of(chosen.source).unique(), *inputs.labels_of(chosen.target).unique()}
    if detector is not None:
        procedure = _of_detector(procedure, detector, suspect, names)
        names.update(DetectorContender(detector, names, procedure, jobs).labels)
    elif classifier is not None:
        procedure = replace(procedure, model="classifier", method=_name(classifier), history=False)
    moments = ages.mixed_ages(chosen.target, scoring.ahead_hours, seed, draws)
    holdout = Holdout(
        chosen, procedure, sorted(names), moments, classifier if detector is None else detector, jobs
    )
    answers, notes = _run(holdout)
    notes += findings.about_split(chosen, procedure, split_named=split is not None)
    if detector is not None:
        notes += findings.about_detector(detector, chosen.target)
    return Evaluation.of(holdout, answers, notes)


def _run(holdout: Holdout) -> tuple[dict[int, Answers], list[str]]:
    """The answers of each fold that could be trained, and notes on what went wrong."""
    folds, answers, errors = holdout.split.folds, {}, {}
    with progress.task("Testing each fold", len(folds)) as advance, _warnings() as warnings:
        for number, fold in enumerate(folds):
            try:
                answers[number] = holdout.answers(fold)
            except LabelError as error:
                errors[number] = error
            advance(1)
    if not answers:
        raise LabelError(f"No fold could be trained ({holdout.split.description}). {errors[0]}")
    notes = [f"Fold {number} gave no predictions. {error}" for number, error in errors.items()]
    for text, count in warnings.items():
        notes.append("From training" + f", in {count} of the folds" * (count < len(folds)) + f": {text}")
    return answers, notes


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


def _check_split(split: str | None, test: Cascades | None, detector: Detector | None) -> None:
    if split is not None and test is not None:
        raise OptionError("--split and --test both say what to test on. Give one of them.")
    if detector is not None and test is not None:
        raise OptionError("--detector trains nothing, so it needs no --test. Give that corpus as the input.")
    if split == "label":
        raise OptionError("--split is 'label', which would hold out whole labels. Choose another column.")


def _check_model(detector: Detector | None, classifier: Any, method: str, history: UseOfHistory) -> None:
    if detector is not None and classifier is not None:
        raise OptionError("detector and classifier both say what to evaluate. Give one of them.")
    if classifier is not None:
        predicts = hasattr(classifier, "predict_proba") or hasattr(classifier, "predict")
        if isinstance(classifier, type) or not (hasattr(classifier, "fit") and predicts):
            raise OptionError(
                f"classifier is {classifier!r}. Give an object with fit, and predict_proba or predict."
            )
    if (detector is not None or classifier is not None) and (method != "shape" or history is not True):
        given = "classifier" if detector is None else "--detector"
        raise OptionError(
            f"--method, --no-history and --same-period-history are for training. With {given}, drop them."
        )


def _of_detector(procedure: Procedure, detector: Detector, asked: str | None, names: set[str]) -> Procedure:
    suspect = asked or detector.suspect
    if suspect not in names or (suspect != detector.suspect and suspect in detector.labels):
        raise LabelError(
            f"The detector looks for {detector.suspect!r}, and the labels are {', '.join(sorted(names))}. "
            f"If they call {detector.suspect!r} by another name, give that to --suspect."
        )
    described = detector.describe()
    history = described["history"] == "present"
    return replace(procedure, model="detector", method=described["name"], history=history, suspect=suspect)


def _name(classifier: Any) -> str:
    steps = [step for _, step in getattr(classifier, "steps", [("", classifier)])]
    return ", ".join(type(step).__name__ for step in steps)


def _labelled(cascades: Cascades, option: str, root_account: bool) -> Cascades:
    labelled = inputs.labelled(cascades, option)
    return labelled if root_account else _without_root_accounts(labelled)


def _without_root_accounts(cascades: Cascades) -> Cascades:
    """Give each root's author an alias used in that cascade only: its shape stays, its history goes."""
    author = np.repeat(cascades.account[cascades.offsets[:-1]], cascades.sizes)
    alias = np.repeat(fingerprints("author of " + cascades.ids), cascades.sizes)
    return replace(
        cascades, account=np.where((cascades.account == author) & (author != 0), alias, cascades.account)
    )


def _horizons(
    split: Split, asked: Duration | Sequence[Duration | float] | None, standard: Sequence[float]
) -> tuple[float, ...]:
    tested = split.target.hours()[np.concatenate([fold.test for fold in split.folds])]
    if isinstance(asked, Duration | int | float):
        asked = [asked]
    if asked:
        hours = {to_hours(each if isinstance(each, Duration) else f"{each:f}h") for each in asked}
    else:
        hours = {min(inputs.common_horizon(seen, standard) for seen in (split.source.hours(), tested))}
    if max(hours) > tested.max():
        raise OptionError(
            f"No cascade to test was observed for {span(max(hours))}; the longest was for "
            f"{span(tested.max())}. Give a shorter --horizon, or --as-of if collection went on for longer."
        )
    return tuple(sorted(hours))
