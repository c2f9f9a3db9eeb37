"""The trees that `Stacked` blends. Like its network, they turn rows into fraud logits."""

from typing import Any

import numpy as np
from scipy.special import logit

from gfdnb._utils.libraries import import_xgboost
from gfdnb._utils.messages import first_line
from gfdnb._utils.threads import n_threads

xgboost = import_xgboost()

BOOSTING_ROUNDS, FOREST_TREES = 150, 40
FOREST_SHRINK = 0.02  # a forest's rates are pulled this far towards the mean, so logits are finite
TOO_WIDE, MAX_COLUMNS, QUICK_COLUMNS = 5000, 1000, 96


def useful_columns(x: np.ndarray, y: np.ndarray, width: int, quick: bool, seed: int) -> np.ndarray:
    """The `width` columns whose classes differ most. If `quick`, those that a few trees use."""
    kept = np.arange(x.shape[1])
    if len(kept) > width:
        gap = (y - y.mean()) @ x / x.std(axis=0).clip(1e-9)
        kept = np.sort(np.argsort(-np.abs(gap), kind="stable")[:width])
    if not quick or len(kept) <= QUICK_COLUMNS:
        return kept
    rows = np.r_[np.flatnonzero(y)[:1000], np.flatnonzero(y == 0)[:2000]]
    settings = {"max_depth": 4, "colsample_bytree": 0.3, "eta": 0.15, "max_bin": 32, "seed": seed}
    sample = xgboost.QuantileDMatrix(x[rows][:, kept], y[rows], max_bin=32)
    gains = xgboost.train(settings, sample, 25).get_score(importance_type="total_gain")
    used = [int(name[1:]) for name in sorted(gains, key=gains.get, reverse=True)]
    return np.sort(kept[used[:QUICK_COLUMNS] or slice(QUICK_COLUMNS)])


def fit_trees(
    x: np.ndarray, y: np.ndarray, rate: float, seed: int, is_quick: bool
) -> list[np.ndarray]:
    """Boosted trees and a random forest, each as the bytes of XGBoost's own format."""
    threads = n_threads()
    # Each class gets half of the bins. By plain quantiles, rare frauds would share one with others.
    balanced = np.where(y, 1 / max(1, y.sum()), 1 / max(1, len(y) - y.sum())) * len(y)
    bins = xgboost.QuantileDMatrix(x, y, weight=balanced, max_bin=64, nthread=threads)
    rows = xgboost.QuantileDMatrix(x, y, ref=bins, max_bin=64, nthread=threads)
    shared = {"objective": "binary:logistic", "base_score": rate, "max_bin": 64, "subsample": 0.7}
    shared |= {"seed": seed, "nthread": threads}
    boosting = {"eta": 0.05, "max_depth": 5, "colsample_bytree": 0.5, "colsample_bynode": 0.4}
    boosting["min_child_weight"] = min(0.3, 10 * rate)  # at the start, a row weighs `rate`
    # Squared error makes each leaf a fraud rate, as in an ordinary forest.
    forest = {"objective": "reg:squarederror", "eta": 1, "num_parallel_tree": FOREST_TREES}
    forest |= {"max_depth": 10, "min_child_weight": 2, "lambda": 0}
    forest["colsample_bynode"] = min(0.5, 2 / np.sqrt(x.shape[1]))
    if is_quick:  # fewer, larger steps
        boosting["eta"], forest["num_parallel_tree"] = 0.15, FOREST_TREES // 4
    plans: list[tuple[dict[str, Any], int]] = [
        (boosting, 120 if is_quick else BOOSTING_ROUNDS),
        (forest, 1),
    ]
    return [
        np.frombuffer(xgboost.train(shared | settings, rows, rounds).save_raw(), dtype=np.uint8)
        for settings, rounds in plans
    ]


class Boosted:
    def __init__(self, stored: np.ndarray, rate: float = 0.0) -> None:
        try:
            self.rate, self.trees = rate, xgboost.Booster(model_file=bytearray(stored))
        except xgboost.core.XGBoostError as error:
            raise ValueError(f"The model's trees are damaged: {first_line(error)}") from None
        self.trees.set_param({"nthread": n_threads()})

    def logits(self, x: np.ndarray) -> np.ndarray:
        return self._link(self.trees.inplace_predict(x, predict_type="margin"))

    def contributions(self, x: np.ndarray) -> np.ndarray:
        """Each row's logit, shared among the columns along the trees' paths."""
        rows = xgboost.DMatrix(x, nthread=n_threads())
        parts = self.trees.predict(rows, pred_contribs=True, approx_contribs=True)
        total, usual = parts.sum(axis=1), parts[:, -1]
        rise = self._link(total) - self._link(usual)
        slope = np.divide(rise, total - usual, out=np.zeros_like(rise), where=total != usual)
        return parts[:, :-1] * slope[:, None]

    def _link(self, total: np.ndarray) -> np.ndarray:
        return total


class Forest(Boosted):
    def _link(self, total: np.ndarray) -> np.ndarray:
        return logit((1 - FOREST_SHRINK) * total.clip(0, 1) + FOREST_SHRINK * self.rate)
