"""From what a user passes to the checked arrays that a `Graph` holds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

UNKNOWN, NORMAL, FRAUD = -1, 0, 1
MAX_RELATIONS = 63  # an edge keeps its own as the bits of one integer
MAX_EDGES = 1_000_000_000  # both directions of every edge must be addressable by int32


def checked_features(features: Any) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):  # an overflow becomes inf, which is reported below
            dense = features.toarray() if sp.issparse(features) else features
            matrix = np.asarray(dense, dtype=np.float32).copy(order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"Features must be a table of numbers: {error}") from error
    if matrix.size == 0:
        raise ValueError(f"The graph is empty: its features have shape {matrix.shape}.")
    if matrix.ndim != 2:
        raise ValueError(f"Features must have shape (nodes, columns), not {matrix.shape}.")
    if not np.isfinite(matrix).all():
        row, column = np.unravel_index(np.isfinite(matrix).argmin(), matrix.shape)
        fault = "NaN" if np.isnan(matrix[row, column]) else "infinite, or too large for float32"
        raise ValueError(
            f"Features must be finite, but node {row}, column {column} is {fault} "
            f"({np.sum(~np.isfinite(matrix)):,} such values in all). Fill or drop them first."
        )
    return matrix


def checked_edges(edges: ArrayLike, n_nodes: int) -> np.ndarray:
    pairs = np.asarray(edges)
    if pairs.size == 0:
        raise ValueError("The graph is empty: it has no edges.")
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"Edges must have shape (m, 2), one pair a row, not {pairs.shape}.")
    if len(pairs) > MAX_EDGES:
        raise ValueError(f"Got {len(pairs):,} edges; the limit is {MAX_EDGES:,}.")
    if pairs.dtype.kind not in "iu" and (pairs.dtype.kind != "f" or (pairs != pairs.round()).any()):
        raise ValueError(f"Edges must hold whole-number node ids, not {pairs.dtype} values.")
    for node in (pairs.min(), pairs.max()):
        if not 0 <= node < n_nodes:
            raise ValueError(
                f"Node id {node} is out of range: with {n_nodes} feature rows, "
                f"ids run from 0 to {n_nodes - 1}."
            )
    return pairs.astype(np.int32, copy=False)


def checked_labels(labels: ArrayLike | None, n_nodes: int) -> np.ndarray:
    if labels is None:
        return np.full(n_nodes, UNKNOWN, dtype=np.int8)
    values = np.asarray(labels)
    if values.shape != (n_nodes,):
        raise ValueError(f"Labels have shape {values.shape}, but {n_nodes} nodes need one each.")
    stray = values[~np.isin(values, (UNKNOWN, NORMAL, FRAUD))]
    if stray.size:
        raise ValueError(
            f"Labels must be 1 (fraud), 0 (normal) or -1 (unknown), not {stray.tolist()[0]!r}."
        )
    return values.astype(np.int8)


def checked_names(names: Sequence[str] | None, features: Any) -> tuple[str, ...]:
    """The `names` given, or else a DataFrame's, or else x0, x1 and so on."""
    n_features = np.shape(features)[1]
    names = getattr(features, "columns", None) if names is None else names
    if names is None:
        return tuple(f"x{column}" for column in range(n_features))
    if len(names) != n_features:
        raise ValueError(f"Got {len(names)} feature names for {n_features} feature columns.")
    return tuple(map(str, names))


def symmetric_csr(pairs: np.ndarray, n_nodes: int) -> sp.csr_array:
    ends = tuple(end[pairs[:, 0] != pairs[:, 1]] for end in pairs.T)
    one_way = sp.csr_array((np.ones(len(ends[0]), dtype=bool), ends), shape=(n_nodes, n_nodes))
    return one_way + one_way.T


def with_relations(
    merged: sp.csr_array, pairs: np.ndarray, kinds: ArrayLike
) -> tuple[sp.csr_array, tuple[str, ...]]:
    """The matrix with bit k + 1 set where an edge is of the k-th relation, and their names."""
    import pandas as pd

    if np.shape(kinds) != (len(pairs),):
        raise ValueError(
            f"Relations have shape {np.shape(kinds)}, but {len(pairs)} edges need one each."
        )
    named = pd.Categorical(kinds)  # a missing name is no relation, but its edge stays
    names = tuple(map(str, named.categories))
    if len(names) > MAX_RELATIONS:
        raise ValueError(f"Got {len(names):,} relations; the limit is {MAX_RELATIONS}.")
    bits = merged.astype(np.min_scalar_type(1 << len(names)))
    for code in range(len(names)):
        part = symmetric_csr(pairs[named.codes == code], merged.shape[0])
        bits = bits + part.astype(bits.dtype) * bits.dtype.type(2 << code)
    return bits, names


def stored_edges(adjacency: sp.csr_array, relations: tuple[str, ...]) -> dict[str, Any]:
    """The fields of a `Graph` that hold its edges."""
    adjacency.sort_indices()
    indptr, indices = (
        part.astype(np.int32, copy=False) for part in (adjacency.indptr, adjacency.indices)
    )
    bits = adjacency.data if relations else None
    return {"indptr": indptr, "indices": indices, "relations": relations, "relation_bits": bits}


def label_vector(stored: Any) -> np.ndarray | None:
    """Labels as files keep them (a row, a column or one-hot pairs) as a vector; NaN is unknown."""
    if stored is None:
        return None
    labels = np.squeeze(stored.toarray() if sp.issparse(stored) else np.asarray(stored))
    if labels.ndim == 2 and labels.shape[1] == 2:
        return np.where(labels[:, 0] == labels[:, 1], UNKNOWN, labels.argmax(axis=1))
    return np.where(np.isnan(labels), UNKNOWN, labels) if labels.dtype.kind == "f" else labels
