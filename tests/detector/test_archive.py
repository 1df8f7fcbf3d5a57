import hashlib
import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import pytest
from detector.corpus import corpus, read

from rumorshape.detector import Detector
from rumorshape.detector.file import archive
from rumorshape.errors import DetectorFileError

STORED = Path(__file__).with_name("stored")
PART = "parts/observed-24.0h"


@pytest.fixture
def path(trained, tmp_path):
    trained.save(tmp_path / "mine.detector")
    return tmp_path / "mine.detector"


def rewrite(path, member, change):
    """Change one member and seal the file again, so that only the checks on its content can object."""
    with zipfile.ZipFile(path) as old:
        contents = {name: old.read(name) for name in old.namelist()}
    codec = msgspec.json if member.endswith(".json") else msgspec.msgpack
    content = codec.decode(contents[member])
    change(content)
    with zipfile.ZipFile(path, "w") as new:
        new.comment = bytes(64)
        for name, data in (contents | {member: codec.encode(content)}).items():
            new.writestr(name, data)
    body = path.read_bytes()[:-64]
    path.write_bytes(body + hashlib.sha256(body).hexdigest().encode())


def test_a_detector_survives_saving_and_travel_to_a_worker(trained, path, unseen):
    loaded = Detector.load(str(path))
    path.write_bytes(b"replaced while in use")
    for copy in loaded, pickle.loads(pickle.dumps(trained)):
        assert copy.score(unseen).equals(trained.score(unseen))
        assert copy.digest == trained.digest != Detector.bundled().digest
        assert json.dumps(copy.describe()) == json.dumps(trained.describe())


def test_a_version_1_file_still_opens_and_scores_as_it_did():
    cascades = read(STORED / "version1-events.csv")
    scored = Detector.load(STORED / "version1.detector").score(cascades, extrapolate=True)
    expected = pl.read_csv(STORED / "version1-scores.csv")
    scored, expected = scored.sort("cascade"), expected.sort("cascade")
    assert scored["cascade"].equals(expected["cascade"])
    np.testing.assert_allclose(scored["p_false"], expected["p_false"], atol=1e-6)


def test_any_cut_or_changed_byte_is_noticed(path):
    data = path.read_bytes()
    places = [
        *np.random.default_rng(0).integers(len(data), size=60),
        *range(60),
        *range(len(data) - 400, len(data)),
    ]
    for place in places:
        for damaged in data[:place], data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(DetectorFileError, match=r"mine\.detector"):
                Detector.load(path)


def test_other_files_are_named_as_such(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as other:
        other.writestr("sheet.xml", "")
    (tmp_path / "model.pkl").write_bytes(pickle.dumps({}))
    (tmp_path / "empty").touch()
    for name in "book.xlsx", "model.pkl", "empty":
        with pytest.raises(DetectorFileError, match="is not a detector"):
            Detector.load(tmp_path / name)
    for unreadable in tmp_path, tmp_path / "absent":
        with pytest.raises(DetectorFileError, match="Cannot open"):
            Detector.load(unreadable)


@pytest.mark.parametrize("share", [0.5, 1.01])
def test_a_file_past_the_limit_is_refused_packed_or_unpacked(path, monkeypatch, share):
    monkeypatch.setattr(archive, "MOST_BYTES", int(path.stat().st_size * share))
    with pytest.raises(DetectorFileError, match="past the limit"):
        Detector.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: it.update(format_version=99, parts="a new layout"), "newer release.*Upgrade"),
        (lambda it: it["families"]["timing"].update(version=99), "newer release.*timing"),
        (lambda it: it["families"]["timing"]["columns"].append("unheard_of"), "newer release.*timing"),
        (lambda it: it.update(suspect="absent"), "damaged"),
        (lambda it: it.update(parts=[]), "damaged"),
        (lambda it: it["families"].pop("timing"), "damaged"),
    ],
)
def test_a_manifest_that_this_release_cannot_honour_is_refused(path, change, message):
    rewrite(path, "manifest.json", change)
    with pytest.raises(DetectorFileError, match=message):
        Detector.load(path)


def arrays(tree, trail=()):
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from arrays(value, (*trail, key))
        elif isinstance(value, list):
            yield (*trail, key)


def changing(trail, change):
    def apply(tree):
        for key in trail[:-1]:
            tree = tree[key]
        dtype, shape, data = tree[trail[-1]]
        array = change(np.frombuffer(data, dtype).reshape(shape))
        tree[trail[-1]] = [array.dtype.str, array.shape, array.tobytes()]

    return apply


def spoiled_arrays(stored):
    trails = list(arrays(msgspec.msgpack.decode(stored)))
    assert len(trails) > 4
    for trail in trails:
        for change in (lambda it: it[:0]), (lambda it: it[None]), (lambda it: np.zeros(it.shape, np.int16)):
            yield changing(trail, change)


def test_no_array_of_the_wrong_shape_or_type_reaches_a_kernel(trained, path, unseen):
    with zipfile.ZipFile(path) as file:
        stored = file.read(PART)
    for change in spoiled_arrays(stored):
        trained.save(path)
        rewrite(path, PART, change)
        with pytest.raises(DetectorFileError, match="damaged"):
            Detector.load(path).score(unseen[:3])


def test_no_such_array_of_the_history_does(remembering, path):
    remembering.save(path)
    beside, cascades = Path(f"{path}.history"), corpus(3, loyalty=0.2)
    stored = beside.read_bytes()
    for change in spoiled_arrays(stored):
        change(content := msgspec.msgpack.decode(stored))
        beside.write_bytes(msgspec.msgpack.encode(content))
        digest = hashlib.sha256(beside.read_bytes()).hexdigest()
        rewrite(path, "manifest.json", lambda it, digest=digest: it.update(history_digest=digest))
        with pytest.raises(DetectorFileError, match="damaged"):
            Detector.load(path).score(cascades)


@pytest.mark.parametrize("released", [False, True])
def test_the_history_is_saved_apart_for_its_owner_alone(remembering, tmp_path, released, caplog):
    detector = Detector.load(STORED / "version1-history.detector") if released else remembering
    path, beside = tmp_path / "mine.detector", tmp_path / "mine.detector.history"
    beside.touch(0o644)
    detector.save(path)
    cascades = corpus(12, seed=1, loyalty=0.2)
    assert beside.stat().st_mode & 0o777 == 0o600
    assert "history" not in zipfile.ZipFile(path).namelist()
    assert Detector.load(path).score(cascades).equals(detector.score(cascades))

    strangers = replace(cascades, account=np.arange(1, len(cascades.account) + 1))
    for spoil in lambda: beside.write_bytes(beside.read_bytes()[:-1]), beside.unlink:
        spoil()
        caplog.clear()
        shared = Detector.load(path)
        assert "scores on shape alone" in caplog.text
        assert shared.describe()["history"] == "missing"
        assert shared.score(strangers).equals(detector.score(strangers))
        assert not shared.score(cascades).equals(detector.score(cascades))


@pytest.mark.parametrize(
    ("field", "value"),
    [("left", 0), ("left", 2**30), ("roots", -1), ("roots", 2**30), ("feature", 500), ("value", np.nan)],
)
def test_no_tree_can_loop_or_point_outside(path, unseen, field, value):
    def spoil(array):
        spoiled = array.copy()
        spoiled.flat[0] = value
        return spoiled

    rewrite(path, PART, changing(("model", "forest", field), spoil))
    with pytest.raises(DetectorFileError, match="damaged"):
        Detector.load(path).score(unseen)
