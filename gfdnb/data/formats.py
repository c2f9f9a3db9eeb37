"""Read the file formats in which fraud graphs are published. None of the readers runs code."""

import pickle
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from gfdnb import convert
from gfdnb._utils.libraries import import_dgl
from gfdnb.graph import FRAUD, Graph

MAX_UNZIPPED_BYTES = 16 * 2**30
_DGL_MAGIC = (0xDD2E4FF046B4A13F).to_bytes(8, "little")
_PYG_CLASSES = ("data.Data", "data.DataEdgeAttr", "data.DataTensorAttr", "storage.GlobalStorage")


def read_graph(path: Path) -> Graph:
    """Read a graph file. Whatever is wrong with its content becomes a ValueError that names it."""
    try:
        return READERS.get(path.suffix.lower(), _read_dgl)(path)
    except (ImportError, PermissionError, MemoryError):
        raise
    except Exception as error:  # on a damaged file, each library fails in many ways of its own
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise ValueError(f"Cannot read {path} as a graph: {cause}") from error


def _read_mat(path: Path) -> Graph:
    """MATLAB files, with the variable names of HUGE and TAM or those of CARE-GNN."""
    stored = scipy.io.loadmat(path, spmatrix=False)
    for matrix in filter(sp.issparse, stored.values()):
        matrix.check_format()  # SciPy would follow a damaged index out of bounds
    relations = [abs(matrix) for key, matrix in stored.items() if key.startswith("net_")]
    if relations and "homo" not in stored:
        stored["homo"] = sum(relations)
    return Graph.from_scipy(
        _required(stored, "Network", "A", "homo"),
        _required(stored, "Attributes", "X", "features"),
        convert.label_vector(_optional(stored, "Label", "gnd", "label")),
    )


def _read_npz(path: Path) -> Graph:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
        return Graph.from_edges(
            _required(stored, "edges"),
            _required(stored, "node_features", "features"),
            convert.label_vector(_optional(stored, "node_labels", "labels")),
        )


def _read_pt(path: Path) -> Graph:
    """A PyTorch Geometric `Data`, or a dict of its tensors, read without PyTorch Geometric."""
    import torch

    inert = type("Inert", (), {})  # stands in for PyG's classes: it only holds their attributes
    stand_ins: list[Any] = [(inert, f"torch_geometric.data.{name}") for name in _PYG_CLASSES]
    try:
        with torch.serialization.safe_globals(stand_ins):
            data = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ValueError(
            "it is damaged, or holds objects other than a PyG Data of tensors. "
            "Those are refused, because loading them could run code."
        ) from error
    if isinstance(data, inert):
        data = vars(data._store)["_mapping"] if hasattr(data, "_store") else vars(data)
    if not isinstance(data, dict):
        raise ValueError(f"it holds a {type(data).__name__}, not a PyG Data.")
    stored = {key: value for key, value in data.items() if torch.is_tensor(value)}
    edges, features = _required(stored, "edge_index"), _required(stored, "x")
    labels = convert.label_vector(stored["y"].detach().float()) if "y" in stored else None
    if labels is not None:
        labels = np.where(labels > 0, FRAUD, labels)  # PyGOD keeps the kind of anomaly as bits
    return Graph.from_edges(edges.numpy().T, features.detach().to_dense().float().numpy(), labels)


def _read_dgl(path: Path) -> Graph:
    """The first graph of a DGL binary. These often have no suffix, so their first bytes decide."""
    with path.open("rb") as file:
        if file.read(len(_DGL_MAGIC)) != _DGL_MAGIC:
            raise ValueError(
                f"it is neither a DGL binary nor named as one of {', '.join(READERS)}. "
                "For tables of accounts and payments, use `gfdnb score`."
            )
    graphs, _ = import_dgl().load_graphs(str(path), [0])
    return convert.from_dgl(graphs[0])


def _read_zip(path: Path) -> Graph:
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
        members = [member for member in archive.infolist() if _may_be_graph(member)]
        if len(members) != 1:
            raise ValueError(f"it should hold one graph file, but it holds {len(members)}.")
        if members[0].file_size > MAX_UNZIPPED_BYTES:
            raise ValueError(f"it unzips to over {MAX_UNZIPPED_BYTES >> 30} GiB. Unzip it first.")
        inner = Path(archive.extract(members[0], folder))
        return READERS.get(inner.suffix.lower(), _read_dgl)(inner)


def _may_be_graph(member: zipfile.ZipInfo) -> bool:
    name = Path(member.filename)
    is_clutter = member.is_dir() or name.name.startswith(".") or name.name in ("README", "LICENSE")
    return not is_clutter and name.suffix.lower() in {"", *READERS} - {".zip"}


def _optional(stored: Mapping[str, Any], *keys: str) -> Any:
    return next((stored[key] for key in keys if key in stored), None)


def _required(stored: Mapping[str, Any], *keys: str) -> Any:
    if (value := _optional(stored, *keys)) is None:
        found = ", ".join(key for key in stored if not key.startswith("__")) or "nothing"
        raise ValueError(f"it has no array named {' or '.join(keys)}. It holds: {found}.")
    return value


READERS: dict[str, Callable[[Path], Graph]] = {
    ".mat": _read_mat,
    ".npz": _read_npz,
    ".pt": _read_pt,
    ".dgl": _read_dgl,
    ".bin": _read_dgl,
    ".zip": _read_zip,
}
