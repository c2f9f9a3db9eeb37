import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

import gfdnb
from gfdnb import Graph

GRAPH = gfdnb.simulate(200, relations=True)
links = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7), st.integers(0, 20)), max_size=60)


def by_relation(graph):
    return {name: graph.relation(name).edges.tolist() for name in graph.relations}


@given(links)
def test_each_relation_holds_its_own_edges_and_the_graph_all(rows):
    rows = np.array([(0, 1, 0), *rows])
    graph = Graph.from_edges(rows[:, :2], np.eye(8), relations=rows[:, 2])
    assert graph.fingerprint == Graph.from_edges(rows[:, :2], np.eye(8)).fingerprint
    for name, edges in by_relation(graph).items():
        own = {(min(a, b), max(a, b)) for a, b, kind in rows if str(kind) == name and a != b}
        assert edges == sorted(map(list, own))
        part = [5, 1, 0, 3]
        assert (
            graph.subgraph(part).relation(name).edges.tolist()
            == graph.relation(name).subgraph(part).edges.tolist()
        )


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="Did you mean 'crypto'"):
        GRAPH.relation("cripto")
    with pytest.raises(ValueError, match="2 edges need one each"):
        Graph.from_edges([(0, 1), (1, 2)], np.eye(3), relations=["a"])
    with pytest.raises(ValueError, match="the limit is 63"):
        Graph.from_edges([(0, 1)] * 64, np.eye(3), relations=range(64))
    widest = Graph.from_edges([(0, 1)] * 62 + [(1, 2)], np.eye(3), relations=range(63))
    assert widest.relation("62").edges.tolist() == [[1, 2]]


def test_the_simulators_relations_change_nothing_else():
    assert GRAPH.relations == ("card", "crypto", "transfer")
    assert GRAPH.fingerprint == gfdnb.simulate(200).fingerprint


def test_a_mat_file_keeps_its_relations(tmp_path):
    nets = {f"net_{name}": GRAPH.relation(name).to_scipy() for name in GRAPH.relations}
    savemat(tmp_path / "a.mat", nets | {"homo": GRAPH.to_scipy(), "features": GRAPH.features})
    assert by_relation(gfdnb.load(tmp_path / "a.mat")) == by_relation(GRAPH)


def test_dgl_edge_types_and_its_usual_field():
    dgl = pytest.importorskip("dgl")
    edges = {
        ("n", name, "n"): tuple(torch.tensor(pairs).T) for name, pairs in by_relation(GRAPH).items()
    }
    theirs = dgl.heterograph(edges, {"n": 200})
    theirs.ndata["feat"] = torch.tensor(GRAPH.features)
    ours = Graph.from_dgl(theirs)
    assert ours.fingerprint == GRAPH.fingerprint and by_relation(ours) == by_relation(GRAPH)


@pytest.fixture
def pyg(monkeypatch):
    """PyG 2.8 compiles two helpers with torch.jit.script as it is imported; `Data` uses neither."""
    monkeypatch.setattr(torch.jit, "script", lambda helper: helper, raising=False)
    return pytest.importorskip("torch_geometric.data")


PARTLY_NAMED = Graph.from_edges([(0, 1), (1, 2), (0, 1)], np.eye(3), relations=["a", None, "b"])


@pytest.mark.parametrize("graph", [GRAPH, GRAPH.merged(), PARTLY_NAMED], ids=range(3))
def test_to_pyg_and_back_and_through_a_file(graph, tmp_path, pyg):
    torch.save(data := graph.to_pyg(), tmp_path / "a.pt")
    assert data.validate() and data.is_undirected()
    for back in (Graph.from_pyg(data), gfdnb.load(tmp_path / "a.pt")):
        assert (back.fingerprint, back.feature_names) == (graph.fingerprint, graph.feature_names)
        assert by_relation(back) == by_relation(graph) and np.array_equal(back.labels, graph.labels)


def test_pyg_edge_types_and_masks(pyg):
    data = pyg.HeteroData()
    data["n"].x, data["n"].y = torch.tensor(GRAPH.features), torch.tensor(GRAPH.labels)
    for place, part in enumerate(("train", "val", "test")):
        data["n"][f"{part}_mask"] = torch.arange(200) % 4 == place
    for name, pairs in by_relation(GRAPH).items():
        data["n", name, "n"].edge_index = torch.tensor(pairs).T
    graph = Graph.from_pyg(data)
    assert by_relation(graph) == by_relation(GRAPH)
    assert gfdnb.split(graph, published=0).val.tolist() == list(range(1, 200, 4))
    with pytest.raises(ValueError, match="published must be a whole number from 0 to 0"):
        gfdnb.split(graph, published=1)
    with pytest.raises(ValueError, match="came with no split"):
        gfdnb.split(GRAPH, published=0)


def test_the_real_files_relations_and_splits(real_graph):
    split = gfdnb.split(real_graph("tolokers"), published=9)
    assert list(map(len, split)) == [5879, 2939, 2940]
    pytest.importorskip("dgl")
    assert [len(edges) for edges in by_relation(real_graph("fdcompcn")).values()] == [
        2774,
        380,
        521,
    ]
