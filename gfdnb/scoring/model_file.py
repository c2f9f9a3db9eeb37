"""Read what `saving` wrote. Nothing in a file is executed: only `_restore`'s kinds are built."""

__lazy_modules__ = ["torch"]

import json
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from safetensors import SafetensorError, safe_open

from gfdnb._utils.devices import check_device, resolve_device
from gfdnb._utils.messages import first_line
from gfdnb.graph.scaling import make_scaler
from gfdnb.metrics.splits import Split
from gfdnb.models.matching import Roster
from gfdnb.models.registry import detector
from gfdnb.models.saving import FORMAT_VERSION, SAVABLE, Arrays
from gfdnb.scoring import migration


def read_model(path: str | Path, device: str = "auto") -> tuple[Any, dict[str, Any] | None]:
    """The detector in a file, on `device`, and what was saved about its tables, if anything."""
    check_device(device)
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no saved model at {path}.")
    try:
        with safe_open(path, "numpy") as file:
            header, arrays = file.metadata() or {}, file.get_tensors()
        if header.get("format") != "gfdnb model":
            raise ValueError("it has no gfdnb header")
        if int(header["format_version"]) > FORMAT_VERSION:
            raise ValueError(
                f"it has format version {header['format_version']} and this release reads up to "
                f"version {FORMAT_VERSION}; upgrade gfdnb to {header['written_by']} or later"
            )
        if header["format_version"] == "1":
            header = migration.from_format_1(header, arrays)
        model = json.loads(header["model"])
        tables = json.loads(
            header["tables"], object_hook=lambda x: arrays[x["array"]] if [*x] == ["array"] else x
        )
        if model is None and tables:  # a model of payments has no detector
            return None, tables
        return _restore_detector(model, arrays, device), tables
    except (SafetensorError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise ValueError(f"{path} cannot be read as a saved model: {first_line(error)}") from None


def _restore(value: Any, arrays: Arrays, device: str) -> Any:
    match value:
        case {"detector": _}:
            return _restore_detector(value, arrays, device)
        case {"array": name}:
            return arrays[name]
        case {"network": weights}:
            target = resolve_device(device)
            return {k: torch.tensor(arrays[v["array"]], device=target) for k, v in weights.items()}
        case {"scaler": kind, "learned": learned}:
            return _with_learned(make_scaler(kind), learned, arrays, device)
        case {"table": values, "index": index, "index_name": name, "columns": columns}:
            index = pd.Index(index, name=name)
            return pd.DataFrame(_restore(values, arrays, device), index, columns)
        case {"split": parts}:
            return Split(*_restore(parts, arrays, device))
        case {"roster": parts}:
            return Roster(*_restore(parts, arrays, device))
        case list():
            return [_restore(item, arrays, device) for item in value]
        case dict():
            raise ValueError(f"it holds an unknown kind of value, with the keys {list(value)}")
    return value


def _with_learned(model: Any, learned: dict, arrays: Arrays, device: str) -> Any:
    vars(model).update({name: _restore(part, arrays, device) for name, part in learned.items()})
    return model


def _restore_detector(stored: dict[str, Any], arrays: Arrays, device: str) -> Any:
    if stored["detector"] not in SAVABLE:
        raise ValueError(f"it holds an unknown detector, {stored['detector']!r}")
    model = detector(stored["detector"], **stored["settings"])
    model._check_settings()
    _with_learned(model, stored["learned"], arrays, device)
    if model.uses_torch:
        model.device_ = resolve_device(device)
    if weights := getattr(model, "network_", None):
        with torch.device("meta"):  # shapes only: the file's weights take the place of these
            model.network_ = model._network(model.n_features_in_).eval()
        model.network_.load_state_dict(weights, assign=True)
    return model
