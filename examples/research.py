"""A study from start to end: how do false cascades differ, and does a new classifier beat the detector?

    python examples/research.py                      # on made-up cascades
    python examples/research.py EVENTS LABELS        # on your own

It writes distributions.png. Each ``# %%`` starts a cell, for editors that run a script as a notebook.
"""

# %% Read cascades and their labels. The made-up false ones spread five times slower, and that is all.
import sys

import polars as pl
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

import rumorshape as rs


def made_up() -> rs.Cascades:
    story = pl.col("cascade").rank("dense") // 3
    label = pl.when(story % 2 == 0).then(pl.lit("false")).otherwise(pl.lit("true"))
    events = rs.simulate(90).with_columns(story=story, label=label)
    start = pl.col("time").min().over("cascade")
    slower = start + (pl.col("time") - start) * pl.when(label="false").then(5).otherwise(1)
    labels = events.select("cascade", "label", "story").unique()
    return rs.read(events.with_columns(time=slower).drop("label", "story"), labels, as_of="now")


cascades = rs.read(*sys.argv[1:]) if len(sys.argv) == 3 else made_up()
cascades = cascades[cascades.labels["label"].is_in(["false", "true"])]
print(cascades)

# %% Look at one tree.
tree = cascades.to_networkx(cascades.ids[0])
print(
    f"The first has {len(tree)} posts, and a depth of {max(depth for _, depth in tree.nodes(data='depth'))}."
)

# %% Which differences remain among cascades of one size?
comparison = rs.compare(cascades, set="timing", horizon="24h", size_tolerance=0.1)
print(comparison)
comparison.chart().save("distributions.png")

# %% Build a classifier with scikit-learn. Cascades of one story stay on one side of each split.
pipeline = make_pipeline(
    rs.CascadeFeatures(set="timing"),
    SimpleImputer(keep_empty_features=True),
    QuantileTransformer(n_quantiles=20),
    LogisticRegression(),
)
labels = cascades.labels
stories = labels["story"].fill_null(cascades.ids) if "story" in labels else cascades.ids
search = GridSearchCV(
    pipeline, {"cascadefeatures__horizon": ["1m", "4h"]}, cv=GroupKFold(3), scoring="roc_auc"
)
search.fit(cascades, labels["label"], groups=stories)
print("AUC after one minute and after four hours:", search.cv_results_["mean_test_score"].round(2))

# %% Hold it to the detector's splits and baselines. draws=0 leaves out the queue, to be quick.
ours = rs.evaluate(cascades, classifier=pipeline, horizons="4h", folds=3, draws=0)
detector = rs.evaluate(cascades, horizons="4h", folds=3, draws=0)
print(ours)
print("Gain in accuracy over the detector:", ours.gain_over(detector))
