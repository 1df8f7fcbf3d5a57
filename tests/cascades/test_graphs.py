import networkx as nx
import numpy as np
import polars as pl
import pytest

import rumorshape as rs
from rumorshape.cascades.graphs import write_graph
from rumorshape.cascades.repaired_events import events_of, repaired_events
from rumorshape.errors import OutputError

ODD = '<b a="{}">&\x07'
#: A repeated post, an absent parent, a post before its root, a cycle, and a cascade whose root has no row.
BROKEN = pl.DataFrame(
    [
        ("r", "r", None, "ann", 100),
        ("r", "a", "r", ODD, 110),
        ("r", "a", "r", ODD, 115),
        ("r", ODD, "a", None, 130),
        ("r", "b", "gone", "bob", 140),
        ("r", "early", "r", "eve", 90),
        ("r", "c", "d", "cy", 150),
        ("r", "d", "c", "di", 150),
        ("q", "a", "q", "ann", 200),
        ("q", "b", "a", "bob", 260),
    ],
    schema=["cascade", "post", "parent", "user", "time"],
    orient="row",
).with_columns(pl.col("time") + 1_700_000_000)


def trees(cascades):
    """Each post as its cascade, its delay and its parent's, which the order of ties cannot change."""
    root = np.repeat(cascades.offsets[:-1], cascades.sizes)
    above = cascades.delay[root + np.maximum(cascades.parent, 0)]
    return sorted(zip(root.tolist(), cascades.delay.tolist(), above.tolist(), strict=True))


def test_the_repaired_table_keeps_the_inputs_ids():
    events = repaired_events(rs.convert(BROKEN))
    parents = dict(events.filter(cascade="r")["post", "parent"].iter_rows())
    assert parents.items() >= {"r": None, "early": "r", "a": "r", ODD: "a", "b": "r"}.items()
    assert "r" in (parents["c"], parents["d"])
    assert events.filter(post="early")["time"].item() == events.filter(post="r")["time"].item()
    assert events.filter("incomplete")["cascade"].to_list() == ["q", "q"]


@pytest.mark.parametrize("reading", [{}, {"early_posts": "shift"}, {"as_of": "2023-11-14T22:15:35Z"}])
def test_a_repaired_table_reads_back_as_the_same_trees(reading):
    cascades = rs.read(BROKEN, **reading)
    stated = rs.convert(BROKEN, **{name: value for name, value in reading.items() if name == "as_of"})
    for events in (repaired_events(stated, reading.get("early_posts", "clamp")), events_of(cascades)):
        again = rs.read(events)
        assert events.height == len(cascades.delay)
        assert trees(again) == trees(cascades)
        assert again.hours() == pytest.approx(cascades.hours())


def test_every_repaired_cascade_of_twitter16_is_a_tree(shared, twitter16):
    events = repaired_events(rs.convert(shared / "data" / "twitter16"))
    assert events.height == events.n_unique(["cascade", "post"]) == len(twitter16.delay)
    again = rs.read(events)
    assert not again.ledger.entries
    assert trees(again) == trees(twitter16)


@pytest.mark.parametrize(("suffix", "read"), [(".gexf", nx.read_gexf), (".GraphML", nx.read_graphml)])
def test_networkx_opens_the_graph_files(tmp_path, suffix, read):
    write_graph(repaired_events(rs.convert(BROKEN)), tmp_path / f"trees{suffix}")
    graph = read(tmp_path / f"trees{suffix}")
    assert nx.is_branching(graph)
    assert (len(graph), nx.number_weakly_connected_components(graph)) == (9, 2)
    [odd] = [values for _, values in graph.nodes(data=True) if values["label"].startswith("<")]
    assert odd == {
        "label": ODD.replace("\x07", "\ufffd"),
        "cascade": "r",
        "time": "2023-11-14T22:15:30Z",
        "delay": 30,
        "depth": 2,
    }
    with pytest.raises(OutputError, match="graphml"):
        write_graph(events_of(rs.read(BROKEN)), tmp_path / "trees.gml")


def test_networkx_agrees_on_a_trees_measures(tmp_path):
    cascades = rs.read(rs.simulate(3, size=60), as_of="now")
    tree = cascades.to_networkx(cascades.ids[1])
    assert nx.is_arborescence(tree)
    assert dict(tree.nodes(data="depth")) == nx.shortest_path_length(tree, 0)
    virality = rs.extract_features(cascades, "graph")["structural_virality"][1]
    assert nx.average_shortest_path_length(tree.to_undirected()) == pytest.approx(virality)
    assert trees(rs.read(cascades.to_networkx())) == trees(cascades)
    nx.write_graphml(tree, tmp_path / "tree.graphml")


def test_arrays_have_the_shapes_and_types_of_pytorch_geometric():
    cascades = rs.read(BROKEN, pl.DataFrame({"cascade": ["r"], "label": ["false"]}))
    small, large = cascades.to_pyg()
    assert small["x"] == pytest.approx(np.array([[0, 0, 0], [np.log(61), np.log(61), 1]]))
    assert (small["y"].tolist(), large["y"].tolist()) == ([-1], [0])
    assert set(zip(*large["edge_index"].tolist(), strict=True)) == set(cascades.to_networkx("r").edges)
    assert [array.dtype for array in large.values()] == [np.float32, np.int64, np.int64]
    assert cascades.cut(0)["q"].to_pyg()[0]["edge_index"].shape == (2, 0)
