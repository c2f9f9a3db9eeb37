"""Draw heterophily: as labels give it, and as the label-free measures estimate it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gfdnb.graph import Graph
from gfdnb.plots.style import (
    COLORS,
    INK,
    MARKERS,
    axes_for,
    chance_style,
    legend_below,
    line_style,
    literal,
)
from gfdnb.studies import agreement, neighborhoods
from gfdnb.studies.properties import Measure


def neighborhood_distributions(graph: Graph, *, ax: Axes | None = None) -> Axes:
    """Each class's histogram of the share of fraud among neighbours, with the overlap hatched."""
    table = neighborhoods.histograms(graph).fillna(0)
    edges = np.r_[table.index, 1]
    ax = axes_for(ax)
    for name, shares in table.items():
        color = COLORS[name]
        ax.stairs(
            shares,
            edges,
            fill=True,
            label=name,
            facecolor=(color, 0.3),
            edgecolor=color,
            linewidth=1.2,
        )
    shared = table.min(axis=1)
    ax.stairs(
        shared,
        edges,
        fill=True,
        label="overlap",
        facecolor="none",
        edgecolor=INK,
        hatch="////",
        linewidth=0,
    )
    ax.set(xlabel="share of fraud among neighbours", ylabel="share of the class")
    ax.set_title(literal(graph.name))
    legend_below(ax, columns=3)
    return ax


def measure_map(
    measure: Measure, partner: ArrayLike, *, title: str = "", ax: Axes | None = None
) -> Axes:
    """The measure between `partner`, a vector of two features, and every point around it."""
    steps = np.arange(161) / 20
    points = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    values = measure(points, np.broadcast_to(partner, points.shape).astype(float))
    ax = axes_for(ax, (4.4, 3.8))
    image = ax.pcolormesh(steps, steps, values.reshape(len(steps), -1), cmap="viridis")
    ax.figure.colorbar(image, ax=ax, shrink=0.85)
    ax.plot(*np.asarray(partner), "o", color="white", markeredgecolor=INK)
    ax.set(xlabel="feature 1", ylabel="feature 2", title=literal(title), aspect="equal")
    return ax


def decile_curves(
    estimates: Mapping[str, ArrayLike],
    truth: ArrayLike,
    *,
    ylabel: str = "true heterophily",
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """The mean truth in each tenth of each estimate's ranking. A good estimate's line rises."""
    ax = axes_for(ax)
    for index, (name, estimate) in enumerate(estimates.items()):
        table = agreement.by_decile(estimate, truth)
        look = {"marker": MARKERS[index % len(MARKERS)], "markersize": 5, **line_style(index)}
        ax.plot(table.percentile, table.truth, label=literal(name), **look)
    ax.axhline(pd.Series(np.asarray(truth)).mean(), **chance_style())
    ax.set(xlabel="percentile of the measure", ylabel=ylabel, title=literal(title), xlim=(0, 100))
    legend_below(ax, columns=3)
    return ax


def auroc_grid(
    table: pd.DataFrame, *, name: str = "AUROC", title: str = "", ax: Axes | None = None
) -> Axes:
    """A table of AUROC values as coloured cells: white at chance, green above, purple below."""
    ax = axes_for(ax)
    colors = {"cmap": "PRGn", "vmin": 0, "vmax": 1, "cbar_kws": {"label": f"{name} (chance 0.5)"}}
    sns.heatmap(table, annot=True, fmt=".2f", linewidths=1, ax=ax, **colors)
    ax.grid(False)
    ax.tick_params(labelrotation=0)
    ax.set_title(literal(title))
    return ax
