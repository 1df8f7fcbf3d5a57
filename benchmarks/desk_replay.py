"""Replay Weibo through a desk, month by month: ``python -m benchmarks.desk_replay [DRAWS]``.

docs/desk.md has the method and the figures. A draw takes some minutes.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import rumorshape as rs
from benchmarks.accuracy.corpora import OF_CASCADES, WEIBO, corpus
from benchmarks.measure import DATA
from rumorshape import forecasting
from rumorshape.cascades import Observation
from rumorshape.desk import learning
from rumorshape.desk.adding import Exports
from rumorshape.desk.desk import Desk
from rumorshape.desk.model_history import ModelEntry, ModelHistory, new_file_name
from rumorshape.desk.scored_queue import AHEAD_HOURS, PLAIN_RULES
from rumorshape.detector.learning.across_corpora import train_across
from rumorshape.readers import ReadOptions
from scripts import bundle_forecaster

CHECKED_SHARE = 0.2
LEARNS, NEVER = "A desk that learns", "A desk that never retrains"


def first_models() -> tuple[rs.Detector, forecasting.Forecaster]:
    """The bundled ones have seen Weibo, so these are made in the same way from the other corpora."""
    labelled = {title: corpus(*names) for title, names in OF_CASCADES.items() if WEIBO not in names}
    detector = train_across(labelled, {}, name="without Weibo", horizons=(1.0, 4.0, 24.0))
    others = (each for each in bundle_forecaster.CORPORA if each.name != WEIBO)
    network = bundle_forecaster.network_of(bundle_forecaster.examples_of(it, it.read(DATA)) for it in others)
    return detector, forecasting.Forecaster((network,), (network,))


def weibo(seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Its posts, with each cascade moved to be of a random age as its month ends, and a row per cascade."""
    events = rs.convert(DATA / WEIBO / "events.parquet").select("cascade", "post", "parent", "user", "time")
    cascades = rs.read(events).info["cascade", "start"]
    age_hours = np.exp(np.random.default_rng(seed).uniform(np.log(0.25), np.log(48), cascades.height))
    now = pl.col("start").dt.truncate("1mo").dt.offset_by("1mo")
    shift = now - pl.duration(seconds=pl.Series(age_hours * 3600).cast(pl.Int64)) - pl.col("start")
    events = events.join(cascades.select("cascade", now=now, shift=shift), on="cascade")
    events = events.with_columns(pl.col("time") + pl.col("shift")).drop("shift")
    is_later = (pl.col("time") - pl.col("now")).dt.total_seconds().is_between(0, AHEAD_HOURS * 3600, "right")
    labels = pl.read_csv(DATA / WEIBO / "labels.csv", infer_schema=False)
    truth = events.group_by("cascade", "now").agg(later=pl.col("post").filter(is_later).n_unique())
    truth = truth.join(labels, on="cascade")
    return events, truth.with_columns(false_later=pl.col("later") * (pl.col("label") == "false"))


def months(events: pl.DataFrame) -> Iterator[tuple[datetime, Exports]]:
    """Each month's export: its own cascades so far, and what the last month's went on to do."""
    ends = events["now"].unique().sort().to_list()
    for before, now in zip([ends[0], *ends], ends, strict=False):
        rows = events.filter(pl.col("now").is_between(before, now), pl.col("time") <= now).drop("now")
        yield now, Exports.read([rows], ReadOptions(), Observation(as_of=now))


def work_through(desk: Desk, count: int, labels: dict[str, str]) -> list[str]:
    """Check `count` rows from the top, with the random ones among them."""
    checked = []
    for _ in range(count):
        (row,) = desk.queue().top("cascade", 1)
        with desk.checker("replay") as checker:
            checker.check("cascade", row["item"], labels[row["item"]], random=row["random"])
        checked.append(row["item"])
    return checked


def replay(seed: int, first: tuple[rs.Detector, forecasting.Forecaster], folder: Path) -> Counter[str]:
    """The later posts of false cascades that each order caught, and those that there were to catch."""
    events, truth = weibo(seed)
    labels, caught = dict(truth["cascade", "label"].iter_rows()), Counter[str]()
    desks = {name: Desk(folder / name, create=True) for name in (LEARNS, NEVER)}
    for desk in desks.values():
        desk.store.configure(seed=seed)
        ModelHistory(desk.store).start_from(first[0], "without Weibo")
        ModelHistory(desk.store).add(
            ModelEntry("forecaster", "Without Weibo.", file=new_file_name("forecaster")), first[1]
        )

    for now, exports in months(events):
        month, picks = truth.filter(now=now), {}
        count = round(CHECKED_SHARE * month.height)
        for name, desk in desks.items():
            exports.add_to(desk)
            if name == LEARNS:
                for summary in learning.learn(desk, learning.due(desk)):
                    print(f"{now:%Y-%m}: {summary}", file=sys.stderr, flush=True)
            desk.score_if_out_of_date()
            picks[name] = work_through(desk, count, labels)
        rows = desks[NEVER].queue().scored.cascades.join(month[["cascade"]], on="cascade")
        picks |= {
            f"{rule.title()} first": rows.sort(rule)["cascade"][:count].to_list() for rule in PLAIN_RULES
        }
        picks["Hindsight"] = month.top_k(count, by="false_later")["cascade"].to_list()
        for name, picked in (picks | {"all": month["cascade"].to_list()}).items():
            caught[name] += month.filter(pl.col("cascade").is_in(picked))["false_later"].sum()
            caught[f"{name} false"] += sum(labels[cascade] == "false" for cascade in picked)
        caught["checks"] += count
    return caught


def main(draws: int) -> None:
    first, results = first_models(), []
    for seed in range(draws):
        with TemporaryDirectory() as folder:
            results.append(replay(seed, first, Path(folder)))
        print(dict(results[-1]), file=sys.stderr, flush=True)
    print(
        f"| Order | False ones in {results[0]['checks']} checks | Later false posts caught | In each draw |"
    )
    print("|---|---|---|---|")
    for name in (LEARNS, NEVER, "Fastest first", "Biggest first", "Hindsight"):
        shares = [each[name] / each["all"] for each in results]
        found = np.mean([each[f"{name} false"] for each in results])
        print(f"| {name} | {found:.0f} | {np.mean(shares):.0%} | {', '.join(f'{it:.0%}' for it in shares)} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
