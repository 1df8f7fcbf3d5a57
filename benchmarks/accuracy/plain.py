"""The plain model that the detector has to beat, on the same folds.

Shape is untuned LightGBM on the same features. History is logistic regression on TF-IDF of the accounts.
"""

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.accuracy.corpora import percent, points
from rumorshape.cascades import Cascades
from rumorshape.features import SETS, extract
from rumorshape.study import Evaluation
from rumorshape.validation import intervals

HOURS = 240.0


def answers(training: Cascades, tested: Cascades, history: bool) -> pl.DataFrame:
    """A column of labels for each variant of the plain model."""
    truth = training.labels["label"].to_numpy()
    known, unknown = (extract(each, SETS["shape"], HOURS).to_numpy() for each in (training, tested))
    trees = LGBMClassifier(verbose=-1, n_jobs=1).fit(known, truth)
    variants = {"shape": trees.predict_proba(unknown)}
    if history:
        words = TfidfVectorizer(analyzer=np.ndarray.tolist)
        regression = LogisticRegression(C=100, max_iter=300).fit(
            words.fit_transform(_accounts(training)), truth
        )
        accounts = regression.predict_proba(words.transform(_accounts(tested)))
        variants = {"history": accounts, "product": accounts * variants["shape"]}
    likely = {name: trees.classes_[it.argmax(axis=1)].tolist() for name, it in variants.items()}
    return pl.DataFrame({"cascade": tested.ids, **likely})


def on_the_folds_of(evaluation: Evaluation, cascades: Cascades, history: bool) -> pl.DataFrame:
    folds = cascades.info.join(evaluation.predictions, on="cascade", how="left", maintain_order="left")[
        "fold"
    ]
    sides = [(folds.ne_missing(fold), folds.eq_missing(fold)) for fold in folds.drop_nulls().unique()]
    taken = [[cascades.take(np.flatnonzero(side.to_numpy())) for side in pair] for pair in sides]
    return pl.concat(answers(training, tested, history) for training, tested in taken)


def compared(pairs: list[tuple[Evaluation, pl.DataFrame]]) -> str:
    """The better plain variant's accuracy, and the detector's lead with a paired bootstrap over groups."""
    both = pl.concat(
        ours.predictions.join(theirs, on="cascade", maintain_order="left") for ours, theirs in pairs
    )
    right = [(both[name] == both["label"]).to_numpy() for name in pairs[0][1].columns[1:]]
    best = max(right, key=np.mean)
    lead = (both["likely"] == both["label"]).to_numpy().astype(float) - best
    found = intervals.estimate(lambda rows: {"lead": rows.mean(lead)}, both["group"].to_numpy(), 0)
    return f"{percent(best.mean())}; lead {points(found['lead'], found['lead_interval'])}"


def _accounts(cascades: Cascades) -> list[np.ndarray]:
    cut = cascades.cut(HOURS)
    return np.split(cut.account, cut.offsets[1:-1])
