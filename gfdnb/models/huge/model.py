"""HUGE as a detector: train on `objective`, then score by Eq. 4."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from gfdnb import ops
from gfdnb._utils.checks import Count, Positive, Weight, Whole
from gfdnb._utils.devices import free_memory, require_memory
from gfdnb._utils.progress import progress
from gfdnb.graph import Graph
from gfdnb.graph.scaling import make_scaler
from gfdnb.heterophily import fill_isolated, node_heterophily
from gfdnb.models.base import Detector, with_settings
from gfdnb.models.huge.batches import Batch, mini_batches
from gfdnb.models.huge.objective import Encoder, alignment_loss, inconsistency, ranking_losses
from gfdnb.models.reasons import Assessment, contributions
from gfdnb.ops.layers import Features

SCORING_ROWS = 1 << 14


@with_settings
class HUGE(Detector):
    """Scores a node by how unlike its neighbours it is, in an embedding learnt without labels.

    Parameters
    ----------
    alpha : the weight of the alignment loss; 0 is the paper's "w/o Alignment".
    epochs, lr, hidden : passes over the nodes, Adam's learning rate, the embeddings' width.
    measure : the guide: "halo", "euclidean", "cosine" or "ahr".
    scaling : how features are scaled for both the guide and the MLP; see `gfdnb.graph.scaling`.
    use_gnn : False is the paper's "w/o GNN", which also removes alignment.
    self_loops : count a node as its own neighbour in Eq. 4, as the authors' code does.
    batch_size : nodes a step (Algorithm 1); None takes the whole graph.
    max_neighbors : with batches, embed at most this many sampled neighbours of each node.
    max_steps : stop after this many steps, even within an epoch.

    Attributes
    ----------
    history_ : a DataFrame of the loss and its terms, one row an epoch.
    heterophily_ : the guide's value for each node of the fitted graph.
    """

    alpha: Weight = 0.5
    epochs: Whole = 300
    lr: Positive = 5e-4
    hidden: Count = 128
    measure: str = "halo"
    scaling: str = "rows"
    use_gnn: bool = True
    self_loops: bool = False
    batch_size: Count | None = None
    max_neighbors: Count | None = None
    max_steps: Whole | None = None

    def losses(self, encoder: Encoder, batch: Batch) -> dict[str, Tensor]:
        """The objective of Eq. 11 as "loss", and each of its terms."""
        embeddings = encoder.mlp(batch.features)
        mlp = inconsistency(embeddings, batch.adjacency, self.self_loops)
        terms = dict(zip(("mlp_rank+", "mlp_rank-"), ranking_losses(mlp, batch), strict=True))
        loss = (terms["mlp_rank+"] + terms["mlp_rank-"]) / 2  # Eq. 8
        if self.use_gnn:
            smoothed = encoder.gnn(embeddings, batch.adjacency)
            gnn = inconsistency(smoothed, batch.adjacency, self.self_loops)
            terms["gnn_rank+"], terms["gnn_rank-"] = ranking_losses(gnn, batch)
            terms["align"] = alignment_loss(mlp, gnn, batch)
            loss = loss + (terms["gnn_rank+"] + terms["gnn_rank-"]) / 2
            loss = loss + self.alpha * terms["align"]
        return {"loss": loss, **terms}

    def embeddings(self, graph: Graph) -> dict[str, np.ndarray]:
        """The (n, hidden) embeddings of the "mlp" branch and, where there is one, the "gnn"."""
        with self._scoring(graph) as graph:
            branches = {"mlp": self._embed(graph)}
            if self.use_gnn:
                adjacency = ops.Adjacency(graph, self.device_)
                branches["gnn"] = self.network_.gnn(branches["mlp"], adjacency)
        return {name: values.cpu().numpy() for name, values in branches.items()}

    def _fit(self, graph: Graph) -> None:
        self._check_job(graph)
        self.scaler_ = make_scaler(self.scaling).fit(graph.features[graph.degree > 0])
        scaled = graph.with_features(self.scaler_.transform(graph.features))
        self.heterophily_ = node_heterophily(scaled, self.measure)
        self.network_ = self._network(graph.n_features).to(self.device_)
        optimizer = ops.Adam(self.network_.parameters(), self.lr)
        terms: dict[str, Tensor] = {}
        epochs, rows = [], []
        for epoch, batch in islice(self._steps(scaled), self.max_steps):
            terms = self.losses(self.network_, batch)
            optimizer.zero_grad()
            terms["loss"].backward()
            optimizer.step()
            epochs.append(epoch)
            rows.append(torch.stack(list(terms.values())).detach())  # stays on the device
        steps = pd.DataFrame(torch.stack(rows).tolist() if rows else [], columns=list(terms))
        self.history_ = steps.groupby(pd.Index(epochs, name="epoch")).mean()

    def _steps(self, graph: Graph) -> Iterator[tuple[int, Batch]]:
        connected = np.flatnonzero(graph.degree)  # Eq. 4 gives the others no score to train
        graph, heterophily = graph.subgraph(connected), self.heterophily_[connected]
        epochs = progress(range(1, self.epochs + 1), "HUGE")
        if self.batch_size is None:
            whole_graph = Batch(graph, heterophily, self.device_)
            yield from ((epoch, whole_graph) for epoch in epochs)
            return
        random = np.random.default_rng(self.seed)
        for epoch in epochs:
            batches = mini_batches(
                graph, heterophily, self.batch_size, self.max_neighbors, random, self.device_
            )
            n_batches = ceil(graph.n_nodes / self.batch_size)
            yield from ((epoch, batch) for batch in progress(batches, "batches", n_batches))

    def _assess(self, graph: Graph, work: None = None) -> Assessment:
        adjacency, unit = ops.Adjacency(graph, self.device_), self._embed(graph)
        total = ops.precise_cosine_sums(adjacency, F.normalize(unit, out=unit))
        with_neighbors, with_itself = (part.cpu().numpy() for part in total)
        scores = -(with_neighbors + self.self_loops * with_itself)  # Eq. 4
        scores = fill_isolated(graph, scores / np.maximum(graph.degree + self.self_loops, 1))
        return Assessment(scores, partial(self._explain, graph, unit))

    def _explain(self, graph: Graph, unit: Tensor, nodes: np.ndarray) -> pd.DataFrame:
        """The score's gradient halfway from the neighbours' mean to the node, times that step."""
        rows, degree = graph.to_scipy()[nodes], unit.new_tensor(graph.degree[nodes, None].clip(1))
        total = ops.Pattern(rows.indptr, rows.indices, self.device_).multiply
        x = unit.new_tensor(self.scaler_.transform(graph.features))
        theirs, step = total(unit) / degree, x[nodes] - total(x) / degree
        with torch.enable_grad():
            halfway: Any = (x[nodes] - step / 2).requires_grad_()
            score = -(F.normalize(self.network_.mlp(halfway)) * theirs).sum()
            (gradient,) = torch.autograd.grad(score, halfway)
        return contributions(graph, nodes, {}, contrast=(gradient * step).cpu().numpy())

    def _embed(self, graph: Graph) -> Tensor:
        """The MLP's embeddings, a chunk of rows at a time, so that only the result is large."""
        embeddings = torch.empty(graph.n_nodes, self.hidden, device=self.device_)
        for start in range(0, graph.n_nodes, SCORING_ROWS):
            rows = slice(start, start + SCORING_ROWS)
            features = Features(self.scaler_.transform(graph.features[rows]), self.device_)
            embeddings[rows] = self.network_.mlp(features)
        return embeddings

    def _network(self, n_features: int) -> Encoder:
        return Encoder(n_features, self.hidden)

    def _check_job(self, graph: Graph) -> None:
        if self.max_neighbors is not None and self.batch_size is None:
            raise ValueError("max_neighbors samples the neighbours of a batch: set batch_size too.")
        if not graph.n_edges:
            raise ValueError(f"{graph.name} has no edges, so HUGE has nothing to learn from.")
        n_connected = int(np.count_nonzero(graph.degree))
        embedded = n_connected
        if self.batch_size is not None:
            # A hub is in some batch of every epoch, so the largest degree counts in full.
            reach = self.batch_size * (self.max_neighbors or graph.degree.mean())
            embedded = min(embedded, self.batch_size + reach + int(graph.degree.max()))
        # A step holds about 13 activations and 100 bytes an edge; scoring 2 and 50.
        step = 13 * 4 * self.hidden * embedded + 100 * graph.n_edges * embedded / n_connected
        scoring = 2 * 4 * self.hidden * graph.n_nodes + 50 * graph.n_edges
        advice = "Train on sampled batches: batch_size=8192, max_neighbors=10."
        needed, free = max(step, scoring) + 3 * graph.features.nbytes, free_memory(self.device_)
        if scoring > min(step, free / 2):  # batches would not help
            width = max(1, int(self.hidden * free / needed / 2))
            advice = f"Use narrower embeddings, such as hidden={width}."
        require_memory(needed, self.device_, f"HUGE on {graph.name}", advice)


def quick_huge(model: Any, graph: Graph, batch_size: int | None) -> HUGE:
    """A HUGE with the `model`'s settings, trained briefly at a high learning rate."""
    huge = HUGE(epochs=model.epochs, lr=2e-3, scaling=model.scaling)
    if batch_size:
        huge.set_params(batch_size=batch_size, max_neighbors=10, max_steps=model.epochs)
    return huge.set_params(seed=model.seed, device=model.device).fit(graph)
