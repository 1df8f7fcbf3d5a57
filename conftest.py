"""The names that the examples in docstrings take for granted."""

import shutil

import polars as pl
import pytest

import rumorshape as rs


@pytest.fixture(autouse=True)
def _example_names(request, doctest_namespace):
    """An example runs in a folder of its own, which holds a copy of examples/ as the repository does."""
    if isinstance(request.node, pytest.DoctestItem):
        folder = request.getfixturevalue("tmp_path")
        shutil.copytree(request.config.rootpath / "examples", folder / "examples")
        request.getfixturevalue("monkeypatch").chdir(folder)
        doctest_namespace.update(rs=rs, pl=pl)
