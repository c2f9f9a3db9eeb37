"""The review loop: each verdict improves the next list.

A Gaussian process predicts the verdict on every node. Before any verdict it follows the detector.
It can learn how much to trust that ranking, even to reverse it; what confirmed frauds look like;
and how much a link to one means.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, ndtri
from scipy.stats import rankdata

from gfdnb._utils.checks import Range
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph
from gfdnb.graph.scaling import make_scaler

# Before any verdict: the chance of fraud, and for the two signs (the detector's score and the
# verdicts next door) what each adds to it, and the variance of that guess.
BASE_RATE, WEIGHTS, DOUBTS = 0.04, np.array([0.04, 0.15]), np.array([0.4, 1.0])
NOISE = 1.2  # the variance of one verdict, beside a kernel that reaches 2.5
CAUTION = 0.3  # a node that is picked counts as this far towards normal until its verdict is in
POOR_RATE, BOTTOM = 0.05, 4  # while verdicts find less fraud than this, some picks are trials
MAX_COLUMNS, MAX_EXAMPLES, SHORTLIST, CHUNK = 64, 600, 400, 4096


class Review:
    """Whom to look at next, given any detector's `scores` and the verdicts so far.

    It reads no label of `graph`. Its state is `verdicts` alone, so their order does not matter.
    """

    def __init__(self, graph: Graph, scores: ArrayLike, seed: int = 0) -> None:
        Range(0, whole=True).check(seed=seed)
        start = np.asarray(scores, dtype=float)
        if start.shape != (graph.n_nodes,) or not np.isfinite(start).all():
            raise ValueError(f"Give one finite score for each of the {graph.n_nodes:,} nodes.")
        self.graph = graph.with_labels(None)
        self._verdicts = np.full(graph.n_nodes, UNKNOWN, dtype=np.int8)
        self._start = ndtri((rankdata(start) - 0.5) / len(start))
        self._points = _describe(self.graph, np.random.default_rng(seed))
        self._lots = np.random.default_rng([seed, 1]).permutation(graph.n_nodes)
        self._update()

    @property
    def verdicts(self) -> np.ndarray:
        """For each node 1 (fraud), 0 (normal) or -1 (not reviewed)."""
        return self._verdicts.copy()

    @property
    def scores(self) -> np.ndarray:
        """1 for a confirmed fraud, 0 for a cleared node, and between them an order for the rest."""
        return np.where(self._verdicts == UNKNOWN, expit(4 * self._expected - 2), self._verdicts)

    def record(self, nodes: ArrayLike, verdicts: ArrayLike) -> None:
        """Learn from a verdict on each node: 1 for fraud, 0 for normal. A later one replaces it."""
        chosen, given = np.atleast_1d(nodes), np.atleast_1d(verdicts)
        if chosen.ndim != 1 or chosen.shape != given.shape:
            raise ValueError(f"Got {chosen.size} nodes and {given.size} verdicts. Give one each.")
        if len(chosen) and chosen.dtype.kind not in "iu":
            raise ValueError(f"Nodes are whole numbers, not {chosen.dtype} values.")
        if len(strays := chosen[(chosen < 0) | (chosen >= self.graph.n_nodes)]):
            raise ValueError(f"There is no node {strays[0]}: they run to {self.graph.n_nodes - 1}.")
        if len(strays := given[~np.isin(given, (NORMAL, FRAUD))]):
            raise ValueError(f"A verdict is 1 (fraud) or 0 (normal), not {strays.tolist()[0]!r}.")
        latest, places = np.unique(chosen[::-1].astype(int), return_index=True)
        self._verdicts[latest] = given[::-1][places]
        self._update()

    def next(self, count: int, among: ArrayLike | None = None) -> np.ndarray:
        """Up to `count` nodes without a verdict, from those that the mask `among` allows."""
        Range(0, whole=True).check(count=count)
        is_open = (self._verdicts == UNKNOWN) & (True if among is None else np.asarray(among, bool))
        ranked = np.flatnonzero(is_open)[np.argsort(-self._expected[is_open], kind="stable")]
        given = self._verdicts[self._verdicts != UNKNOWN]
        if not len(given):
            return ranked[:count]
        trials = self._trials(is_open, count) if given.mean() < POOR_RATE else ranked[:0]
        ranked = ranked[~np.isin(ranked, trials)]
        picks = np.r_[self._spread(ranked[:SHORTLIST], count), ranked[SHORTLIST:]]
        return np.r_[picks[: count - len(trials)], trials]

    def closest_frauds(self, nodes: np.ndarray) -> np.ndarray:
        """For each node the confirmed fraud most like it, or -1 if verdicts speak against it."""
        frauds = self._examples[self._verdicts[self._examples] == FRAUD]
        if not len(frauds):
            return np.full(len(nodes), -1)
        likeness = self._likeness(nodes, frauds)
        is_lifted = self._likeness(nodes, self._examples) @ self._pulls > BASE_RATE
        return np.where(is_lifted, frauds[likeness.argmax(axis=1)], -1)

    def _update(self) -> None:
        is_known, is_fraud = self._verdicts != UNKNOWN, self._verdicts == FRAUD
        rate, adjacency = is_fraud.sum() / max(1, is_known.sum()), self.graph.to_scipy()
        # A hub has some reviewed neighbours in any case, so its own count for less.
        seen = adjacency @ is_known + 1 + self.graph.degree / 50
        next_door = adjacency @ (is_fraud - rate / 2 * is_known) / seen
        self._signs = np.column_stack([self._start, next_door])
        self._expected = BASE_RATE + self._signs @ WEIGHTS
        # Where verdicts are many, a fixed draw of them stands for all, with frauds up to half.
        drawn = self._lots[is_known[self._lots]]
        is_late = is_fraud[drawn] & (is_fraud[drawn].cumsum() > MAX_EXAMPLES // 2)
        priority = np.where(is_late, 2, ~is_fraud[drawn])
        examples = self._examples = np.sort(
            drawn[np.argsort(priority, kind="stable")[:MAX_EXAMPLES]]
        )
        self._inverse = np.linalg.inv(
            self._kernel(examples, examples) + NOISE * np.eye(len(examples))
        )
        self._pulls = self._inverse @ (is_fraud[examples] - self._expected[examples])
        self._expected += self._signs @ (DOUBTS * (self._pulls @ self._signs[examples]))
        for start in range(0, self.graph.n_nodes, CHUNK):
            rows = slice(start, start + CHUNK)
            self._expected[rows] += self._likeness(rows, examples) @ self._pulls.astype(np.float32)

    def _trials(self, is_open: np.ndarray, count: int) -> np.ndarray:
        """A few of the very lowest scores, in case the ranking is upside down; then some by lot."""
        allowed = np.flatnonzero(is_open | (self._verdicts != UNKNOWN))
        bottom = allowed[np.argsort(self._start[allowed], kind="stable")[:BOTTOM]]
        if len(untried := bottom[is_open[bottom]][: count // 5]):
            return untried
        return self._lots[is_open[self._lots]][: count // 20]

    def _spread(self, nodes: np.ndarray, count: int) -> np.ndarray:
        """`nodes` reordered, so that a round does not spend all its reviews on look-alikes."""
        known = self._kernel(nodes, self._examples)
        unknown = self._kernel(nodes, nodes) - known @ self._inverse @ known.T
        expected, picks = self._expected[nodes].copy(), []
        for _ in range(min(count, len(nodes))):
            picks.append(best := expected.argmax())
            pull = unknown[best] / (unknown[best, best] + NOISE)
            expected -= pull * CAUTION * max(expected[best], BASE_RATE / 2)
            unknown -= np.outer(pull, unknown[best])
            expected[best] = -np.inf
        return nodes[picks]

    def _kernel(self, nodes: np.ndarray, others: np.ndarray) -> np.ndarray:
        return self._likeness(nodes, others) + self._signs[nodes] * DOUBTS @ self._signs[others].T

    def _likeness(self, nodes: np.ndarray | slice, others: np.ndarray) -> np.ndarray:
        """A wide bell for broad kinds of node, and a narrow one for near twins."""
        a, b = self._points[nodes], self._points[others]
        wide = 2 * a @ b.T - np.vecdot(a, a)[:, None] - np.vecdot(b, b)
        wide = np.exp(wide.clip(-15, 0))
        return wide * (1.5 + np.square(np.square(wide)))


def _describe(graph: Graph, random: np.random.Generator) -> np.ndarray:
    """Each node's features, their means one and two steps away, and its degree, as one point."""
    x = make_scaler("normal").fit_transform(graph.features)
    if graph.n_features > MAX_COLUMNS:  # a random projection keeps the distances
        x = make_scaler("standard").fit_transform(x) @ random.normal(
            size=(graph.n_features, MAX_COLUMNS)
        )
    near = graph.neighbor_mean(x)
    parts = [x, near, graph.neighbor_mean(near), np.log1p(graph.degree)]
    points = make_scaler("standard").fit_transform(np.column_stack(parts))
    one, other = random.integers(len(points), size=(2, 2000))
    squares = np.square(points[one] - points[other]).sum(axis=1)
    return points / np.float32(np.sqrt(np.median(squares[squares > 0])) if squares.any() else 1)
