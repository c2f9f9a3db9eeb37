"""NAAST-GNN's forward pass, as DGL message passing."""

from typing import Any

import dgl.function as fn
import torch
import torch.nn.functional as F
from dgl.nn.functional import edge_softmax
from torch import Tensor


def logits(network: Any, graph: Any, y_hat: Tensor, xi: float) -> Tensor:
    """NAAST-GNN's network on a `DGLGraph` with the field ``feature``, guided by ŷ and ξ."""
    h = graph.ndata["feature"]
    for layer in network.layers:
        branches = []
        if layer.spatial != "none":
            mapped = layer.maps["spatial"](h)
            alpha = edge_softmax(graph, _edge_logits(layer, graph, mapped, y_hat, xi))
            branches.append(_weighted_sum(graph, mapped, alpha))
        if layer.spectral != "none":
            mapped = layer.maps["spectral"](h)
            scale = graph.in_degrees().to(h.dtype).clamp(min=1).rsqrt()[:, None]
            low = scale * _sum(graph, scale * mapped)  # (I - L) H W'
            q = _low_pass_share(layer, graph, y_hat, xi)[:, None]
            branches.append(q * low + (1 - q) * (mapped - low))
        if "own" in layer.maps:
            branches.append(layer.maps["own"](h))
        h = F.relu(layer.mix(torch.cat(branches, dim=1)))
    return network.output(h).squeeze(1)


def _edge_logits(layer: Any, graph: Any, mapped: Tensor, y_hat: Tensor, xi: float) -> Tensor:
    neighbor, center = (ends.long() for ends in graph.edges())
    if layer.spatial == "uniform":
        return mapped.new_zeros(len(center))
    if layer.spatial == "gat":
        attention = layer.attention(mapped)
        return F.leaky_relu(attention[center, 0] + attention[neighbor, 1], 0.2)
    y_v, y_u = y_hat[center], y_hat[neighbor]
    return torch.where(y_v >= xi, y_v * y_u, (1 - y_v) * (1 - y_u))


def _low_pass_share(layer: Any, graph: Any, y_hat: Tensor, xi: float) -> Tensor:
    if layer.spectral != "tuned":
        return torch.full_like(y_hat, layer.spectral == "low")
    is_fraud, degree = y_hat >= xi, graph.in_degrees()
    fraud_share = torch.where(degree > 0, _sum(graph, is_fraud.to(y_hat.dtype)) / degree, 0.5)
    return torch.where(is_fraud, fraud_share, 1 - fraud_share)


def _sum(graph: Any, h: Tensor) -> Tensor:
    with graph.local_scope():
        graph.ndata["h"] = h
        graph.update_all(fn.copy_u("h", "message"), fn.sum("message", "total"))
        return graph.ndata["total"]


def _weighted_sum(graph: Any, h: Tensor, alpha: Tensor) -> Tensor:
    with graph.local_scope():
        graph.ndata["h"], graph.edata["alpha"] = h, alpha[:, None]
        graph.update_all(fn.u_mul_e("h", "alpha", "message"), fn.sum("message", "total"))
        return graph.ndata["total"]
