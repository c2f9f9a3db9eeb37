"""From one row a run to means, spreads and paired differences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats


def summarize(
    results: pd.DataFrame,
    metrics: str | Sequence[str] = ("auroc", "average_precision"),
    by: Sequence[str] = ("graph", "model"),
) -> pd.DataFrame:
    """For each group: the mean of each metric, its ``_sd`` over seeds, and the number of `runs`.

    A failed or undefined run makes its group's mean NaN, so that it cannot go unnoticed.
    """
    groups = results.groupby(list(by), sort=False, dropna=False)
    columns = {}
    for metric in [metrics] if isinstance(metrics, str) else metrics:
        columns[metric] = groups[metric].agg(lambda values: values.mean(skipna=False))
        # Measured from the first run, equal runs have a spread of exactly 0.
        columns[f"{metric}_sd"] = groups[metric].agg(lambda v: (v - v.iloc[0]).std(skipna=False))
    return pd.DataFrame(columns | {"runs": groups.size()}).reset_index()


def paired_differences(
    results: pd.DataFrame, reference: str, metric: str = "auroc", by: Sequence[str] = ("graph",)
) -> pd.DataFrame:
    """Each model less `reference`, seed by seed: the mean `difference` and its 95% interval.

    `verdict` is "better" or "worse" only where the interval (Student's t) leaves out zero.
    """
    if reference not in set(results.model):
        raise ValueError(f"No model is called {reference!r}: {', '.join(results.model.unique())}.")
    pair = [*by, "seed"]
    baseline = results.loc[results.model == reference, [*pair, metric]]
    paired = results.loc[results.model != reference, [*pair, "model", metric]].merge(
        baseline, on=pair, suffixes=("", "_reference"), validate="many_to_one"
    )
    paired["difference"] = paired[metric] - paired[f"{metric}_reference"]
    table = summarize(paired, "difference", [*by, "model"])
    # Runs that all give the same difference are one piece of evidence, as a single seed is.
    spread = table.pop("difference_sd").replace(0, np.nan)
    margin = stats.t.ppf(0.975, table.runs - 1) * spread / np.sqrt(table.runs)
    table["low"], table["high"] = table.difference - margin, table.difference + margin
    table["verdict"] = np.select(
        [table.low > 0, table.high < 0, margin.isna()],
        ["better", "worse", "cannot tell"],
        "within noise",
    )
    return table


def to_latex(results: pd.DataFrame, metric: str = "average_precision", digits: int = 3) -> str:
    """Models by graphs as a booktabs table: mean ± deviation over seeds, and the best in bold."""
    summary = summarize(results, metric)
    mean, spread = summary[metric], summary[f"{metric}_sd"]
    is_best = mean == mean.groupby(summary.graph).transform("max")
    cells = mean.map(f"{{:.{digits}f}}".format, na_action="ignore")
    cells = cells.mask(is_best, r"\textbf{" + cells + "}")
    cells += spread.map(rf" $\pm$ {{:.{digits}f}}".format).where(spread.notna(), "")
    table = summary.assign(cell=cells).pivot(index="model", columns="graph", values="cell")
    table = table.loc[summary.model.unique(), summary.graph.unique()].rename_axis(
        index=None, columns=None
    )
    style = table.style.format(na_rep="--").format_index(escape="latex")
    return style.format_index(escape="latex", axis="columns").to_latex(hrules=True)
