import os
import subprocess
import sys

import pytest

FITS = """
import numpy as np, polars as pl, rumorshape as rs
minutes = np.r_[0, np.random.default_rng(0).logistic(20, 4, 150).clip(0)]
posts = rs.read(pl.DataFrame({"cascade": "a", "time": minutes}), time_unit="min", as_of="2000-01-01")
values = [rs.fit(posts, model, horizon="1h")["rmse"][0] for model in ("si", "seiz")]
values.append(rs.fit(posts, "si", horizon="1h", method="likelihood")["loglik"][0])
"""


def test_fits_are_the_same_with_the_jit_off():
    compiled = {}
    exec(FITS, compiled)
    command = [sys.executable, "-c", FITS + "print(*values)"]
    printed = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, text=True)
    assert list(map(float, printed.split())) == pytest.approx(compiled["values"], rel=0.05)
