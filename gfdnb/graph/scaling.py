"""Feature scaling. A model fits its scaler once and applies it to every later graph."""

from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn import preprocessing
from sklearn.base import TransformerMixin

from gfdnb._utils.messages import unknown
from gfdnb._utils.threads import in_threads

KNOTS = 512  # a column's ranks are exact at a few times this many values, and straight between
FAR = 10  # typical deviations from the median, beyond which a value counts as an outlier


class RowScaler(TransformerMixin):
    """Divides each row by the sum of its absolute values. A zero row stays zero."""

    def fit(self, features: np.ndarray) -> Self:
        return self

    def transform(self, features: np.ndarray) -> np.ndarray:
        # In float32, a row of very small values would pass for zero.
        return preprocessing.normalize(features.astype(np.float64), "l1", copy=False).astype(
            np.float32
        )


class StandardScaler(preprocessing.StandardScaler):
    """Gives each column mean 0 and standard deviation 1. A constant column becomes 0."""

    def transform(self, features: np.ndarray) -> np.ndarray:
        # The limit keeps a wild value in a later graph from overflowing inside a network.
        return super().transform(features.astype(np.float64)).clip(-1e6, 1e6).astype(np.float32)


class QuantileScaler(TransformerMixin):
    """Replaces each value by its rank in its column, between 0 and 1. Ties share a rank.

    A rank alone would put a 200-fold outlier next to the largest ordinary value, so an outlier
    moves further out, by the log of how far away it is. scikit-learn's QuantileTransformer will
    not do: it also merges a value that is rarer than its quantiles, as fraud often is.
    """

    def fit(self, features: np.ndarray) -> Self:
        surveys = in_threads(_survey, features.T, len(features) > 10_000)
        self.knots_, medians, reaches = map(list, zip(*surveys, strict=True))
        self.median_, self.reach_ = np.array(medians), np.array(reaches)
        return self

    def transform(self, features: np.ndarray) -> np.ndarray:
        scaled = np.empty(features.shape, dtype=np.float32)

        def scale(at: int) -> None:
            column = np.ascontiguousarray(features[:, at])
            offset = (column - self.median_[at]) / self.reach_[at]
            outlying = np.sign(offset) * np.log(np.maximum(np.abs(offset), 1))
            scaled[:, at] = self._shaped(np.interp(column, *self.knots_[at])) + outlying

        in_threads(scale, range(len(self.knots_)), len(features) > 10_000)
        return scaled

    def _shaped(self, ranks: np.ndarray) -> np.ndarray:
        return ranks


class NormalScaler(QuantileScaler):
    """Maps each column's ranks onto a standard normal distribution, which tames heavy tails."""

    def _shaped(self, ranks: np.ndarray) -> np.ndarray:
        return ndtri(ranks)


def _survey(column: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Some of a column's values over their ranks, its median, and how far its usual values go."""
    values, counts = np.unique(column, return_counts=True)
    values, up_to = values.astype(np.float64), counts.cumsum()
    steps = np.linspace(0, 1, KNOTS)
    # Evenly among the rows, evenly among the distinct values, and on both sides of a large tie.
    ties = np.flatnonzero(counts > max(1, len(column) / KNOTS))
    evenly = np.searchsorted(up_to, steps * len(column)), (steps * (len(values) - 1)).astype(int)
    kept = np.unique(np.r_[*evenly, ties - 1, ties + 1].clip(0, len(values) - 1))
    median = values[np.searchsorted(up_to, len(column) / 2)]
    deviations = np.abs(column[column != median] - median)
    reach = FAR * np.median(deviations) if len(deviations) else np.inf
    return np.stack([values[kept], (up_to - counts / 2)[kept] / len(column)]), median, reach


SCALERS: dict[str, type] = {
    "none": preprocessing.FunctionTransformer,
    "rows": RowScaler,
    "standard": StandardScaler,
    "quantile": QuantileScaler,
    "normal": NormalScaler,
}


def make_scaler(name: str) -> Any:
    """An unfitted scaler, with scikit-learn's `fit`, `transform` and `fit_transform`."""
    if name not in SCALERS:
        raise unknown("scaling", name, SCALERS)
    return SCALERS[name]()
