import json
import re

import polars as pl
import pytest

import rumorshape as rs


@pytest.fixture(scope="session")
def events():
    """Thirty cascades that grew, and three that are out of scope: a lone post, a pair, and a young one."""
    grown = rs.simulate(30, seed=1).select("cascade", "post", "parent", "user", "time")
    first, last = grown["time"].min(), grown["time"].max()
    small = pl.DataFrame(
        [
            ("lone", "lone", None, "a", first),
            ("pair", "pair", None, "b", first),
            ("pair", "echo", "pair", "c", first),
            ("young", "young", None, "d", last),
        ],
        grown.schema,
        orient="row",
    )
    return pl.concat([grown, small]).with_columns(user="account-" + pl.col("user"))


@pytest.fixture(scope="session")
def cascades(events):
    return rs.read(events)


@pytest.fixture(scope="session")
def detector():
    return rs.Detector.bundled()


@pytest.fixture(scope="session")
def stories(cascades):
    """One story of eight cascades, pairs, and the last four cascades in none."""
    ids = cascades.ids[:-4]
    return pl.DataFrame({"cascade": ids, "story": [f"s{max(n // 2, 3)}" for n in range(len(ids))]})


@pytest.fixture(scope="session")
def stored():
    """The JSON elements of a page, by id."""
    element = re.compile(r'<script type="application/json" id="(.*?)">(.*?)</script>')
    return lambda html: {name: json.loads(text) for name, text in element.findall(html)}
