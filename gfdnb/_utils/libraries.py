"""The libraries that `pip install` alone can leave unusable."""

import os
import sys
from importlib import import_module
from typing import Any

NO_DGL = "DGL is not installed here. Get it with: gfdnb install-dgl"


def import_dgl() -> Any:
    """DGL, which is needed for nothing but its own graphs and the textbook forms."""
    os.environ.setdefault("DGLBACKEND", "pytorch")  # or DGL writes a settings file in the home
    try:
        import dgl
    except (ImportError, OSError) as error:  # OSError: a release that was built for another torch
        raise ImportError(NO_DGL, name="dgl") from error
    return dgl


def import_pyg() -> Any:
    """PyTorch Geometric's `data` module, which only `Graph.to_pyg` needs."""
    try:
        return import_module("torch_geometric.data")
    except (ImportError, AttributeError) as error:  # 2.8 calls torch.jit.script, which is gone
        advice = "This needs a release of torch-geometric that works with your torch"
        raise ImportError(f"{advice} ({error}).", name="torch_geometric") from None


def import_xgboost() -> Any:
    """XGBoost, whose native library needs an OpenMP runtime that macOS does not have."""
    try:
        import xgboost
    except ValueError as error:  # XGBoost's own error class is one
        if sys.platform != "darwin":
            raise
        advice = "On macOS, XGBoost needs libomp. Get it with: brew install libomp"
        raise ImportError(f"{advice}\n{str(error).strip()}", name="xgboost") from None
    return xgboost
