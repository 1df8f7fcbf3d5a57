"""The plain model that the detector has to beat on the same folds: untuned LightGBM on the same features."""

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier

from benchmarks.accuracy.corpora import percent, points
from rumorshape.cascades import Cascades
from rumorshape.features import SETS, extract
from rumorshape.study import Evaluation
from rumorshape.validation import intervals

HOURS = 240.0


def answers(training: Cascades, tested: Cascades) -> pl.DataFrame:
    known, unknown = (extract(each, SETS["shape"], HOURS).to_numpy() for each in (training, tested))
    trees = LGBMClassifier(verbose=-1, n_jobs=1).fit(known, training.labels["label"].to_numpy())
    return pl.DataFrame({"cascade": tested.ids, "plain": trees.predict(unknown).tolist()})


def on_the_folds_of(evaluation: Evaluation, cascades: Cascades) -> pl.DataFrame:
    folds = cascades.info.join(evaluation.predictions, on="cascade", how="left", maintain_order="left")[
        "fold"
    ]
    sides = [(folds.ne_missing(fold), folds.eq_missing(fold)) for fold in folds.drop_nulls().unique()]
    taken = [[cascades.take(np.flatnonzero(side.to_numpy())) for side in pair] for pair in sides]
    return pl.concat(answers(training, tested) for training, tested in taken)


def compared(pairs: list[tuple[Evaluation, pl.DataFrame]]) -> str:
    """The plain model's accuracy, and the detector's lead with a paired bootstrap over groups."""
    both = pl.concat(
        ours.predictions.join(theirs, on="cascade", maintain_order="left") for ours, theirs in pairs
    )
    best = (both["plain"] == both["label"]).to_numpy()
    lead = (both["likely"] == both["label"]).to_numpy().astype(float) - best
    found = intervals.estimate(lambda rows: {"lead": rows.mean(lead)}, both["group"].to_numpy(), 0)
    return f"{percent(best.mean())}; lead {points(found['lead'], found['lead_interval'])}"
