"""Read the columns whose equal values tie parties together: a device, a card, an address."""

from typing import Any

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

from gfdnb._utils.messages import listed
from gfdnb.tables.ids import read_ids
from gfdnb.tables.table import Table

# What systems write where they have no value: 0, -1, 0.0.0.0, 9999999999, xxxx.
STAND_IN = (
    r"(?i)^(-1|0[0\W]*|0x0+|9{4}[9\W]*|x{3}[x\W]*|f{2}[f\W]{10,}|127\.0\.0\.1|\W+|other|default)$"
)
NEXT = 8  # of the accounts that share a value, each gets an edge to so many


def read_link(table: Table, column: str) -> np.ndarray:
    """A number for each row's value, or -1 where it has none. A last -1 serves a missing row."""
    ids = read_ids(table, column)
    # People retype addresses, so letter case and spacing tell no two apart.
    keys = pc.replace_substring_regex(pc.utf8_lower(ids.keys), r"[\s,]+", " ")
    stands_in = pc.match_substring_regex(keys, STAND_IN)
    if stands_in.true_count:
        examples = listed(sorted(ids.spellings.filter(stands_in).to_pylist()), 3)
        table.notes.append(f"In {column!r}, {examples} stands for no value, and ties nobody.")
    keys = pc.if_else(stands_in, None, keys)
    numbers = pc.index_in(keys, keys.drop_null().unique().sort()).fill_null(-1)
    return np.append(np.append(numbers, -1)[ids.places], -1)


def holders_of(n_accounts: int, accounts: np.ndarray, values: np.ndarray) -> sp.csr_array:
    """(accounts, values): who has ever had which."""
    ends, shape = (
        (accounts[values >= 0], values[values >= 0]),
        (n_accounts, values.max(initial=0) + 1),
    )
    return sp.csr_array((np.ones(len(ends[0]), dtype=bool), ends), shape=shape)


def linked_pairs(holders: Any, crowd: int) -> np.ndarray:
    """Pairs of accounts that share a value, unless more than a `crowd` do."""
    value, account = holders.T.tocsr().nonzero()
    is_small = np.bincount(value)[value] <= crowd
    value, account = value[is_small], account[is_small]
    pairs = [
        np.column_stack([account[:-gap], account[gap:]])[value[:-gap] == value[gap:]]
        for gap in range(1, NEXT + 1)
    ]
    return np.concatenate(pairs)
