"""Trees that score a payment from what was known at its time, and the history that they read."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from gfdnb.graph import FRAUD, NORMAL, UNKNOWN
from gfdnb.models.saving import save_model
from gfdnb.models.stacked.learners import Boosted, xgboost
from gfdnb.scoring.fitting import MIN_LABELS
from gfdnb.scoring.payments.signals import Signal
from gfdnb.scoring.timing import Timing
from gfdnb.tables.attributes import Features
from gfdnb.tables.columns import Column
from gfdnb.tables.ledger import Ledger
from gfdnb.tables.schema import Schema

ROUNDS = 200
TREES = {"objective": "binary:logistic", "eta": 0.05, "max_depth": 4, "subsample": 0.8}
TREES |= {"colsample_bynode": 0.3, "min_child_weight": 1}
MAX_FRAUDS = 15_000  # that a fit learns from
NORMALS_BY_FRAUDS = (0, 300, 7500, MAX_FRAUDS), (3000, 30_000, 30_000, 60_000)
BINNED = 5000  # the rows of each class from which the bins are cut
PRIOR = -7  # the log-odds of fraud before any label; a payment's surprise is added to them
CHUNK = 20_000


@dataclass
class Inputs:
    """For each payment, its parties' past and its own columns."""

    signals: dict[Signal, np.ndarray]
    own: Features

    def matrix(self, rows: np.ndarray, stage: Stage) -> np.ndarray:
        parts, columns = [self.signals[name][rows] for name in stage.signals], stage.columns
        parts += [x for c in columns for x in c.encode(self.own.values[c.name].iloc[rows]).T]
        return np.array(parts).clip(-1e30, 1e30).T.copy()


@dataclass
class Stage:
    """What scores the payments from `start` until the next stage. Without trees, their surprise."""

    start: float = -np.inf
    trees: np.ndarray | None = None
    offset: float = PRIOR
    signals: list[Signal] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)

    @classmethod
    def fit(
        cls, start: float, inputs: Inputs, frauds: np.ndarray, normals: np.ndarray, seed: int
    ) -> Stage:
        """Learn from a sample of each class. The offset undoes what sampling does to the odds."""
        if min(len(frauds), len(normals)) < MIN_LABELS:
            return cls(start)
        random = np.random.default_rng(seed)
        odds, frauds = len(frauds) / len(normals), random.permutation(frauds)[:MAX_FRAUDS]
        normals = random.permutation(normals)[: round(np.interp(len(frauds), *NORMALS_BY_FRAUDS))]
        rows = np.r_[frauds, normals]
        # What never varies in the sample is left out, so that nothing later can change the trees.
        signals = [name for name, values in inputs.signals.items() if _varies(values[rows])]
        columns = [
            Column.learn(column.name, column.kind, values, column.derived, flag=True)
            for column in inputs.own.columns
            if (values := inputs.own.values[column.name].iloc[rows]).nunique(dropna=False) > 1
        ]
        if not columns and not signals:
            return cls(start)
        stage = cls(start, None, float(np.log(odds * len(normals) / len(frauds))), signals, columns)
        x, y = inputs.matrix(rows, stage), np.arange(len(rows)) < len(frauds)
        # Each class gets half of the bins. By plain quantiles, rare frauds would share one.
        few = np.r_[np.flatnonzero(y)[:BINNED], np.flatnonzero(~y)[:BINNED]]
        balanced = len(few) / np.bincount(y[few])[y[few].astype(int)]
        bins = xgboost.QuantileDMatrix(x[few], weight=balanced, max_bin=128)
        sample = xgboost.QuantileDMatrix(x, y, ref=bins, max_bin=128)
        settings = TREES | {"max_bin": 128, "seed": seed % 2**31}
        trees = np.frombuffer(xgboost.train(settings, sample, ROUNDS).save_raw(), dtype=np.uint8)
        return replace(stage, trees=trees)

    def score(self, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        if self.trees is None:
            return expit(self.offset + self.explain(inputs, rows).to_numpy(float).sum(axis=1))
        trees, chunks = Boosted(self.trees), np.array_split(rows, 1 + len(rows) // CHUNK)
        margins = [trees.logits(inputs.matrix(chunk, self)) for chunk in chunks]
        return expit(np.concatenate(margins, dtype=float) + self.offset)

    def explain(self, inputs: Inputs, rows: np.ndarray) -> pd.DataFrame:
        """What each (view, topic) adds to the log-odds of each of `rows`."""
        if self.trees is None:
            names = [name for name in inputs.signals if name.measure == "surprise"]
            parts = np.nan_to_num([inputs.signals[name][rows] for name in names])
            topics = [name[:2] for name in names]
        else:
            parts = Boosted(self.trees).contributions(inputs.matrix(rows, self)).T
            topics = [name[:2] for name in self.signals]
            topics += [("own", column.name) for column in self.columns for _ in column.features]
        index = pd.MultiIndex.from_tuples(topics, names=["view", "topic"])
        table = pd.DataFrame(parts.reshape(len(topics), len(rows)), index, rows)
        return table.groupby(level=["view", "topic"]).sum().T


@dataclass(repr=False)
class PaymentModel:
    """What `score_tables` fits and saves with ``rank="payments"``."""

    schema: Schema
    timing: Timing
    history: pd.DataFrame | None = None
    stages: list[Stage] = field(default_factory=list)
    threshold: float = 1.0  # the score that raises an alert where there is no budget
    budget: int | None = None

    def remembering(self, ledger: Ledger) -> PaymentModel:
        """A copy that also knows these payments and verdicts. A payment met again counts once."""
        rows = pd.concat([self.history, ledger.rows])
        labels = rows.label[rows.label != UNKNOWN]
        # A verdict outranks a remembered label, and that a blank which only counts as normal.
        labels = pd.concat([ledger.verdicts, labels])
        rows = rows[~rows.index.duplicated("last")]
        rows["label"] = labels[~labels.index.duplicated()].reindex(rows.index, fill_value=UNKNOWN)
        return replace(self, history=rows.iloc[np.lexsort((rows.index, rows.time))])

    def fit_stage(self, start: float, inputs: Inputs, rows: pd.DataFrame, seed: int) -> Stage:
        """Learn from the labels that had arrived by `start`. `rows` are in order of time."""
        time = rows.time.to_numpy()
        rows = rows[self.timing.has_arrived(time, start) & (time >= self.timing.train_from)]
        frauds, normals = (rows.index[rows.label == y].to_numpy() for y in (FRAUD, NORMAL))
        return Stage.fit(start, inputs, frauds, normals, seed)

    def by_stage(self, time: pd.Series) -> list[tuple[Stage, np.ndarray]]:
        """Each stage, with the index of those payments that fall to it."""
        starts = self.timing.ticks(np.array([stage.start for stage in self.stages]))
        numbers = np.searchsorted(starts, self.timing.ticks(time.to_numpy()), side="right") - 1
        return [(self.stages[n], time.index[numbers == n].to_numpy()) for n in np.unique(numbers)]

    def save(self, path: str | Path) -> None:
        """Write one file, which `gfdnb.load_model` and ``--model`` read."""
        assert self.history is not None
        stages = [
            vars(stage) | {"columns": [column.to_json() for column in stage.columns]}
            for stage in self.stages
        ]
        history = {name: x.to_numpy() for name, x in self.history.reset_index(names="id").items()}
        parts = {"schema": self.schema.to_json(), "timing": asdict(self.timing)}
        save_model(None, path, vars(self) | parts | {"history": history, "stages": stages})

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> PaymentModel:
        stages = [Stage(**stage) for stage in saved["stages"]]
        for stage, stored in zip(stages, saved["stages"], strict=True):
            stage.signals = [Signal(*name) for name in stored["signals"]]
            stage.columns = list(map(Column.from_json, stored["columns"]))
        history = pd.DataFrame(saved["history"]).set_index("id").rename_axis(None)
        schema, timing = Schema.from_json(saved["schema"]), Timing(**saved["timing"])
        return cls(schema, timing, history, stages, float(saved["threshold"]), saved["budget"])


def _varies(values: np.ndarray) -> bool:
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))
