"""The house style, and the small pieces that every plot shares."""

from math import ceil
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import ArrayLike

from gfdnb.graph import FRAUD, NORMAL, UNKNOWN
from gfdnb.metrics import NAMES

# Classes take Okabe and Ito's colours and models Paul Tol's, so that no model looks like a class.
# Both sets are safe for colour-blind readers.
COLORS = {"normal": "#0072B2", "fraud": "#D55E00", "unknown": "#AAAAAA"}
PALETTE = ("#332288", "#44AA99", "#CC6677", "#999933", "#88CCEE", "#882255", "#117733", "#DDCC77")
CLASSES = {UNKNOWN: "unknown", NORMAL: "normal", FRAUD: "fraud"}  # in drawing order: fraud on top
MARKERS = "osD^vPX"
INK, FAINT = "#333333", "#BBBBBB"
SIZE = (6.4, 3.8)
Look = dict[str, Any]  # keyword arguments for matplotlib


def use_style() -> None:
    """Apply the house style to every later matplotlib and seaborn figure."""
    settings = {
        "figure.figsize": SIZE,
        "figure.dpi": 100,
        "figure.constrained_layout.use": True,
        "savefig.dpi": 100,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": FAINT,
        "grid.color": "#EBEBEB",
        "legend.frameon": False,
        "image.cmap": "viridis",
    }
    sns.set_theme("notebook", "whitegrid", list(PALETTE), "DejaVu Sans", 0.85, rc=settings)


def panels(
    n: int = 1, columns: int | None = None, size: tuple[float, float] | None = None, **options: Any
) -> np.ndarray:
    """A flat array of `n` axes, `columns` to a row (three, or two by two), each of `size` inches.

    `options`, such as ``sharey=True``, go to `matplotlib.pyplot.subplots`.
    """
    if n < 1:
        raise ValueError(f"A figure needs at least one panel, not {n}.")
    columns = min(n, columns or (2 if n == 4 else 3))
    rows = ceil(n / columns)
    width, height = size or (SIZE if n == 1 else (min(4.8, 11 / columns), 3.6))
    figsize = (width * columns, height * rows)
    _, grid = plt.subplots(
        rows, columns, figsize=figsize, squeeze=False, layout="constrained", **options
    )
    for spare in grid.ravel()[n:]:
        spare.remove()
    return grid.ravel()[:n]


def axes_for(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    return panels(size=size)[0] if ax is None else ax


def literal(name: object) -> str:
    """`name` as text that matplotlib shows letter for letter."""
    text = str(name).replace("$", r"\$")  # two dollar signs would enclose a formula
    # A legend drops labels that start with an underscore; a zero-width space keeps them.
    return f"\u200b{text}" if text.startswith("_") else text


def axis_label(column: str) -> str:
    """The name of a metric, or of any other column, as an axis shows it."""
    if column.startswith("val_"):
        return f"{axis_label(column.removeprefix('val_'))} (validation)"
    return NAMES.get(column, literal(column.replace("_", " ")))


def chance_level(labels: ArrayLike, metric: str) -> float:
    """What random scores get, at the default alert budget. NaN for a metric with no one level."""
    metric = metric.removeprefix("val_")
    if metric == "auroc":
        return 0.5
    known = np.asarray(labels)[np.asarray(labels) != UNKNOWN]
    follows_rate = metric in ("average_precision", "precision_at_budget", "recall_at_budget")
    return float(np.mean(known == FRAUD)) if follows_rate and known.size else np.nan


def chance_style(label: str | None = "chance") -> Look:
    return {"color": "#777777", "linestyle": "--", "linewidth": 1, "label": label, "zorder": 1}


def line_style(index: int) -> Look:
    """The colour of a plot's line number `index`. Once the colours run out, the dashes change."""
    lap, color = divmod(index, len(PALETTE))
    return {"color": PALETTE[color], "linestyle": ("-", "-.", ":")[lap % 3]}


def log_x_axis(ax: Axes) -> None:
    """A logarithmic x axis with ordinary numbers on it. Call it after drawing."""
    ax.set_xscale("log")
    plain = FuncFormatter(lambda value, _: f"{value:,.10g}")
    low, high = ax.get_xlim()
    ax.xaxis.set_major_formatter(plain)
    ax.xaxis.set_minor_formatter(NullFormatter())
    if high < 100 * low:  # too few powers of ten to read the scale from
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))


def legend_below(ax: Axes, handles: list[Any] | None = None, columns: int | None = None) -> None:
    """Put the legend under the axes, where it hides nothing."""
    handles = ax.get_legend_handles_labels()[0] if handles is None else handles
    if not handles:
        return
    figure: Any = ax.figure
    inches = ax.get_position().width * figure.bbox.width / figure.dpi
    widths = [0.4 + 0.07 * len(str(handle.get_label())) for handle in handles]  # about, in inches
    fitting = len(handles) if sum(widths) < 1.1 * inches else int(1.1 * inches / max(widths))
    font = FontProperties(size=plt.rcParams["legend.fontsize"])
    drop = (40 if ax.axison else 0) / font.get_size_in_points()  # past the ticks and the label
    ax.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=drop,
        ncols=columns or max(1, fitting),
        columnspacing=1.2,
        handlelength=1.6,
        handletextpad=0.5,
    )
