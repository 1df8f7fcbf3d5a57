"""Held-out accuracy through `evaluate`, with one configuration for all corpora."""

from collections.abc import Iterator
from functools import cache, reduce
from operator import getitem

import numpy as np

from benchmarks.accuracy import plain
from benchmarks.accuracy.corpora import TWITTER, WEIBO, corpus, development_and_set_aside, percent, points
from rumorshape.study import Evaluation, evaluate

SEEDS = (0, 1, 2)
LABELS = ("false", "non-rumor", "true", "unverified")
Rows = Iterator[list[str]]

UNSEEN, SHAPE = {"split": "story"}, {"history": False}
#: Each row's options, and where its figure is among the detector's.
TABLE = {
    "Unseen stories, the paper's method": (UNSEEN | {"method": "paper"}, ["accuracy"]),
    "Unseen stories, shape only": (UNSEEN | SHAPE, ["accuracy"]),
    "Unseen stories": (UNSEEN, ["accuracy"]),
    "Unseen stories, first hour": (UNSEEN | {"horizons": "1h"}, ["accuracy"]),
    "Unseen stories, pooled, per cascade": (UNSEEN, ["pooled", "per_cascade"]),
    "Unseen stories, pooled, per story": (UNSEEN, ["pooled", "per_story"]),
    "Unseen stories, pooled, rumors only": (UNSEEN, ["pooled", "rumors_only", "per_cascade"]),
    "Unseen stories, calibration error": (UNSEEN, ["calibration_error"]),
    "Random split, shape only": ({"split": "random"} | SHAPE, ["accuracy"]),
    "Random split": ({"split": "random"}, ["accuracy"]),
    "Scored on stars, shape only": ({"stars": True} | SHAPE, ["accuracy"]),
}


@cache
def evaluations(name: str, **options: object) -> list[Evaluation]:
    """Unless the options say otherwise: at 240 h, on unseen stories, or at random where there are none."""
    defaults = {"horizons": "240h", "split": "random" if name == WEIBO else "story"}
    return [evaluate(corpus(name), seed=seed, **defaults | options) for seed in SEEDS]


def cross_validation() -> Rows:
    yield ["Mean of three seeds, %", *TWITTER, WEIBO]
    for title, (options, path) in TABLE.items():
        names = TWITTER if options.get("split") == "story" else (*TWITTER, WEIBO)
        means = [np.mean(_figures(evaluations(name, **options), *path)) for name in names]
        yield [title, *map(percent, means), ""][:4]
    for title, label in {"Verdicts": (), **{f"Verdict {it}": ("labels", it) for it in LABELS}}.items():
        yield [f"{title}: coverage, precision", *(_verdicts(name, *label) for name in TWITTER), ""]
    for title, options in {"Plain model, shape only": UNSEEN | SHAPE, "Plain model": UNSEEN}.items():
        cells = [
            [
                (it, plain.on_the_folds_of(it, corpus(name), options == UNSEEN))
                for it in evaluations(name, **options)
            ]
            for name in TWITTER
        ]
        yield [f"{title}, unseen stories", *map(plain.compared, cells), ""]


def set_aside() -> Rows:
    yield ["Trained on the rest", "Cascades", "Accuracy (95% interval)", "Plain model"]
    for name in (*TWITTER, WEIBO):
        development, aside = development_and_set_aside(name)
        for history in (False, True):
            ours = evaluate(development, test=aside, horizons="240h", history=history)
            low, high = map(percent, ours.to_dict()["detector"]["accuracy_interval"])
            yield [
                name + ("" if history else ", shape only"),
                str(ours.predictions.height),
                f"{percent(ours.accuracy)} ({low} to {high})",
                plain.compared([(ours, plain.answers(development, aside, history))]),
            ]


def history_controls() -> Rows:
    yield ["Shape only, with history; gain in points", *TWITTER]
    controls = {
        "As trained": {},
        "Without the root's account": {"root_account": False},
        "Without training cascades within 30 days": {"gap": "30d"},
    }
    for title, control in controls.items():
        cells = []
        for name in TWITTER:
            off, on = (
                evaluate(corpus(name), split="story", horizons="240h", history=history, **control)
                for history in (False, True)
            )
            gain = on.gain_over(off)
            both = f"{percent(off.accuracy)}, {percent(on.accuracy)}"
            cells.append(f"{both}; {points(gain['gain'], gain['gain_interval'])}")
        yield [title, *cells]


def transfer() -> Rows:
    yield ["Trained on Twitter15 and Twitter16", "AUC of p_false", "AUC of false against non-rumor"]
    for title, tested in {
        "All of Weibo": corpus(WEIBO),
        "Set aside": development_and_set_aside(WEIBO)[1],
    }.items():
        ours = evaluate(corpus(*TWITTER), test=tested, horizons="240h", history=False).to_dict()["detector"]
        yield [title, f"{ours['suspect_auc']:.3f}", f"{ours['shared_labels']['suspect_auc']:.3f}"]


def _figures(runs: list[Evaluation], *path: str) -> list[float]:
    return [reduce(getitem, path, run.to_dict()["detector"]) for run in runs]


def _verdicts(name: str, *label: str) -> str:
    """Over all seeds. A label's coverage is the share of its cascades that were given it as a verdict."""
    runs = _figures(evaluations(name, **UNSEEN), "verdicts", *label)
    given = sum(run["given"] for run in runs)
    right = sum(run["given"] * run["precision"] for run in runs if run["given"])
    return (
        f"{percent(np.mean([run['coverage'] for run in runs]))}, {percent(right / given if given else None)}"
    )
