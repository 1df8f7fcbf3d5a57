"""How long `train` takes on Twitter15 at every horizon, and what scoring then costs for each cascade."""

from collections.abc import Iterator

import rumorshape as rs
from benchmarks.measure import DATA, Result, seconds, show

ALL_CORES = True


def run() -> Iterator[Result]:
    cascades = rs.read(DATA / "twitter15", DATA / "twitter15-labels.csv")
    trained = []
    taken = seconds(lambda: trained.append(rs.train(cascades)), repeat=1)
    yield Result(
        "Train on Twitter15: seven horizons, both kinds of edges, history", show(taken), target="120 s"
    )
    for title, detector in {"with history": trained[0], "bundled": rs.Detector.bundled()}.items():
        for reasons in (True, False):
            taken = seconds(
                lambda detector=detector, reasons=reasons: detector.score(cascades, reasons=reasons)
            )
            work = f"Score a Twitter15 cascade, {title}, {'with' if reasons else 'no'} reasons"
            yield Result(work, show(taken / len(cascades)))
