"""Choose the columns that a model reads, or read the ones that a saved model chose."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gfdnb.data.tables import limits
from gfdnb.data.tables.columns import Column, infer, read_as, why_unusable
from gfdnb.data.tables.leaks import copies_label
from gfdnb.data.tables.schema import Choices, Roles
from gfdnb.data.tables.table import Table, counted, key, listed
from gfdnb.graph import UNKNOWN

LABEL_NAME = re.compile(r"(is|known|confirmed)?(fraud|fraudulent|fraudster|label)(flag|label)?")


@dataclass
class Features:
    """The columns in use, with their values in the order of the graph's nodes."""

    columns: list[Column] = field(default_factory=list)
    values: dict[str, pd.Series] = field(default_factory=dict)  # empty cells are still empty here
    left_out: dict[str, str] = field(default_factory=dict)  # and why
    notes: list[str] = field(default_factory=list)

    def add(self, column: Column, values: pd.Series) -> None:
        self.columns.append(column)
        self.values[column.name] = values

    def add_derived(self, derived: dict[str, np.ndarray], saved: list[Column] | None) -> None:
        """Add what the payments say. A name that the user's table has taken gets a suffix."""
        remembered = {column.name: column for column in saved or () if column.derived}
        for name, numbers in derived.items():
            name += " (from the payments)" * (name in self.values)
            values = pd.Series(numbers)
            self.add(remembered.get(name) or Column.learn(name, "number", values, True), values)

    @property
    def names(self) -> list[str]:
        return [name for column in self.columns for name in column.features]

    def matrix(self, n_accounts: int) -> np.ndarray:
        width = len(self.names)
        limits.require_at_most(width, limits.MAX_FEATURES, "features", "The graph")
        limits.require_free(40 * n_accounts * width, f"{n_accounts:,} rows of {width:,} features")
        return np.hstack([column.encode(self.values[column.name]) for column in self.columns])


def choose_features(
    table: Table, rows: np.ndarray, labels: np.ndarray, roles: Roles, choices: Choices
) -> Features:
    """Every usable column. `rows` gives each node's row in the table, or -1."""
    exclude, keep, category = (
        set(map(table.find, names)) for names in (choices.exclude, choices.keep, choices.category)
    )
    if both := exclude & keep:
        raise ValueError(f"{listed(sorted(both))} cannot be both excluded and kept.")
    features, has_labels = Features(), bool((labels != UNKNOWN).any())
    for name in _other_columns(table, roles):
        if name in exclude:
            features.left_out[name] = "excluded"
            continue
        if not roles.label and name not in keep and LABEL_NAME.fullmatch(key(name)):
            features.left_out[name] = "named like a label; give it as --label, or --keep it"
            continue
        kind, cells = (
            ("category", read_as(table, name, "category"))
            if name in category
            else infer(table, name)
        )
        values = _by_node(cells, rows)
        fault = why_unusable(name, kind, cells)
        if has_labels and not fault and copies_label(values[rows >= 0], labels[rows >= 0]):
            fault = "a copy of the label; --keep it only if it is known before the fraud is"
        if fault and name not in keep:
            features.left_out[name] = fault
            continue
        # Without labels nothing can tell whether emptiness matters, and it would only look odd.
        features.add(Column.learn(name, kind, values, flag=has_labels), values)
    return features


def saved_features(table: Table, rows: np.ndarray, roles: Roles, saved: list[Column]) -> Features:
    """The columns that a saved model was fitted on, each read as it was then."""
    features = Features()
    for column in saved:
        if column.derived:
            continue
        try:
            name = table.find(column.name)
        except ValueError as error:
            raise ValueError(f"{error} The saved model needs {column.name!r}.") from None
        values = _by_node(read_as(table, name, column.kind), rows)
        features.add(column, values)
        if values.isna().all():
            features.notes.append(f"{name!r} is now empty, but the model relies on it.")
        elif column.kind == "category" and len(new := values[~values.isin(column.shares)].dropna()):
            features.notes.append(
                f"{name!r} has a category that the model has not learnt in "
                f"{counted(len(new), 'account')}: {listed(sorted(new.unique()), 5)}."
            )
    used = set(map(key, features.values))
    unused = (name for name in _other_columns(table, roles) if key(name) not in used)
    features.left_out = dict.fromkeys(unused, "not in the saved model")
    return features


def _other_columns(table: Table, roles: Roles) -> list[str]:
    """Sorted, so that the order of the columns in the file cannot change a result."""
    special = {key(name) for name in (roles.id, roles.label) if name}
    names = [name for name in table.header if key(name) not in special]
    is_padding = {
        name: name.startswith("unnamed") and table.columns[name].null_count == len(table)
        for name in names
    }
    return sorted((name for name in names if not is_padding[name]), key=key)


def _by_node(cells: pd.Series, rows: np.ndarray) -> pd.Series:
    return pd.Series(pd.api.extensions.take(cells.values, rows, allow_fill=True))
