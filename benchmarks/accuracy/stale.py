"""What history is worth when it remembers nothing from around a cascade's own date.

Unlike ``evaluate --gap``, this leaves the shape model all of its training cascades.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.accuracy.corpora import TWITTER, corpus, percent, points
from benchmarks.accuracy.tables import Rows
from rumorshape.cascades import Cascades
from rumorshape.cascades.fingerprints import fingerprints
from rumorshape.detector import train
from rumorshape.study import evaluate
from rumorshape.validation import metrics

DAYS = 30


def history() -> Rows:
    yield [f"No history from within {DAYS} days", "Shape only, with history; gain in points"]
    for name in TWITTER:
        cascades = corpus(name)
        shape = evaluate(cascades, split="story", horizons="240h", history=False).predictions
        rows = cascades.info.join(shape, on="cascade", how="left", maintain_order="left")
        day, fold = rows["start"].dt.epoch("d").to_numpy(), rows["fold"].to_numpy()
        scored = []
        for held, month in sorted(set(zip(fold, day // DAYS, strict=True))):
            tested = (fold == held) & (day // DAYS == month)
            near = (day >= day[tested].min() - DAYS) & (day <= day[tested].max() + DAYS)
            training = _anonymous(cascades, near).take(np.flatnonzero(fold != held))
            detector = train(training, horizons=[240], edges=["observed"])
            scored.append(detector.score(cascades.take(np.flatnonzero(tested)), extrapolate=True))
        both = shape.join(
            pl.concat(scored).select("cascade", stale="likely"), on="cascade", maintain_order="left"
        )
        off, on = ((both[column] == both["label"]).to_numpy().astype(float) for column in ("likely", "stale"))
        draws = metrics.group_bootstrap(
            lambda rows, gain=on - off: gain[rows].mean(), both["group"].to_numpy()
        )
        gain = points(on.mean() - off.mean(), metrics.interval(draws))
        yield [name, f"{percent(off.mean())}, {percent(on.mean())}; {gain}"]


def _anonymous(cascades: Cascades, chosen: np.ndarray) -> Cascades:
    """Give the chosen cascades' accounts aliases that no other cascade has. No feature changes."""
    salt = np.repeat(fingerprints(cascades.ids) * chosen, cascades.sizes)
    return replace(cascades, account=np.where(cascades.account != 0, cascades.account ^ salt, 0))
