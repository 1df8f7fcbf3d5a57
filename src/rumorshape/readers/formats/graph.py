"""A networkx graph: posts are nodes with a time, and an edge runs from a post to its reshare."""

from typing import Any

import polars as pl

from rumorshape.errors import InputError
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.roles.names import EVENT_NAMES, match
from rumorshape.readers.tables import Table, from_frame, from_objects


def is_graph(item: object) -> bool:
    return any(base.__module__.startswith("networkx") for base in type(item).__mro__)


def from_graph(graph: Any, label: str, options: ReadOptions) -> Table:
    """The graph as an event table, with a row for each edge and for each node that no edge leads to."""
    if not graph.is_directed():
        raise InputError(
            "The graph is undirected. Give a DiGraph whose edges run from each post to its reshares."
        )
    attributes = dict.fromkeys(name for _, values in graph.nodes(data=True) for name in values)
    names = [name for name in attributes if isinstance(name, str)]
    vocabulary = {role: EVENT_NAMES[role] for role in ("time", "user", "kind", "cascade")}
    roles = match(names, vocabulary, label, options.columns)
    if "time" not in roles:
        raise InputError(
            "The graph's nodes have no time. Give each a 'time', or name it with columns={'time': NAME}."
        )
    # In a forest, only one direction gives each post at most one parent.
    has_several_parents = any(degree > 1 for _, degree in graph.in_degree)
    if has_several_parents and all(degree <= 1 for _, degree in graph.out_degree):
        graph = graph.reverse(copy=False)
    edges = [(post, parent) for post in graph for parent in graph.pred[post] or [None]]
    columns = {"post": [post for post, _ in edges], "parent": [parent for _, parent in edges]}
    columns |= {name: [graph.nodes[post].get(name) for post, _ in edges] for name in roles.values()}
    return from_frame(pl.DataFrame({name: from_objects(values) for name, values in columns.items()}), label)
