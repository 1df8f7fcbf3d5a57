"""How much of the false posts to come the top tenth of the queue catches, beside plain rules.

    python -m benchmarks.queue_study [--development] [--seeds N] [CORPUS...]

It prints the figures of docs/evaluation.md. Every model is trained by `rs.evaluate`, without history, on the
training side alone. ``--development`` uses only cascades that the final figures train on, and is for making
choices. On Twitter15/16, where every cascade is tested, it leaves out the published test split.
"""

import argparse
from typing import Any

import numpy as np
import polars as pl

import rumorshape as rs
from benchmarks.measure import DATA

#: These are tested on unseen stories, since their labels follow the calendar.
BY_STORY = ("twitter15", "twitter16")
CORPORA = (*BY_STORY, "weibo-ced", "gossipcop", "politifact")
EARLIER_SHARE, DRAWS = 0.6, 16
ORDERS = ("biggest", "fastest", "suspicion", "expected", "priority")


def corpus(name: str, development: bool) -> tuple[rs.Cascades, str]:
    """The labelled cascades, and the column of their labels to split by."""
    if name in BY_STORY:
        cascades = rs.read(DATA / name, DATA / f"{name}-labels.csv")
        return cascades[cascades.labels["split"] != "test"] if development else cascades, "story"
    cascades = with_parts(rs.read(DATA / name / "events.parquet", next((DATA / name).glob("labels.*"))))
    return with_parts(cascades[cascades.labels["part"] == "train"]) if development else cascades, "part"


def with_parts(cascades: rs.Cascades) -> rs.Cascades:
    """The earlier cascades train. The later ones are tested, unless their story began among the earlier."""
    start = cascades.info["start"]
    labels = cascades.labels.with_columns(earlier=start < start.sort()[int(EARLIER_SHARE * len(start))])
    seen = pl.col("earlier").any().over("story") if "story" in labels.columns else pl.col("earlier")
    part = pl.when("earlier").then(pl.lit("train")).when(~seen).then(pl.lit("test"))
    return cascades.with_labels(labels.with_columns(part=part).drop("earlier"))


def study(name: str, development: bool, seeds: int, jobs: int | None) -> list[dict[str, Any]]:
    cascades, split = corpus(name, development)
    options = {"split": split, "history": False, "horizons": "24h", "draws": DRAWS, "jobs": jobs}
    return [rs.evaluate(cascades, seed=seed, **options).to_dict() for seed in range(seeds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--jobs", type=int)
    asked = parser.parse_args()
    header = ["Corpus", *ORDERS, "Times the better plain rule", "Precision at 10", "MSLE", "Coverage"]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    ratios = []
    for name in asked.corpora:
        runs = study(name, asked.development, asked.seeds, asked.jobs)

        def mean(*keys: str, runs: list[Any] = runs) -> Any:
            for key in keys:
                runs = [run[key] for run in runs]
            return np.mean(runs, axis=0)

        caught = {order: mean("queue", "orders", order, "caught") for order in ORDERS}
        plain = max(("biggest", "fastest"), key=caught.__getitem__)
        ratios.append(caught["priority"] / caught[plain])
        low, high = mean("queue", "times_plain_rule_interval")
        precisions = [mean("queue", "orders", order, "precision_at_10") for order in ("priority", plain)]
        cells = [
            name,
            *(f"{share:.0%}" for share in caught.values()),
            f"{ratios[-1]:.2f} ({low:.2f} to {high:.2f})",
            "{:.0%} against {:.0%}".format(*precisions),
            f"{mean('forecast', 'msle'):.2f} against {mean('forecast', 'plain_msle'):.2f}",
            f"{mean('forecast', 'coverage'):.0%}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nGeometric mean: {np.exp(np.mean(np.log(ratios))):.2f} times the better plain rule.")


if __name__ == "__main__":
    main()
