"""Rebuild the forecaster that ships inside the package: ``python -m scripts.bundle_forecaster``.

It reads the corpora from ../shared/data or $RUMORSHAPE_DATA. docs/forecasts.md explains the floors and caps.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import rumorshape as rs
from benchmarks.measure import DATA
from rumorshape.cascades import Cascades
from rumorshape.cascades.columns import REPOST
from rumorshape.cascades.stories import Stories, story_of
from rumorshape.forecasting import Forecaster, training
from rumorshape.forecasting.examples import ForecastExamples, draw
from rumorshape.forecasting.features import Snapshots
from rumorshape.forecasting.forecaster import BUNDLED
from rumorshape.forecasting.network import Network
from rumorshape.kernels import Flags

DRAWS, STEPS = 40_000, 8000


@dataclass(frozen=True)
class Corpus:
    name: str
    #: Only cascades that reached about this size were collected.
    floor: int = 1
    #: Collection of a cascade stopped at about this size.
    cap: float = math.inf
    #: Collection of a cascade stopped at this age.
    hours: float = math.inf
    #: Of a cascade with this many reposts, only the latest were kept, so that its start looks silent.
    start_lost_from: float = math.inf
    has_stories: bool = False

    def read(self, data: Path) -> Cascades:
        folder = data / self.name
        cascades = rs.read(folder if (folder / "tree").exists() else folder / "events.parquet")
        return cascades.take(cascades.ids.arg_sort().to_numpy()).cut(self.hours)

    def is_unbiased(self, snapshots: Snapshots) -> Flags:
        """The moments at which a cascade's pace had it bound for the floor and far from the cap.

        At other moments, that it is in the corpus at all says something of its future.
        """
        last_hour = snapshots.activity().last_hour
        return (
            (snapshots.total >= min(self.floor, 5))
            & (snapshots.total + 10 * last_hour >= self.floor)
            & (snapshots.total + last_hour < 0.6 * self.cap)
        )

    def stories(self, cascades: Cascades, data: Path) -> Cascades:
        return Stories.of(cascades, story_of(cascades, data / self.name / "labels.parquet")).posts


CORPORA = (
    Corpus("twitter15", floor=100),
    Corpus("twitter16", floor=100),
    Corpus("weibo-ced", floor=100, cap=965),
    Corpus("gossipcop", cap=100, start_lost_from=80, has_stories=True),
    Corpus("politifact", cap=100, start_lost_from=80, has_stories=True),
    Corpus("coaid", has_stories=True),
    Corpus("pheme", floor=10),
    Corpus("wico", floor=20, cap=101),
    Corpus("twitter-links", floor=4),
    Corpus("seismic-100", floor=2000, hours=168),
)
#: Stories were chosen for being news, so their first posts say little about a link that two people share.
STORIES = Corpus("stories", floor=10)


def examples_of(corpus: Corpus, cascades: Cascades, draws: int = DRAWS) -> ForecastExamples:
    random = np.random.default_rng(0)
    reposts = np.add.reduceat(cascades.kind == REPOST, cascades.offsets[:-1], dtype=np.int64)
    drawn = draw(cascades, draws, random, (reposts < corpus.start_lost_from).astype(np.float64))
    return ForecastExamples.of(drawn, random, corpus.is_unbiased)


def network_of(parts: Iterable[ForecastExamples]) -> Network:
    random, examples = np.random.default_rng(0), ForecastExamples.joined(list(parts))
    return training.fit(training.untrained(examples, random), examples, STEPS, training.FIRST_RATE, random)


def main(data: Path) -> None:
    of_cascades, of_stories = [], []
    for corpus in CORPORA:
        cascades = corpus.read(data)
        of_cascades.append(examples_of(corpus, cascades))
        # Many a story is one cascade, so the network for stories learns from cascades too.
        of_stories.append(examples_of(corpus, cascades, DRAWS // 4))
        if corpus.has_stories:
            of_stories.append(examples_of(STORIES, corpus.stories(cascades, data)))
    BUNDLED.write_bytes(Forecaster((network_of(of_cascades),), (network_of(of_stories),)).to_bytes())
    print(f"Wrote {BUNDLED.name}: {BUNDLED.stat().st_size / 1e3:.0f} kB")


if __name__ == "__main__":
    main(DATA)
