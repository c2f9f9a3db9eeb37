"""Find in a later graph the columns and the labelled nodes that a model was fitted on."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd

from gfdnb._utils.hashes import hashed
from gfdnb._utils.messages import listed
from gfdnb.graph import UNKNOWN, Graph

PLACE = "place in the roster"  # the one piece of node data that a model sees; -1 for a new node


def with_fitted_columns(graph: Graph, fitted: list[str]) -> Graph:
    """`graph` with the `fitted` columns in their order: by name, or by position without names."""
    names = list(graph.feature_names)
    if names == fitted:
        return graph
    missing = [name for name in fitted if names.count(name) != 1 or fitted.count(name) != 1]
    if not missing and (len(names) == len(fitted) or not _are_positions(fitted)):
        return graph.with_features(graph.features[:, list(map(names.index, fitted))], fitted)
    if len(names) != len(fitted):
        fault = f"{len(fitted)} features, but {graph.name} has {len(names)}"
    elif _are_positions(names) or _are_positions(fitted):
        return graph
    else:
        fault = f"the features {listed(missing)}, which {graph.name} lacks or has twice"
    raise ValueError(f"The model was fitted on {fault}.")


def fitted_relations(graph: Graph, fitted: list[str]) -> list[Graph]:
    """A graph for each `fitted` relation. One that `graph` lacks has no edges."""
    if fitted and not set(fitted) & set(graph.relations):
        raise ValueError(
            f"The model was fitted on the relations {listed(fitted)}, and {graph.name} has none of "
            "them. Name its relations, or fit on graph.merged()."
        )
    empty = replace(graph.merged(), indptr=np.zeros_like(graph.indptr), indices=graph.indices[:0])
    return [graph.relation(name) if name in graph.relations else empty for name in fitted]


def _are_positions(names: list[str]) -> bool:
    return all(name in (f"x{place}", str(place)) for place, name in enumerate(names))


@dataclass
class Roster:
    """The training and validation nodes of a fit, each with the label that scoring may use."""

    nodes: np.ndarray
    labels: np.ndarray
    ids: np.ndarray  # hashes, or empty if the graph had no ids
    traits: np.ndarray  # (2, nodes): a checksum of each one's features, and of its neighbours
    fingerprint: str

    @classmethod
    def of(cls, graph: Graph, nodes: np.ndarray, remembered: np.ndarray) -> Self:
        labels = np.where(np.isin(nodes, remembered), graph.labels[nodes], UNKNOWN)
        ids = _hashed_ids(graph)
        ids = ids[nodes] if len(ids) else ids
        return cls(nodes, labels, ids, _traits(graph, nodes), graph.fingerprint)

    def recognize(self, graph: Graph) -> Graph:
        """`graph` with the remembered labels where it has none, and each node's `PLACE` here."""
        if len(self.ids) and len(ids := _hashed_ids(graph)):
            return self._placed(graph, pd.Index(self.ids).get_indexer(ids))
        present = np.flatnonzero(self.nodes < graph.n_nodes)
        is_same = self._is_same_numbering(graph, present)
        return self.by_position(graph, present if is_same else present[:0])

    def by_position(self, graph: Graph, present: np.ndarray) -> Graph:
        """`recognize`, given that the nodes at these places have kept their positions."""
        places = np.full(graph.n_nodes, -1)
        places[self.nodes[present]] = present
        return self._placed(graph, places)

    def _placed(self, graph: Graph, places: np.ndarray) -> Graph:
        remembered = np.r_[self.labels, UNKNOWN][places]
        labels = np.where(graph.labels != UNKNOWN, graph.labels, remembered)
        return replace(graph.with_labels(labels), node_data={PLACE: places})

    def _is_same_numbering(self, graph: Graph, present: np.ndarray) -> bool:
        """Whether it is the fitted graph, or one in which most of the nodes have kept a trait."""
        for then, now in zip(self.traits, _traits(graph, self.nodes[present]), strict=False):
            kept = now[now == then[present]]
            # Nodes that share one value, such as having no neighbour, agree in any two graphs.
            if (
                len(np.unique(kept)) > max(len(np.unique(then)) / 2, 10)
                and len(kept) > len(then) / 2
            ):
                return True
        return graph.fingerprint == self.fingerprint


def _hashed_ids(graph: Graph) -> np.ndarray:
    """Empty if the graph has no ids, or only the positions 0, 1, 2 that any graph has."""
    ids = graph.node_data.get("id", np.zeros(0))
    if all(isinstance(name, Integral) and name == place for place, name in enumerate(ids)):
        return np.zeros(0, dtype=np.uint64)
    numbers = hashed(np.array(list(map(str, ids)), dtype=object))
    if (repeated := pd.Index(numbers).duplicated()).any():
        raise ValueError(f"{graph.name} has the id {np.asarray(ids)[repeated][0]!r} twice.")
    return numbers


def _traits(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    features = pd.util.hash_pandas_object(pd.DataFrame(graph.features[nodes]), index=False)
    neighbors = graph.to_scipy()[nodes] @ np.sqrt(np.arange(graph.n_nodes) + 2)
    return np.stack([features.to_numpy(), neighbors.view(np.uint64)])
