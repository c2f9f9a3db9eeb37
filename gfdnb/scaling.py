"""Feature scaling. A model learns its scaler while fitting and applies it to every later graph."""

from typing import Self

import numpy as np
from scipy.special import ndtri

MAX_ROWS = 200_000  # evenly spaced rows estimate a quantile well enough


class Scaler:
    """Leaves the features as they are. The base of the other scalers."""

    learned: np.ndarray = np.zeros(0)

    def fit(self, features: np.ndarray) -> Self:
        return self

    def transform(self, features: np.ndarray) -> np.ndarray:
        return np.array(features, dtype=np.float32)

    def fit_transform(self, features: np.ndarray) -> np.ndarray:
        return self.fit(features).transform(features)


class RowScaler(Scaler):
    """Divides each row by the sum of its absolute values. A zero row stays zero."""

    def transform(self, features: np.ndarray) -> np.ndarray:
        total = np.abs(features).sum(axis=1, keepdims=True, dtype=np.float64)
        scaled = np.zeros(features.shape, dtype=np.float32)
        return np.divide(features, total, out=scaled, where=total > 0)


class StandardScaler(Scaler):
    """Gives each column mean 0 and standard deviation 1. A constant column becomes 0."""

    def fit(self, features: np.ndarray) -> Self:
        spread = features.std(axis=0, dtype=np.float64)
        self.learned = np.stack([features.mean(axis=0, dtype=np.float64), spread + (spread == 0)])
        return self

    def transform(self, features: np.ndarray) -> np.ndarray:
        mean, spread = self.learned
        # The limit keeps a wild value in a later graph from overflowing inside a network.
        return ((features - mean) / spread).clip(-1e6, 1e6).astype(np.float32)


class QuantileScaler(Scaler):
    """Replaces each value by its rank in its column, between 0 and 1. Ties share a rank."""

    LEVELS = (np.arange(512) + 0.5) / 512

    def fit(self, features: np.ndarray) -> Self:
        sample = np.sort(features[:: 1 + len(features) // MAX_ROWS], axis=0)
        self.learned = sample[(self.LEVELS * len(sample)).astype(int)]
        return self

    def transform(self, features: np.ndarray) -> np.ndarray:
        ranks = np.empty(features.shape, dtype=np.float32)
        for column, quantiles in enumerate(self.learned.T):
            values, position = np.unique(quantiles, return_inverse=True)
            levels = np.bincount(position, self.LEVELS) / np.bincount(position)
            ranks[:, column] = np.interp(features[:, column], values, levels)
        return ranks


class NormalScaler(QuantileScaler):
    """Maps each column's ranks onto a standard normal distribution, which tames heavy tails."""

    def transform(self, features: np.ndarray) -> np.ndarray:
        return ndtri(super().transform(features))


SCALERS: dict[str, type[Scaler]] = {
    "none": Scaler,
    "rows": RowScaler,
    "standard": StandardScaler,
    "quantile": QuantileScaler,
    "normal": NormalScaler,
}


def make_scaler(name: str) -> Scaler:
    if name not in SCALERS:
        raise ValueError(f"Unknown scaling {name!r}. Choose from {', '.join(SCALERS)}.")
    return SCALERS[name]()
