"""What pushed each node's score up, as contributions by (source, feature).

The source is "own" (the node's value), "neighbors" (their values), "contrast" (how the two differ)
or "structure", whose features are "degree", "neighbor_degree", "heterophily", "ring",
"fraud_neighbors" (known frauds nearby) and "suspects_nearby" (the model's view of nodes nearby).
A source that speaks of one relation ends in its name: "neighbors via same_user".
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gfdnb.graph import Graph

VIA = " via "


def _no_reasons(nodes: np.ndarray) -> pd.DataFrame:
    raise ValueError("Only evidence, fused, stacked, huge and naast give reasons.")


class Assessment(NamedTuple):
    """A detector's scores for one graph. `explain(nodes)` reuses the work that gave them."""

    scores: np.ndarray
    explain: Callable[[np.ndarray], pd.DataFrame] = _no_reasons


def explain(model: Any, graph: Graph, nodes: np.ndarray) -> pd.DataFrame:
    """A row for each of `nodes`; a higher contribution pushed its score up more."""
    return model.assess(graph).explain(nodes)


def contributions(
    graph: Graph, nodes: np.ndarray, structure: dict[str, np.ndarray], **by_feature: np.ndarray
) -> pd.DataFrame:
    """One table of the `structure`'s parts and of each other source's (nodes, features) array."""
    blocks = {
        key: pd.DataFrame(part, nodes, graph.feature_names) for key, part in by_feature.items()
    }
    blocks["structure"] = pd.DataFrame(structure, nodes)
    return pd.concat(blocks, axis=1, names=["source", "feature"])


def divide(totals: np.ndarray, claims: np.ndarray) -> np.ndarray:
    """Share each total in proportion to the positive claims of its row, or evenly without any."""
    claims = np.maximum(claims, 0) + 1e-12
    return totals[:, None] * claims / claims.sum(axis=1, keepdims=True)
