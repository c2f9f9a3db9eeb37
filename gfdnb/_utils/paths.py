"""Where the package keeps files, and how it writes them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    """The folder for downloads and cached runs: ``GFDNB_CACHE``, or the user's cache."""
    return Path(os.environ.get("GFDNB_CACHE") or user_cache_path("gfdnb")).expanduser()


@contextmanager
def atomic_write(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has ended without an error."""
    target = Path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
            draft = Path(folder) / target.name
            yield draft
            draft.replace(target)
    except OSError as error:
        # A full disk names no file, and other faults name the temporary one.
        if error.errno and (not error.filename or ".partial-" in str(error.filename)):
            raise OSError(error.errno, os.strerror(error.errno), str(target)) from error
        raise
