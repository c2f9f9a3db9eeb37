"""CoLA, ANEMONE and GRADATE: a node is suspicious if it fits a stranger's context as its own.

CoLA: Liu, Li, Pan, Gong, Zhou and Karypis, "Anomaly Detection on Attributed Networks via
Contrastive Self-Supervised Learning", IEEE TNNLS 2021.
ANEMONE: Jin, Liu, Zheng, Chi, Li and Pan, "ANEMONE: Graph Anomaly Detection with Multi-Scale
Contrastive Learning", CIKM 2021.
GRADATE: Duan, Wang, Zhang, Zhu, Hu, Jin, Liu and Dong, "Graph Anomaly Detection via Multi-Scale
Contrastive Learning Networks with Augmented View", AAAI 2023.

Each extends the one before: ANEMONE adds a second branch, and GRADATE a second view of the graph.
"""

from collections.abc import Iterator
from copy import deepcopy
from math import ceil, inf
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.linalg import vecdot

from gfdnb import ops
from gfdnb._utils.checks import Count, Positive, Range, Share
from gfdnb._utils.progress import progress
from gfdnb.graph import Graph
from gfdnb.heterophily import fill_isolated
from gfdnb.models.base import with_settings
from gfdnb.models.baselines.contexts import Contexts, perturbed
from gfdnb.models.baselines.label_free import LabelFreeNetwork, descend
from gfdnb.ops.layers import Dense

SCORING_BATCH = 4000  # a negative is a random stranger whatever the batch, so this only sets speed


class Contrast(NamedTuple):
    """One branch's verdict on a batch. Every result has one value for each view."""

    summaries: Tensor  # (views, nodes, hidden)
    logits: Tensor  # (1 + negatives, views, nodes): a node against its own context, then others'

    def loss(self) -> Tensor:
        """Cross-entropy, in which the positive pair weighs as much as all the negatives."""
        positive, negatives = self.logits[0], self.logits[1:]
        total = F.softplus(-positive).mean(dim=1) + F.softplus(negatives).mean(dim=(0, 2))
        return total * (len(negatives) / len(self.logits))

    def score(self) -> Tensor:
        fit = self.logits.sigmoid()
        return fit[1:].mean(dim=0) - fit[0]


class Branch(nn.Module):
    """A one-layer encoder, and a bilinear discriminator between a node and a context."""

    def __init__(self, n_features: int, hidden: int, negatives: int, patch: bool) -> None:
        super().__init__()
        self.encoder = Dense(n_features, hidden)
        self.bilinear = nn.Parameter(torch.empty(hidden, hidden))
        self.bias = nn.Parameter(torch.zeros(1))
        nn.init.xavier_uniform_(self.bilinear[None])  # in the shape that nn.Bilinear gives it
        self.negatives, self.patch = negatives, patch

    def target(self, own: Tensor) -> Tensor:
        """A node's side of the discriminator."""
        return self.encoder(own) @ self.bilinear

    def forward(self, target: Tensor, context: Tensor) -> Contrast:
        """A context is summed up by the mean of its rows, or as a patch by the hidden node's."""
        rows = context[-1] if self.patch else context
        encoded = self.encoder(rows.flatten(end_dim=-2)).unflatten(0, rows.shape[:-1])
        summaries = encoded if self.patch else encoded.sum(dim=0) / len(encoded)
        strangers = (summaries.roll(shift + 1, dims=1) for shift in range(self.negatives))
        logits = [vecdot(target, summary) for summary in (summaries, *strangers)]
        return Contrast(summaries, torch.stack(logits) + self.bias)


def view_contrast(summaries: Tensor) -> Tensor:
    """GRADATE's third loss: a context should be more like its other view than like a stranger."""
    u, v = F.normalize(summaries, dim=-1)
    other_u, other_v = u.roll(1, dims=0), v.roll(1, dims=0)
    negatives = torch.stack([vecdot(u, other_v), vecdot(u, other_u), vecdot(v, other_v)])
    return (negatives.logsumexp(dim=0) - vecdot(u, v)).mean()


@with_settings
class CoLA(LabelFreeNetwork):
    """Contrasts a node with a sampled context from which its features are hidden.

    The settings are the authors' for citation graphs. The epoch with the lowest loss is kept.

    Parameters
    ----------
    batch_size : at most this many nodes a step.
    rounds : contexts drawn for each node when scoring.
    patience : stop after this many epochs without a lower loss.
    """

    adds_spread: ClassVar[bool] = False

    scaling: str = "rows"
    batch_size: Annotated[int, Range(2, whole=True)] = 300
    rounds: Count = 256
    patience: Count = 100

    def loss(self, contrasts: list[Contrast]) -> Tensor:
        return self._blend([contrast.loss() for contrast in contrasts])

    def _blend(self, values: list[Tensor]) -> Tensor:
        """One loss or score, from one for each branch and view."""
        return values[0][0]

    def _views(self, graph: Graph) -> list[sp.csr_array]:
        return [graph.to_scipy()]

    def _network(self, n_features: int) -> nn.ModuleList:
        return nn.ModuleList([Branch(n_features, self.hidden, negatives=1, patch=False)])

    def _train(self, graph: Graph) -> None:
        contexts = Contexts(graph, self._views(graph), self.device_)
        optimizer = ops.Adam(self.network_.parameters(), self.lr)
        lowest, best_epoch, best = inf, 0, deepcopy(self.network_.state_dict())
        for epoch in progress(range(self.epochs), type(self).__name__):
            losses = []
            for nodes, context in _round(contexts, self.batch_size):
                own = contexts.features.index_select(0, nodes)
                loss = self.loss([branch(branch.target(own), context) for branch in self.network_])
                descend(optimizer, loss)
                losses.append(loss.detach())
            mean_loss = torch.stack(losses).mean().item()
            if mean_loss < lowest:
                lowest, best_epoch, best = mean_loss, epoch, deepcopy(self.network_.state_dict())
            elif epoch - best_epoch >= self.patience:
                break
        if self.epochs and lowest == inf:
            raise FloatingPointError(f"{type(self).__name__} overflowed. Scale the features.")
        self.network_.load_state_dict(best)

    def _suspicion(self, graph: Graph) -> np.ndarray:
        if not graph.n_edges:
            return np.zeros(graph.n_nodes)
        contexts = Contexts(graph, self._views(graph), self.device_)
        scores = torch.zeros(graph.n_nodes, dtype=torch.float64, device=self.device_)
        mean, mean_square = torch.zeros_like(scores), torch.zeros_like(scores)
        targets = [branch.target(contexts.features) for branch in self.network_]  # for every round
        for _ in progress(range(self.rounds), "scoring"):
            for nodes, context in _round(contexts, SCORING_BATCH):
                pairs = zip(self.network_, targets, strict=True)
                contrasts = [branch(own.index_select(0, nodes), context) for branch, own in pairs]
                scores[nodes] = self._blend([contrast.score() for contrast in contrasts]).double()
            mean += scores / self.rounds
            mean_square += scores**2 / self.rounds
        spread = (mean_square - mean**2).clamp(min=0).sqrt()
        return fill_isolated(graph, (mean + spread if self.adds_spread else mean).cpu().numpy())


def _round(contexts: Contexts, size: int) -> Iterator[tuple[Tensor, Tensor]]:
    """One fresh context a node, in even batches: their nodes, and their propagated features."""
    n_batches = ceil(len(contexts.connected) / size)
    batches = (part.tensor_split(n_batches) for part in contexts.draw())
    for slots, blocks in zip(*batches, strict=True):
        yield slots[:, -1], contexts.propagate(slots, blocks)


@with_settings
class ANEMONE(CoLA):
    """CoLA with a patch branch. A score is its mean over the rounds plus its standard deviation.

    Parameters
    ----------
    alpha : the weight of the context branch; the patch branch gets the rest.
    patch_negatives : strangers for each node in the patch branch.
    """

    adds_spread: ClassVar[bool] = True

    alpha: Share = 0.8
    patch_negatives: Count = 1

    def _blend(self, values: list[Tensor]) -> Tensor:
        context, patch = values
        return torch.lerp(patch[0], context[0], self.alpha)

    def _network(self, n_features: int) -> nn.ModuleList:
        patch = Branch(n_features, self.hidden, self.patch_negatives, patch=True)
        return super()._network(n_features).append(patch)


@with_settings
class GRADATE(ANEMONE):
    """ANEMONE on the graph and on a copy with a tenth of its entries moved.

    It takes a quarter of the authors' 400 epochs, at four times their rate of 1e-3.

    Parameters
    ----------
    alpha : the weight of the true graph; the altered copy gets the rest.
    beta : the weight of the context branch; the patch branch gets the rest.
    """

    lr: Positive = 4e-3
    alpha: Share = 0.1
    beta: Share = 0.1
    patch_negatives: Count = 6

    def loss(self, contrasts: list[Contrast]) -> Tensor:
        return super().loss(contrasts) + 0.1 * view_contrast(contrasts[0].summaries)

    def _blend(self, values: list[Tensor]) -> Tensor:
        context, patch = values
        true, altered = torch.lerp(patch, context, self.beta)
        return torch.lerp(altered, true, self.alpha)

    def _views(self, graph: Graph) -> list[sp.csr_array]:
        adjacency = graph.to_scipy()
        return [adjacency, perturbed(adjacency, 0.1, self.seed)]

    def _network(self, n_features: int) -> nn.ModuleList:
        return super()._network(n_features)
