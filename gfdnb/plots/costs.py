"""How a cost grows."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from gfdnb.plots import style


def growth(
    table: pd.DataFrame | pd.Series,
    ylabel: str,
    *,
    limit: tuple[float, str] | None = None,
    log_x: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Each column against the index, on a logarithmic scale, with a named `limit` as a line."""
    ax = style.axes_for(ax)
    for number, (name, values) in enumerate(pd.DataFrame(table).items()):
        look, marker = style.line_style(number), style.MARKERS[number % len(style.MARKERS)]
        ax.plot(values.index, values, label=style.literal(name), marker=marker, **look)
    if limit:
        ax.axhline(limit[0], **style.chance_style(limit[1]))
    ax.set(xlabel=style.literal(table.index.name), ylabel=style.literal(ylabel), yscale="log")
    low, high = ax.get_ylim()
    if high < 1000 * low:  # too few powers of ten to read the scale from
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 5 * low else range(1, 10)))
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.yaxis.set_minor_formatter(NullFormatter())
    if log_x:
        style.log_x_axis(ax)
    style.legend_below(ax)
    return ax
