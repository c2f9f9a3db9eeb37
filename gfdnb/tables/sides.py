"""Whether payer 7 and payee 7 are one party, as accounts are, or two, as customers and shops."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from scipy.special import pdtr, pdtrc

from gfdnb._utils.messages import counted, quoted
from gfdnb.tables.ids import Ids

KINDS = (
    "cust|client|user|buyer|member|reviewer|patient|player|subscriber|holder|guest|author",
    "merch|shop|store|seller|vendor|business|provider|supplier|retailer|hotel|restaurant",
    "terminal|atm|device",
    "prod|item|movie|book|article|sku",
    "card",
)


def require_shared(ends: list[Ids], names: list[str], is_one_list: bool) -> None:
    """Stop and ask if the two columns may count different things, and the data cannot tell.

    `is_one_list` says that a table of accounts, named after neither column, holds all their ids.
    """
    name_two_kinds = _name_two_kinds(names)
    if is_one_list and not name_two_kinds:
        return
    keys = [end.keys.drop_null().unique() for end in ends]
    both = keys[0].filter(pc.is_in(keys[0], keys[1]))
    may_differ = name_two_kinds or _are_two_counters(keys)
    if len(both) and may_differ and not _behave_as_one(ends, pa.concat_arrays(keys).unique()):
        raise ValueError(
            f"{names[0]!r} and {names[1]!r} have {counted(len(both), 'id')} in common, such as "
            f"{quoted(pc.min(both))}. Give --ids separate if each column numbers its own kind of "
            "party, as customers and merchants do, or --ids shared if that is one party."
        )


def _name_two_kinds(names: list[str]) -> bool:
    first, second = ({kind for kind in KINDS if re.search(kind, name.lower())} for name in names)
    return bool(first or second) and first != second and (bool(first and second) or _are_ids(names))


def _are_ids(names: list[str]) -> bool:
    """As account_id and merchant_id are, and customer and counterparty are not."""
    parts = "counter|payee|payer|from|to|sender|rec|benef|source|target|dest|orig|other"
    return not any(re.search(rf"(?:^|[\W_])(?:{parts})", name.lower()) for name in names)


def _are_two_counters(keys: list[pa.Array]) -> bool:
    """Whether both columns count up from 0 or 1, and one goes much further than the other."""
    if not all(pc.all(pc.match_substring_regex(ids, r"^\d{1,9}$")).as_py() for ids in keys):
        return False
    numbers = [ids.cast(pa.int64()).to_numpy() for ids in keys]
    shorter, longer = sorted(int(values.max()) for values in numbers)
    are_counters = all(len(ids) >= max(10, 0.7 * ids.max()) for ids in numbers)
    return are_counters and longer >= 1.5 * shorter


def _behave_as_one(ends: list[Ids], keys: pa.Array) -> bool:
    """Unrelated numberings meet themselves, and pay back, exactly as often as chance has it."""
    source, target = (
        np.append(pc.index_in(end.keys, keys).fill_null(-1), -1)[end.places] for end in ends
    )
    complete = (source >= 0) & (target >= 0)
    marks = np.ones(complete.sum(), dtype=bool), (source[complete], target[complete])
    paid = sp.csr_array(marks, shape=(len(keys), len(keys)))
    to_self = (
        paid.sum(axis=1) @ paid.sum(axis=0) / paid.nnz
    )  # expected, and squared for paying back
    n_self = int(paid.diagonal().sum())
    n_returned = (paid.multiply(paid.T).nnz - n_self) / 2
    avoids_self = n_self < to_self / 4 and pdtr(n_self, to_self) < 1e-3
    pays_back = n_returned > 1.5 * to_self**2 and pdtrc(n_returned - 1, to_self**2 / 2) < 1e-6
    return bool(avoids_self or pays_back)
