"""Detectors saved by a released main, with the probabilities that it gave. Never regenerate them."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from detector.corpus import read

import rumorshape as rs

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("name", ["horizons", "flat", "history", "paper"])
def test_a_version_1_detector_gives_the_probabilities_that_it_gave(name):
    detector = rs.Detector.load(STORED / f"version1-{name}.detector")
    gives(detector, pl.read_csv(STORED / "version1-probabilities.csv").filter(detector=name))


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
