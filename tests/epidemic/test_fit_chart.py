import numpy as np
import polars as pl
import pytest
from epidemic import oracle
from epidemic.naive import stars

import rumorshape as rs
from rumorshape.charts.fits import fit_chart
from rumorshape.errors import OptionError, OutputError


def test_the_chart_holds_the_data_the_fit_and_bands_around_the_true_projection():
    table, truth = oracle.simulate("sir", 1, seed=0, dispersions=[0.01])
    series = rs.read_series(table, time_unit="h")
    drawn = pl.DataFrame(fit_chart(series, model="sir", horizon="60h", ahead="20h").datasets["sir"])
    fitted = rs.fit(series, "sir", horizon="60h").row(0, named=True)

    assert drawn["count"].to_list() == [*table["count"][:60], *[None] * 20]
    np.testing.assert_allclose(drawn["expected"], oracle.expected("sir", fitted, np.arange(81.0)), rtol=0.01)
    true = pl.Series(oracle.expected("sir", truth.row(0, named=True), np.arange(81.0)))
    assert true.is_between(drawn["low"], drawn["high"]).mean() > 0.8
    assert (drawn["high"] / drawn["low"]).median() < 1.3
    assert table["count"][:80].is_between(drawn["count_low"], drawn["count_high"]).mean() > 0.9


def test_plot_draws_the_chosen_cascade_and_changes_no_row(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "fit.svg"
    cascades = stars(rng.lognormal(7, 1, 50), rng.lognormal(7, 1, 200), [60])
    assert rs.fit(cascades, "si", horizon="240h", plot=path, plot_cascade="0").equals(
        rs.fit(cascades, "si", horizon="240h")
    )
    for words in "Posts in all: 50,", "Projection", "Least squares on accounts", ">0.1<":
        assert words in path.read_text()
    with pytest.raises(OptionError, match="no fit to draw: too few posts"):
        rs.fit(cascades, plot=path, plot_cascade="2")
    with pytest.raises(OptionError, match="does not have"):
        rs.fit(cascades, plot=path, plot_cascade="9")
    with pytest.raises(OutputError, match="png"):
        rs.fit("no such file", plot=tmp_path / "fit.gif")
