"""`serve` on loopback: a warm request, 32 clients for a minute, and /health beside a large request."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import psutil

import rumorshape as rs
from benchmarks.measure import COMMAND, Result, show

ALL_CORES = True

CLIENTS = 32
SECONDS = float(os.environ.get("RUMORSHAPE_SECONDS", 60))
QUERY = "/score?as_of=2025-01-01"


def ask(connection: HTTPConnection, path: str, body: bytes | None = None) -> tuple[float, int, bytes]:
    start = time.perf_counter()
    connection.request("GET" if body is None else "POST", path, body)
    answer = connection.getresponse()
    content = answer.read()
    return time.perf_counter() - start, answer.status, content


def warm_requests(port: int, cases: list[tuple[bytes, list[dict]]], kind: str) -> Result:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        answers = [ask(connection, QUERY, body) for body, _ in cases * 10]
    assert [json.loads(content) for *_, content in answers] == [rows for _, rows in cases] * 10
    median, slow = np.quantile([seconds for seconds, *_ in answers], [0.5, 0.99])
    return Result(
        f"serve, a warm request of 500 posts as {kind}",
        f"median {show(median)}",
        "",
        f"99% in {show(slow)}",
        "25 ms",
    )


def crowd(port: int, cases: list[tuple[bytes, list[dict]]], server: psutil.Process) -> Iterator[Result]:
    end = time.monotonic() + SECONDS

    def client(seed: int) -> list[bool]:
        random, right = np.random.default_rng(seed), []
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            while time.monotonic() < end:
                body, rows = cases[random.integers(len(cases))]
                _, status, content = ask(connection, QUERY, body)
                right.append(status == 200 and json.loads(content) == rows)
        return right

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients, memory = pool.map(client, range(CLIENTS)), []
        while time.monotonic() < end:
            memory.append(server.memory_info().rss / 1e6)
            time.sleep(0.1)
        right = np.concatenate(list(clients))
    work = f"serve, {CLIENTS} clients for {SECONDS:.0f} s"
    yield Result(
        work,
        f"{len(right) / SECONDS:.0f} requests a second",
        "",
        f"{np.count_nonzero(~right)} wrong or refused",
        "0",
    )
    quarters = [np.median(quarter) for quarter in np.array_split(memory, 4)]
    yield Result(
        "serve, memory in each quarter of that run",
        ", ".join(f"{size:.0f}" for size in quarters) + " MB",
        "",
        f"{quarters[3] - quarters[1]:+.0f} MB in the last two",
        "no growth",
    )


def health_beside_large_request(port: int) -> Result:
    body, waits = rs.simulate(2000, 400).write_csv().encode(), []
    with (
        closing(HTTPConnection("127.0.0.1", port)) as busy,
        closing(HTTPConnection("127.0.0.1", port)) as probe,
        ThreadPoolExecutor(1) as pool,
    ):
        large = pool.submit(ask, busy, QUERY, body)
        while not large.done():
            waits.append(ask(probe, "/health")[0])
            time.sleep(0.01)
    seconds, status, _ = large.result()
    assert status == 200
    work = f"serve, /health during a request of {len(body) / 1e6:.0f} MB"
    return Result(
        work,
        f"median {show(np.median(waits))}",
        f"that request: {show(seconds)}",
        f"at most {show(max(waits))}",
    )


def run() -> Iterator[Result]:
    tables = [rs.simulate(1, 500, seed=seed) for seed in range(20)]
    expected = [rs.score(table, as_of="2025-01-01").to_dicts() for table in tables]
    # Cascades out of scope would be answered without a model or reasons, and so too quickly.
    cases = [(table, rows) for table, rows in zip(tables, expected, strict=True) if rows[0]["status"] == "ok"]
    as_csv = [(table.write_csv().encode(), rows) for table, rows in cases]
    as_json = [(table.drop("cascade").write_json().encode(), rows) for table, rows in cases]
    environment = os.environ | {"RUMORSHAPE_TOKEN": ""}
    with subprocess.Popen(
        [COMMAND, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True, env=environment
    ) as server:
        try:
            port = next(int(found[1]) for line in server.stderr if (found := re.search(r":(\d+)/", line)))
            yield warm_requests(port, as_csv, "CSV")
            yield warm_requests(port, as_json, "JSON")
            yield from crowd(port, as_csv + as_json, psutil.Process(server.pid))
            yield health_beside_large_request(port)
        finally:
            server.terminate()
