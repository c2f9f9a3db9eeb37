"""A fitted model as one safetensors file: arrays, and a JSON header that says where each belongs.

Nothing in a file is executed. Reading builds only the kinds of value that `_restore` lists.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from sklearn.exceptions import NotFittedError

import gfdnb
from gfdnb._utils.devices import resolve_device
from gfdnb.models.base import Detector
from gfdnb.models.registry import detector, name_of
from gfdnb.paths import atomic_write
from gfdnb.scaling import SCALERS, Scaler, make_scaler
from gfdnb.splits import Split

FORMAT_VERSION = 1
SAVABLE = ("fused", "stacked", "huge", "naast")
Arrays = dict[str, np.ndarray]


def save_model(model: Detector, path: str | Path, extra: dict[str, Any] | None = None) -> None:
    """Write `model` whole or not at all. `extra` (by default ``model.extra_``) is any JSON."""
    if name_of(model) not in SAVABLE:
        raise ValueError(f"Only {', '.join(SAVABLE)} can be saved, not {name_of(model)}.")
    if not hasattr(model, "n_features_in_"):
        raise NotFittedError(f"This {type(model).__name__} is not fitted yet: call fit first.")
    arrays: Arrays = {}
    header = {
        "format": "gfdnb model",
        "format_version": str(FORMAT_VERSION),
        "written_by": gfdnb.__version__,
        "model": json.dumps(_describe(model, arrays)),
        "extra": json.dumps(getattr(model, "extra_", {}) if extra is None else extra),
    }
    with atomic_write(Path(path).expanduser()) as draft:
        draft.write_bytes(save(arrays, header))


def load_model(path: str | Path, device: str = "auto") -> Detector:
    """The fitted model in a file that `save` wrote, on `device` wherever it was trained."""
    path, target = Path(path).expanduser(), resolve_device(device)
    if not path.is_file():
        raise FileNotFoundError(f"There is no saved model at {path}.")
    try:
        with safe_open(path, "numpy") as file:
            header, names = file.metadata() or {}, file.keys()
            if header.get("format") != "gfdnb model":
                raise ValueError("it has no gfdnb header")
            if header["format_version"] != str(FORMAT_VERSION):
                raise ValueError(
                    f"it has format version {header['format_version']} and this release reads "
                    f"version {FORMAT_VERSION}; upgrade gfdnb to {header['written_by']} or later"
                )
            arrays = {name: file.get_tensor(name) for name in names}
        model = _restore_detector(json.loads(header["model"]), arrays, target)
        model.extra_ = json.loads(header["extra"])
    except (SafetensorError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise ValueError(f"{path} cannot be read as a saved model: {error}") from error
    return model


def read_model(path: str | Path, device: str = "auto") -> tuple[Detector, dict[str, Any]]:
    """The model in a file, and the `extra` that was saved with it."""
    model: Any = load_model(path, device)
    return model, model.extra_


def _describe(value: Any, arrays: Arrays) -> Any:
    """`value` as JSON. Its arrays go into `arrays`, and the JSON names them."""
    match value:
        case Detector():
            learned = {
                name: _describe(part, arrays)
                for name, part in vars(value).items()
                if name.endswith("_") and name not in ("device_", "extra_")
            }
            settings = {name: _describe(v, arrays) for name, v in value.get_params().items()}
            return {"detector": name_of(value), "settings": settings, "learned": learned}
        case np.ndarray():
            arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
            return {"array": name}
        case np.generic():
            return value.item()
        case torch.nn.Module():
            weights = value.state_dict().items()
            return {"network": {k: _describe(v.cpu().numpy(), arrays) for k, v in weights}}
        case Scaler():
            kind = next(name for name, scaler in SCALERS.items() if type(value) is scaler)
            return {"scaler": kind, "learned": _describe(value.learned, arrays)}
        case pd.DataFrame():
            labels = {"index": value.index.tolist(), "columns": value.columns.tolist()}
            values = _describe(value.to_numpy(float), arrays)
            return {"table": values, "index_name": value.index.name} | labels
        case Split():
            return {"split": _describe(list(value), arrays)}
        case list():
            return [_describe(item, arrays) for item in value]
        case str() | int() | float() | None:
            return value
    raise TypeError(f"A {type(value).__name__} cannot be saved.")


def _restore(value: Any, arrays: Arrays, device: torch.device) -> Any:
    match value:
        case {"detector": _}:
            return _restore_detector(value, arrays, device)
        case {"array": name}:
            return arrays[name]
        case {"network": weights}:
            return {k: torch.tensor(arrays[v["array"]], device=device) for k, v in weights.items()}
        case {"scaler": kind, "learned": learned}:
            scaler = make_scaler(kind)
            scaler.learned = _restore(learned, arrays, device)
            return scaler
        case {"table": values, "index": index, "index_name": name, "columns": columns}:
            index = pd.Index(index, name=name)
            return pd.DataFrame(_restore(values, arrays, device), index, columns)
        case {"split": parts}:
            return Split(*_restore(parts, arrays, device))
        case list():
            return [_restore(item, arrays, device) for item in value]
        case dict():
            raise ValueError(f"it holds an unknown kind of value, with the keys {list(value)}")
    return value


def _restore_detector(stored: dict[str, Any], arrays: Arrays, device: torch.device) -> Any:
    if stored["detector"] not in SAVABLE:
        raise ValueError(f"it holds an unknown detector, {stored['detector']!r}")
    model: Any = detector(stored["detector"], **stored["settings"])
    model._check_settings()
    model.device_ = device
    vars(model).update({k: _restore(v, arrays, device) for k, v in stored["learned"].items()})
    if weights := getattr(model, "network_", None):
        with torch.device("meta"):  # shapes only: the file's weights take the place of these
            model.network_ = model._network(model.n_features_in_).eval()
        model.network_.load_state_dict(weights, assign=True)
    return model
