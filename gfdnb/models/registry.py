"""Every detector, by its lower-case name."""

from difflib import get_close_matches
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gfdnb.models.base import Detector

LABEL_FREE = {
    "huge": "huge.HUGE",
    "fused": "fused.Fused",
    "degree": "controls.Degree",
    "halo": "controls.Halo",
    "isolation-forest": "controls.IsolationForest",
    "dominant": "baselines.dominant.DOMINANT",
    "cola": "baselines.contrastive.CoLA",
    "anemone": "baselines.contrastive.ANEMONE",
    "gradate": "baselines.contrastive.GRADATE",
    "ada-gad": "baselines.ada_gad.ADAGAD",
    "gadam": "baselines.gadam.GADAM",
    "tam": "baselines.tam.TAM",
    "freegad": "baselines.freegad.FreeGAD",
}
SUPERVISED = {
    "naast": "naast.NAAST",
    "stacked": "stacked.Stacked",
    "mlp": "baselines.classic.MLP",
    "gcn": "baselines.classic.GCN",
    "graphsage": "baselines.classic.GraphSAGE",
    "gat": "baselines.classic.GAT",
    "bwgnn": "baselines.spectral.BWGNN",
    "ghrn": "baselines.spectral.GHRN",
    "amnet": "baselines.spectral.AMNet",
    "pc-gnn": "baselines.pc_gnn.PCGNN",
    "pmp": "baselines.pmp.PMP",
    "xgboost": "baselines.trees.XGBoost",
    "xgb-graph": "baselines.trees.XGBGraph",
}
DETECTORS = LABEL_FREE | SUPERVISED


def detector(name: str, **settings: Any) -> "Detector":
    """An unfitted model, such as ``detector("tam", seed=0)``."""
    if name.lower() not in DETECTORS:
        nearest = get_close_matches(name.lower(), DETECTORS, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise ValueError(f"Unknown detector {name!r}.{hint} Choose from {', '.join(DETECTORS)}.")
    module, _, class_name = DETECTORS[name.lower()].rpartition(".")
    return getattr(import_module(f"gfdnb.models.{module}"), class_name)().set_params(**settings)


def name_of(model: "Detector") -> str:
    """The name that `detector` knows this model by, or else the name of its class."""
    home = f"{type(model).__module__}.{type(model).__name__}".removeprefix("gfdnb.models.")
    return next((name for name, path in DETECTORS.items() if path == home), type(model).__name__)
