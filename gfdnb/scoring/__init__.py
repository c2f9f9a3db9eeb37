"""From a user's own tables to a ranked list of alerts. See `score_tables`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["score_tables"]

if TYPE_CHECKING:
    from gfdnb.scoring.pipeline import score_tables


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `gfdnb --help` does not wait for pandas.
    if name in __all__:
        return getattr(import_module("gfdnb.scoring.pipeline"), name)
    raise AttributeError(f"module 'gfdnb.scoring' has no attribute {name!r}")
