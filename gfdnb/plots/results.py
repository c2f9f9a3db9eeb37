"""Draw the tables that sweeps and fits return."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gfdnb.graph import Graph
from gfdnb.plots.style import (
    FAINT,
    INK,
    MARKERS,
    PALETTE,
    Look,
    axes_for,
    axis_label,
    chance_level,
    chance_style,
    legend_below,
    line_style,
    literal,
    log_x_axis,
    panels,
)

Chance = float | Graph | None


def compare(
    results: pd.DataFrame,
    metric: str = "auroc",
    *,
    chance: Chance = None,
    published: Mapping[str, float] | pd.Series | pd.DataFrame | None = None,
    sort: bool = False,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """A row for each model of a sweep on one graph: its mean, and a tick for every seed.

    Parameters
    ----------
    chance : a number, or the graph to work it out from. AUROC needs neither.
    published : a figure for each model's name, or a table from `experiments.published`, of which
        the rows for this graph and metric are drawn.
    sort : put the best model first, instead of keeping the sweep's order.
    """
    title = _one_graph(results, "model", metric)
    runs = {name: rows[metric] for name, rows in results.groupby("model", sort=False)}
    means = pd.Series({name: values.mean(skipna=False) for name, values in runs.items()})
    means = means.sort_values(ascending=False, kind="stable") if sort else means
    ax = axes_for(ax, (6.4, _height(len(means))))
    row_of = {name: row for row, name in enumerate(means.index)}
    seeds: Look = {
        "color": PALETTE[1],
        "markersize": 13,
        "markeredgewidth": 1.3,
        "label": "one seed",
    }
    ax.plot(results[metric], [row_of[name] for name in results.model], "|", **seeds)
    ax.plot(means, range(len(means)), "o", color=PALETTE[0], markersize=5.5, label="mean")
    figures = _published(published, results, metric).reindex(means.index)
    if figures.notna().any():
        mark: Look = {"color": INK, "fillstyle": "none", "markersize": 8, "label": "published"}
        ax.plot(figures, range(len(means)), "D", **mark)
    _chance(ax.axvline, chance, metric)
    _name_rows(ax, means)
    ax.set(xlabel=axis_label(metric), title=title)
    return _with_legend(ax, legend)


def differences(
    table: pd.DataFrame,
    metric: str = "auroc",
    *,
    reference: str = "the reference",
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """One graph's `experiments.paired_differences`. A filled mark's interval leaves out zero."""
    title = _one_graph(table, "model", "difference", "low", "high")
    ax = axes_for(ax, (6.4, _height(len(table))))
    rows, clear = np.arange(len(table)), ((table.low > 0) | (table.high < 0)).to_numpy()
    ax.axvline(0, **chance_style(label=None))
    ax.hlines(rows, table.low, table.high, color=PALETTE[1], linewidth=2.5, label="95% interval")
    for chosen, fill, label in ((clear, PALETTE[0], "beyond noise"), (~clear, "white", "unclear")):
        mark: Look = {"color": PALETTE[0], "markerfacecolor": fill, "markersize": 5.5}
        ax.plot(table.difference[chosen], rows[chosen], "o", label=label, **mark)
    _name_rows(ax, table.set_index("model").difference)
    ax.set(xlabel=f"{axis_label(metric)} minus {literal(reference)}", title=title)
    return _with_legend(ax, legend)


def curve(
    results: pd.DataFrame,
    setting: str,
    metric: str = "auroc",
    *,
    by: str | None = "model",
    chance: Chance = None,
    log_x: bool = False,
    xlabel: str | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The mean of `metric` against a numeric `setting`, in a band from the worst to the best seed.

    There is a line for each value of the column `by`. A sweep over a `grid` names every setting
    as a model of its own, so draw it with ``by=None`` or ``by="graph"``.
    """
    needed = [setting, metric, *([by] if by else [])]
    _require(results, *needed)
    title = "" if by == "graph" else _one_graph(results)
    ax = axes_for(ax)
    lines = results.groupby(by, sort=False) if by else [("mean and range of seeds", results)]
    for index, (name, rows) in enumerate(lines):
        runs, look = rows.groupby(setting)[metric], line_style(index)
        means = runs.agg(lambda values: values.mean(skipna=False))
        marker = MARKERS[index % len(MARKERS)]
        ax.plot(means.index, means, marker=marker, markersize=5, label=literal(name), **look)
        ax.fill_between(means.index, runs.min(), runs.max(), color=look["color"], alpha=0.2, lw=0)
    _chance(ax.axhline, chance, metric)
    if log_x:
        log_x_axis(ax)
    xlabel = axis_label(setting) if xlabel is None else literal(xlabel)
    ax.set(xlabel=xlabel, ylabel=axis_label(metric), title=title)
    return _with_legend(ax, legend)


def against_time(
    results: pd.DataFrame,
    metric: str = "auroc",
    *,
    chance: Chance = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Each model's mean `metric` and range of seeds, against its mean CPU time on one graph."""
    title = _one_graph(results, "model", metric, "cpu_seconds")
    runs = results.groupby("model", sort=False)
    points = runs[[metric, "cpu_seconds"]].agg(lambda values: values.mean(skipna=False))
    points = points.assign(look=range(len(points))).dropna().sort_values(metric, ascending=False)
    ax = axes_for(ax, (7.0, max(3.8, _height(len(points)) - 2)))
    seconds = points.cpu_seconds.clip(lower=1e-3)  # a logarithmic axis has no zero
    low, high = runs[metric].min()[points.index], runs[metric].max()[points.index]
    ax.vlines(seconds, low, high, color=FAINT, linewidth=1.2, label="range of seeds")

    # Names beside close points would collide, so they stand in the margin, the best on top.
    step = min(0.08, 1 / max(len(points), 1))
    for row, (name, index) in enumerate(points.look.items()):
        look: Look = {"marker": MARKERS[index % len(MARKERS)], "markersize": 7}
        look |= {"color": line_style(index)["color"], "mec": "white", "mew": 0.5}
        height = 1 - step * (row + 0.5)
        ax.plot(seconds[name], points[metric][name], **look)
        ax.plot(1.04, height, transform=ax.transAxes, clip_on=False, **look)
        ax.text(1.07, height, literal(name), transform=ax.transAxes, va="center")
    _chance(ax.axhline, chance, metric)
    log_x_axis(ax)
    ax.set(xlabel="CPU seconds to fit and score", ylabel=axis_label(metric), title=title)
    return _with_legend(ax, legend)


def history(
    frame: pd.DataFrame,
    columns: Sequence[str] | None = None,
    *,
    ylabel: str = "loss",
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The `columns` (by default all) of a fitted model's `history_`, epoch by epoch."""
    frame = frame.set_index("epoch") if "epoch" in frame else frame
    columns = list(frame.columns if columns is None else columns)
    _require(frame, *columns)
    ax = axes_for(ax)
    for index, column in enumerate(columns):
        ax.plot(frame.index, frame[column], label=literal(column), **line_style(index))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.set(xlabel="epoch", ylabel=literal(ylabel))
    return _with_legend(ax, legend)


def by_graph(
    plot: Callable[..., Axes],
    results: pd.DataFrame,
    *arguments: Any,
    graphs: Iterable[Graph] = (),
    **options: Any,
) -> np.ndarray:
    """A panel of `plot` for each graph in `results`: ``by_graph(compare, results, "auroc")``.

    With `graphs`, each panel gets its own graph's chance line.
    """
    _require(results, "graph")
    parts = dict(list(results.groupby("graph", sort=False)))
    has_rows = plot in (compare, differences)
    names = [list(rows.model.unique()) for rows in parts.values()] if has_rows else []
    share = has_rows and not options.get("sort") and all(own == names[0] for own in names)
    columns = 2 if len(parts) == 4 else min(3, len(parts))
    width = {1: 6.4, 2: 4.8}.get(columns, 3.8)
    height = _height(max(map(len, names))) if has_rows else 4.0
    axes = panels(len(parts), columns, size=(width, height), sharey=share)
    known = {graph.name: graph for graph in graphs if "chance" in signature(plot).parameters}
    keys: dict[object, Any] = {}
    for ax, (name, rows) in zip(axes, parts.items(), strict=True):
        chance = {"chance": known[name]} if name in known else {}
        plot(rows, *arguments, ax=ax, **chance | options | {"legend": False})
        keys |= {key.get_label(): key for key in ax.get_legend_handles_labels()[0]}
    if options.get("legend", True):
        columns = min(len(keys), 3 + min(len(parts), 3))
        axes[0].figure.legend(handles=keys.values(), loc="outside lower center", ncols=columns)
    return axes


def _require(frame: pd.DataFrame, *columns: str) -> None:
    if frame.empty:
        raise ValueError("There is nothing to draw: the table has no rows.")
    for column in columns:
        if column not in frame:
            raise ValueError(f"No column {column!r} among {', '.join(map(str, frame.columns))}.")


def _one_graph(frame: pd.DataFrame, *columns: str) -> str:
    """Check the table, and return the name of its graph as a title."""
    _require(frame, *columns)
    names = frame["graph"].unique() if "graph" in frame else [""]
    if len(names) > 1:
        raise ValueError(
            f"These results cover {len(names)} graphs, whose mean would say nothing. "
            "Select one, or draw a panel for each with plots.by_graph."
        )
    return literal(names[0])


def _published(figures: Any, results: pd.DataFrame, metric: str) -> pd.Series:
    if not isinstance(figures, pd.DataFrame):
        return pd.Series(figures, dtype=float)
    if "graph" in figures:
        figures = figures[figures.graph.isin(results.graph)]
    if "metric" in figures:
        names = [metric, "auprc"] if metric == "average_precision" else [metric]
        figures = figures[figures.metric.isin(names)]
    return figures.set_index("model").published


def _chance(draw_line: Callable[..., Any], chance: Chance, metric: str) -> None:
    if chance is None or isinstance(chance, Graph):
        chance = chance_level([] if chance is None else chance.labels, metric)
    if np.isfinite(chance):
        draw_line(chance, **chance_style())


def _height(n_rows: int) -> float:
    return 1.6 + 0.3 * n_rows


def _name_rows(ax: Axes, values: pd.Series) -> None:
    ax.set_yticks(range(len(values)), [literal(name) for name in values.index])
    ax.set_ylim(len(values) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=5)
    for row in np.flatnonzero(values.isna()).tolist():
        ax.text(0.02, row, "no result", transform=ax.get_yaxis_transform(), va="center", color=INK)


def _with_legend(ax: Axes, legend: bool) -> Axes:
    if legend:
        legend_below(ax)
    return ax
