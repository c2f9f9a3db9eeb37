"""Find columns that give the label away, such as one filled in after a fraud was confirmed."""

from math import lgamma, log

import numpy as np
import pandas as pd

from gfdnb.graph import FRAUD, UNKNOWN

# The errors that a match may make, as a share of the smaller class: by a column's values, and by a
# cut-off, which a merely strong signal meets far more often.
COPY, NEAR_COPY = (0.15, 0.02), (0.6, 0.25)
CHANCE = log(1e-5)  # a match that luck would give more often than this proves nothing
MANY = 30  # of each class. With fewer, a merely strong signal often separates them perfectly.


def copies_label(values: pd.Series, labels: np.ndarray, slack: tuple[float, float] = COPY) -> bool:
    """Whether a column alone reproduces the known labels, by its values or by being empty."""
    known = labels != UNKNOWN
    values, is_fraud = values[known], labels[known] == FRAUD
    filled = values.notna().to_numpy()
    if _levels_match(filled.astype(int), is_fraud, slack[0]):
        return True
    values, is_fraud = values[filled], is_fraud[filled]
    if is_fraud.all() or not is_fraud.any():
        return False
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _levels_match(values.cat.codes.to_numpy(), is_fraud, slack[0])
    numbers = values.to_numpy()
    # One value for a whole class, such as a loss of 0 for every normal account.
    usual = (values[members].mode().iloc[0] for members in (is_fraud, ~is_fraud))
    if any(_levels_match((numbers == value).astype(int), is_fraud, slack[0]) for value in usual):
        return True
    smaller = min(is_fraud.sum(), (~is_fraud).sum())
    return bool(smaller >= MANY and _threshold_errors(numbers, is_fraud) <= slack[1] * smaller)


def frauds_given_away(values: pd.Series, labels: np.ndarray) -> int:
    """How many known frauds have a value that no normal account comes near; 0 if it may be luck."""
    known = labels != UNKNOWN
    values, is_fraud = values[known], labels[known] == FRAUD
    frauds, normals = values[is_fraud], values[~is_fraud]
    if isinstance(values.dtype, pd.CategoricalDtype):
        counts = frauds[~frauds.isin(normals)].value_counts()
        apart = counts[counts >= 3].sum()
    else:
        apart = max((frauds > normals.max()).sum(), (frauds < normals.min()).sum())
    if normals.isna().all():
        apart = frauds.notna().sum()
    elif normals.notna().all():
        apart = max(apart, frauds.isna().sum())
    return int(apart) if apart and apart * log(is_fraud.mean()) < CHANCE else 0


def _levels_match(levels: np.ndarray, is_fraud: np.ndarray, slack: float) -> bool:
    """Whether each level holds one class, more exactly than luck would arrange."""
    n, n_fraud = len(is_fraud), int(is_fraud.sum())
    sizes, frauds = np.bincount(levels), np.bincount(levels, is_fraud)
    errors = int(np.minimum(frauds, sizes - frauds).sum())
    if errors > slack * min(n_fraud, n - n_fraud):
        return False
    # Of all ways to place the frauds, at most 2^levels * C(n, errors) fit the levels this well.
    fitting = int(np.count_nonzero(sizes)) * log(2) + _log_choose(n, errors)
    return fitting - _log_choose(n, n_fraud) < CHANCE


def _threshold_errors(numbers: np.ndarray, is_fraud: np.ndarray) -> int:
    """The fewest mistakes that one cut makes, with fraud on either side of it."""
    order = np.argsort(numbers)
    cuts = np.flatnonzero(np.append(np.diff(numbers[order]) != 0, True))
    frauds_below = np.cumsum(is_fraud[order])[cuts]
    normals_above = (~is_fraud).sum() - (cuts + 1 - frauds_below)
    errors = frauds_below + normals_above
    return int(min(errors.min(), len(numbers) - errors.max()))


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
