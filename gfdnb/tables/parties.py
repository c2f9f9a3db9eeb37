"""Number the parties that the tables name, so that every spelling of one finds the same number."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gfdnb._utils.messages import counted, listed, quoted
from gfdnb.tables import limits
from gfdnb.tables.ids import Ids
from gfdnb.tables.table import Table, key

SOURCE, TARGET = "\tsource", "\ttarget"  # end a key where the two columns have separate ids


@dataclass
class Parties:
    """In the order of their keys, so that the order of the rows cannot change a result."""

    keys: pa.Array
    spellings: pa.Array

    @classmethod
    def among(cls, columns: list[Ids]) -> Parties:
        """Everyone in the `columns`. Of several spellings, the earliest column's is shown."""
        keys, spellings = (
            pa.concat_arrays([getattr(ids, part).drop_null() for ids in columns])
            for part in ("keys", "spellings")
        )
        distinct = keys.unique()
        limits.require_at_most(len(distinct), limits.MAX_ACCOUNTS, "accounts", "The input")
        distinct = distinct.sort()
        if keys.equals(spellings):
            return cls(distinct, distinct)
        origin = np.repeat(range(len(columns)), [len(c.keys) - c.keys.null_count for c in columns])
        order = pc.sort_indices(
            pa.table({"origin": origin, "spelling": spellings}),
            [("origin", "ascending"), ("spelling", "ascending")],
        )
        return cls(distinct, spellings.take(order).take(pc.index_in(distinct, keys.take(order))))

    def __len__(self) -> int:
        return len(self.keys)

    def numbers(self, ids: Ids) -> np.ndarray:
        """For each row of a column, the number of its party, or -1."""
        return np.append(pc.index_in(ids.keys, self.keys).fill_null(-1), -1)[ids.places].astype(
            np.int32
        )

    def rows(self, ids: Ids) -> np.ndarray:
        """For each party, its row in a table with one row a party, or -1."""
        return pc.index_in(self.keys, ids.keys).fill_null(-1).to_numpy()

    @property
    def is_target(self) -> np.ndarray:
        return pc.ends_with(self.keys, TARGET).to_numpy(zero_copy_only=False)


def on_side(ids: Ids, side: str) -> Ids:
    suffix, nothing = (pa.scalar(text, ids.keys.type) for text in (side, ""))
    return ids._replace(keys=pc.binary_join_element_wise(ids.keys, suffix, nothing))


def side_of(own: Ids, name: str, ends: list[Ids], names: list[str]) -> str:
    """The side that a table with one row a party is about: by its column's name, or its ids."""

    def likeness(end: int) -> tuple[bool, float]:
        common = pc.is_in(own.keys, ends[end].keys).true_count
        return key(name) == key(names[end]), common / (len(own.keys) + len(ends[end].keys) - common)

    return TARGET if likeness(1) > likeness(0) else SOURCE


def in_listed_case(ids: Ids, own: pa.Array, table: Table) -> Ids:
    """Take acc7 for the ACC7 among `own`, unless those tell any two ids apart by case alone."""
    is_known = pc.is_in(ids.keys, own)
    if not is_known.false_count:
        return ids
    folded = pc.utf8_lower(own)
    twins = own.take(pc.index_in(pc.utf8_lower(ids.keys), folded))
    is_respelt = pc.and_not(twins.is_valid(), is_known)
    if not is_respelt.true_count or len(folded.unique()) < len(own):
        return ids
    table.notes.append(
        f"{table.name} has {counted(is_respelt.true_count, 'id')} in another letter case, such as "
        f"{quoted(pc.min(ids.spellings.filter(is_respelt)))}. Each counts as the account so named."
    )
    return ids._replace(keys=pc.if_else(is_respelt, twins, ids.keys))


def note_case_twins(parties: Parties, table: Table) -> None:
    folded = pc.utf8_lower(parties.keys)
    if not folded.equals(parties.keys) and len(folded.unique()) < len(folded):
        twins = folded.to_pandas().duplicated().to_numpy()
        examples = parties.spellings.filter(pc.equal(folded, folded[int(twins.argmax())]))
        table.notes.append(
            f"Ids such as {listed(examples.to_pylist(), 2)} differ only in letter case, and count "
            f"as different accounts ({twins.sum():,} such). If they are not, spell them alike."
        )


def check_overlap(own: pa.Array, others: pa.Array, table: Table, where: str) -> None:
    """Stop if two tables spell their ids differently, which would leave them unjoined."""
    missing = others.filter(pc.invert(pc.is_in(others, own)))
    if not len(missing):
        return
    absent = own.filter(pc.invert(pc.is_in(own, others)))
    alike = pc.index_in(*(pc.utf8_ltrim(pc.utf8_lower(ids), "0") for ids in (missing, absent)))
    n_alike = len(alike) - alike.null_count

    def shown(keys: pa.Array) -> str:
        return listed(key.removesuffix(SOURCE).removesuffix(TARGET) for key in keys.to_pylist())

    if len(others) and len(missing) == len(others) and not n_alike:
        raise ValueError(
            f"No id of {table.name} ({shown(own[:3])}) is in {where} ({shown(others[:3])}). "
            "Are these the right columns?"
        )
    if n_alike:
        place = pc.index(alike.is_valid(), True).as_py()
        ours, theirs = absent.take(alike[place : place + 1]), missing[place : place + 1]
        message = (
            f"{table.name} spells {counted(n_alike, 'id')} unlike {where}, such as "
            f"{shown(ours)} for {shown(theirs)}. "
            "Ids are text, so these are different accounts. A spreadsheet may have changed them."
        )
        if n_alike > min(len(own), len(others)) / 2:
            raise ValueError(message)
        table.notes.append(message)
