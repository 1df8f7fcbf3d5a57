"""A stored detector of each format, with the probabilities that it gave. Never regenerate them."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from detector.corpus import read
from polars.testing import assert_frame_equal

import rumorshape as rs

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("name", ["horizons", "flat", "history", "paper"])
def test_a_version_1_detector_gives_the_probabilities_that_it_gave(name):
    detector = rs.Detector.load(STORED / f"version1-{name}.detector")
    gives(detector, pl.read_csv(STORED / "version1-probabilities.csv").filter(detector=name))


def test_a_version_2_detector_gives_the_queue_that_it_gave():
    """It has a history beside it, parts for stories and a forecaster of its own."""
    detector = rs.Detector.load(STORED / "version2.detector")
    assert detector.describe()["history"] == "present"
    cascades = read(STORED / "version2-events.parquet").cut(30)
    for name, stories in ("cascades", None), ("stories", STORED / "version2-stories.csv"):
        expected = pl.read_csv(STORED / f"version2-{name}-queue.csv")
        scored = detector.score(cascades, stories=stories).select(expected.columns).sort(pl.nth(0))
        assert_frame_equal(scored, expected, rel_tol=1e-4, abs_tol=1e-6)


def gives(detector, probabilities):
    assert probabilities.height
    for (horizon, edges, stories), expected in probabilities.group_by("horizon", "edges", "stories"):
        scored = rs.score(
            read(STORED / "released-events.parquet", edges=edges),
            detector=detector,
            horizon=horizon,
            stories=STORED / "released-stories.csv" if stories else None,
            extrapolate=True,
        )
        scored, expected = scored.sort(pl.nth(0)), expected.sort("id")
        assert scored[:, 0].to_list() == expected["id"].to_list()
        assert scored["status"].to_list() == expected["status"].to_list()
        np.testing.assert_allclose(scored["p_false", "p_true"], expected["p_false", "p_true"], atol=1e-6)
