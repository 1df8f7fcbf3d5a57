"""Run each topic in a process of its own and print one Markdown table.

A topic is a module with ``run()``, which yields results. It is held to one core unless it sets
``ALL_CORES = True``.
"""

import compileall
import importlib
import os
import subprocess
import sys
from dataclasses import astuple
from pathlib import Path

ONE_THREAD = dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
TOPICS = {
    path.stem: path.read_text()
    for path in sorted(Path(__file__).parent.glob("[!_]*.py"))
    if "\ndef run(" in path.read_text()
}


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["--here"]:
        for result in importlib.import_module(f"benchmarks.{arguments[1]}").run():
            print("| " + " | ".join(astuple(result)) + " |", flush=True)
        return
    if unknown := set(arguments) - set(TOPICS):
        sys.exit(f"No benchmark named {', '.join(unknown)}. Choose from {', '.join(TOPICS)}.")
    # As in an installed copy, and in the peers, even where Python is told to write no bytecode.
    compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)
    print("| Work | rumorshape | Beside | Result | Target |\n|---|---|---|---|---|", flush=True)
    for topic in arguments or TOPICS:
        # The thread limits must be set before the topic imports anything.
        limits = {} if "\nALL_CORES = True" in TOPICS[topic] else ONE_THREAD
        subprocess.run(
            [sys.executable, "-m", "benchmarks", "--here", topic], env=os.environ | limits, check=True
        )


main(sys.argv[1:])
