"""The chart functions. Each takes the cascades and one cascade's id."""

import altair as alt
import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.charts import canvas, deciding, growth, horizons, layouts, tree
from rumorshape.detector import Detector
from rumorshape.durations import Duration
from rumorshape.errors import OptionError
from rumorshape.scoring import ScoreOptions


def tree_chart(
    cascades: Cascades, cascade: str, *, horizon: Duration | None = None, most_posts: int = tree.MOST_POSTS
) -> alt.LayerChart:
    """Who reshared whom, and when. A tree of more than `most_posts` is thinned, and says so.

    >>> tree_chart(rs.read("examples/simulated.csv"), "c1", horizon="4h").save("tree.svg")
    """
    _check_count("most_posts", most_posts, least=2)
    one = canvas.single(cascades, cascade).cut(ScoreOptions(horizon=horizon).horizon_hours)
    tables = tree.tables(one, 0, most_posts)
    return canvas.filled(layouts.tree(), tables, f"Cascade {cascade}", tree.caption(one, 0, most_posts))


def growth_chart(
    cascades: Cascades,
    cascade: str,
    *,
    horizon: Duration | None = None,
    ahead: Duration | None = ScoreOptions.ahead,
    detector: Detector | None = None,
    fits: bool = True,
) -> alt.LayerChart:
    """Posts up to `horizon` with the forecast for the time `ahead`, and accounts with the SI and SEIZ fits.

    ``ahead=None`` leaves out the posts and the forecast, and ``fits=False`` the accounts and the fits.

    >>> growth_chart(rs.read("examples/simulated.csv"), "c1", horizon="1h", ahead="1d").save("growth.svg")
    """
    if fits not in (True, False) or (ahead is None and not fits):
        raise OptionError(f"fits is {fits!r}. Give True, or False together with a duration for ahead.")
    one = canvas.single(cascades, cascade)
    tables, notes = _fitted(one, horizon) if fits else ({}, "")
    if ahead is None:
        return canvas.filled(layouts.fits(), tables, f"Cascade {cascade}", notes)
    options = ScoreOptions(horizon=horizon, ahead=ahead)
    one = one.cut(options.horizon_hours)
    (to_come,) = growth.forecasts(one, options.ahead_hours, (detector or Detector.bundled()).forecaster)
    tables |= growth.tables(one, 0, options.ahead_hours, to_come)
    subtitle = f"{growth.caption(one, 0, options.ahead_hours, to_come)} {notes}"
    layout = layouts.growth_and_fits() if fits else layouts.growth()
    return canvas.filled(layout, tables, f"Cascade {cascade}", subtitle)


def compartments_chart(
    cascades: Cascades, cascade: str, *, horizon: Duration | None = None
) -> alt.LayerChart:
    """The sizes of S, E, I and Z under the SEIZ fit up to `horizon`. Only I is ever observed.

    >>> compartments_chart(rs.read("examples/simulated.csv"), "c1").save("compartments.svg")
    """
    tables, notes = _fitted(canvas.single(cascades, cascade), horizon)
    subtitle = f"{notes} {growth.COMPARTMENTS_CAPTION}"
    return canvas.filled(layouts.compartments(), tables, f"Cascade {cascade}", subtitle)


def score_chart(
    cascades: Cascades,
    cascade: str,
    *,
    detector: Detector | None = None,
    horizon: Duration | None = None,
    base_rate: float | None = None,
    extrapolate: bool = False,
) -> alt.LayerChart:
    """The suspect label's probability at each of the detector's horizons that the cascade has reached.

    >>> score_chart(rs.read("examples/simulated.csv"), "c1", base_rate=0.05).save("score.svg")
    """
    detector = detector or Detector.bundled()
    options = ScoreOptions(horizon=horizon, base_rate=base_rate, extrapolate=extrapolate)
    scores = horizons.trajectories(canvas.single(cascades, cascade), detector, options)
    subtitle = f"Probability of “{detector.suspect}”. {horizons.caption(scores)}"
    return canvas.filled(layouts.horizons(), horizons.tables(scores), f"Cascade {cascade}", subtitle)


def features_chart(
    cascades: Cascades,
    cascade: str,
    *,
    detector: Detector | None = None,
    horizon: Duration | None = None,
    extrapolate: bool = False,
    most: int = deciding.MOST_FEATURES,
) -> alt.LayerChart:
    """Where the cascade's `most` deciding features lie among the training cascades of each label.

    >>> features_chart(rs.read("examples/simulated.csv"), "c1", most=2).save("features.svg")
    """
    _check_count("most", most, least=1)
    detector = detector or Detector.bundled()
    one = canvas.single(cascades, cascade)
    reasons = detector.explain(one, horizon=horizon, extrapolate=extrapolate, most=most).to_dicts()
    tables = deciding.tables(reasons, detector.suspect)
    return canvas.filled(layouts.deciding(), tables, f"Cascade {cascade}", deciding.caption(reasons))


def _fitted(one: Cascades, horizon: Duration | None) -> tuple[dict[str, pl.DataFrame], str]:
    hours = growth.fit_hours(one, horizon)
    (fits,) = growth.fit_both(one, hours)
    return growth.fit_tables(one, 0, hours[0], fits), growth.fit_caption(fits)


def _check_count(name: str, count: int, *, least: int) -> None:
    if not isinstance(count, int | np.integer) or count < least:
        raise OptionError(f"{name} is {count!r}. Give a whole number, {least} or more.")
