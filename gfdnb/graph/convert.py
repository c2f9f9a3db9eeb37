"""Graphs to and from other libraries. A reader gives the keywords of `Graph.from_edges`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gfdnb._utils.libraries import import_dgl, import_pyg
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

    Edge types become relations, apart from ``homo``, which by custom is their merger.
    """
    if len(graph.ntypes) != 1:
        raise ValueError(f"The graph must have one type of node, but it has {graph.ntypes}.")
    graph = graph.cpu()
    features = "feat" if features == "feature" and features not in graph.ndata else features
    if features not in graph.ndata:
        raise ValueError(f"The graph has no node field {features!r}; it has {list(graph.ndata)}.")
    edges = {name: np.column_stack(graph.edges(etype=name)) for name in graph.etypes}
    return by_relation(edges) | {
        "features": graph.ndata[features].detach().float().numpy(),
        "labels": label_vector(graph.ndata.get(label)),
        "node_data": published_splits(graph.ndata),
    }


def from_pyg(data: Mapping[Any, Any]) -> dict[str, Any]:
    """Read what PyG's `to_dict` gives. Edge types, or a field ``edge_type``, become relations."""
    typed = {
        key[1]: _array(part["edge_index"]).T for key, part in data.items() if type(key) is tuple
    }
    if typed:
        nodes = [part for part in data.values() if "x" in part]
        if len({end for key in data if type(key) is tuple for end in key[::2]}) > 1 or not nodes:
            raise ValueError("The graph must have one type of node, with the features x.")
        data = nodes[0]
    if missing := [key for key in ("x", "edge_index")[: 2 - bool(typed)] if key not in data]:
        raise ValueError(f"The graph has no {missing[0]}; it has {', '.join(data)}.")
    edges = by_relation(typed) if typed else {"edges": _array(data["edge_index"]).T}
    if data.get("edge_type") is not None:
        kinds = _array(data["edge_type"]).astype(int)
        edges["relations"] = np.take(data["relations"], kinds) if "relations" in data else kinds
    labels = None if data.get("y") is None else label_vector(_array(data["y"].float()))
    details = {"feature_names": data.get("feature_names"), "node_data": published_splits(data)}
    return edges | {"features": _array(data["x"].float()), "labels": labels} | details


def to_pyg(graph: Any) -> Any:
    """A PyTorch Geometric `Data`, with both directions of each edge in each relation."""
    import torch

    ends = torch.tensor(np.array(graph.to_scipy().nonzero()), dtype=torch.int64)
    fields = {"edge_index": ends, "feature_names": list(graph.feature_names)}
    if graph.relations:
        bits = torch.tensor(graph.relation_bits.astype(np.int64))
        kinds = [(bits >> place + 1 & 1).bool() for place in range(len(graph.relations))]
        edge_type, entries = torch.stack([*kinds, bits == 1]).nonzero().T  # last: of no relation
        fields |= {"edge_index": ends[:, entries], "edge_type": edge_type}
        fields["relations"] = [*graph.relations, None]
    labels = torch.tensor(graph.labels, dtype=torch.int64)
    return import_pyg().Data(x=torch.tensor(graph.features), y=labels, **fields)


def by_relation(edges: dict[str, np.ndarray]) -> dict[str, Any]:
    """Each relation's pairs, end to end. One kind of edge alone needs no name."""
    import pandas as pd

    if len(edges) == 1:
        return {"edges": next(iter(edges.values()))}
    if "homo" in edges:  # by custom their merger, so it alone says which edges there are
        keys = {
            name: np.sort(pairs).astype(np.int64) @ [1 << 32, 1] for name, pairs in edges.items()
        }
        edges = {
            name: pairs[pd.Index(keys[name]).isin(keys["homo"])] for name, pairs in edges.items()
        }
    kinds = pd.Categorical([None if name == "homo" else name for name in edges])
    return {
        "edges": np.vstack(list(edges.values())),
        "relations": kinds.repeat(list(map(len, edges.values()))),
    }


def published_splits(fields: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """A file's masks as (nodes, splits): 1 for training, 2 for validation, 3 for test, else 0."""
    masks = [
        next((fields[key] for key in fields if re.fullmatch(f"{part}_masks?", key)), None)
        for part in ("train", "val(id)?", "test")
    ]
    if any(mask is None for mask in masks):
        return {}
    parts = np.select([_array(mask).astype(bool) for mask in masks], [1, 2, 3]).astype(np.int8)
    # A graph has more nodes than splits, and files keep either one first.
    return {"split": parts[:, None] if parts.ndim == 1 else max(parts, parts.T, key=len)}


def _array(values: Any) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.detach().cpu().to_dense().numpy()


def to_dgl(graph: Any) -> Any:
    """A `DGLGraph` with the node fields ``feature`` and ``label``, and one edge per CSR entry."""
    import torch

    sources = torch.tensor(np.repeat(np.arange(graph.n_nodes), graph.degree))
    targets = torch.tensor(graph.indices, dtype=torch.int64)
    result = import_dgl().graph((sources, targets), num_nodes=graph.n_nodes)
    result.ndata["feature"] = torch.tensor(graph.features)
    result.ndata["label"] = torch.tensor(graph.labels, dtype=torch.int64)
    return result
