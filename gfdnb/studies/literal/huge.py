"""HUGE's objective, one equation at a time. Eq. 5 and 7 build nodes x nodes matrices."""

from typing import Any

import dgl
import dgl.function as fn
import torch
import torch.nn.functional as F
from torch import Tensor

from gfdnb.models.huge.equations import LOG_GUARD, dense, follow_guide, mlp
from gfdnb.models.huge.objective import Encoder


class LiteralHUGE:
    """The loss on a `DGLGraph` with the field ``feature``, given each node's heterophily.

    Nodes without neighbours are left out. `batch` names the nodes that enter the losses.
    """

    def __init__(
        self,
        graph: Any,
        heterophily: Tensor,
        alpha: float = 0.5,
        use_gnn: bool = True,
        self_loops: bool = False,
        batch: Tensor | None = None,
    ) -> None:
        connected = graph.in_degrees() > 0
        self.graph = dgl.node_subgraph(graph, connected)
        self.looped = dgl.add_self_loop(self.graph)
        self.neighborhoods = self.looped if self_loops else self.graph
        self.batch = (connected if batch is None else batch)[connected].nonzero().squeeze(1)
        self.h = heterophily[connected][self.batch]
        self.alpha, self.use_gnn = alpha, use_gnn
        neighbors, centers = (ends.long() for ends in self.neighborhoods.edges())
        is_other = torch.ones(self.graph.num_nodes(), self.graph.num_nodes(), dtype=torch.bool)
        is_other[centers, neighbors] = False
        self.is_other = is_other[self.batch]

    def loss(self, encoder: Encoder) -> Tensor:
        e = mlp(encoder, self.graph.ndata["feature"])
        if not self.use_gnn:
            return self.ranking_loss(e)
        scale = self.looped.in_degrees().to(e.dtype).rsqrt()[:, None]
        e_bar = dense(encoder.convolution, scale * dgl.ops.copy_u_sum(self.looped, scale * e))
        ranking = self.ranking_loss(e) + self.ranking_loss(e_bar)
        return ranking + self.alpha * self.alignment_loss(e, e_bar)  # Eq. 11

    def ranking_loss(self, e: Tensor) -> Tensor:
        unit = F.normalize(e, dim=1)
        s = -_mean_over_edges(self.neighborhoods, _cosines(self.neighborhoods, unit))  # Eq. 4
        s = s[self.batch]
        to_others = (unit[self.batch] @ unit.T) * self.is_other
        s_others = -to_others.sum(1) / self.is_other.sum(1).clamp(min=1)  # Eq. 7
        negative = (s - s_others + torch.log(1 + torch.exp(-(s - s_others)))).mean()  # Eq. 6
        return (follow_guide(s, self.h) + negative) / 2  # Eq. 8

    def alignment_loss(self, e: Tensor, e_bar: Tensor) -> Tensor:
        s, s_bar = (
            ((1 + _cosines(self.graph, F.normalize(branch, dim=1))) / 2).clamp(min=LOG_GUARD)
            for branch in (e, e_bar.detach())
        )
        divergence = _mean_over_edges(self.graph, s_bar * (s_bar.log() - s.log()))
        return divergence[self.batch].mean()  # Eq. 10


def _cosines(graph: Any, unit: Tensor) -> Tensor:
    with graph.local_scope():
        graph.ndata["unit"] = unit
        graph.apply_edges(fn.u_dot_v("unit", "unit", "cosine"))
        return graph.edata["cosine"].squeeze(1)


def _mean_over_edges(graph: Any, values: Tensor) -> Tensor:
    with graph.local_scope():
        graph.edata["value"] = values
        graph.update_all(fn.copy_e("value", "message"), fn.mean("message", "mean"))
        return graph.ndata["mean"]
