"""A real scheduler and two worker processes on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rumorshape as rs
from rumorshape.cascades import Observation
from rumorshape.errors import InputError, LimitError, OutputError
from rumorshape.ledger import Ledger
from rumorshape.readers import ReadOptions

distributed = pytest.importorskip("distributed", reason="needs the cluster extra")

DASK, COMMAND = (str(Path(sys.executable).with_name(name)) for name in ("dask", "rumorshape"))
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return result


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    processes = [
        subprocess.Popen([DASK, *command, *LOOPBACK, "--scheduler-file", file], cwd=folder)
        for command in commands
    ]
    try:
        address = json.loads(wait_for(lambda: file.exists() and file.read_text()))["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Every cascade is spread over all six files."""
    folder = tmp_path_factory.mktemp("events")
    events = rs.simulate(150).sample(fraction=1, shuffle=True, seed=0)
    for number, part in enumerate(events.iter_slices(events.height // 6 + 1)):
        part.write_parquet(folder / f"{number}.parquet")
    return folder


@pytest.mark.parametrize("function", [rs.score, rs.fit, rs.extract_features])
def test_rows_equal_one_machines(cluster, files, function):
    rows = function(str(files / "*.parquet"), horizon="24h", client=cluster[0])
    assert_frame_equal(rows, function(files, horizon="24h"), check_exact=True)


@pytest.mark.parametrize("function", [rs.score, rs.fit])
def test_stories_stay_whole(cluster, files, function):
    stories = pl.DataFrame({"cascade": [f"c{n}" for n in range(1, 21)], "story": ["one"] * 20})
    assert_frame_equal(function(files, stories=stories, client=cluster[0]), function(files, stories=stories))


def test_the_command_writes_partitioned_parquet_and_replaces_only_its_own(cluster, files, tmp_path):
    output = tmp_path / "scores"
    rs.fit(files, client=cluster[0], output=output)
    subprocess.run(
        [COMMAND, "score", files, "--scheduler", cluster[0].scheduler.address, "-o", output], check=True
    )
    assert len(list(output.iterdir())) == 2
    assert_frame_equal(pl.read_parquet(output), rs.score(files), check_row_order=False, check_exact=True)
    with pytest.raises(OutputError, match="not an earlier result"):
        rs.fit(files, client=cluster[0], output=files)


def test_raw_files_are_linked_and_stories_by_link_stay_whole(cluster, files, tmp_path):
    for file in files.iterdir():
        number = pl.col("cascade").str.strip_prefix("c").cast(pl.Int64)
        link = pl.format("https://example.org/{}?utm_source={}", number % 3, number)
        events = pl.read_parquet(file).with_columns(shared_link=pl.when(number < 40).then(link))
        events.drop("cascade").write_parquet(tmp_path / file.name)
    assert_frame_equal(rs.score(tmp_path, client=cluster[0]), rs.score(files), check_exact=True)
    by_link = rs.score(tmp_path, stories="link", client=cluster[0])
    assert by_link.height == 3 + 111
    assert_frame_equal(by_link, rs.score(tmp_path, stories="link"))


def test_a_refused_input_leaves_nothing(cluster, tmp_path):
    rs.simulate(2).drop("time").write_csv(tmp_path / "events.csv")
    with pytest.raises(InputError, match="time"):
        rs.score(tmp_path / "events.csv", client=cluster[0], output=tmp_path / "scores")
    assert [path.name for path in tmp_path.iterdir()] == ["events.csv"]


def many_partitions(cluster, files, output):
    """Start a run in another process, and return once its first partition is written."""
    program = (
        "import sys; from rumorshape.cascades import loading; loading.PARTITION_ROWS = 1000;"
        "from rumorshape.cli import main; main()"
    )
    address = cluster[0].scheduler.address
    run = subprocess.Popen(
        [sys.executable, "-c", program, "score", files, "--scheduler", address, "-o", output]
    )
    wait_for(lambda: list(output.parent.glob(".*/*/*.parquet")))
    return run


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_output(cluster, files, tmp_path, interruption):
    run = many_partitions(cluster, files, tmp_path / "scores")
    run.send_signal(interruption)
    assert run.wait() != 0
    assert all(path.name.startswith(".") and path.suffix == ".partial" for path in tmp_path.iterdir())


def test_rows_survive_a_worker_killed_midway(cluster, files, tmp_path):
    run = many_partitions(cluster, files, tmp_path / "scores")
    cluster[1][0].kill()
    assert not (tmp_path / "scores").exists()
    assert run.wait(timeout=240) == 0
    assert_frame_equal(
        pl.read_parquet(tmp_path / "scores"), rs.score(files), check_row_order=False, check_exact=True
    )


def test_a_task_that_kills_its_workers_is_a_clear_error(cluster, files):
    """Last, because it takes the worker that is left."""
    from rumorshape.cluster import Job, gather

    client = cluster[0]
    client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    job = Job([files], ReadOptions(), Observation(), lambda *_: os._exit(1), None)
    with pytest.raises(LimitError, match=r"killed every worker.*memory"):
        gather(client, job, Ledger())
