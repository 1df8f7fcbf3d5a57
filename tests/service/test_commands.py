"""`serve` and `watch` as processes."""

import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta

import httpx
import polars as pl
import pytest
from rich.console import Console
from service.replay import Replay, frames
from service.streams import START, as_lines, assert_same, collect, piped, scored, stream

import rumorshape as rs
from rumorshape.cli import main
from rumorshape.cli.live_queue import LiveQueue
from rumorshape.detector import queue_columns

EVERYTHING = ["--min-posts", "5", "--extrapolate"]


def read_results(lines):
    columns = queue_columns(rs.Detector.bundled().labels)
    return pl.read_ndjson(lines, schema={"id": pl.String, **{each.name: each.dtype for each in columns}})


@contextmanager
def started(*arguments, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-m", "rumorshape", *map(str, arguments)], **pipes | options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def run(monkeypatch, capfd):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["rumorshape", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capfd.readouterr())

    monkeypatch.delenv("RUMORSHAPE_TOKEN", raising=False)
    return run


def test_serve_is_compiled_when_ready_and_says_nothing_of_requests():
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1", "RUMORSHAPE_TOKEN": ""}
    with started("serve", "--port", 0, env=environment, stderr=subprocess.STDOUT) as process:
        url = next(found[0] for line in process.stdout if (found := re.search(r"http://\S+", line.decode())))
        assert url.startswith("http://127.0.0.1:")
        # Its clocks are far apart, which `score` remarks on.
        backfill = as_lines(frames(stream(), 2).str.replace('"createdAt":"2024', '"createdAt":"2019'))
        for route in ("score", "score?horizon=1h&edges=flat", "report"):
            for body in (rs.simulate(3).write_csv(), backfill):
                assert httpx.post(url + route, content=body, timeout=60, verify=False).status_code == 200
        process.terminate()
        assert process.stdout.read() == b""


def test_serve_refuses_a_public_address_without_a_token_and_a_port_in_use(run, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, message = run("serve", "--port", taken.getsockname()[1])
    assert (code, "Give another --host or --port" in message) == (2, True)
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("it must not bind"))
    code, _, message = run("serve", "--host", "0.0.0.0")
    assert (code, "RUMORSHAPE_TOKEN" in message) == (2, True)
    code, _, message = run("serve", "--allow-host", "https://rumors.example.org")
    assert (code, "--allow-host has" in message) == (2, True)


def test_without_the_extra_only_files_and_pipes_work(run, monkeypatch, tmp_path):
    for module in ("fastapi", "uvicorn", "websockets"):
        monkeypatch.setitem(sys.modules, module, None)
    with socket.create_server(("127.0.0.1", 0)) as own:
        for command in (["serve"], ["watch", f"ws://127.0.0.1:{own.getsockname()[1]}/subscribe"]):
            code, _, message = run(*command)
            assert code == 2
            assert "uv sync --extra serve" in message
    (tmp_path / "events.jsonl").write_bytes(as_lines(stream()))
    with (tmp_path / "events.jsonl").open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        code, lines, _ = run("watch", "-", "--edges", "flat", *EVERYTHING)
    assert code == 0
    assert_same(read_results(lines.encode()), scored(tmp_path / "events.jsonl", edges="flat"))


def test_results_come_while_the_pipe_is_open_and_an_interrupt_saves_the_rest(tmp_path):
    events = stream().filter(pl.col("time") < START + timedelta(hours=2.6))
    with started("watch", "-", "--save", tmp_path, *EVERYTHING) as process:
        process.stdin.write(as_lines(events))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == "c1@1h"
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        assert b"gave 1 result" in process.stderr.read()
    assert len(rs.read(tmp_path).delay) == events.height


def test_a_kill_loses_no_cascade_and_makes_no_new_identity(tmp_path):
    events = stream(hours=31)
    expected, lines = scored(as_lines(frames(events, 2))), []
    with Replay(events, 2, drop_every=200).running() as url:
        for enough in (3, expected.height):
            with started("watch", url, "--state", tmp_path, *EVERYTHING) as process:
                while len(set(lines)) < enough:
                    lines.append(process.stdout.readline())
                    assert lines[-1], process.stderr.read()
    assert_same(read_results(b"".join(set(lines))), expected)


def test_the_output_file_is_appended_to_after_its_last_whole_line(run, tmp_path):
    source, output = tmp_path / "events.jsonl", tmp_path / "results.jsonl"
    source.write_bytes(as_lines(stream()))
    output.write_text('{"id":"earlier@1h"}\n{"id":"cut sh')
    assert run("watch", source, "-o", output, *EVERYTHING)[:2] == (0, "")
    ids = [json.loads(line)["id"] for line in output.read_text().splitlines()]
    assert (ids[:2], len(ids)) == (["earlier@1h", "c1@1h"], 19)
    assert run("watch", source, "-o", source)[0] == 2
    assert source.read_bytes() == as_lines(stream())


def test_the_queue_shows_each_cascade_s_latest_result_as_text():
    events = stream().with_columns(pl.col("cascade").replace("c1", "\x1b[2J[red]" + "x" * 50))
    queue, screen = LiveQueue("false", "priority"), io.StringIO()
    for update in (updates := list(piped(as_lines(events), 60_000))):
        queue.take(update)
    console = Console(file=screen, width=80, height=60)
    console.print(queue.picture(update, console))
    latest = collect(updates)[0].unique("cascade", keep="last").sort("priority", descending=True)
    places = [
        screen.getvalue().index(" " + name.replace("\x1b", "\N{REPLACEMENT CHARACTER}"))
        for name in latest["cascade"]
    ]
    assert len(places) == 6
    assert places == sorted(places)
    console.height = 8
    assert len(console.render_lines(queue.picture(update, console))) <= 8
