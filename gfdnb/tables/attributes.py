"""Choose and read the columns that describe each row: the accounts' own, or the payments'."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gfdnb._utils.messages import counted, listed
from gfdnb.graph import UNKNOWN
from gfdnb.tables import limits
from gfdnb.tables.columns import Column, infer, read_as, why_unusable, without_stand_ins
from gfdnb.tables.leaks import copies_label
from gfdnb.tables.schema import Choices, Roles
from gfdnb.tables.table import Table, key

LABEL_NAME = re.compile(r"(is|known|confirmed)?(fraud|fraudulent|fraudster|label)(flag|label)?")


@dataclass
class Features:
    """The columns in use, with their values in the order of the parties."""

    columns: list[Column] = field(default_factory=list)
    values: dict[str, pd.Series] = field(default_factory=dict)  # empty cells are still empty here
    left_out: dict[str, str] = field(default_factory=dict)  # and why
    notes: list[str] = field(default_factory=list)

    def add(self, column: Column, values: pd.Series) -> None:
        self.columns.append(column)
        self.values[column.name] = values

    @property
    def names(self) -> list[str]:
        return [name for column in self.columns for name in column.features]

    def matrix(self, n_rows: int) -> np.ndarray:
        width = len(self.names)
        limits.require_at_most(width, limits.MAX_FEATURES, "features", "The graph")
        needed = n_rows * (1000 + 48 * width)  # an embedding, and a dozen copies of the features
        limits.require_free(needed, f"{n_rows:,} rows of {width:,} features")
        return np.hstack([column.encode(self.values[column.name]) for column in self.columns])


def choose_features(
    table: Table,
    rows: np.ndarray,
    labels: np.ndarray,
    learn_from: np.ndarray,
    roles: Roles,
    choices: Choices,
) -> Features:
    """Every usable column. `rows` gives each party's row in the table, or -1."""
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
        cells = without_stand_ins(kind, cells)
        values = _by_party(cells, rows)
        fault = why_unusable(name, kind, cells)
        if has_labels and not fault and copies_label(values[rows >= 0], labels[rows >= 0]):
            fault = "a copy of the label; --keep it only if it is known before the fraud is"
        if fault and name not in keep:
            features.left_out[name] = fault
            continue
        # Without labels nothing can tell whether emptiness matters, and it would only look odd.
        features.add(Column.learn(name, kind, values[learn_from], flag=has_labels), values)
    return features


def saved_features(table: Table, rows: np.ndarray, roles: Roles, saved: list[Column]) -> Features:
    """The columns that a saved model was fitted on, each read as it was then."""
    features, used = Features(), set()
    for column in saved:
        if column.derived:
            continue
        try:
            used.add(name := table.find(column.name))
        except ValueError as error:
            raise ValueError(f"{error} The saved model needs {column.name!r}.") from None
        values = _by_party(read_as(table, name, column.kind), rows)
        values = values if column.keeps_stand_ins else without_stand_ins(column.kind, values)
        features.add(column, values)
        if values.isna().all():
            features.notes.append(f"{name!r} is now empty, but the model relies on it.")
        elif column.kind == "category" and len(new := values[~values.isin(column.shares)].dropna()):
            features.notes.append(
                f"{name!r} has a category that the model has not learnt in "
                f"{counted(len(new), 'account')}: {listed(sorted(new.unique()), 5)}."
            )
    unused = (name for name in _other_columns(table, roles) if name not in used)
    features.left_out = dict.fromkeys(unused, "not in the saved model")
    return features


def _other_columns(table: Table, roles: Roles) -> list[str]:
    """Sorted, so that the order of the columns in the file cannot change a result."""
    special = {
        table.find(name)
        for name in (roles.id, roles.label, *roles.links)
        if name and table.has(name)
    }

    def is_padding(name: str) -> bool:
        return name.startswith("unnamed") and table.columns[name].null_count == len(table)

    names = (name for name in table.header if name not in special and not is_padding(name))
    return sorted(names, key=lambda name: (key(name), name))


def _by_party(cells: pd.Series, rows: np.ndarray) -> pd.Series:
    return pd.Series(pd.api.extensions.take(cells.values, rows, allow_fill=True))
