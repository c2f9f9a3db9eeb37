"""Set the two forms of HUGE side by side. This module can be imported without DGL."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from gfdnb._utils.libraries import import_dgl
from gfdnb.graph import Graph
from gfdnb.graph.scaling import make_scaler
from gfdnb.heterophily import halo
from gfdnb.models.huge import HUGE
from gfdnb.models.huge.batches import Batch
from gfdnb.models.huge.objective import Encoder


def connected_part(graph: Graph, n_nodes: int) -> Graph:
    """At most `n_nodes`, each with a neighbour among them: the ends of the first edges."""
    ends = graph.edges.ravel()
    nodes, first_seen = np.unique(ends, return_index=True)
    part = graph.subgraph(nodes[np.argsort(first_seen)[:n_nodes]])
    return part.subgraph(part.degree > 0)


def huge_losses(graph: Graph) -> tuple[Encoder, dict[str, Callable[[], Tensor]]]:
    """A new network, and its loss on `graph` (which has no isolated node) in each form."""
    import_dgl()
    from gfdnb.studies.literal.huge import LiteralHUGE

    model = HUGE()
    graph = graph.with_features(make_scaler(model.scaling).fit_transform(graph.features))
    guide, encoder = halo(graph), Encoder(graph.n_features, model.hidden)
    batch, literal = Batch(graph, guide), LiteralHUGE(graph.to_dgl(), torch.tensor(guide))
    return encoder, {
        "gfdnb": lambda: model.losses(encoder, batch)["loss"],
        "DGL": lambda: literal.loss(encoder),
    }
