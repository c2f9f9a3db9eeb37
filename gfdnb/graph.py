"""The graph that every model reads: undirected edges, node features and optional labels."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

UNKNOWN, NORMAL, FRAUD = -1, 0, 1
MAX_EDGES = 1_000_000_000  # both directions of every edge must be addressable by int32


@dataclass(frozen=True)
class Provenance:
    """Where a graph comes from, and what to know before trusting a result on it."""

    credit: str = ""
    labelling: str = ""
    caveats: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """An undirected graph with one feature row and one label per node.

    Build one with `Graph.from_edges`, `gfdnb.load` or `gfdnb.simulate`. Edges are stored as
    symmetric CSR without self-loops or duplicates: the neighbours of node i, in rising order, are
    ``indices[indptr[i]:indptr[i + 1]]``. Each edge is thus two *entries*, one for each direction.
    The arrays are read-only; `with_features` and `with_labels` make changed copies.
    """

    indptr: np.ndarray  # (n + 1,) int32
    indices: np.ndarray  # (2m,) int32
    features: np.ndarray  # (n, d) float32
    labels: np.ndarray  # (n,) int8: 1 fraud, 0 normal, -1 unknown
    name: str = "graph"
    feature_names: tuple[str, ...] = ()
    provenance: Provenance = Provenance()
    node_data: dict[str, np.ndarray] = field(default_factory=dict)  # never shown to a model

    def __post_init__(self) -> None:
        for array in (self.indptr, self.indices, self.features, self.labels):
            array.flags.writeable = False

    @classmethod
    def from_edges(
        cls,
        edges: ArrayLike,
        features: ArrayLike,
        labels: ArrayLike | None = None,
        *,
        name: str = "graph",
        feature_names: Sequence[str] | None = None,
        provenance: Provenance | None = None,
        node_data: dict[str, np.ndarray] | None = None,
    ) -> Graph:
        """Build a graph from node pairs (m, 2), features (n, d) and labels (n,), -1 for unknown.

        Direction, duplicate edges and self-loops are dropped.
        """
        names = feature_names if feature_names is not None else getattr(features, "columns", None)
        matrix = _checked_features(features)
        indptr, indices = _symmetric_csr(_checked_edges(edges, len(matrix)), len(matrix))
        return cls(
            indptr,
            indices,
            matrix,
            _checked_labels(labels, len(matrix)),
            name,
            _checked_names(names, matrix.shape[1]),
            provenance or Provenance(),
            node_data or {},
        )

    @classmethod
    def from_scipy(
        cls, adjacency: Any, features: ArrayLike, labels: ArrayLike | None = None, **details: Any
    ) -> Graph:
        """Build a graph from a square matrix, sparse or dense, whose non-zeros are the edges."""
        matrix = sp.coo_array(adjacency)
        n_nodes = np.shape(features)[0]
        if matrix.shape != (n_nodes, n_nodes):
            raise ValueError(
                f"The adjacency matrix has shape {matrix.shape}, but {n_nodes} feature rows "
                f"need ({n_nodes}, {n_nodes})."
            )
        return cls.from_edges(np.column_stack(matrix.nonzero()), features, labels, **details)

    @classmethod
    def from_networkx(cls, graph: Any, features: Any = "features", label: str = "label") -> Graph:
        """Read a NetworkX graph; see `gfdnb.convert.from_networkx`."""
        from gfdnb import convert

        return convert.from_networkx(graph, features, label)

    @classmethod
    def from_dgl(cls, graph: Any, features: str = "feature", label: str = "label") -> Graph:
        """Read a DGL graph; see `gfdnb.convert.from_dgl`."""
        from gfdnb import convert

        return convert.from_dgl(graph, features, label)

    def to_networkx(self) -> Any:
        """A `networkx.Graph` with the node attributes ``features`` and ``label``."""
        from gfdnb import convert

        return convert.to_networkx(self)

    def to_dgl(self) -> Any:
        """A `DGLGraph` with both directions of each edge and the fields ``feature``, ``label``."""
        from gfdnb import convert

        return convert.to_dgl(self)

    def to_scipy(self) -> sp.csr_array:
        """The symmetric adjacency matrix."""
        ones = np.ones(len(self.indices), dtype=np.float32)
        return sp.csr_array((ones, self.indices, self.indptr), shape=(self.n_nodes, self.n_nodes))

    @property
    def n_nodes(self) -> int:
        return len(self.features)

    @property
    def n_edges(self) -> int:
        """The number of undirected pairs."""
        return len(self.indices) // 2

    @property
    def n_features(self) -> int:
        return self.features.shape[1]

    @property
    def has_labels(self) -> bool:
        return bool((self.labels != UNKNOWN).any())

    @property
    def degree(self) -> np.ndarray:
        return np.diff(self.indptr)

    @property
    def edges(self) -> np.ndarray:
        """Each edge once, as (m, 2) with the lower id first. Per-edge results follow this order."""
        rows = np.repeat(np.arange(self.n_nodes, dtype=np.int32), self.degree)
        upper = rows < self.indices
        return np.column_stack([rows[upper], self.indices[upper]])

    def neighbors(self, node: int) -> np.ndarray:
        node = range(self.n_nodes)[node]
        return self.indices[self.indptr[node] : self.indptr[node + 1]]

    def subgraph(self, nodes: ArrayLike) -> Graph:
        """The distinct `nodes`, renumbered in the order given, and the edges among them."""
        kept = np.arange(self.n_nodes)[np.asarray(nodes)]
        is_edge = np.broadcast_to(True, self.indices.shape)
        shape = (self.n_nodes, self.n_nodes)
        among = sp.csr_array((is_edge, self.indices, self.indptr), shape=shape)[kept][:, kept]
        among.sort_indices()
        return replace(
            self,
            indptr=among.indptr.astype(np.int32, copy=False),
            indices=among.indices.astype(np.int32, copy=False),
            features=self.features[kept],
            labels=self.labels[kept],
            node_data={key: values[kept] for key, values in self.node_data.items()},
        )

    def with_features(self, features: ArrayLike, names: Sequence[str] | None = None) -> Graph:
        """A copy with other features. It keeps the names if the number of columns is the same."""
        matrix = _checked_features(features)
        if len(matrix) != self.n_nodes:
            raise ValueError(f"Got {len(matrix)} feature rows for {self.n_nodes} nodes.")
        if names is None and matrix.shape[1] == self.n_features:
            names = self.feature_names
        return replace(self, features=matrix, feature_names=_checked_names(names, matrix.shape[1]))

    def with_labels(self, labels: ArrayLike | None) -> Graph:
        """A copy with other labels, or with none."""
        return replace(self, labels=_checked_labels(labels, self.n_nodes))

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of the edges and features. Labels and names do not count."""
        digest = hashlib.sha256(repr(self.features.shape).encode())
        for array in (self.indptr, self.indices, self.features):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def __repr__(self) -> str:
        fraud = f"{np.sum(self.labels == FRAUD):,} fraud" if self.has_labels else "no labels"
        return (
            f"Graph({self.name}: {self.n_nodes:,} nodes, {self.n_edges:,} edges, "
            f"{self.n_features:,} features, {fraud})"
        )


def _checked_features(features: Any) -> np.ndarray:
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


def _checked_edges(edges: ArrayLike, n_nodes: int) -> np.ndarray:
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


def _checked_labels(labels: ArrayLike | None, n_nodes: int) -> np.ndarray:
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


def _checked_names(names: Sequence[str] | None, n_features: int) -> tuple[str, ...]:
    if names is None:
        return tuple(f"x{column}" for column in range(n_features))
    if len(names) != n_features:
        raise ValueError(f"Got {len(names)} feature names for {n_features} feature columns.")
    return tuple(map(str, names))


def _symmetric_csr(pairs: np.ndarray, n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    distinct = pairs[:, 0] != pairs[:, 1]
    if not distinct.any():
        raise ValueError("The graph is empty: it has no edges other than self-loops.")
    ends = pairs[distinct, 0], pairs[distinct, 1]
    one_way = sp.csr_array((np.ones(len(ends[0]), dtype=bool), ends), shape=(n_nodes, n_nodes))
    both_ways = one_way + one_way.T
    both_ways.sort_indices()
    return both_ways.indptr.astype(np.int32), both_ways.indices.astype(np.int32)
