"""Progress bars for a person who is watching, and for nobody else."""

import os
import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress_wanted() -> bool:
    """Whether output goes to a terminal, or to a notebook that a person is running."""
    if os.environ.get("GFDNB_HEADLESS"):
        return False
    # Jupyter's server sets this for its kernels; papermill and nbconvert do not.
    return "JPY_SESSION_NAME" in os.environ or sys.stderr.isatty()


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """Iterate over `items`, with a bar if that takes more than a second."""
    if not progress_wanted():
        return items
    if "ipykernel" in sys.modules:
        from tqdm.notebook import tqdm as notebook_bar

        return notebook_bar(items, desc=label, total=total, leave=False, delay=1)
    return tqdm(items, desc=label, total=total, leave=False, delay=1)
