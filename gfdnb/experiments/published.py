"""Figures that the papers report. They live apart from everything measured here."""

from importlib.resources import files

import pandas as pd


def published(table: str | None = None) -> pd.DataFrame:
    """The HUGE paper's "Table 2" (baselines) or "Table 3" (ablations), or both.

    Values are in the columns `published` and `published_sd`. The paper's "auprc" is the trapezoid
    area under the precision-recall curve, which is close to average precision but not the same.
    A missing value means that the method ran out of memory.
    """
    with (files("gfdnb.experiments") / "published.csv").open(encoding="utf-8") as file:
        figures = pd.read_csv(file, comment="#")
    if table is None:
        return figures
    if table not in set(figures.table):
        raise ValueError(f"Choose from {', '.join(figures.table.unique())}, not {table!r}.")
    return figures[figures.table == table].reset_index(drop=True)
