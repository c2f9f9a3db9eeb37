"""Graph fraud detection, lesson by lesson."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name is imported on first use, so that `import gfdnb` does not wait for torch.
_HOMES = {
    "Graph": "graph",
    "load": "data.loading",
    "simulate": "data.simulator",
    "halo": "heterophily",
    "split": "splits",
    "Split": "splits",
    "evaluate": "metrics",
    "detector": "models.registry",
    "load_model": "models.saving",
    "HUGE": "models.huge",
    "NAAST": "models.naast",
    "sweep": "experiments.sweeps",
    "score_tables": "scoring",
}
_MODULES = ("experiments", "heterophily", "metrics", "models", "ops", "plots")
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from gfdnb.data.loading import load as load
    from gfdnb.data.simulator import simulate as simulate
    from gfdnb.experiments.sweeps import sweep as sweep
    from gfdnb.graph import Graph as Graph
    from gfdnb.heterophily import halo as halo
    from gfdnb.metrics import evaluate as evaluate
    from gfdnb.models.huge import HUGE as HUGE
    from gfdnb.models.naast import NAAST as NAAST
    from gfdnb.models.registry import detector as detector
    from gfdnb.models.saving import load_model as load_model
    from gfdnb.scoring import score_tables as score_tables
    from gfdnb.splits import Split as Split
    from gfdnb.splits import split as split


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"gfdnb.{name}")
    if name in _HOMES:
        return getattr(import_module(f"gfdnb.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'gfdnb' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES]
