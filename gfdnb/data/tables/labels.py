"""Read a column of labels as fraud, normal and unknown."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from gfdnb.data.tables.table import Table, listed, quoted
from gfdnb.data.tables.values import FALSE, TRUE, plain_words, read_words
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN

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


def read_labels(
    table: Table, column: str, coding: Coding, known: dict[str, int] | None = None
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


def is_standard(meanings: dict[str, int]) -> bool:
    """Whether 1 for fraud and 0 for normal says the same as the user's own values."""
    return all(STANDARD.get(word) == label for word, label in meanings.items())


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
