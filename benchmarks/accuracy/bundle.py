"""The bundled detector: its held-out figures, the case for its training data, and what it declines."""

from dataclasses import replace

import numpy as np
import polars as pl

import rumorshape as rs
from benchmarks.accuracy.corpora import TWITTER, WEIBO, corpus, percent
from benchmarks.accuracy.tables import Rows
from benchmarks.measure import DATA
from rumorshape.cascades import Cascades
from rumorshape.detector import HORIZONS, UNDECIDED, Detector, train
from rumorshape.study import evaluate
from rumorshape.validation import metrics, splits

AS_BUNDLED = {"history": False, "withhold": ["true"], "horizons": [240], "edges": ["observed"]}


def horizons() -> Rows:
    yield ["Hours", "Accuracy", "Size alone", "AUC for false", "Calibration error", "On stars: accuracy, AUC"]
    trees, stars = (
        evaluate(corpus(*TWITTER), split="story", horizons=HORIZONS, history=False, stars=flat).to_dict()
        for flat in (False, True)
    )
    for tree, star in zip(trees["horizons"], stars["horizons"], strict=True):
        ours, flat = tree["detector"], star["detector"]
        low, high = map(percent, ours["accuracy_interval"])
        yield [
            f"{tree['hours']:g}",
            f"{percent(ours['accuracy'])} ({low} to {high})",
            percent(tree["baselines"]["size"]["accuracy"]),
            f"{ours['suspect_auc']:.2f}",
            f"{ours['calibration_error']:.3f}",
            f"{percent(flat['accuracy'])}, {flat['suspect_auc']:.2f}",
        ]


def with_weibo() -> Rows:
    yield ["Trained on", "Tested on", "Accuracy", "AUC for false", "Verdicts: coverage, precision"]
    everything = corpus(*TWITTER, WEIBO)
    is_weibo = everything.ids.is_in(corpus(WEIBO).ids.implode()).to_numpy()
    strata = np.char.add(everything.labels["label"].to_numpy().astype(str), is_weibo.astype(str))
    folds = splits.stratified_group_folds(strata, splits.groups_by(everything, "story"))
    for title, used in {"Twitter": ~is_weibo, "Twitter and Weibo": np.ones_like(is_weibo)}.items():
        results = {"Twitter": [], "Twitter, times to the minute": [], "Weibo": [], "PHEME without kind": []}
        for fold in range(5):
            detector = train(everything.take(np.flatnonzero(used & (folds != fold))), **AS_BUNDLED)
            twitter, weibo = (
                everything.take(np.flatnonzero(it & (folds == fold))) for it in (~is_weibo, is_weibo)
            )
            rounded = replace(twitter, delay=np.round(twitter.delay / 60) * 60)
            for scored, tested in zip(
                results.values(), (twitter, rounded, weibo, _threads("kind")), strict=True
            ):
                scored.append(tested.labels.join(detector.score(tested, extrapolate=True), on="cascade"))
        for name, scored in results.items():
            yield [title, name, *_summary(pl.concat(scored))]


def guards() -> Rows:
    yield ["Check", "%"]
    for title, dropped in {
        "PHEME threads of 50 posts or more": [],
        "The same without kind": ["kind"],
    }.items():
        scored = Detector.bundled().score(_threads(*dropped))
        yield [f"{title}: undecided", percent((scored["verdict"] == UNDECIDED).mean())]
        yield [f"{title}: out of scope", percent((scored["status"] != "ok").mean())]
    cascades, silent = corpus("twitter16"), []
    for seed in range(100):
        random = np.random.default_rng(seed)
        names = ["false", "true", "unverified", "non-rumor"][: 2 + 2 * (seed % 2)]
        sixty = cascades.take(random.permutation(len(cascades))[:60])
        labels = pl.DataFrame({"cascade": sixty.ids, "label": random.permutation(np.resize(names, 60))})
        detector = train(sixty.with_labels(labels), edges=["observed"], horizons=[240], seed=seed)
        silent.append((detector.score(cascades, reasons=False)["verdict"] == UNDECIDED).all())
    yield ["Seeds in which sixty random labels give no verdict", percent(np.mean(silent))]


def _threads(*dropped: str) -> Cascades:
    events = pl.read_parquet(DATA / "pheme" / "events.parquet").drop(dropped)
    threads = rs.read(events, DATA / "pheme" / "labels.csv")
    return threads.take(np.flatnonzero(threads.sizes >= 50))


def _summary(scored: pl.DataFrame) -> list[str]:
    decided = scored.filter(pl.col("verdict") != UNDECIDED)
    auc = metrics.auc((scored["label"] == "false").to_numpy(), scored["p_false"].to_numpy())
    precision = (decided["verdict"] == decided["label"]).mean()
    return [
        percent((scored["likely"] == scored["label"]).mean()),
        f"{auc:.2f}",
        f"{percent(decided.height / scored.height)}, {percent(precision)}",
    ]
