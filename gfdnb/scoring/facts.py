"""What one column shows about an account: its value, its counterparties', and the typical one.

A method gives None where it has nothing to tell, as when a value is simply the typical one.
"""

from collections import Counter
from functools import cached_property
from math import isnan

import numpy as np
import pandas as pd

from gfdnb._utils.messages import counted, quoted
from gfdnb.tables.columns import Column

type Known = list[tuple[float, int]]  # values in rising order, each with its account


def percent(share: float) -> str:
    return "under 1%" if share < 0.01 else f"{share:.0%}"


class Quantity:
    """A column of numbers or dates."""

    def __init__(self, column: Column, values: pd.Series, ids: np.ndarray) -> None:
        self.column, self.name, self.values, self.ids = column, column.name, values.to_numpy(), ids
        self.show = column.show
        self._medians: dict[str, pd.Series] = {}

    def own(self, node: int) -> str | None:
        value, (low, typical, high) = self.values.item(node), self.quartiles
        if isnan(value):  # without a flag, the model saw the typical value in its place
            return f"{self.name} is empty" if self.column.flag_empty else None
        if value == typical:
            return None
        words = ("early, ", "late, ") if self.column.kind == "date" else ("low, ", "high, ")
        side = words[0] if value < low else words[1] if value > high else ""
        return f"{self.name} is {self.show(value)} ({side}typical {self.typical})"

    def among(self, others: np.ndarray) -> str | None:
        if not (known := self._known(others)):
            return None
        middle, typical = _median(known), self.quartiles[1]
        if middle == typical or len(known) == 1:  # then it is one counterparty that stands out
            _, other = max(known, key=lambda pair: abs(pair[0] - typical))
            clause = self.own(other)
            return clause and f"for its counterparty {self.ids[other]}, {clause}"
        return (
            f"among its counterparties, {self.name} is around {self.show(middle)} "
            f"(typical {self.typical}), {self._furthest(known, middle, middle > typical)}"
        )

    def against(self, node: int, others: np.ndarray) -> str | None:
        value, known = self.values.item(node), self._known(others)
        if isnan(value) or not known or value == (middle := _median(known)):
            return self.own(node)
        return (
            f"{self.name} is {self.show(value)} (typical {self.typical}) against around "
            f"{self.show(middle)} for its counterparties, "
            f"{self._furthest(known, middle, middle > value)}"
        )

    def typical_of(self, kind: Category) -> pd.Series:
        """The median within each of a column's categories."""
        if kind.name not in self._medians:
            self._medians[kind.name] = pd.Series(self.values).groupby(kind.codes).median()
        return self._medians[kind.name]

    @cached_property
    def quartiles(self) -> list[float]:
        return pd.Series(self.values).quantile([0.25, 0.5, 0.75]).tolist()

    @cached_property
    def typical(self) -> str:
        return self.show(self.quartiles[1])

    def _known(self, others: np.ndarray) -> Known:
        # On a dozen values, plain Python is several times as fast as NumPy.
        pairs = zip(self.values[others].tolist(), others.tolist(), strict=True)
        return sorted(pair for pair in pairs if not isnan(pair[0]))

    def _furthest(self, known: Known, middle: float, is_up: bool) -> str:
        value, other = known[-1 if is_up else 0]
        if value == middle:
            return f"such as {self.ids[other]}"
        return f"{'up' if is_up else 'down'} to {self.show(value)} for {self.ids[other]}"


def _median(known: Known) -> float:
    return (known[len(known) // 2][0] + known[(len(known) - 1) // 2][0]) / 2


class Category:
    """A column of words, or of true and false. Being empty counts as one more category."""

    def __init__(self, column: Column, values: pd.Series, ids: np.ndarray, rows: str) -> None:
        if column.kind == "boolean":
            values = values.map({0: "no", 1: "yes"}).astype("category")
        self.name, self.ids, self.rows = column.name, ids, rows
        self.levels, self.codes = values.cat.categories, values.cat.codes.to_numpy(int) + 1
        self.shares = (np.bincount(self.codes) / len(values)).tolist()
        self._sayings: dict[int, str] = {}

    def own(self, node: int) -> str | None:
        code = self.codes[node]
        return f"{self.says(code)} ({percent(self.shares[code])} of {self.rows})"

    def among(self, others: np.ndarray) -> str | None:
        theirs = self.codes[others].tolist()
        counts = Counter(theirs)
        # The one furthest above its share.
        code = max(sorted(counts), key=lambda code: counts[code] - len(theirs) * self.shares[code])
        return (
            f"{self.says(code)} for {counts[code]:,} of its {_counterparties(others)} "
            f"({percent(self.shares[code])} of accounts), "
            f"such as {self.ids[others[theirs.index(code)]]}"
        )

    def against(self, node: int, others: np.ndarray) -> str | None:
        unlike = others[self.codes[others] != self.codes[node]]
        if not len(unlike):
            return self.own(node)
        return (
            f"{self.own(node)}, unlike {len(unlike):,} of its {_counterparties(others)}, "
            f"such as {self.ids[unlike[0]]}"
        )

    def says(self, code: int) -> str:
        if code not in self._sayings:
            level = quoted(self.levels[code - 1]) if code else "empty"
            self._sayings[code] = f"{self.name} is {level}"
        return self._sayings[code]


Facts = Quantity | Category


def facts_of(column: Column, values: pd.Series, ids: np.ndarray, rows: str) -> Facts:
    if column.kind in ("number", "date"):
        return Quantity(column, values, ids)
    return Category(column, values, ids, rows)


def _counterparties(others: np.ndarray) -> str:
    return counted(len(others), "counterparty", "counterparties")
