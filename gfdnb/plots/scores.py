"""Draw a value or a point for each node, against the labels."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gfdnb import metrics
from gfdnb.graph import FRAUD
from gfdnb.metrics import curves
from gfdnb.plots.style import (
    CLASSES,
    COLORS,
    INK,
    axes_for,
    chance_level,
    chance_style,
    legend_below,
    line_style,
    literal,
    log_x_axis,
)

CURVE_POINTS = 1000
# One score a node, or a row of them for each seed; or a dict of either, by the model's name.
Scores = ArrayLike | Mapping[str, ArrayLike]


def score_distributions(
    labels: ArrayLike,
    scores: ArrayLike,
    *,
    bins: int = 40,
    xlabel: str = "score",
    title: str = "",
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """A histogram for each class, as shares of that class, so that rare fraud stays visible.

    Nodes whose value is NaN are left out.
    """
    truth, values = np.asarray(labels), np.asarray(scores, dtype=float)
    metrics.labelled(truth, np.nan_to_num(values))  # checks the shapes and the labels
    truth, values = truth[~np.isnan(values)], values[~np.isnan(values)]
    edges = np.histogram_bin_edges(values, bins)
    ax = axes_for(ax)
    for label in np.unique(truth):
        name, counts = CLASSES[label], np.histogram(values[truth == label], edges)[0]
        look: dict[str, Any] = {"element": "step", "alpha": 0.3, "color": COLORS[name]}
        centers, shares = (edges[:-1] + edges[1:]) / 2, counts / counts.sum()
        sns.histplot(x=centers, weights=shares, bins=edges.tolist(), label=name, ax=ax, **look)
    ax.locator_params(axis="x", nbins=5)
    return _finish(ax, literal(xlabel), "share of the class", title, legend)


def roc(
    labels: ArrayLike,
    scores: Scores,
    *,
    title: str = "",
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The share of frauds caught against the share of normals flagged; a line for each seed."""
    ax = axes_for(ax, (4.8, 4.4))
    for frauds, normals, look in _rankings(labels, scores):
        ax.plot(normals / normals[-1], frauds / frauds[-1], **look)
    ax.plot([0, 1], [0, 1], **chance_style())
    return _finish(ax, "false positive rate", "recall", title, legend)


def precision_recall(
    labels: ArrayLike,
    scores: Scores,
    *,
    title: str = "",
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Precision against recall, in the steps whose area is average precision."""
    ax = axes_for(ax, (4.8, 4.4))
    for frauds, normals, look in _rankings(labels, scores):
        precision = frauds[1:] / (frauds + normals)[1:]
        ax.step(frauds / frauds[-1], np.r_[precision[0], precision], where="pre", **look)
    ax.axhline(chance_level(labels, "average_precision"), **chance_style())
    ax.set_ylim(-0.03, 1.03)
    return _finish(ax, "recall", "precision", title, legend)


def budget_curve(
    labels: ArrayLike,
    scores: ArrayLike,
    budget: int | None = None,
    *,
    title: str = "",
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Precision and recall at every alert budget, as in `metrics.at_budget`; `budget` is marked."""
    ax = axes_for(ax)
    for seed, (frauds, normals) in enumerate(_alert_counts(labels, scores)):
        alerts = np.unique(np.geomspace(1, frauds[-1] + normals[-1], CURVE_POINTS).round())
        caught = np.interp(alerts, frauds + normals, frauds)
        for index, name in enumerate(("precision", "recall")):
            share = caught / (alerts if name == "precision" else frauds[-1])
            ax.plot(alerts, share, **_seed_style(index, name, seed))
    rate = chance_level(labels, "precision_at_budget")
    ax.axhline(rate, **chance_style("chance precision"))
    if budget is not None:
        ax.axvline(budget, color=INK, linestyle=":", label=f"{budget:,} alerts")
    ax.set_ylim(-0.03, 1.03)
    log_x_axis(ax)
    return _finish(ax, "alert budget", "precision and recall", title, legend)


def embedding(
    points: ArrayLike,
    labels: ArrayLike,
    *,
    max_points: int = 5000,
    axis_name: str = "dimension",
    title: str = "",
    legend: bool = True,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Points (n, 2) by class, with fraud on top. Beyond `max_points`, a uniform sample."""
    places, truth = np.asarray(points), np.asarray(labels)
    if places.shape != (len(truth), 2):
        raise ValueError(f"Points must have shape ({len(truth)}, 2), not {places.shape}.")
    if len(truth) > max_points:
        sample = np.random.default_rng(seed).choice(len(truth), max_points, replace=False)
        places, truth = places[sample], truth[sample]
    ax = axes_for(ax, (4.8, 4.4))
    size = float(np.clip(12_000 / len(truth), 6, 50))
    for label in np.unique(truth):
        name = CLASSES[label]
        look: dict[str, Any] = {"marker": "s"} if label == FRAUD else {"alpha": 0.5}
        x, y = places[truth == label].T
        ax.scatter(x, y, s=size, c=COLORS[name], lw=0, label=name, **look)
    name = literal(axis_name)
    return _finish(ax, f"{name} 1", f"{name} 2", title, legend)


def _alert_counts(labels: ArrayLike, scores: ArrayLike) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for one_seed in np.atleast_2d(np.asarray(scores)):
        truth, values = metrics.labelled(labels, one_seed)
        if not curves.has_both_classes(truth):
            raise ValueError("This curve is undefined: it needs nodes labelled fraud and normal.")
        yield curves.alert_counts(truth, values)


def _rankings(
    labels: ArrayLike, scores: Scores
) -> Iterator[tuple[np.ndarray, np.ndarray, dict[str, Any]]]:
    """Frauds and normals flagged, at enough thresholds for a picture, and the line's style."""
    named = scores if isinstance(scores, Mapping) else {"scores": scores}
    for index, (name, runs) in enumerate(named.items()):
        for seed, (frauds, normals) in enumerate(_alert_counts(labels, runs)):
            last = len(frauds) - 1
            # Densest at the top of the ranking, where precision moves most.
            spaced = np.r_[np.geomspace(1, last, CURVE_POINTS), np.linspace(0, last, CURVE_POINTS)]
            kept = np.unique(spaced.round().astype(int))
            yield frauds[kept], normals[kept], _seed_style(index, literal(name), seed)


def _seed_style(index: int, name: str, seed: int) -> dict[str, Any]:
    return line_style(index) | ({"linewidth": 0.8, "alpha": 0.45} if seed else {"label": name})


def _finish(ax: Axes, xlabel: str, ylabel: str, title: str, legend: bool) -> Axes:
    ax.set(xlabel=xlabel, ylabel=ylabel, title=literal(title))
    if legend:
        legend_below(ax)
    return ax
