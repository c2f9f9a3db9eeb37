"""Put names and numbers into messages, and keep users' text as text."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

# What a spreadsheet would run. A bare number such as -12 or +4412 is harmless, and stays as typed.
FORMULA = re.compile(r"(?![+-]\d+(?:\.\d+)?$)[=+\-@\t\r]")


def did_you_mean(name: object, valid: Iterable[str]) -> str:
    """A question that offers the valid name nearest to a misspelt one, or nothing."""
    by_folded = {choice.casefold(): choice for choice in valid}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def unknown(kind: str, name: object, valid: Iterable[str]) -> ValueError:
    """The error for a name that is not among the `valid` ones."""
    names = list(dict.fromkeys(valid))
    choices = ", ".join(names) or "none"
    return ValueError(f"Unknown {kind} {name!r}.{did_you_mean(name, names)} Choose from {choices}.")


def inert(cell: Any) -> Any:
    """A cell for a CSV file: an apostrophe keeps text that starts like a formula from running."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def printable(text: object) -> str:
    """`text` on one line, without the control characters that would steer a terminal."""
    line = str(text)
    if not line.isprintable():
        line = "".join(char if char.isprintable() else " " for char in line)
    return line


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else text[:60] + "…")


def listed(values: Iterable[object], limit: int = 10) -> str:
    items = list(values)
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(quoted, items[:limit])) + rest


def counted(count: float, noun: str, plural: str | None = None) -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def first_line(error: BaseException) -> str:
    """A library's error without the C++ trace, the time and the source file that come with it."""
    line = " ".join(str(error).partition("Stack trace")[0].split("\n")[:2])
    line = re.sub(r"\[[\d:]+\] \S+:\d+: |\[enforce fail at \S+\] \. ", "", line)
    return " ".join(line.split()) or type(error).__name__
