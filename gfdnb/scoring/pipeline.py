"""A detector together with all that it takes to score next week's tables."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gfdnb.graph import UNKNOWN
from gfdnb.models.matching import hashed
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
    known: dict[int, int] = field(default_factory=dict)  # labels so far, by a hash of the id

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "detector":
            raise AttributeError(name)
        return getattr(self.detector, name)

    def __repr__(self) -> str:
        return f"Pipeline({self.detector!r}, {len(self.known):,} known labels)"

    def recall(self, network: Network) -> np.ndarray:
        """The remembered label of each party."""
        if not self.known:
            return np.full(len(network.parties), UNKNOWN)
        places = pd.Index(list(self.known), np.uint64).get_indexer(_hashes(network))
        return np.r_[list(self.known.values()), UNKNOWN][places]

    def remembering(self, network: Network) -> Pipeline:
        """A copy that also knows the verdicts in `network`."""
        settled = network.labels.is_settled
        pairs = _hashes(network, settled).tolist(), network.labels.classes[settled].tolist()
        return replace(self, known=self.known | dict(zip(*pairs, strict=True)))

    def save(self, path: str | Path) -> None:
        """Write one file, which `gfdnb.load_model` and ``--model`` read."""
        tables = {"schema": self.schema.to_json(), "known": list(self.known.items())}
        save_model(
            self.detector, path, tables | {"threshold": self.threshold, "budget": self.budget}
        )

    @classmethod
    def from_json(cls, detector: Any, saved: dict[str, Any]) -> Pipeline:
        schema, threshold = Schema.from_json(saved["schema"]), float(saved["threshold"])
        return cls(detector, schema, threshold, saved["budget"], dict(saved["known"]))


def _hashes(network: Network, parties: Any = slice(None)) -> np.ndarray:
    return hashed(network.parties.keys.to_numpy(zero_copy_only=False)[parties])
