"""docs/forecasts.md's figures: ``python -m benchmarks.forecast_accuracy [own|unseen|stories|partial]...``

With ``--development`` only the earlier 60% of each corpus is used. Choose among ideas on that, so that the
published figures stay a test. No forecaster here has learned from the cascades that it is tested on.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from benchmarks.measure import DATA
from rumorshape.cascades import Cascades
from rumorshape.cascades.columns import spans
from rumorshape.forecasting import Forecaster, adapt, learn
from rumorshape.forecasting.features import Snapshots
from rumorshape.validation.ages import YOUNGEST_HOURS, mixed_ages
from scripts import bundle_forecaster as recipe

AHEAD_HOURS = 72.0
DEVELOPMENT = "--development" in sys.argv
CORPORA = {corpus.name: corpus for corpus in recipe.CORPORA}
TWITTER = ("twitter15", "twitter16")
SIX = (*TWITTER, "weibo-ced", "gossipcop", "politifact", "twitter-links")
BANDS = {
    "under 1 h": pl.col("hours") < 1,
    "1 to 4 h": pl.col("hours").is_between(1, 4),
    "4 to 16 h": pl.col("hours").is_between(4, 16),
    "over 16 h": pl.col("hours") > 16,
    "5 to 19 posts": pl.col("posts") < 20,
    "20 to 99": pl.col("posts").is_between(20, 99),
    "100 or more": pl.col("posts") >= 100,
}
COVERED = pl.col("later").is_between(pl.col("low"), pl.col("high"))


@cache
def corpus(name: str) -> Cascades:
    cascades = CORPORA[name].read(DATA)
    return by_time(cascades)[0] if DEVELOPMENT else cascades


def by_time(cascades: Cascades) -> tuple[Cascades, Cascades]:
    order = cascades.info["start"].arg_sort().to_numpy()
    return cascades.take(order[: len(order) * 6 // 10]), cascades.take(order[len(order) * 6 // 10 :])


def story_table(name: str) -> pl.DataFrame:
    if name in TWITTER:
        return pl.read_csv(DATA / f"{name}-labels.csv", infer_schema=False).select("cascade", "story")
    return pl.read_parquet(DATA / name / "labels.parquet").select("cascade", "story").cast(pl.String)


def splits(name: str) -> Iterator[tuple[Cascades, Cascades]]:
    """Five folds of stories for Twitter15 and 16. Else earlier and later cascades, less the stories seen."""
    cascades = corpus(name)
    earlier, later = by_time(cascades)
    if name not in TWITTER and not CORPORA[name].has_stories:
        yield earlier, later
        return

    def stories_of(some: Cascades) -> pl.Series:
        return some.info.join(story_table(name), "cascade", "left", maintain_order="left")["story"]

    if name in TWITTER:
        story = stories_of(cascades).rank("dense").to_numpy() - 1
        fold = np.random.default_rng(0).permutation(story.max() + 1)[story] % 5
        yield from ((cascades[fold != it], cascades[fold == it]) for it in range(5))
    else:
        yield earlier, later[~stories_of(later).is_in(stories_of(earlier).implode()).to_numpy()]


def moments(cascades: Cascades) -> tuple[Cascades, np.ndarray]:
    """The cascades cut at mixed ages, and the posts that followed."""
    rows = mixed_ages(cascades, AHEAD_HOURS, seed=0)
    young = cascades.take(rows["position"].to_numpy()).cut(rows["hours"].to_numpy())
    return young, rows["later_posts"].to_numpy()


def tested(forecaster: Forecaster, young: Cascades, later: np.ndarray, stories: bool = False) -> pl.DataFrame:
    return forecaster.forecast(young, np.inf, AHEAD_HOURS, stories=stories).with_columns(later=later)


def msle(rows: pl.DataFrame, column: str = "median") -> float:
    return rows.select(((1 + pl.col(column)) / (1 + pl.col("later"))).log(2).pow(2).mean()).item()


def coverage(rows: pl.DataFrame) -> str:
    return f"{rows.select(COVERED.mean()).item():.0%}" if rows.height >= 100 else ""


def caught(rows: pl.DataFrame, column: str) -> str:
    top = rows.sample(fraction=1, shuffle=True, seed=0).top_k(rows.height // 10, by=column)
    return f"{top['later'].sum() / rows['later'].sum():.0%}"


def constant_factor(rows: pl.DataFrame, by_age: bool = False) -> float:
    """The error of the best factor on size for these very rows, or of one for each doubling of age."""
    doubling = np.log2(rows["hours"].to_numpy() / YOUNGEST_HOURS).astype(int) * by_age
    guesses = np.outer(rows["posts"], 2 ** np.linspace(-10, 6, 129))
    errors = np.log2((1 + guesses) / (1 + rows["later"].to_numpy()[:, None])) ** 2
    return sum(errors[doubling == it].sum(axis=0).min() for it in np.unique(doubling)) / rows.height


def boosted(training: Cascades, young: Cascades) -> np.ndarray:
    """Untuned LightGBM on the forecaster's own counts and delays, without the kinds of posts and accounts."""
    from rumorshape.boosting import lightgbm

    def counts(cascades: Cascades) -> np.ndarray:
        return np.delete(Snapshots.of(cascades, cascades.hours()).features()[0], np.s_[8:15], axis=1)

    seen, later = moments(training)
    trees = lightgbm.train(
        {"verbose": -1, "num_threads": 1}, lightgbm.Dataset(counts(seen), np.log2(1 + later))
    )
    return 2 ** np.maximum(trees.predict(counts(young), num_threads=1), 0) - 1


@cache
def examples(name: str) -> recipe.ForecastExamples:
    return recipe.examples_of(CORPORA[name], corpus(name))


@cache
def bundled_without(name: str) -> Forecaster:
    left_out = TWITTER if name in TWITTER else (name,)  # the two share cascades and stories
    network = recipe.network_of(examples(other) for other in CORPORA if other not in left_out)
    return Forecaster((network,), (network,))


def show(columns: dict[str, dict[str, object]]) -> None:
    print(f"\n| | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for row in next(iter(columns.values())):
        cells = [f"{it[row]:.2f}" if isinstance(it[row], float) else str(it[row]) for it in columns.values()]
        print(f"| {row} | {' | '.join(cells)} |", flush=True)


def own() -> None:
    """Learned on each corpus: from scratch, and adapted from the bundled recipe without that corpus."""
    table = {}
    for name in SIX:
        learned, adapted, general = [], [], bundled_without(name)
        for training, test in splits(name):
            young, later = moments(test)
            learned.append(
                tested(learn(training), young, later).with_columns(boosted=boosted(training, young))
            )
            adapted.append(tested(adapt(training, start=general)[0] or general, young, later))
        scratch, rows = pl.concat(learned), pl.concat(adapted)
        table[name] = {
            "Moments tested": f"{rows.height:,}",
            "MSLE: a factor for each age": constant_factor(rows, by_age=True),
            "MSLE: plain boosting": msle(scratch, "boosted"),
            "MSLE: from scratch": msle(scratch),
            "MSLE: adapted": msle(rows),
            "Top tenth: fastest first": caught(rows, "last_hour"),
            "Top tenth: from scratch": caught(scratch, "expected"),
            "Top tenth: adapted": caught(rows, "expected"),
            "Expected over actual, in total": rows["expected"].sum() / rows["later"].sum(),
            "At or under the median": f"{(rows['later'] <= rows['median'].round()).mean():.0%}",
            "Under the median": f"{(rows['later'] < rows['median'].round()).mean():.0%}",
            "Covered: from scratch": coverage(scratch),
            "Covered: adapted": coverage(rows),
            **{f"… {band}": coverage(rows.filter(within)) for band, within in BANDS.items()},
        }
    show(table)


def unseen() -> None:
    """The bundled recipe with a corpus left out, on that corpus's later cascades."""
    table = {}
    for name in (*SIX, "seismic-100", "coaid", "pheme"):
        rows = tested(bundled_without(name), *moments(by_time(corpus(name))[1]))
        table[name] = {
            "MSLE: a constant factor": constant_factor(rows),
            "MSLE: a factor for each age": constant_factor(rows, by_age=True),
            "MSLE: bundled recipe": msle(rows),
            "Covered": coverage(rows),
            "Top tenth: fastest first": caught(rows, "last_hour"),
            "Top tenth: expected": caught(rows, "expected"),
        }
    show(table)


def stories() -> None:
    """The recipe for stories without a corpus, and adapted to its earlier stories, on its later ones."""
    merged = {it.name: it.stories(corpus(it.name), DATA) for it in recipe.CORPORA if it.has_stories}
    table = {}
    for name in merged:
        parts = [
            recipe.examples_of(it, corpus(it.name), recipe.DRAWS // 4)
            for it in recipe.CORPORA
            if it.name != name
        ]
        parts += [recipe.examples_of(recipe.STORIES, merged[other]) for other in merged if other != name]
        general = replace(bundled_without(name), stories=(recipe.network_of(parts),))
        earlier, test = by_time(merged[name])
        young, later = moments(test)
        rows = tested(general, young, later, stories=True)
        own = tested(adapt(earlier, stories=True, start=general)[0] or general, young, later, stories=True)
        table[name] = {
            "MSLE: a factor for each age": constant_factor(rows, by_age=True),
            "MSLE: as if a cascade": msle(tested(general, young, later)),
            "MSLE: bundled recipe": msle(rows),
            "MSLE: adapted": msle(own),
            "Covered: bundled recipe": coverage(rows),
            "Covered: adapted": coverage(own),
        }
    show(table)


def partial() -> None:
    """Adapted forecasters on later cascades of which part is hidden."""

    def only(young: Cascades, kept: np.ndarray, **facts: np.ndarray) -> Cascades:
        kept[young.offsets[:-1]] = True
        offsets, _ = spans(
            np.zeros(len(young), np.int64), np.add.reduceat(kept, young.offsets[:-1], dtype=int)
        )
        posts = {name: getattr(young, name)[kept] for name in ("parent", "delay", "account", "kind")}
        return replace(young, info=young.info.with_columns(**facts), offsets=offsets, **posts).flattened()

    table = {}
    for name in ("weibo-ced", "gossipcop", "politifact"):
        training, test = next(splits(name))
        forecaster = adapt(training, start=bundled_without(name))[0] or bundled_without(name)
        young, later = moments(test)
        half, lots = young.hours() / 2, np.random.default_rng(0).random(len(young.delay))
        views = {
            "Every post": young,
            "One post in ten, and the count": only(young, lots < 0.1, counted=young.sizes - 1),
            "The count alone": only(young, lots < 0, counted=young.sizes - 1),
            "The later half of its life": only(
                young, young.delay >= np.repeat(half * 3600, young.sizes), unobserved_hours=half
            ),
        }
        tables = {view: tested(forecaster, shown, later) for view, shown in views.items()}
        table[name] = {view: f"{msle(rows):.2f}, {coverage(rows)}" for view, rows in tables.items()}
    show(table)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (own, unseen, stories, partial)}
    for asked in [word for word in sys.argv[1:] if word != "--development"] or studies:
        studies[asked]()
