"""Write a fitted model as one safetensors file: arrays, and a JSON header that places each."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors.numpy import save
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from gfdnb._utils import VERSION
from gfdnb._utils.paths import atomic_write
from gfdnb.graph.scaling import SCALERS
from gfdnb.metrics.splits import Split
from gfdnb.models.matching import Roster
from gfdnb.models.registry import name_of

FORMAT_VERSION = 2
SAVABLE = ("evidence", "fused", "stacked", "huge", "naast")
SCALER_NAMES = {scaler: name for name, scaler in SCALERS.items()}
Arrays = dict[str, np.ndarray]


def save_model(model: Any, path: str | Path, tables: dict[str, Any] | None = None) -> None:
    """Write `model` whole or not at all. `tables`, JSON and arrays, says how to read its tables."""
    if model is not None and name_of(model) not in SAVABLE:
        raise ValueError(f"Only {', '.join(SAVABLE)} can be saved, not {name_of(model)}.")
    if model is not None and not hasattr(model, "n_features_in_"):
        raise NotFittedError(f"This {type(model).__name__} is not fitted yet: call fit first.")
    arrays: Arrays = {}
    header = {
        "format": "gfdnb model",
        "format_version": str(FORMAT_VERSION),
        "written_by": VERSION,
        "model": json.dumps(_describe(model, arrays)),
        "tables": json.dumps(tables, default=lambda array: _describe(array, arrays)),
    }
    with atomic_write(Path(path).expanduser()) as draft:
        draft.write_bytes(save(arrays, header))


def _describe(value: Any, arrays: Arrays) -> Any:
    """`value` as JSON. Its arrays go into `arrays`, and the JSON names them."""
    match value:
        case _ if type(value) in SCALER_NAMES:
            return {"scaler": SCALER_NAMES[type(value)], "learned": _learned(value, arrays)}
        case BaseEstimator():
            settings = {name: _describe(v, arrays) for name, v in value.get_params().items()}
            learned = _learned(value, arrays)
            return {"detector": name_of(value), "settings": settings, "learned": learned}
        case np.ndarray():
            arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
            return {"array": name}
        case np.generic():
            return value.item()
        case object(state_dict=_):  # a network, told without loading torch
            weights = value.state_dict().items()
            return {"network": {k: _describe(v.cpu().numpy(), arrays) for k, v in weights}}
        case pd.DataFrame():
            labels = {"index": value.index.tolist(), "columns": value.columns.tolist()}
            values = _describe(value.to_numpy(float), arrays)
            return {"table": values, "index_name": value.index.name} | labels
        case Split():
            return {"split": _describe(list(value), arrays)}
        case Roster():
            return {"roster": _describe(list(vars(value).values()), arrays)}
        case list():
            return [_describe(item, arrays) for item in value]
        case str() | int() | float() | None:
            return value
    raise TypeError(f"A {type(value).__name__} cannot be saved.")


def _learned(fitted: Any, arrays: Arrays) -> dict[str, Any]:
    names = (name for name in vars(fitted) if name.endswith("_") and name != "device_")
    return {name: _describe(getattr(fitted, name), arrays) for name in names}
