"""Accounts that share a partner, or deal directly, and look more alike than chance allows.

Among 1,000 customers of an exchange some will be twins, and among three of a small one none
should be. So a tie's chance is that of the likeness, times the accounts that were compared.
"""

import numba
import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree

from gfdnb.patterns.activity import Activity, Finding, Group, components, members_of
from gfdnb.patterns.chance import bar, rank_spans, rank_surprise, together

TIE = 2.0  # the surprise that ties two accounts; much less, and chance ties join everyone up
SMALLEST = 4  # a family may well open its accounts together
NEXT = 4  # a partner's accounts are sorted by one trait, and each is compared with the next few
MAX_TRAITS = 16
PAIRS, STEPS = 200_000, 16  # drawn to learn what is ordinary; steps of the table, for each unit


def find_lookalikes(activity: Activity) -> Finding:
    accounts, n_accounts = np.flatnonzero(activity.usual), len(activity.usual)
    traits = activity.traits[accounts]
    variety = np.array([len(np.unique(column)) for column in traits.T], dtype=int)
    finest = np.argsort(-variety, kind="stable")[: min(MAX_TRAITS, np.sum(variety > 2))]
    if not len(finest):
        return Finding(np.zeros(n_accounts), [])
    order = np.argsort(traits[:, finest[0]], kind="stable")
    accounts, traits = accounts[order], traits[order][:, finest]
    # The stretch of ranks that each value takes up: a common value makes nobody alike.
    spans = np.empty((len(accounts), 2, len(finest)), dtype=np.float32)
    for at, column in enumerate(traits.T):
        spans[:, :, at] = rank_spans(column) / len(accounts)
    lists = activity.dealings[accounts].T.tocsr()  # for each partner, its accounts in that order
    place = np.full(n_accounts, -1)
    place[accounts] = np.arange(len(accounts))
    n_lists = np.bincount(lists[np.diff(lists.indptr) > 1].indices, minlength=len(accounts))
    scale, tries = _scale(spans, lists), np.log(n_lists.clip(1))
    best, found = _compare(lists.indptr, lists.indices, place, spans, scale, tries)
    line = np.zeros(n_accounts)
    line[accounts] = best

    one, other, weight = np.array(found).reshape(-1, 3).T
    ties = _strongest(n_accounts, accounts[one.astype(int)], accounts[other.astype(int)], weight)
    ring = _communities(ties, activity.crowd)
    ties.data *= ring[ties.row] == ring[ties.col]
    tree = minimum_spanning_tree(-ties.tocsr()).tocoo()  # the fewest ties that hold each together
    size = np.bincount(ring)
    total = np.bincount(ring[tree.row], -tree.data, len(size))
    whole = (together(total, size - 1) * (size >= SMALLEST))[ring]
    line = np.maximum(line, whole)
    groups = [
        Group("look-alikes", members, whole[members[0]], f"{len(members):,} nodes look alike")
        for members in members_of(ring, whole >= bar(line[accounts]))
    ]
    return Finding(line, groups)


def _scale(spans: np.ndarray, lists: sp.csr_array) -> np.ndarray:
    """The surprise of each step of likeness, judged by random pairs of accounts."""
    random, sizes = np.random.default_rng(0), np.diff(lists.indptr)
    steps = np.arange(STEPS * spans.shape[2] * np.log(len(spans)) + 2) / STEPS
    strangers = _likenesses(spans, *_two_of(np.full(PAIRS, len(spans)), random))
    scale = rank_surprise(steps, strangers)
    if not (pairs := sizes * (sizes - 1.0)).any():
        return scale
    # Where accounts with a partner in common are alike as a rule, likeness means that much less.
    partner = np.searchsorted(pairs.cumsum(), random.random(PAIRS // 10) * pairs.sum(), "right")
    ends = lists.indices[lists.indptr[partner] + _two_of(sizes[partner], random)].astype(int)
    half, quarter = np.interp(np.quantile(_likenesses(spans, *ends), [0.5, 0.75]), steps, scale)
    return np.minimum(scale, np.log(2) * (1 + (scale - half) / max(quarter - half, np.log(2))))


def _two_of(sizes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    first = random.integers(sizes)
    return np.stack([first, (first + random.integers(1, sizes)) % sizes])


def _strongest(n: int, one: np.ndarray, other: np.ndarray, weight: np.ndarray) -> sp.coo_array:
    """Each pair once, with its highest weight. A weak tie to a close twin is mere chance."""
    best = np.zeros(n)
    np.maximum.at(best, np.r_[one, other], np.r_[weight, weight])
    order = np.flatnonzero(3 * weight >= np.maximum(best[one], best[other]))
    order = order[np.argsort(-weight[order], kind="stable")]
    low, high = np.minimum(one, other)[order], np.maximum(one, other)[order]
    kept = np.unique(low * n + high, return_index=True)[1]
    return sp.coo_array((weight[order][kept], (low[kept], high[kept])), shape=(n, n))


def _communities(ties: sp.coo_array, crowd: int) -> np.ndarray:
    """The components, with any that is too large to be one group split by the Louvain method."""
    ring, rows = components(ties.shape[0], ties.row, ties.col), ties.tocsr()
    for members in members_of(ring, np.bincount(ring)[ring] > crowd):
        import networkx as nx

        network = nx.from_scipy_sparse_array(rows[members][:, members])
        for number, part in enumerate(
            nx.community.louvain_communities(network, seed=0), ring.max() + 1
        ):
            ring[members[list(part)]] = number
    return ring


@numba.njit(cache=True, nogil=True)
def _likeness(one: np.ndarray, other: np.ndarray) -> float:
    """Minus the log of the share of accounts that lie between two, added up over the traits."""
    between = 1.0
    for trait in range(one.shape[1]):
        between *= max(one[1, trait], other[1, trait]) - min(one[0, trait], other[0, trait])
    return -np.log(between)


@numba.njit(cache=True, nogil=True)
def _likenesses(spans: np.ndarray, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.array([_likeness(spans[ones[at]], spans[others[at]]) for at in range(len(ones))])


@numba.njit(cache=True, nogil=True)
def _compare(
    starts: np.ndarray,
    listed: np.ndarray,
    place: np.ndarray,
    spans: np.ndarray,
    scale: np.ndarray,
    tries: np.ndarray,
) -> tuple[np.ndarray, list[tuple[int, int, float]]]:
    """Each account's most surprising likeness, and the pairs that make a tie."""
    best, last_tied_by, ties = np.zeros(len(spans)), np.full(len(spans), -1), []
    for partner in range(len(place)):
        first, end = starts[partner], starts[partner + 1]
        compared = np.log(max(end - first - 1, 1))
        for entry in range(first, end):
            one = listed[entry]
            for later in range(entry, min(entry + 1 + NEXT, end)):
                other = place[partner] if later == entry else listed[later]  # first, the partner
                if other < 0:
                    continue
                step = min(int(STEPS * _likeness(spans[one], spans[other])), len(scale) - 1)
                tie = here = scale[step] - compared
                # An account has a try at each partner. A third twin at the same one is no new try.
                if last_tied_by[one] != partner:
                    tie -= (tries[one] + tries[other]) / 2
                if here >= 2 * TIE:
                    last_tied_by[other] = partner
                best[one], best[other] = max(best[one], tie), max(best[other], tie)
                if tie >= TIE:
                    ties.append((one, other, tie))
    return best, ties
