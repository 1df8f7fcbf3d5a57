"""`score` from files to CSV, beside the paper's pipeline on SciPy, networkx and scikit-learn.

Both run on one core. The peer is timed on a seeded sample and scaled to the corpus, and is not charged
for starting Python, importing or training. rumorshape is timed as a whole command and as a call.
"""

import ast
import csv
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import numpy as np
from sklearn.ensemble import GradientBoostingClassifier

import rumorshape as rs
from benchmarks.fit_peers import by_odeint, fit_seiz
from benchmarks.measure import COMMAND, DATA, Result, process, ratio, seconds

HOURS, SAMPLE = 240, 40


def paper_features(path: Path) -> list[float]:
    graph, minutes, root = nx.DiGraph(), {}, None
    for line in path.read_text().splitlines():
        parent, child = (tuple(ast.literal_eval(side)) for side in line.split("->"))
        if parent[0] == "ROOT":
            root = child
        if child not in minutes and float(child[2]) <= HOURS * 60:
            minutes[child] = max(float(child[2]), 0)
            graph.add_edge(parent, child)
    hops = nx.shortest_path_length(graph, root)
    tree = graph.subgraph(hops).to_undirected()
    closeness = np.array(list(nx.closeness_centrality(tree).values()))
    levels = [[minutes[post] for post in hops if hops[post] == level] or [0] for level in (1, 2)]
    grid = np.arange(HOURS * 60 + 1)
    counts = np.searchsorted(sorted(minutes.values()), grid, side="right").astype(float)
    return [
        len(tree),
        tree.number_of_edges() / len(tree),
        tree.degree[root],
        np.mean(1 / closeness),
        nx.closeness_centrality(tree, root),
        closeness.mean(),
        max(hops.values()),
        *(value for level in levels for value in (len(level), np.mean(level), sum(level) / len(tree))),
        *fit_seiz(by_odeint, grid / 60, counts),
    ]


def run() -> Iterator[Result]:
    corpus = DATA / "twitter15"
    files = sorted((corpus / "tree").iterdir())
    sample = random.Random(0).sample(files, SAMPLE)
    # What the peer's trees learned has no bearing on how long they take to apply.
    noise = np.random.default_rng(0)
    classifier = GradientBoostingClassifier().fit(noise.normal(size=(200, 23)), noise.integers(4, size=200))

    with tempfile.TemporaryDirectory() as folder:
        scores, paper = Path(folder, "scores.csv"), Path(folder, "paper.detector")

        def peer() -> None:
            with scores.open("w") as file:
                csv.writer(file).writerows(
                    classifier.predict_proba([paper_features(path) for path in sample])
                )

        theirs = seconds(peer, repeat=1) * len(files) / SAMPLE
        rs.train(DATA / "twitter16", method="paper", horizons=[f"{HOURS}h"]).save(paper)
        command = [COMMAND, "score", corpus, "--jobs", 1, "-o", scores]
        for name, work in {
            "command": lambda: process(*command),
            "command with a `--method paper` detector": lambda: process(*command, "--detector", paper),
            "Python": lambda: rs.score(corpus, jobs=1).write_csv(scores),
        }.items():
            work_name = f"`score` Twitter15 to CSV, one core: {name}"
            yield ratio(work_name, seconds(work), "the paper's pipeline", theirs, 300)
