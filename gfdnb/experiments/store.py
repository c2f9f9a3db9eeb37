"""The cache of runs: one .npz file a run, named by everything that its result depends on."""

import hashlib
from pathlib import Path

import numpy as np

from gfdnb._utils.paths import atomic_write, cache_dir
from gfdnb.experiments.runs import Outcome, Run

ALWAYS_STORED = ("scores", "threshold", "fit_seconds", "cpu_seconds", "device")


def key_of(run: Run, trainer: str) -> str:
    """A checksum of the graph, the split, the settings (the seed is one) and the `trainer_of`."""
    settings = run.model.get_params() | {"device": None}
    written = sorted((name, _canonical(value)) for name, value in settings.items())
    parts = (type(run.model).__name__, trainer, written, run.threads)
    digest = hashlib.sha256(repr((parts, run.graph.fingerprint)).encode())
    if run.graph.relation_bits is not None:
        digest.update(repr(run.graph.relations).encode() + run.graph.relation_bits.tobytes())
    if run.split is not None:
        for nodes in (run.split.train, run.split.val):
            digest.update(f"{len(nodes)} nodes".encode() + nodes.astype(np.int64).tobytes())
            digest.update(run.graph.labels[nodes].tobytes())
    return digest.hexdigest()[:32]


def _canonical(value: object) -> object:
    """So that 1, 1.0 and NumPy's 1.0 share a run."""
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def path_of(key: str) -> Path:
    return cache_dir() / "runs" / f"{key}.npz"


def write(key: str, outcome: Outcome) -> None:
    with atomic_write(path_of(key)) as draft:
        np.savez(draft, allow_pickle=False, key=key, **outcome)


def read(key: str, embeddings: bool = False) -> Outcome | None:
    """The stored run, or None if it is missing, damaged or lacks embeddings that are wanted."""
    try:
        with path_of(key).open("rb") as file, np.load(file) as stored:
            extra = [name for name in stored if embeddings and name.startswith("embeddings/")]
            if stored["key"] != key or (embeddings and not extra):
                return None
            return {name: stored[name] for name in (*ALWAYS_STORED, *extra)}
    except Exception:  # zip checks each array's CRC, and damage has many ways to show
        return None
