"""A detector together with all that it takes to score next week's tables."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gfdnb._utils.hashes import hashed
from gfdnb.graph import UNKNOWN
from gfdnb.models.saving import save_model
from gfdnb.tables.network import Network
from gfdnb.tables.schema import Schema


@dataclass(repr=False)
class Pipeline:
    """What `score_tables` fits and saves. It answers for its detector: ``model.threshold_``."""

    detector: Any
    schema: Schema
    threshold: float  # the score that raises an alert where there is no budget
    budget: int | None = None
    known: pd.Series | None = None  # the labels so far, by a hash of the id

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "detector":
            raise AttributeError(name)
        return getattr(self.detector, name)

    def __repr__(self) -> str:
        return f"Pipeline({self.detector!r})"

    def recall(self, network: Network) -> np.ndarray:
        """The remembered label of each party."""
        known = pd.Series(dtype=int) if self.known is None else self.known
        return known.reindex(_hashes(network), fill_value=UNKNOWN).to_numpy()

    def remembering(self, network: Network) -> Pipeline:
        """A copy that also knows the verdicts in `network`."""
        settled = network.labels.is_settled
        known = pd.concat(
            [self.known, pd.Series(network.labels.classes[settled], _hashes(network, settled))]
        )
        return replace(self, known=known[~known.index.duplicated("last")])

    def save(self, path: str | Path) -> None:
        """Write one file, which `gfdnb.load_model` and ``--model`` read."""
        known = [] if self.known is None else [self.known.to_numpy(), self.known.index.to_numpy()]
        tables = {
            "schema": self.schema.to_json(),
            "threshold": self.threshold,
            "budget": self.budget,
        }
        save_model(self.detector, path, tables | {"known": known})

    @classmethod
    def from_json(cls, detector: Any, saved: dict[str, Any]) -> Pipeline:
        schema, threshold = Schema.from_json(saved["schema"]), float(saved["threshold"])
        known = pd.Series(*saved["known"]) if saved["known"] else None
        return cls(detector, schema, threshold, saved["budget"], known)


def _hashes(network: Network, parties: Any = slice(None)) -> np.ndarray:
    return hashed(network.parties.keys.to_numpy(zero_copy_only=False)[parties])
