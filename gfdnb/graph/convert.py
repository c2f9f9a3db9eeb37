"""Graphs to and from other libraries. A reader gives the keywords of `Graph.from_edges`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gfdnb._utils.libraries import import_dgl
from gfdnb.graph.arrays import UNKNOWN, label_vector


def from_networkx(
    graph: Any, features: str | Sequence[str] = "features", label: str = "label"
) -> dict[str, Any]:
    """Read any NetworkX graph. Nodes keep their order; ``node_data["id"]`` holds their names.

    `features` names one node attribute that holds a vector, or lists attributes that hold numbers
    or vectors. A node without the attribute `label` is unlabelled.
    """
    keys = [features] if isinstance(features, str) else list(features)
    rows = []
    for node, attributes in graph.nodes(data=True):
        if missing := [key for key in keys if key not in attributes]:
            raise ValueError(
                f"Node {node!r} has no attribute {missing[0]!r}; it has {list(attributes)}. "
                "Name the attributes that hold the features with `features=`."
            )
        rows.append(np.concatenate([np.ravel(attributes[key]) for key in keys]))
    position = {node: row for row, node in enumerate(graph)}
    labels = [UNKNOWN if value is None else value for _, value in graph.nodes(data=label)]
    names = graph.graph.get("feature_names", ()) if features == "features" else keys
    return {
        "edges": [(position[source], position[target]) for source, target in graph.edges()],
        "features": rows,
        "labels": label_vector(labels),
        "name": graph.name or "graph",
        "feature_names": names if rows and len(names) == len(rows[0]) else None,
        "node_data": {"id": np.fromiter(graph, dtype=object, count=len(graph))},
    }


def to_networkx(graph: Any) -> Any:
    """A `networkx.Graph` on the nodes 0 to n - 1, with the attributes ``features``, ``label``."""
    import networkx as nx

    result = nx.Graph(name=graph.name, feature_names=graph.feature_names)
    rows = zip(graph.features.copy(), graph.labels.tolist(), strict=True)
    for node, (features, label) in enumerate(rows):
        result.add_node(node, features=features, label=label)
    result.add_edges_from(graph.edges.tolist())
    return result


def from_dgl(graph: Any, features: str = "feature", label: str = "label") -> dict[str, Any]:
    """Read a `DGLGraph` with one type of node. Without the field `label` it is unlabelled.

    Several relations are merged, unless one is called ``homo``: by custom, that is their merger.
    """
    if len(graph.ntypes) != 1:
        raise ValueError(f"The graph must have one type of node, but it has {graph.ntypes}.")
    if features not in graph.ndata:
        raise ValueError(f"The graph has no node field {features!r}; it has {list(graph.ndata)}.")
    graph = graph.cpu()
    relations = ["homo"] if "homo" in graph.etypes else graph.etypes
    ends = [np.array([end.numpy() for end in graph.edges(etype=name)]) for name in relations]
    return {
        "edges": (np.hstack(ends) if len(ends) > 1 else ends[0]).T,
        "features": graph.ndata[features].detach().float().numpy(),
        "labels": label_vector(graph.ndata.get(label)),
    }


def to_dgl(graph: Any) -> Any:
    """A `DGLGraph` with the node fields ``feature`` and ``label``, and one edge per CSR entry."""
    import torch

    sources = torch.tensor(np.repeat(np.arange(graph.n_nodes), graph.degree))
    targets = torch.tensor(graph.indices, dtype=torch.int64)
    result = import_dgl().graph((sources, targets), num_nodes=graph.n_nodes)
    result.ndata["feature"] = torch.tensor(graph.features)
    result.ndata["label"] = torch.tensor(graph.labels, dtype=torch.int64)
    return result
