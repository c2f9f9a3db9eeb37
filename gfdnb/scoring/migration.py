"""Rewrite a model of format 1 in today's terms, so that it gives the scores that it gave then."""

import json
from typing import Any

import numpy as np

from gfdnb.graph import UNKNOWN


def from_format_1(header: dict[str, str], arrays: dict[str, np.ndarray]) -> dict[str, str]:
    """The header of format 2. The arrays that it names are added to `arrays`."""

    def stored(values: np.ndarray) -> dict[str, str]:
        arrays[name := str(len(arrays))] = values
        return {"array": name}

    def upgraded(part: dict[str, Any]) -> dict[str, Any]:
        if "scaler" in part:
            part["learned"] = _scaler(part["scaler"], arrays[part["learned"]["array"]], stored)
        elif "detector" in part:
            learned = part["learned"]
            learned["feature_names_in_"] = [f"x{i}" for i in range(learned["n_features_in_"])]
            if part["detector"] == "naast":
                learned |= {"xi_": learned["threshold_"], "suspects_all_": False}
            elif part["detector"] == "stacked":
                _stacked(learned, arrays, stored)
        return part

    model = json.loads(header["model"], object_hook=upgraded)
    return {"model": json.dumps(model), "tables": json.dumps(_tables(json.loads(header["extra"])))}


def _tables(extra: dict[str, Any]) -> dict[str, Any] | None:
    """Go on reading tables as the model learnt them: amounts by size, and every date as it is."""
    if "tables_version" not in extra:
        return None
    extra["schema"] |= {"signed": False, "relations": []}
    extra["schema"]["roles"]["ids"] = "shared"
    for column in extra["schema"]["columns"]:
        column["keeps_stand_ins"] = True
    return extra | {"budget": None, "known": []}


def _scaler(kind: str, learned: np.ndarray, stored: Any) -> dict[str, Any]:
    if kind in ("none", "rows"):
        return {}
    if kind == "standard":
        return {"mean_": stored(learned[0]), "scale_": stored(learned[1])}
    levels, knots = (np.arange(len(learned)) + 0.5) / len(learned), []
    for quantiles in learned.T:
        values, place = np.unique(quantiles, return_inverse=True)
        knots.append(stored(np.stack([values, np.bincount(place, levels) / np.bincount(place)])))
    no_outliers = stored(np.full(len(knots), np.inf))
    return {"knots_": knots, "median_": stored(np.zeros(len(knots))), "reach_": no_outliers}


def _stacked(learned: dict[str, Any], arrays: dict[str, np.ndarray], stored: Any) -> None:
    """It knew no ids, so it finds its labelled nodes only in the very graph it was fitted on."""
    taught, labels = (arrays[learned.pop(name)["array"]] for name in ("teaches_", "labels_"))
    remembered, nothing = stored(np.where(taught, labels, UNKNOWN)), stored(np.zeros((0, 0)))
    roster = [learned.pop("nodes_"), remembered, nothing, nothing, learned.pop("fingerprint_")]
    learned |= {"roster_": {"roster": roster}, "folds_": stored(np.arange(len(labels)) % 5)}
    learned |= {"relations_": [], "coverage_": 0.0, "tail_slope_": 0.0}
    width = learned["width_"] = learned["n_columns_"]
    learned["columns_"] = [stored(np.arange(width))] * 5
