"""Draw how NAAST-GNN learns: its branches, its training runs, and the labels that it reads."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from gfdnb.graph import FRAUD, NORMAL, Graph
from gfdnb.models.supervised import NeuralClassifier
from gfdnb.plots.results import history
from gfdnb.plots.style import (
    CLASSES,
    COLORS,
    FAINT,
    INK,
    PALETTE,
    axes_for,
    legend_below,
    literal,
    panels,
)

PART_COLORS = {"training": PALETTE[0], "validation": PALETTE[1], "test": FAINT}


def training_runs(
    models: Mapping[str, NeuralClassifier], graphs: Mapping[str, Graph]
) -> np.ndarray:
    """A row for each fitted model: its losses, its threshold and its validation predictions.

    `graphs` holds, under the same name, the graph that each was fitted on.
    """
    axes = panels(3 * len(models), size=(3.7, 3.2)).reshape(-1, 3)
    names = {"loss": "training", "val_loss": "validation"}
    names |= {"threshold": "threshold ξ", "val_macro_f1": "validation macro-F1"}
    for row, (name, model) in zip(axes, models.items(), strict=True):
        losses, choices, predictions = row
        epochs = model.history_.rename(columns=names)
        history(epochs, ["training", "validation"], legend=False, ax=losses)
        history(epochs, ["threshold ξ", "validation macro-F1"], legend=False, ax=choices)
        _draw_predictions(predictions, model.tracked_, graphs[name].labels)
        losses.set_ylim(bottom=0)
        choices.set(ylim=(-0.03, 1.03), ylabel="ξ and macro-F1")
        for ax, subject in zip(row, ("loss", "threshold", "predictions"), strict=True):
            ax.axvline(model.best_epoch_, color=INK, linestyle=":", linewidth=1.2)
            ax.set_title(f"{literal(name)}: {subject}")
    for ax in axes[-1]:
        legend_below(ax, columns=2)
    return axes


def branch_values(
    values: pd.DataFrame, labels: np.ndarray, feature: str, ax: Axes | None = None
) -> Axes:
    """One feature as each branch (a row of `values`) passes it on for each node (a column)."""
    ax = axes_for(ax, (7.6, 3.4))
    limit = values.abs().to_numpy().max()
    nodes = [f"{node}\n{CLASSES[labels[node]]}" for node in values.columns]
    look = {"cmap": "PRGn", "vmin": -limit, "vmax": limit, "linewidths": 1, "xticklabels": nodes}
    sns.heatmap(values, annot=True, fmt="z.2f", cbar_kws={"label": literal(feature)}, ax=ax, **look)
    ax.set(xlabel="node", ylabel="branch")
    return ax


def label_bill(bill: pd.DataFrame) -> np.ndarray:
    """For each `graph` and `train`, a bar of the `training`, `validation` and `test` nodes."""
    by_graph = bill.groupby("graph", sort=False)
    size = (6.4 if len(by_graph) == 1 else 3.8, 1.7 + 0.35 * by_graph.size().max())
    axes = panels(len(by_graph), size=size)
    for ax, (name, rows) in zip(axes, by_graph, strict=True):
        parts = rows[list(PART_COLORS)]
        starts = parts.cumsum(axis="columns") - parts
        shares = [f"{100 * share:g}%" for share in rows.train]
        for part, color in PART_COLORS.items():
            ax.barh(shares, parts[part], left=starts[part], color=color, label=part, linewidth=0)
        ax.invert_yaxis()
        ax.grid(False)
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.locator_params(axis="x", nbins=4)
        ax.set(xlabel="labelled nodes", ylabel="training share", title=literal(name))
    keys = axes[0].get_legend_handles_labels()[0]
    axes[0].figure.legend(handles=keys, loc="outside lower center", ncols=3)
    return axes


def _draw_predictions(ax: Axes, tracked: pd.DataFrame, labels: np.ndarray) -> None:
    for label in (NORMAL, FRAUD):
        members = tracked.loc[:, labels[tracked.columns] == label]
        if members.empty:  # a large graph tracks a sample, which may miss a very rare class
            continue
        low, median, high = np.percentile(members, [25, 50, 75], axis=1)
        kind = CLASSES[label]
        ax.plot(tracked.index, median, color=COLORS[kind], label=kind)
        ax.fill_between(tracked.index, low, high, color=COLORS[kind], alpha=0.2, linewidth=0)
    ax.set(ylim=(-0.03, 1.03), xlabel="epoch", ylabel="prediction ŷ")
