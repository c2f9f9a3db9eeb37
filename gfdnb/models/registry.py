"""Every detector, by its lower-case name."""

from importlib import import_module
from typing import Any

from gfdnb._utils.messages import unknown

LABEL_FREE = {
    "huge": "huge.model.HUGE",
    "evidence": "evidence.model.Evidence",
    "fused": "baselines.fused.Fused",
    "degree": "baselines.controls.Degree",
    "halo": "baselines.controls.Halo",
    "isolation-forest": "baselines.controls.IsolationForest",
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
    "naast": "naast.model.NAAST",
    "stacked": "stacked.model.Stacked",
    "mlp": "baselines.classic.MLP",
    "gcn": "baselines.classic.GCN",
    "graphsage": "baselines.classic.GraphSAGE",
    "gat": "baselines.classic.GAT",
    "bwgnn": "baselines.spectral.BWGNN",
    "ghrn": "baselines.spectral.GHRN",
    "amnet": "baselines.spectral.AMNet",
    "lsgnn": "baselines.lsgnn.LSGNN",
    "sec-gfd": "baselines.sec_gfd.SECGFD",
    "care-gnn": "baselines.care_gnn.CAREGNN",
    "h2-fdetector": "baselines.h2_fdetector.H2FDetector",
    "gdn": "baselines.gdn.GDN",
    "gaga": "baselines.gaga.GAGA",
    "consisgad": "baselines.consisgad.ConsisGAD",
    "pc-gnn": "baselines.pc_gnn.PCGNN",
    "pmp": "baselines.pmp.PMP",
    "xgboost": "baselines.trees.XGBoost",
    "xgb-graph": "baselines.trees.XGBGraph",
}
DETECTORS = LABEL_FREE | SUPERVISED


def detector(name: str, **settings: Any) -> Any:
    """An unfitted model, such as ``detector("tam", seed=0)``."""
    if name.lower() not in DETECTORS:
        raise unknown("detector", name, DETECTORS)
    module, _, class_name = DETECTORS[name.lower()].rpartition(".")
    return getattr(import_module(f"gfdnb.models.{module}"), class_name)().set_params(**settings)


def name_of(model: Any) -> str:
    """The name that `detector` knows this model by, or else the name of its class."""
    home = f"{type(model).__module__}.{type(model).__name__}".removeprefix("gfdnb.models.")
    return next((name for name, path in DETECTORS.items() if path == home), type(model).__name__)
