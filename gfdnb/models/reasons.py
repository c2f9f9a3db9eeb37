"""What pushed each node's score up, as contributions by (source, feature).

The source is "own" (the node's value), "neighbors" (their values), "contrast" (how the two differ)
or "structure", whose features are "degree", "neighbor_degree", "heterophily", "ring",
"fraud_neighbors" (known frauds nearby) and "suspects_nearby" (the model's view of nodes nearby).
"""

from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F

from gfdnb import ops
from gfdnb.graph import Graph
from gfdnb.models.fused import Fused, with_peers
from gfdnb.models.huge import HUGE
from gfdnb.models.registry import name_of

SOURCE_OF_BRANCH = {"own": "own", "spatial": "neighbors", "spectral": "contrast"}


def explain(model: Any, graph: Graph, nodes: np.ndarray) -> pd.DataFrame:
    """A row for each of `nodes`; a higher contribution pushed its score up more."""
    name, nodes = name_of(model), np.asarray(nodes)
    if name == "stacked":
        return model.explain(graph, nodes)
    if name not in EXPLAINERS:
        raise ValueError(f"Only fused, stacked, huge and naast give reasons, not {name}.")
    with model._scoring(graph) as unlabelled:
        parts = EXPLAINERS[name](model, unlabelled, nodes)
    structure = pd.DataFrame(parts.pop("structure", {}), nodes)
    blocks = {key: pd.DataFrame(part, nodes, graph.feature_names) for key, part in parts.items()}
    return pd.concat(blocks | {"structure": structure}, axis=1, names=["source", "feature"])


def _huge(model: HUGE, graph: Graph, nodes: np.ndarray) -> dict[str, Any]:
    """The score's gradient halfway from the neighbours' mean to the node, times that step."""
    adjacency, encoder = ops.Adjacency(graph, model.device_), model.network_
    x = torch.tensor(model.scaler_.transform(graph.features), device=model.device_)
    embeddings = model._embed(graph)
    theirs = ops.neighbor_mean(adjacency, F.normalize(embeddings, out=embeddings))[nodes]
    step = x[nodes] - ops.neighbor_mean(adjacency, x)[nodes]
    with torch.enable_grad():
        halfway: Any = (x[nodes] - step / 2).requires_grad_()
        score = -(F.normalize(encoder.mlp(halfway)) * theirs).sum()
        (gradient,) = torch.autograd.grad(score, halfway)
    return {"contrast": (gradient * step).cpu().numpy()}


def _fused(model: Fused, graph: Graph, nodes: np.ndarray) -> dict[str, Any]:
    """Each view's share of the score, divided among what made it. They add up to the score."""
    views = model.views(graph).iloc[nodes]
    raised = np.column_stack(with_peers(graph, model.huge_.decision_function(graph)))[nodes]
    itself, peers = _divide(views.contrast.to_numpy(), raised).T
    return {
        "own": _divide(views.outlier.to_numpy(), model.deviations(graph)[nodes] ** 2),
        "contrast": _divide(itself, _huge(model.huge_, graph, nodes)["contrast"]),
        "structure": {"ring": views.ring.to_numpy(), "suspects_nearby": peers},
    }


def _divide(totals: np.ndarray, claims: np.ndarray) -> np.ndarray:
    """Share each total in proportion to the positive claims of its row, or evenly without any."""
    claims = np.maximum(claims, 0) + 1e-12
    return totals[:, None] * claims / claims.sum(axis=1, keepdims=True)


def _naast(model: Any, graph: Graph, nodes: np.ndarray) -> dict[str, Any]:
    """Gradient times input for what each layer gathered, with the rest of the graph held fixed."""
    data = model._inputs(graph)
    model._logits(data)  # leaves the last round's guidance in `data`
    everyone, gathered = data.x, []
    for layer in model.network_.layers:
        branches = layer.gather(everyone, data)
        gathered.append({name: branches[name][nodes].requires_grad_() for name in layer.maps})
        everyone = layer.combine(branches)
    with torch.enable_grad():
        own: dict[str, Any] = {}
        for layer, branches in zip(model.network_.layers, gathered, strict=True):
            own = {"own": layer.combine(branches | own)}
        inputs = [value for branches in gathered for value in branches.values()]
        logits = model.network_.output(own["own"]).sum()
        gradients = torch.autograd.grad(logits, inputs, materialize_grads=True)
    parts = [(g * x.detach()).cpu().numpy() for g, x in zip(gradients, inputs, strict=True)]
    first = {SOURCE_OF_BRANCH[name]: parts.pop(0) for name in gathered[0]}
    later = sum((part.sum(axis=1) for part in parts), np.zeros(len(nodes)))
    return first | {"structure": {"suspects_nearby": later}}


EXPLAINERS: dict[str, Any] = {"huge": _huge, "fused": _fused, "naast": _naast}
