"""Held-out accuracy through `evaluate`, with one configuration for all corpora."""

from functools import cache, reduce
from operator import getitem

import numpy as np

from benchmarks.accuracy import plain
from benchmarks.accuracy.corpora import TWITTER, WEIBO, Rows, corpus, development_and_set_aside, percent
from rumorshape import evaluate
from rumorshape.study import Evaluation

SEEDS = (0, 1, 2)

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
    defaults = {"horizons": "240h", "draws": 0, "split": "random" if name == WEIBO else "story"}
    return [evaluate(corpus(name), seed=seed, **defaults | options) for seed in SEEDS]


def cross_validation() -> Rows:
    yield ["Mean of three seeds, %", *TWITTER, WEIBO]
    for title, (options, path) in TABLE.items():
        names = TWITTER if options.get("split") == "story" else (*TWITTER, WEIBO)
        means = [np.mean(_figures(evaluations(name, **options), *path)) for name in names]
        yield [title, *map(percent, means), ""][:4]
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
            ours = evaluate(development, test=aside, horizons="240h", history=history, draws=0)
            low, high = map(percent, ours.to_dict()["detector"]["accuracy_interval"])
            yield [
                name + ("" if history else ", shape only"),
                str(ours.predictions.height),
                f"{percent(ours.accuracy)} ({low} to {high})",
                plain.compared([(ours, plain.answers(development, aside, history))]),
            ]


def _figures(runs: list[Evaluation], *path: str) -> list[float]:
    return [reduce(getitem, path, run.to_dict()["detector"]) for run in runs]
