"""Read columns of labels as fraud, normal and unknown."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from gfdnb._utils.messages import counted, listed, quoted
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN
from gfdnb.tables.table import Table
from gfdnb.tables.values import FALSE, TRUE, as_text, plain_words, read_words

BLANK = ""
UNKNOWN_WORDS = (BLANK, "na", "n/a", "#n/a", "nan", "null", "unknown", "?")
STANDARD = (
    dict.fromkeys(TRUE, FRAUD)
    | dict.fromkeys(FALSE, NORMAL)
    | dict.fromkeys(UNKNOWN_WORDS, UNKNOWN)
)


@dataclass(frozen=True)
class Coding:
    """The values that the user calls fraud, normal and unknown."""

    fraud: tuple[str, ...] = ()
    normal: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()

    def stated(self) -> dict[str, int]:
        meanings: dict[str, int] = {}
        for label, values in ((FRAUD, self.fraud), (NORMAL, self.normal), (UNKNOWN, self.unknown)):
            for word in plain_words(pa.array(values, pa.large_string())).to_pylist():
                if meanings.setdefault(word, label) != label:
                    raise ValueError(f"The label {quoted(word)} was given two meanings.")
        return meanings


@dataclass
class Labels:
    """One label for each party."""

    classes: np.ndarray
    typed: pd.Series | None = None  # the user's own cells, if there is a column of labels
    meanings: dict[str, int] | None = None  # of their values

    @property
    def is_settled(self) -> np.ndarray:
        """Whether someone has given a verdict. A blank that counts as normal is none."""
        is_typed = False if self.typed is None else self.typed.notna().to_numpy()
        return (self.classes != UNKNOWN) & is_typed

    @property
    def shown(self) -> pd.Series | None:
        """1, 0 or blank where that says the same as the user's own values; else those."""
        if self.typed is None or any(
            STANDARD.get(w) != y for w, y in (self.meanings or {}).items()
        ):
            return self.typed
        return pd.Series(self.classes, dtype="Int8", name=self.typed.name).mask(self.classes < 0)

    def over(self, earlier: np.ndarray, name: str) -> Labels:
        """These labels, and the `earlier` ones where these settle nothing."""
        is_kept = (earlier != UNKNOWN) & ~self.is_settled
        if not is_kept.any():
            return self
        words = {
            label: word for word, label in reversed((self.meanings or STANDARD).items()) if word
        }
        typed = (
            pd.Series(index=range(len(earlier)), dtype=str, name=name)
            if self.typed is None
            else self.typed
        )
        typed = typed.mask(is_kept, pd.Series(earlier).map(words))
        return Labels(np.where(is_kept, earlier, self.classes), typed, self.meanings)


def merge_labels(
    sources: list[tuple[Table, np.ndarray]],
    column: str | None,
    n_parties: int,
    coding: Coding,
    known: dict[str, int] | None,
) -> Labels:
    """The labels of several tables, given each party's row in each. A later table's label wins."""
    if not sources:
        return Labels(np.full(n_parties, UNKNOWN, dtype=np.int8), meanings=known)
    names = [table.find(str(column)) for table, _ in sources]
    cells = [as_text(table.columns[name]) for (table, _), name in zip(sources, names, strict=True)]
    together = Table(
        " with ".join(table.name for table, _ in sources),
        names[:1],
        {names[0]: pa.concat_arrays(cells)},
    )
    labels, meanings = _read_labels(together, names[0], coding, known)
    labels = np.append(labels, meanings[BLANK]).astype(np.int8)
    is_filled = np.append(together.columns[names[0]].is_valid(), False)
    chosen, start = np.full(n_parties, -1), 0  # each party's row in `together`
    for table, rows in sources:
        places = np.where(rows >= 0, start + rows, -1)
        is_open = ~is_filled[chosen] | (labels[chosen] == UNKNOWN)
        is_verdict = is_filled[places] & (labels[places] != UNKNOWN)
        if n_changed := np.sum(is_verdict & ~is_open & (labels[places] != labels[chosen])):
            table.notes.append(f"{table.name} changes {counted(n_changed, 'earlier label')}.")
        chosen = np.where(is_verdict | (is_open & is_filled[places]), places, chosen)
        start += len(table)
    typed = together.columns[names[0]].take(pa.array(chosen, mask=chosen < 0))
    return Labels(labels[chosen], typed.to_pandas().rename(names[0]), meanings)


def _read_labels(
    table: Table, column: str, coding: Coding, known: dict[str, int] | None
) -> tuple[np.ndarray, dict[str, int]]:
    """One label a row, and what each value means. `known` holds a saved model's meanings."""
    words = read_words(table, column)
    present = list(words.categories)
    stated = coding.stated()
    meanings = _defaults(stated) | (known or {}) | stated
    unclear = [word for word in present if word not in meanings]
    if coding.fraud and known is None:
        if not any(meanings.get(word) == FRAUD for word in present):
            raise _unclear(table, column, words, f"has no {listed(coding.fraud)}")
        if not coding.normal and (len(unclear) == 1 or set(unclear) <= set(FALSE)):
            meanings |= dict.fromkeys(unclear, NORMAL)  # all that is left once fraud is named
            unclear = []
    if unclear:
        raise _unclear(table, column, words, "does not say clearly which accounts are fraud")
    by_code = np.array([meanings[word] for word in (*present, BLANK)], dtype=np.int8)
    return by_code[words.codes], meanings


def _defaults(stated: dict[str, int]) -> dict[str, int]:
    """The standard words, as far as they agree with what the user has stated."""
    if FRAUD in stated.values() or any(stated.get(word) == NORMAL for word in TRUE):
        return dict.fromkeys(UNKNOWN_WORDS, UNKNOWN)
    return STANDARD


def _unclear(table: Table, column: str, words: pd.Categorical, problem: str) -> ValueError:
    counts = words.value_counts()
    found = [f"{quoted(word)} ({count:,})" for word, count in counts.head(12).items()]
    rarest_first = [repr(word) for word in counts.sort_values(kind="stable").index[:3]]
    if {"1", "-1"} <= set(counts.index):
        rarest_first = ["1", *(word for word in ("0", "-1") if word in counts.index)]
    example = zip(
        ("--fraud-value", "--normal-value", "--unknown-value"), rarest_first, strict=False
    )
    return ValueError(
        f"{table.name}, column {column!r}, {problem}. Its values are "
        f"{', '.join(found) or 'all blank'}{' and more' if len(counts) > 12 else ''}. "
        "Say what each means with --fraud-value, --normal-value and --unknown-value, "
        f"for example: {' '.join(f'{option} {word}' for option, word in example)}"
    )
