"""Draw what NAAST-GNN listens to: its edge weights and its predicted neighbourhoods."""

from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import torch
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph
from gfdnb.models.naast.layer import Guidance
from gfdnb.ops import Adjacency
from gfdnb.plots.graphs import SHAPES
from gfdnb.plots.style import CLASSES, COLORS, INK, chance_style, literal, panels

MAX_NEIGHBORS = 10
MAX_POINTS = 3000
EDGE_KINDS = ((NORMAL, True), (NORMAL, False), (FRAUD, True), (FRAUD, False))


def guidance_tables(graph: Graph, y_hat: Any, xi: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Made-up predictions as the tables of nodes and edges that `NAAST.inspect` returns."""
    guidance = Guidance(Adjacency(graph), torch.tensor(np.array(y_hat, dtype=np.float32)), xi)
    centers = np.repeat(np.arange(graph.n_nodes), graph.degree)
    alpha = guidance.weights.numpy() / guidance.total.numpy()[centers]
    nodes = {"y_hat": guidance.y_hat.numpy(), "fraud_share": guidance.fraud_share.numpy()}
    edges = {"center": centers, "neighbor": graph.indices, "alpha": alpha}
    return pd.DataFrame(nodes), pd.DataFrame(edges)


def neighborhoods(
    graph: Graph, nodes: pd.DataFrame, edges: pd.DataFrame, centers: Sequence[int]
) -> np.ndarray:
    """NAAST-GNN's Figure 3: a panel for each centre, with ŷ on the nodes and α on the edges.

    `nodes` and `edges` come from `NAAST.inspect`. Of many neighbours, an even selection is drawn,
    from the heaviest to the lightest.
    """
    for center in centers:
        if not 0 <= center < graph.n_nodes:
            raise ValueError(f"There is no node {center}: ids run from 0 to {graph.n_nodes - 1}.")
    axes = panels(len(centers), columns=2, size=(5.2, 4.8))
    seen: set[int] = set()
    for ax, center in zip(axes, centers, strict=True):
        alpha = edges[edges.center == center].set_index("neighbor").alpha
        alpha = alpha.sort_values(ascending=False, kind="stable")
        shown = alpha.iloc[_evenly(len(alpha), MAX_NEIGHBORS)]
        _draw_star(ax, center, shown, graph.labels, nodes.y_hat)
        ax.set_title(_caption(graph, center, len(shown), nodes.fraud_share[center]))
        seen.update(graph.labels[[center, *shown.index]])
    keys = [_class_key(label) for label in sorted(seen)]
    axes[0].figure.legend(handles=keys, loc="outside lower center", ncols=3)
    return axes


def edge_weights(edges_by_graph: Mapping[str, pd.DataFrame]) -> np.ndarray:
    """Boxes of the `relative` weight, by `center_label` and `same_class`, for each graph."""
    axes = panels(len(edges_by_graph), sharex=True)
    for ax, (name, edges) in zip(axes, edges_by_graph.items(), strict=True):
        rows = []
        for row, (label, same) in enumerate(EDGE_KINDS):
            weights = edges.relative[(edges.center_label == label) & (edges.same_class == same)]
            kind = "same-class" if same else "cross-class"
            rows.append(f"{CLASSES[label]} centre,\n{kind}\n(n = {len(weights):,})")
            if len(weights):
                _draw_box(
                    ax, weights.to_numpy(), row, COLORS[CLASSES[label if same else 1 - label]]
                )
        ax.axvline(1, **chance_style() | {"label": "plain mean"})
        ax.set_yticks(range(len(rows)), rows)
        ax.tick_params(labelbottom=True)  # which a shared axis has only in the last row
        ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel="relative weight", title=literal(name))
    keys = [_class_key(label, " neighbour") for label in (NORMAL, FRAUD)]
    keys += axes[0].get_legend_handles_labels()[0]
    axes[0].figure.legend(handles=keys, loc="outside lower center", ncols=3)
    return axes


def neighborhood_distributions(nodes_by_graph: Mapping[str, pd.DataFrame]) -> np.ndarray:
    """For each graph, `fraud_share` against `true_share`, and below it `q`, both by `label`.

    The scatter shows at most `MAX_POINTS` nodes of each class; the histogram counts them all.
    """
    count = len(nodes_by_graph)
    axes = panels(2 * count, columns=count, size=(5.2 if count == 1 else 3.8, 3.3))
    for above, below, (name, nodes) in zip(
        axes[:count], axes[count:], nodes_by_graph.items(), strict=True
    ):
        above.axline((0, 0), slope=1, **chance_style() | {"label": "exact"})
        for label, members in nodes.groupby("label"):
            kind = CLASSES[label]
            shown = members.iloc[_evenly(len(members), MAX_POINTS)]
            dots = {"color": COLORS[kind], "marker": SHAPES[kind], "alpha": 0.4, "linewidths": 0}
            above.scatter(shown.true_share, shown.fraud_share, s=14, **dots)
            shares = np.full(len(members), 1 / len(members))
            bars = {"color": COLORS[kind], "histtype": "step", "linewidth": 1.8}
            below.hist(members.q, bins=10, range=(0, 1), weights=shares, **bars)
        above.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), title=literal(name))
        above.set(xlabel="true share of fraud neighbours", ylabel="predicted share")
        below.set(xlim=(-0.04, 1.04), xlabel="low-pass share q", ylabel="share of the class")
    keys = [_class_key(label, " centre") for label in (NORMAL, FRAUD)]
    keys += axes[0].get_legend_handles_labels()[0]
    axes[0].figure.legend(handles=keys, loc="outside lower center", ncols=3)
    return axes


def _evenly(length: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced positions, the first and the last among them."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(int)


def _draw_star(
    ax: Axes, center: int, alpha: pd.Series, labels: np.ndarray, y_hat: pd.Series
) -> None:
    star = nx.star_graph([center, *alpha.index])
    angles = np.linspace(0, 2 * np.pi, len(alpha), endpoint=False)
    ring = dict(zip(alpha.index, np.column_stack([np.sin(angles), np.cos(angles)]), strict=True))
    points = ring | {center: np.zeros(2)}
    spokes = [(center, neighbor) for neighbor in alpha.index]
    widths = 5 * alpha.to_numpy() / alpha.max()
    nx.draw_networkx_edges(star, points, spokes, width=widths, edge_color="#999999", ax=ax)
    for label, kind in CLASSES.items():
        members = [node for node in star if labels[node] == label]
        look = {"node_color": COLORS[kind], "node_shape": SHAPES[kind], "node_size": 760}
        nx.draw_networkx_nodes(star, points, members, ax=ax, **look)
    predictions = {node: f"{y_hat[node]:.2f}" for node in star}
    nx.draw_networkx_labels(star, points, predictions, font_size=9, font_color="white", ax=ax)
    note: dict[str, Any] = {"va": "center", "size": 8.5, "color": INK}
    backing = {"boxstyle": "round,pad=0.15", "color": "white"}
    for neighbor, (x, y) in ring.items():
        ax.text(0.58 * x, 0.58 * y, f"{alpha[neighbor]:#.2g}", ha="center", bbox=backing, **note)
        outwards = "left" if x > 0.1 else "right" if x < -0.1 else "center"
        ax.text(1.26 * x, 1.26 * y, f"#{neighbor}", ha=outwards, **note)
    ax.set(xlim=(-1.6, 1.6), ylim=(-1.4, 1.4), aspect="equal")
    ax.set_axis_off()


def _caption(graph: Graph, center: int, n_shown: int, predicted: float) -> str:
    around = graph.labels[graph.neighbors(center)]
    heading = f"centre #{center} ({CLASSES[graph.labels[center]]})"
    if not len(around):
        return f"{heading}\nno neighbours"
    if n_shown < len(around):
        heading += f", {n_shown} of {len(around):,} neighbours"
    known = around[around != UNKNOWN]
    truth = f"{known.mean():.0%}" if len(known) else "unknown"
    return f"{heading}\nfraud neighbours: predicted {predicted:.0%}, true {truth}"


def _draw_box(ax: Axes, values: np.ndarray, row: int, color: str) -> None:
    low, lower, median, upper, high = np.percentile(values, [5, 25, 50, 75, 95])
    ax.hlines(row, low, high, color=color, linewidth=1.5)
    ax.fill_between([lower, upper], row - 0.25, row + 0.25, color=color, zorder=2)
    ax.vlines(median, row - 0.3, row + 0.3, color=INK, linewidth=1.2, zorder=3)
    ax.plot(values.mean(), row, "D", color=INK, markerfacecolor="white", markersize=5, zorder=4)


def _class_key(label: int, suffix: str = "") -> Line2D:
    kind = CLASSES[label]
    return Line2D([], [], ls="", marker=SHAPES[kind], color=COLORS[kind], label=kind + suffix)
