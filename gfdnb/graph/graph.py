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

from gfdnb._utils.messages import unknown
from gfdnb.graph import arrays, convert
from gfdnb.graph.arrays import FRAUD, UNKNOWN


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
    node_data: dict[str, np.ndarray] = field(default_factory=dict)  # hidden from models
    relations: tuple[str, ...] = ()  # the kinds of edge; everything else here sees them merged
    relation_bits: np.ndarray | None = None  # (2m,): bit k + 1 marks an entry of relation k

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
        relations: ArrayLike | None = None,
        name: str = "graph",
        feature_names: Sequence[str] | None = None,
        provenance: Provenance | None = None,
        node_data: dict[str, np.ndarray] | None = None,
    ) -> Graph:
        """Build a graph from node pairs (m, 2), features (n, d) and labels (n,), -1 for unknown.

        `relations` names the kind of each edge. Direction, duplicates and self-loops are dropped.
        """
        matrix = arrays.checked_features(features)
        pairs = arrays.checked_edges(edges, len(matrix))
        adjacency, names = arrays.symmetric_csr(pairs, len(matrix)), tuple[str, ...]()
        if not adjacency.nnz:
            raise ValueError("The graph is empty: it has no edges other than self-loops.")
        if relations is not None:
            adjacency, names = arrays.with_relations(adjacency, pairs, relations)
        return cls(
            **arrays.stored_edges(adjacency, names),
            features=matrix,
            labels=arrays.checked_labels(labels, len(matrix)),
            name=name,
            feature_names=arrays.checked_names(feature_names, features),
            provenance=provenance or Provenance(),
            node_data=node_data or {},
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
        """Read a NetworkX graph; see `gfdnb.graph.convert.from_networkx`."""
        return cls.from_edges(**convert.from_networkx(graph, features, label))

    @classmethod
    def from_dgl(cls, graph: Any, features: str = "feature", label: str = "label") -> Graph:
        """Read a DGL graph; see `gfdnb.graph.convert.from_dgl`."""
        return cls.from_edges(**convert.from_dgl(graph, features, label))

    @classmethod
    def from_pyg(cls, data: Any) -> Graph:
        """Read a PyTorch Geometric `Data` or `HeteroData`; see `gfdnb.graph.convert.from_pyg`."""
        return cls.from_edges(
            **convert.from_pyg(data.to_dict() if hasattr(data, "to_dict") else vars(data))
        )

    to_pyg, to_networkx, to_dgl = convert.to_pyg, convert.to_networkx, convert.to_dgl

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
        return np.column_stack(self.upper().tocoo(copy=False).coords)

    def upper(self) -> sp.csr_array:
        """The adjacency matrix above its diagonal, whose entries are in the order of `edges`."""
        is_above = np.repeat(np.arange(self.n_nodes, dtype=np.int32), self.degree) < self.indices
        matrix = sp.csr_array((is_above, self.indices, self.indptr), (self.n_nodes,) * 2, copy=True)
        matrix.eliminate_zeros()
        return matrix

    def neighbors(self, node: int) -> np.ndarray:
        node = range(self.n_nodes)[node]
        return self.indices[self.indptr[node] : self.indptr[node + 1]]

    def neighbor_mean(self, values: np.ndarray) -> np.ndarray:
        """The mean of `values`, one value or row a node, over each node's neighbours; else 0."""
        return ((self.to_scipy() @ values).T / np.maximum(self.degree, 1)).T

    def relation(self, name: str) -> Graph:
        """The same nodes, with the edges of one relation alone."""
        if name not in self.relations:
            raise unknown("relation", name, self.relations)
        edges = self._bits().copy()
        edges.data &= edges.dtype.type(2 << self.relations.index(name))
        edges.eliminate_zeros()
        return replace(self, name=f"{self.name}, {name}", **arrays.stored_edges(edges, ()))

    def merged(self) -> Graph:
        """The same edges, without their relations."""
        return replace(self, relations=(), relation_bits=None)

    def subgraph(self, nodes: ArrayLike) -> Graph:
        """The distinct `nodes`, renumbered in the order given, and the edges among them."""
        kept = np.arange(self.n_nodes)[np.asarray(nodes)]
        if np.array_equal(kept, np.arange(self.n_nodes)):
            return self
        return replace(
            self,
            **arrays.stored_edges(self._bits()[kept][:, kept], self.relations),
            features=self.features[kept],
            labels=self.labels[kept],
            node_data={key: values[kept] for key, values in self.node_data.items()},
        )

    def _bits(self) -> sp.csr_array:
        bits = self.relation_bits if self.relations else np.broadcast_to(True, self.indices.shape)
        return sp.csr_array((bits, self.indices, self.indptr), shape=(self.n_nodes, self.n_nodes))

    def with_features(self, features: ArrayLike, names: Sequence[str] | None = None) -> Graph:
        """A copy with other features, named by `names` or by a DataFrame's columns."""
        matrix = arrays.checked_features(features)
        if len(matrix) != self.n_nodes:
            raise ValueError(f"Got {len(matrix)} feature rows for {self.n_nodes} nodes.")
        return replace(self, features=matrix, feature_names=arrays.checked_names(names, features))

    def with_labels(self, labels: ArrayLike | None) -> Graph:
        """A copy with other labels, or with none."""
        return replace(self, labels=arrays.checked_labels(labels, self.n_nodes))

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of the edges and features. Labels, names and relations do not count."""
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
