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
from numpy.typing import ArrayLike

from gfdnb._utils.libraries import import_dgl
from gfdnb._utils.messages import first_line
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph, convert
from gfdnb.graph.arrays import label_vector

Stored = tuple[Graph, Any]  # a graph without labels, and the labels as the file keeps them
MAX_UNZIPPED_BYTES = 16 * 2**30
_DGL_MAGIC = (0xDD2E4FF046B4A13F).to_bytes(8, "little")
_PYG_CLASSES = ("data.Data", "data.DataEdgeAttr", "data.DataTensorAttr", "storage.GlobalStorage")


def read_graph(path: Path, fraud: ArrayLike = (), unknown: ArrayLike = ()) -> Graph:
    """Read a graph file. Whatever is wrong with its content becomes a ValueError that names it."""
    try:
        graph, stored = READERS.get(path.suffix.lower(), _read_dgl)(path)
        return graph.with_labels(_decoded(label_vector(stored), fraud, unknown))
    except (ImportError, PermissionError, MemoryError):
        raise
    except Exception as error:  # on a damaged file, each library fails in many ways of its own
        raise ValueError(f"Cannot read {path} as a graph: {first_line(error)}") from None


def _decoded(labels: np.ndarray | None, fraud: ArrayLike, unknown: ArrayLike) -> Any:
    """The file's labels as 1, 0 and -1, given its values for `fraud` and `unknown`."""
    if labels is None:
        return None
    is_stated = np.size(fraud) or np.size(unknown)
    if not is_stated and labels.max() == 3 and np.mean(labels == NORMAL) > 0.5:
        fraud = [1, 2, 3]  # PyGOD keeps two kinds of anomaly as bits, and a few nodes have both
    is_fraud = np.isin(labels, fraud if np.size(fraud) else FRAUD)
    is_unknown = np.isin(labels, np.append(unknown, UNKNOWN)) & ~is_fraud
    others, counts = np.unique(labels[~is_fraud & ~is_unknown], return_counts=True)
    if others.tolist() in ([], [NORMAL]) or (np.size(fraud) and len(others) == 1):
        return np.select([is_fraud, is_unknown], [FRAUD, UNKNOWN], NORMAL)
    found = ", ".join(
        f"{value:g} ({n:,} nodes)" for value, n in zip(others[:9], counts, strict=False)
    )
    raise ValueError(
        f"it is not clear what the labels {found} mean. Say so, as in "
        "gfdnb.load(path, fraud=[1, 2]) or gfdnb.load(path, unknown=2)."
    )


def _read_mat(path: Path) -> Stored:
    """MATLAB files, with the variable names of HUGE and TAM or those of CARE-GNN."""
    stored = scipy.io.loadmat(path, spmatrix=False)
    for matrix in filter(sp.issparse, stored.values()):
        matrix.check_format()  # SciPy would follow a damaged index out of bounds
    features = _required(stored, "Attributes", "X", "features")
    matrices = {key[4:]: matrix for key, matrix in stored.items() if key.startswith("net_")}
    if not matrices or _optional(stored, "Network", "A", "homo") is not None:
        matrices["homo"] = _required(stored, "Network", "A", "homo")
    if len(matrices) == 1:
        graph = Graph.from_scipy(matrices.popitem()[1], features)
    else:
        edges = {name: np.column_stack(matrix.nonzero()) for name, matrix in matrices.items()}
        graph = Graph.from_edges(**convert.by_relation(edges), features=features)
    return graph, _optional(stored, "Label", "gnd", "label")


def _read_npz(path: Path) -> Stored:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
        graph = Graph.from_edges(
            _required(stored, "edges"),
            _required(stored, "node_features", "features"),
            relations=_optional(stored, "relations"),
            node_data=convert.published_splits(stored),
        )
        return graph, _optional(stored, "node_labels", "labels")


def _read_pt(path: Path) -> Stored:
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
    if type(data).__name__ in ("Inert", "Data"):  # PyG's own class, if the user has imported it
        data = vars(vars(data)["_store"])["_mapping"] if "_store" in vars(data) else vars(data)
    if not isinstance(data, dict):
        raise ValueError(f"it holds a {type(data).__name__}, not a PyG Data.")
    parts = convert.from_pyg({key: value for key, value in data.items() if value is not None})
    labels = parts.pop("labels")
    return Graph.from_edges(**parts), labels


def _read_dgl(path: Path) -> Stored:
    """The first graph of a DGL binary. These often have no suffix, so their first bytes decide."""
    with path.open("rb") as file:
        if file.read(len(_DGL_MAGIC)) != _DGL_MAGIC:
            raise ValueError(
                f"it is neither a DGL binary nor named as one of {', '.join(READERS)}. "
                "For tables of accounts and payments, use `gfdnb score`."
            )
    graphs, _ = import_dgl().load_graphs(str(path), [0])
    return Graph.from_dgl(graphs[0], label=""), graphs[0].ndata.get("label")


def _read_zip(path: Path) -> Stored:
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


READERS: dict[str, Callable[[Path], Stored]] = {
    ".mat": _read_mat,
    ".npz": _read_npz,
    ".pt": _read_pt,
    ".dgl": _read_dgl,
    ".bin": _read_dgl,
    ".zip": _read_zip,
}
