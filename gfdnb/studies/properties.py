"""Search for counter-examples to the four properties of HUGE's Table 1.

A search tries every pair of small whole-number vectors. A counter-example refutes a property;
finding none is evidence, not proof. A measure compares two matrices row by row, as those of
`gfdnb.heterophily` do.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from gfdnb._utils.messages import unknown
from gfdnb.graph import Graph
from gfdnb.graph.scaling import make_scaler

Measure = Callable[[np.ndarray, np.ndarray], np.ndarray]
Pairs = np.ndarray  # (2, pairs, features): the vectors a, then the vectors b
VALUES = range(-4, 5)
TOLERANCE = 1e-5
ROUNDING = 1e-14


class Counterexample(NamedTuple):
    """Two pairs of vectors, and the measure's values for them, which break a property."""

    before: Pairs
    after: Pairs
    value_before: float
    value_after: float

    def __str__(self) -> str:
        return (
            f"{_call(self.before)} = {self.value_before:.3g}, "
            f"and {_call(self.after)} = {self.value_after:.3g}"
        )


def boundedness(measure: Measure, pairs: Pairs) -> Counterexample | None:
    """Broken if the measure's largest size still grows when huge vectors get a million times so."""
    a, b = pairs
    before = np.concatenate([1e6 * pairs, [1e6 * a, b]], axis=1)
    after = np.concatenate([1e12 * pairs, [1e12 * a, b]], axis=1)
    growth = np.abs(measure(*after)) - np.abs(measure(*before)).max()
    return _worst(measure, before, after, growth, growth > 0.01)


def minimal_agreement(measure: Measure, pairs: Pairs) -> Counterexample | None:
    """Broken if different vectors reach the lowest value, or if equal ones do not."""
    values = measure(*pairs)
    is_equal = (pairs[0] == pairs[1]).all(axis=1)
    is_lowest = values <= values.min() + TOLERANCE
    lowest = np.broadcast_to(pairs[:, [is_lowest.argmax()]], pairs.shape)
    before = np.where(is_equal[:, None], lowest, pairs[[0, 0]])
    return _worst(measure, before, pairs, np.zeros(len(values)), is_equal != is_lowest)


def monotonicity(measure: Measure, pairs: Pairs) -> Counterexample | None:
    """Broken if the measure fails to rise when a feature of a moves one step further from b."""
    steps = np.sign(pairs[0] - pairs[1])
    pair, feature = steps.nonzero()
    before, after = pairs[:, pair], pairs[:, pair].copy()
    after[0, np.arange(len(pair)), feature] += steps[pair, feature]
    values = measure(*before)
    fall, headroom = values - measure(*after), values.max() - values
    # 1 - exp(-d²) rises for ever, but so slowly in the end that rounding hides it.
    creeps_up = ((headroom > ROUNDING) & (headroom < TOLERANCE)).any()
    is_hidden = creeps_up & (headroom < ROUNDING) & (fall < ROUNDING)
    return _worst(measure, before, after, fall, (fall >= 0) & ~is_hidden)


def equal_attribute_tolerance(measure: Measure, pairs: Pairs) -> Counterexample | None:
    """Broken if the measure changes when both vectors gain the same extra feature."""
    before = np.tile(pairs, (1, 3, 1))
    extra = np.repeat([0, 1, 5], pairs.shape[1])
    after = np.dstack([before, [extra, extra]])
    change = np.abs(measure(*after) - measure(*before))
    return _worst(measure, before, after, change, change > TOLERANCE)


PROPERTIES = {
    "boundedness": boundedness,
    "minimal agreement": minimal_agreement,
    "monotonicity": monotonicity,
    "equal attribute tolerance": equal_attribute_tolerance,
}
# Table 1 as published. It ticks HALO's monotonicity with a star: "under relaxed constraints".
PUBLISHED = pd.DataFrame.from_dict(
    {
        "halo": [True, True, True, True],
        "euclidean": [False, True, True, True],
        "cosine": [True, False, False, False],
        "ahr": [True, True, False, False],
    },
    orient="index",
    columns=list(PROPERTIES),
)


def small_pairs(values: Iterable[float] = VALUES) -> Pairs:
    """Every pair of non-zero vectors of two features drawn from `values`, the simplest first."""
    vectors = [vector for vector in product(values, repeat=2) if any(vector)]
    pairs = np.array(list(product(vectors, repeat=2)), dtype=float)
    order = np.lexsort((np.abs(pairs).sum(axis=(1, 2)), (pairs < 0).sum(axis=(1, 2))))
    return pairs[order].swapaxes(0, 1)


def counterexample(
    measure: Measure, name: str, values: Iterable[float] = VALUES
) -> Counterexample | None:
    """The clearest case in which `measure` breaks the property `name`, or None."""
    if name not in PROPERTIES:
        raise unknown("property", name, PROPERTIES)
    return PROPERTIES[name](measure, small_pairs(values))


def property_table(measures: Mapping[str, Measure]) -> pd.DataFrame:
    """Measures by properties: True where the search finds no counter-example."""
    pairs = small_pairs()
    rows = [
        {name: search(measure, pairs) is None for name, search in PROPERTIES.items()}
        for measure in measures.values()
    ]
    return pd.DataFrame(rows, index=list(measures))


def after_row_scaling(measure: Measure) -> Measure:
    """`measure` as HUGE applies it: to rows that were first divided by their sums."""
    scale = make_scaler("rows").transform
    return lambda a, b: measure(scale(a).astype(float), scale(b).astype(float))


def edge_pairs(graph: Graph, scaling: str = "none", size: int = 5000, seed: int = 0) -> Pairs:
    """The features at the two ends of up to `size` random edges, less those with equal ends."""
    features = make_scaler(scaling).fit_transform(graph.features)
    edges = np.random.default_rng(seed).choice(graph.edges, min(size, graph.n_edges), replace=False)
    pairs = features[edges.T].astype(float)
    return pairs[:, (pairs[0] != pairs[1]).any(axis=1)]


def _worst(
    measure: Measure, before: Pairs, after: Pairs, severity: np.ndarray, is_broken: np.ndarray
) -> Counterexample | None:
    """Of the most severe cases the first, which is the simplest."""
    if not is_broken.any():
        return None
    case = np.where(is_broken, severity.round(2), -np.inf).argmax()
    first, second = (float(measure(*pairs[:, [case]])[0]) for pairs in (before, after))
    return Counterexample(before[:, case], after[:, case], first, second)


def _call(pair: Pairs) -> str:
    a, b = (", ".join(f"{value:g}" for value in vector) for vector in pair)
    return f"h([{a}], [{b}])"
