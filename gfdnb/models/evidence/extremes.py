"""Values that are extreme for the table or for a node's peers, alone or taken together."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import gen_batches

from gfdnb._utils.threads import in_threads
from gfdnb.graph import Graph
from gfdnb.patterns.chance import rank_surprise, surprise

FEWEST_PEERS, MAX_PEER_GROUPS = 50, 64
EXAMPLES = 256  # ordinary nodes that each one is compared with
Line = tuple[np.ndarray, Callable]  # each node's surprise, and the columns' parts in some nodes'


def extreme_lines(features: np.ndarray, usual: np.ndarray, seed: int) -> dict[str, Line]:
    """Peers are the nodes that one 0/1 column marks, such as a segment."""
    is_flag = ((features == 0) | (features == 1))[usual].all(axis=0)
    flags, logs = features[:, is_flag] == 1, _on_log_scale(features, usual)
    own, peers = _by_column(logs, usual, ~is_flag), np.zeros_like(logs)
    sizes = flags[usual].sum(axis=0)
    for at in np.argsort(-sizes, kind="stable")[:MAX_PEER_GROUPS]:
        if FEWEST_PEERS <= sizes[at] < usual.sum() and not is_flag.all():
            rows = np.flatnonzero(flags[:, at])
            peers[rows] = np.maximum(peers[rows], _by_column(logs[rows], usual[rows], ~is_flag))
    tries = np.log(2 * max(1, np.sum(~is_flag)))  # each column can be high or low

    points = (logs - logs[usual].mean(axis=0)) / logs[usual].std(axis=0).clip(1e-9)
    points[:, is_flag] = flags
    points.clip(min=-4, out=points)  # doing very little is far from all, and harmless
    examples = points[np.random.default_rng(seed).permutation(np.flatnonzero(usual))[:EXAMPLES]]
    nearest = NearestNeighbors(n_neighbors=1 + len(examples) // 10, algorithm="brute").fit(examples)
    found = (nearest.kneighbors(points[rows])[0] for rows in gen_batches(len(points), 50_000))
    distance = np.concatenate([part[:, -max(1, len(examples) // 10) :].mean(1) for part in found])

    return {
        "extreme": (own.max(axis=1) - tries, own.__getitem__),
        "peers": (peers.max(axis=1) - tries - np.log(flags.sum(axis=1) + 1), peers.__getitem__),
        "unusual": (surprise(distance, distance[usual]), lambda nodes: points[nodes] ** 2),
    }


def homophily(graph: Graph, seed: int) -> float:
    """How much closer neighbours are than strangers, as a share of the strangers' distance."""
    random = np.random.default_rng(seed)
    one = random.choice(np.flatnonzero(graph.degree), 4000)
    other = graph.indices[graph.indptr[one] + random.integers(graph.degree[one])]
    ends = np.split(rankdata(graph.features[np.r_[one, other]], axis=0), 2)
    near, far = (np.abs(ends[0] - np.roll(ends[1], shift, axis=0)).mean() for shift in (0, 1))
    return float(1 - near / far) if far else 0.0


def _on_log_scale(features: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """So that ten times as much is one step, in any unit. Near zero the scale is straight."""
    logs = np.array(features, order="F")
    for column in logs.T:
        if len(sizes := np.abs(column[usual & (column != 0)])):
            unit = np.quantile(sizes, 0.5 if column[usual].min() < 0 else 0.01)
            column[:] = np.arcsinh(column / np.float64(unit))
    return logs


def _by_column(logs: np.ndarray, usual: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
    """The surprise of the top and bottom tenth. Having none of something is never far out."""
    found = np.zeros_like(logs, order="F")

    def measure(at: int) -> None:
        column = logs[:, at]
        ordinary = np.sort(column[usual])
        high = column > ordinary[len(ordinary) * 9 // 10]
        low = (column < ordinary[len(ordinary) // 10]) & usual
        found[high, at] = surprise(column[high], ordinary)
        found[low, at] = surprise(-column[low], -ordinary)
        found[low & (column == 0), at] = rank_surprise(np.zeros(1), -ordinary)

    in_threads(measure, np.flatnonzero(is_wanted), len(logs) > 10_000)
    return found
