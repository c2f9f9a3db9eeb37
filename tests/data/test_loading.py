import re
import sys
import traceback
import zipfile
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from scipy.io import savemat

import gfdnb
from gfdnb.data.catalogue import CATALOGUE
from gfdnb.studies.toy import toy_graph

TOY = toy_graph()
ADJACENCY = sp.csc_matrix(TOY.to_scipy().astype(float))


def write_huge_mat(path):
    savemat(path, {"Network": ADJACENCY, "Attributes": TOY.features, "Label": TOY.labels[None]})


def write_tam_mat(path):
    savemat(path, {"A": ADJACENCY.toarray(), "X": TOY.features, "gnd": TOY.labels[:, None]})


def write_care_mat(path):
    stored = {"homo": ADJACENCY, "net_upu": sp.eye(8, k=7), "label": TOY.labels}
    savemat(path, stored | {"features": sp.csc_matrix(TOY.features.astype(float))})


def write_relations_mat(path):
    relations = {"net_a": sp.triu(ADJACENCY, 2), "net_b": sp.tril(ADJACENCY, 1)}
    savemat(path, relations | {"features": TOY.features, "label": TOY.labels})


def write_npz(path):
    np.savez(path, edges=TOY.edges, node_features=TOY.features, node_labels=TOY.labels)


def tensors():
    bits = torch.tensor([0, 0, 0, 0, 0, 0, 2, 3])
    return {"x": torch.tensor(TOY.features), "edge_index": torch.tensor(TOY.edges.T), "y": bits}


def write_pyg(path):
    """Pickle a `Data` as PyTorch Geometric does, from classes with the same names."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "torch_geometric", ModuleType("torch_geometric"))

        def instance(module_name, class_name):
            module = ModuleType(f"torch_geometric.data.{module_name}")
            patch.setitem(sys.modules, module.__name__, module)
            setattr(module, class_name, type(class_name, (), {"__module__": module.__name__}))
            return getattr(module, class_name)()

        data = instance("data", "Data")
        data._store = instance("storage", "GlobalStorage")
        data._store._mapping = tensors()
        torch.save(data, path)


def write_dgl(path):
    dgl = pytest.importorskip("dgl")
    graph = TOY.to_dgl()
    graph.ndata["label"] = torch.nn.functional.one_hot(graph.ndata["label"])  # as in T-Finance
    dgl.save_graphs(str(path), [graph])


def write_zip(path):
    write_care_mat(path.with_name("inner.mat"))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path.with_name("inner.mat"), "folder/inner.mat")
        archive.writestr("__MACOSX/._inner.mat", "clutter")
        archive.writestr("README.md", "clutter")


FORMATS = [
    ("mine.mat", write_huge_mat),
    ("mine.MAT", write_tam_mat),
    ("mine.mat", write_care_mat),
    ("mine.mat", write_relations_mat),
    ("mine.npz", write_npz),
    ("mine.pt", write_pyg),
    ("mine.pt", lambda path: torch.save(tensors(), path)),
    ("mine", write_dgl),
    ("mine.mat.zip", write_zip),
]


@pytest.mark.parametrize(("filename", "write"), FORMATS)
def test_every_format_gives_the_same_graph(tmp_path, filename, write):
    write(tmp_path / filename)
    graph = gfdnb.load(str(tmp_path / filename))
    assert graph.fingerprint == TOY.fingerprint
    assert graph.labels.tolist() == TOY.labels.tolist()
    assert graph.name == "mine"


@pytest.mark.parametrize("kept", [0, 0.1, 0.5, 0.7])
@pytest.mark.parametrize(("filename", "write"), FORMATS)
def test_a_truncated_file_is_named_in_the_error(tmp_path, filename, write, kept):
    path = tmp_path / filename
    write(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match="Cannot read .*mine") as caught:
        gfdnb.load(path)
    shown = "".join(traceback.format_exception(caught.value))
    assert not re.search(r"Stack trace|\.(cc|cpp|h|so)\b|frame #", shown)


@pytest.mark.parametrize("suffix", [".mat", ".npz", ".pt", ".dgl", ".zip", ".csv", ""])
def test_a_foreign_file_is_refused(tmp_path, suffix):
    path = tmp_path / f"table{suffix}"
    path.write_text("payer,payee\n" * 30)
    with pytest.raises(ValueError, match="Cannot read .*table"):
        gfdnb.load(path)


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


def test_no_file_runs_code(tmp_path):
    trap = Trap(tmp_path / "sprung")
    torch.save(tensors() | {"extra": trap}, tmp_path / "trap.pt")
    np.savez(tmp_path / "trap.npz", edges=np.array([trap]), features=TOY.features)
    with pytest.raises(ValueError, match="could run code"):
        gfdnb.load(tmp_path / "trap.pt")
    with pytest.raises(ValueError, match="Object arrays"):
        gfdnb.load(tmp_path / "trap.npz")
    assert not trap.marker.exists()


def test_files_without_labels_load_as_unlabelled(tmp_path):
    savemat(tmp_path / "a.mat", {"A": ADJACENCY, "X": TOY.features})
    np.savez(tmp_path / "a.npz", edges=TOY.edges, features=TOY.features)
    torch.save(tensors() | {"y": None}, tmp_path / "a.pt")
    assert [gfdnb.load(path).has_labels for path in tmp_path.iterdir()] == [False] * 3


def test_missing_labels_stay_unknown(tmp_path):
    labels = torch.tensor([0, -1, torch.nan, 0, 0, 0, 1, 1])
    torch.save(tensors() | {"y": labels}, tmp_path / "a.pt")
    assert gfdnb.load(tmp_path / "a.pt").labels.tolist() == [0, -1, -1, 0, 0, 0, 1, 1]


def test_a_label_2_is_fraud_or_unknown_only_when_the_user_says_so(tmp_path):
    torch.save(tensors() | {"y": torch.tensor([0, 2, 2, 2, 2, 0, 2, 1])}, path := tmp_path / "a.pt")
    with pytest.raises(ValueError, match=r"2 \(5 nodes\).*unknown=2"):
        gfdnb.load(path)
    assert gfdnb.load(path, unknown=2).labels.tolist() == [0, -1, -1, -1, -1, 0, -1, 1]
    assert gfdnb.load(path, fraud=[1, 2]).labels.tolist() == [0, 1, 1, 1, 1, 0, 1, 1]


def test_a_missing_array_is_named_beside_those_present(tmp_path):
    savemat(tmp_path / "a.mat", {"W": ADJACENCY, "X": TOY.features})
    with pytest.raises(ValueError, match="no array named Network or A or homo. It holds: W, X"):
        gfdnb.load(tmp_path / "a.mat")


def test_a_sparse_index_out_of_range_is_refused(tmp_path):
    features = sp.csc_matrix(TOY.features.astype(float))
    features.indices[-1] = 10**6
    savemat(tmp_path / "a.mat", {"A": ADJACENCY, "X": features})
    with pytest.raises(ValueError, match="Cannot read"):
        gfdnb.load(tmp_path / "a.mat")


def test_an_ambiguous_or_oversized_zip_is_refused(tmp_path, monkeypatch):
    write_zip(tmp_path / "a.zip")
    monkeypatch.setattr("gfdnb.data.formats.MAX_UNZIPPED_BYTES", 10)
    with pytest.raises(ValueError, match="Unzip it first"):
        gfdnb.load(tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("second.npz", "")
    with pytest.raises(ValueError, match="it holds 2"):
        gfdnb.load(tmp_path / "a.zip")


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(FileNotFoundError, match="Did you mean 'amazon'"):
        gfdnb.load("Amazn")


def test_simulated_is_the_simulator_at_its_defaults():
    assert gfdnb.load("Simulated").fingerprint == gfdnb.simulate().fingerprint


def test_catalogue_files_are_cached_apart_and_credited():
    entries = CATALOGUE.values()
    assert len({entry.filename.lower() for entry in entries}) == len(entries)
    assert all(entry.provenance.credit and entry.provenance.labelling for entry in entries)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("facebook", (1081, 27552, 576, 25)),
        ("amazon", (10224, 175608, 25, 693)),
        ("reddit", (10984, 78516, 64, 366)),
        ("books", (1418, 3695, 21, 28)),
        ("tolokers", (11758, 519000, 10, 2566)),
        ("fdcompcn", (5317, 3634, 57, 559)),
    ],
)
def test_real_graphs_have_their_known_counts(real_graph, name, counts):
    if name == "fdcompcn":
        pytest.importorskip("dgl")
    graph = real_graph(name)
    assert (graph.n_nodes, graph.n_edges, graph.n_features, graph.labels.sum()) == counts
    assert len(set(graph.feature_names)) == graph.n_features
