"""Print rows as a Markdown table, each as soon as it is measured."""

from collections.abc import Iterable
from typing import Any


def show(title: str, rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    print(f"\n## {title}\n")
    shown = []
    for row in rows:
        if not shown:
            print("| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        cells = (f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in row.values())
        print("| " + " | ".join(cells) + " |", flush=True)
        shown.append(row)
    return shown
