"""Progress bars for a person who is watching, and for nobody else."""

import multiprocessing
import os
import sys
from collections.abc import Iterable, Iterator

from tqdm import tqdm


def progress_wanted() -> bool:
    """Whether output goes to a terminal, or to a notebook that a person is running."""
    if os.environ.get("GFDNB_HEADLESS") or multiprocessing.parent_process():  # a sweep's worker
        return False
    # Jupyter's server sets this for its kernels; papermill and nbconvert do not.
    return "JPY_SESSION_NAME" in os.environ or sys.stderr.isatty()


def progress[Item](items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Iterate over `items`, with a bar if that takes more than a second."""
    # Not a widget, which breaks in a saved notebook. Jupyter paints stderr red, and cannot go up.
    look = {"file": sys.stdout, "position": 0, "ncols": 80} if "ipykernel" in sys.modules else {}
    if progress_wanted():
        items = tqdm(items, label, total, leave=False, delay=1, **look)
    yield from items
