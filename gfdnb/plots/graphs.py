"""Draw nodes and edges: a hand-sized graph, or the neighbourhood of one node in any graph."""

from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph
from gfdnb.plots.style import CLASSES, COLORS, FAINT, INK, axes_for, legend_below, literal

MAX_NODES = 500
MAX_NUMBERED = 30
SHAPES = {"normal": "o", "fraud": "s", "unknown": "h"}  # a class is never told by colour alone
Range = tuple[float, float] | None


def draw_graph(
    graph: Graph,
    *,
    node_values: ArrayLike | None = None,
    node_labels: Sequence[Any] | np.ndarray | None = None,
    edge_values: ArrayLike | None = None,
    edge_labels: Sequence[Any] | np.ndarray | None = None,
    positions: Mapping[int, Any] | ArrayLike | None = None,
    value_name: str = "value",
    value_range: Range = None,
    title: str = "",
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """A small graph, with each node's class shown by its shape and colour.

    Parameters
    ----------
    node_values : one a node; they fill the nodes, on a colour bar called `value_name`.
    edge_values : one for each row of `graph.edges`; a larger one is a thicker, darker line.
    node_labels, edge_labels : text or numbers to write beside the nodes and on the edges.
    positions : (x, y) for each node. By default the same edges always get the same layout.
    """
    if graph.n_nodes > MAX_NODES:
        raise ValueError(
            f"{graph.n_nodes:,} nodes are too many to draw (the limit is {MAX_NODES}). "
            "Use draw_neighborhood, or draw graph.subgraph(nodes)."
        )
    network = nx.empty_graph(graph.n_nodes)
    network.add_edges_from(graph.edges.tolist())
    points = _layout(network, positions)
    values = _one_each(node_values, graph.n_nodes, "node_values")
    weights = _one_each(edge_values, graph.n_edges, "edge_values")
    ax = axes_for(ax, (5.6, 3.8))

    numbered = graph.n_nodes <= MAX_NUMBERED
    size = 430 if numbered else max(20, 5000 / graph.n_nodes)
    _draw_edges(ax, points, graph.edges, weights)
    fills = _draw_nodes(ax, points, graph.labels, size, values, value_name, value_range)
    for node in range(graph.n_nodes if numbered else 0):
        ink = "white" if sns.utils.relative_luminance(fills[node]) < 0.35 else "black"
        ax.annotate(str(node), points[node], ha="center", va="center_baseline", color=ink)
    backing = {"boxstyle": "round,pad=0.12", "color": "white", "alpha": 0.9}
    note: dict[str, Any] = {"ha": "center", "va": "center", "size": "small", "bbox": backing}
    for node, text in enumerate(_texts(node_labels, graph.n_nodes, "node_labels")):
        above = points[node, 1] >= points[:, 1].mean()  # outwards, where there are fewer edges
        offset = (0, (size**0.5 / 2 + 9) * (1 if above else -1))
        ax.annotate(text, points[node], offset, textcoords="offset points", **note)
    for edge, text in enumerate(_texts(edge_labels, graph.n_edges, "edge_labels")):
        ax.annotate(text, points[graph.edges[edge]].mean(axis=0), **note)
    ax.margins(0.12, 0.17)
    return _finish(ax, graph.labels, title, legend, hollow=values is not None)


def draw_neighborhood(
    graph: Graph,
    node: int,
    *,
    max_neighbors: int = 24,
    node_values: ArrayLike | None = None,
    edge_values: ArrayLike | None = None,
    value_name: str = "value",
    value_range: Range = None,
    edge_range: Range = None,
    title: str | None = None,
    legend: bool = True,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """`node` in the centre of a ring of its neighbours, or of a random sample of them.

    `node_values` has one value for every node of the graph, and `edge_values` one for each of
    ``graph.neighbors(node)``. Faint lines join neighbours that are linked to each other.
    Give several panels the same `value_range` or `edge_range` to put them on one scale.
    """
    if not 0 <= node < graph.n_nodes:
        raise ValueError(f"There is no node {node}: ids run from 0 to {graph.n_nodes - 1}.")
    neighbors = graph.neighbors(node)
    values = _one_each(node_values, graph.n_nodes, "node_values")
    weights = _one_each(edge_values, len(neighbors), "edge_values")
    count = min(max_neighbors, len(neighbors))
    sample = np.random.default_rng(seed).choice(len(neighbors), count, replace=False)
    sample = sample[np.argsort(graph.labels[neighbors[sample]], kind="stable")]
    shown = np.r_[node, neighbors[sample]]
    local = graph.subgraph(shown)
    angles = 2 * np.pi * np.arange(count) / max(count, 1)
    points = np.vstack([(0, 0), np.column_stack([np.sin(angles), np.cos(angles)])])
    ax = axes_for(ax, (4.4, 4.0))

    spokes, rim = np.split(local.edges, [count])  # the centre is node 0, so its edges come first
    _draw_edges(ax, points, rim, None, opacity=0.25)
    _draw_edges(ax, points, spokes, None if weights is None else weights[sample], edge_range)
    sizes = np.r_[300, np.full(count, min(110, 3000 / max(count, 1)))]
    values = None if values is None else values[shown]
    _draw_nodes(ax, points, local.labels, sizes, values, value_name, value_range)
    ax.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
    share = f"{count} of {len(neighbors):,}" if count < len(neighbors) else f"{count}"
    caption = f"node {node}: {share} neighbour{'' if len(neighbors) == 1 else 's'}"
    title = caption if title is None else f"{title}\n{caption}"
    return _finish(ax, local.labels, title, legend, hollow=values is not None)


def _layout(network: nx.Graph, positions: Any) -> np.ndarray:
    if positions is None:
        is_small = len(network) <= MAX_NUMBERED and nx.is_connected(network)
        layout = nx.kamada_kawai_layout(network) if is_small else nx.spring_layout(network, seed=0)
        points = np.array([layout[node] for node in network])
        points -= points.mean(axis=0)
        turned = points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]  # the long way across
        return turned * np.where(turned[0] > 0, -1, 1)
    if isinstance(positions, Mapping):
        positions = [positions[node] for node in network]
    points = np.asarray(positions, dtype=float)
    if points.shape != (len(network), 2):
        raise ValueError(f"positions needs shape ({len(network)}, 2), not {points.shape}.")
    return points


def _one_each(values: Any, count: int, name: str) -> np.ndarray | None:
    if values is not None and np.shape(values) != (count,):
        raise ValueError(f"{name} needs {count:,} values, but has shape {np.shape(values)}.")
    return None if values is None else np.asarray(values, dtype=float)


def _texts(labels: Any, count: int, name: str) -> list[str]:
    if labels is None:
        return []
    if len(labels) != count:
        raise ValueError(f"{name} needs {count:,} labels, but has {len(labels):,}.")
    return [f"{x:z.2f}" if isinstance(x, float | np.floating) else literal(x) for x in labels]


def _draw_edges(
    ax: Axes,
    points: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray | None,
    limits: Range = None,
    opacity: float = 1,
) -> None:
    look: dict[str, Any] = {"edge_color": FAINT, "width": 1.2, "alpha": opacity}
    if weights is not None:
        # From zero by default, so that values which are nearly equal look nearly equal.
        low, high = limits or (np.nanmin(weights, initial=0), np.nanmax(weights, initial=0))
        strength = np.nan_to_num((weights - low) / (high - low or 1)).clip(0, 1)
        look = {"edge_color": [(*[0.8 - 0.6 * s] * 3, 1) for s in strength]}
        look["width"] = 0.6 + 3.4 * strength
    nx.draw_networkx_edges(nx.Graph(), dict(enumerate(points)), edges.tolist(), ax=ax, **look)


def _draw_nodes(
    ax: Axes,
    points: np.ndarray,
    labels: np.ndarray,
    sizes: Any,
    values: np.ndarray | None,
    value_name: str,
    value_range: Range,
) -> np.ndarray:
    """Draw the nodes, and return the colour that fills each."""
    fills = np.array([COLORS[CLASSES[label]] for label in labels])
    if values is not None:
        scale = ScalarMappable(Normalize(*value_range or ()), "viridis")
        fills = scale.to_rgba(np.ma.masked_invalid(values))
        fills[~np.isfinite(values)] = 1  # white, for a node without a value
        ax.figure.colorbar(scale, ax=ax, label=literal(value_name), shrink=0.75)
    sizes = np.broadcast_to(sizes, len(labels)) * np.where(labels == FRAUD, 0.85, 1)
    for label in np.unique(labels):
        name, chosen = CLASSES[label], labels == label
        look: dict[str, Any] = {"edgecolors": COLORS[name], "linewidths": 2, "marker": SHAPES[name]}
        x, y = points[chosen].T
        ax.scatter(x, y, s=sizes[chosen], c=fills[chosen], label=name, zorder=2, **look)
    return fills


def _finish(ax: Axes, labels: np.ndarray, title: str, legend: bool, hollow: bool) -> Axes:
    ax.set_axis_off()
    ax.set_title(literal(title), color=INK)
    if legend:
        look: dict[str, Any] = {"linestyle": "", "markersize": 8, "markeredgewidth": 1.5}
        look["fillstyle"] = "none" if hollow else "full"
        # Both classes are always listed, so that one legend can serve several panels.
        both = [NORMAL, FRAUD] if (labels != UNKNOWN).any() else []
        names = [CLASSES[label] for label in sorted({*labels.tolist(), *both})]
        keys = [Line2D([], [], marker=SHAPES[n], color=COLORS[n], label=n, **look) for n in names]
        legend_below(ax, keys, columns=3)
    return ax
