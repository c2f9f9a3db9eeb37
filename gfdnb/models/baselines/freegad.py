"""FreeGAD: no training, only distances to the most and the least typical nodes.

Zhao, Liu, Li, Chen, Zheng and Pan, "FreeGAD: A Training-Free yet Effective Approach for Graph
Anomaly Detection", CIKM 2025.
"""

import numpy as np
import torch
from torch import Tensor

from gfdnb import ops
from gfdnb._utils.checks import Count, Weight
from gfdnb.graph import Graph
from gfdnb.graph.scaling import make_scaler
from gfdnb.models.base import Detector, with_settings


def cosine(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.vecdot(a, b) / ((a.norm(dim=1) + 1e-10) * (b.norm(dim=1) + 1e-10))


def gated_embeddings(adjacency: ops.Adjacency, features: Tensor, layers: int) -> Tensor:
    """The mean over hops of the propagated features, each drawn back towards the node's own."""
    hops = [ops.propagate(adjacency, features)]
    while len(hops) < layers:
        hops.append(ops.propagate(adjacency, hops[-1]))
    gates = torch.stack([cosine(hop, features) for hop in hops]).softmax(dim=0)
    return torch.stack(hops).lerp_(features, gates[:, :, None]).mean(dim=0)


def distance_to(anchors: Tensor, embeddings: Tensor) -> Tensor:
    """The least plus the mean plus the greatest distance from each embedding to the anchors."""
    distances = torch.cdist(embeddings, anchors)
    return distances.amin(dim=1) + distances.mean(dim=1) + distances.amax(dim=1)


@with_settings
class FreeGAD(Detector):
    """Scores a node as far from typical anchors and near to odd ones. Nothing is random.

    The defaults are the authors' for a graph without settings of its own. The anchors come from
    the fitted graph, and serve every later one.

    Parameters
    ----------
    alpha, beta : the weights of the distances to the typical and to the odd anchors.
    layers : hops of propagation. With 1 the graph plays no part, and rounding picks the anchors.
    anchors : how many nodes of each kind.
    """

    alpha: Weight = 0.1
    beta: Weight = 0.9
    layers: Count = 4
    anchors: Count = 30
    self_loops: bool = True
    scaling: str = "none"

    def _fit(self, graph: Graph) -> None:
        self.scaler_ = make_scaler(self.scaling).fit(graph.features)
        features, embeddings = self._embed(graph)
        order = cosine(embeddings, features).argsort(stable=True)
        self.odd_ = embeddings[order[: self.anchors]].cpu().numpy()
        self.typical_ = embeddings[order[-self.anchors :]].cpu().numpy()

    def _score(self, graph: Graph) -> np.ndarray:
        _, embeddings = self._embed(graph)
        typical, odd = (
            distance_to(torch.tensor(anchors, device=self.device_), embeddings)
            for anchors in (self.typical_, self.odd_)
        )
        return (self.alpha * typical - self.beta * odd).cpu().numpy()

    def _embed(self, graph: Graph) -> tuple[Tensor, Tensor]:
        # Double precision, because the cosines that pick the anchors can all be very close to 1.
        features = torch.tensor(
            self.scaler_.transform(graph.features), device=self.device_
        ).double()
        adjacency = ops.Adjacency(graph, self.device_, loops=self.self_loops)
        return features, gated_embeddings(adjacency, features, self.layers)
