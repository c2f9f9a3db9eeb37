"""The simulator's payments: who pays whom along each edge, how much, and when.

Each sign of fraud is a tendency that some honest accounts share, so that none is proof.
"""

import numpy as np
from scipy.special import expit

from gfdnb.graph import FRAUD, Graph

PAYMENTS_PER_LINK = 5 / 3  # ten payments per account at the default degree
FIRST_DAY, N_DAYS = np.datetime64("2025-01-01T00:00:00"), 30
HOUR, DAY = 3600, 24 * 3600
BUSY_SHARE = 0.15  # honest accounts with a busy spell of their own: a holiday, a house move
SPELL_DAYS = 3
ROUND_SHARE = 0.08  # everyday payments of a round sum, such as rent
NEW_SHARE = 0.15, 0.45  # honest and fraudulent accounts opened within the last year


def draw_payments(rng: np.random.Generator, graph: Graph, mimicry: float) -> dict[str, np.ndarray]:
    """One month in which every edge of `graph` carries a payment or more, in order of time."""
    edges = graph.edges
    repeats = rng.geometric(1 / PAYMENTS_PER_LINK, len(edges))
    payer, payee = _directions(rng, graph, *np.repeat(edges, repeats, axis=0).T)
    is_fraud = graph.labels == FRAUD
    # The better a fraud's mimicry, the more of its payments look like anyone's.
    is_telling = rng.random(len(payer)) < 1 - 0.75 * mimicry
    amount = _amounts(rng, graph.n_nodes, payer, is_telling & is_fraud[payer] & is_fraud[payee])
    seconds = _seconds(rng, is_fraud, payer, payee, is_telling)
    order = np.argsort(seconds, kind="stable")
    time = FIRST_DAY + seconds[order].astype("timedelta64[s]")
    return {"payer": payer[order], "payee": payee[order], "amount": amount[order], "time": time}


def draw_opening_days(rng: np.random.Generator, graph: Graph) -> np.ndarray:
    """Fraudulent accounts are more often new, but many are old ones that were taken over."""
    is_new = rng.random(graph.n_nodes) < np.take(NEW_SHARE, graph.labels)
    age = rng.integers(np.where(is_new, 1, 365), np.where(is_new, 365, 3650))
    return FIRST_DAY - age.astype("timedelta64[D]")


def _directions(
    rng: np.random.Generator, graph: Graph, one: np.ndarray, other: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Shops and frauds draw money in. Mules collect it from victims and pay other frauds."""
    is_fraud, is_mule = graph.labels == FRAUD, graph.node_data["kind"] == "mule"
    is_shop = graph.node_data["segment"] == "shop"
    pull = rng.normal(0, 0.7, graph.n_nodes) + 1.5 * (is_shop | is_mule) + 0.7 * is_fraud
    backwards = rng.random(len(one)) < expit(pull[one] - pull[other])
    is_handover = is_fraud[one] & is_fraud[other] & (is_mule[one] != is_mule[other])
    backwards = np.where(is_handover, is_mule[other], backwards)
    return np.where(backwards, other, one), np.where(backwards, one, other)


def _amounts(
    rng: np.random.Generator, n_nodes: int, payer: np.ndarray, is_proceeds: np.ndarray
) -> np.ndarray:
    """Amounts follow the payer's means. Proceeds move between frauds in larger, rounder sums."""
    amount = 1 + rng.lognormal(3.5, 0.5, n_nodes)[payer] * rng.lognormal(0, 0.9, len(payer))
    amount[is_proceeds] *= 3
    is_round = rng.random(len(payer)) < np.where(is_proceeds, 0.6, ROUND_SHARE)
    amount[is_round] = 50 * np.ceil(amount[is_round] / 50)
    return amount.round(2)


def _seconds(
    rng: np.random.Generator,
    is_fraud: np.ndarray,
    payer: np.ndarray,
    payee: np.ndarray,
    is_telling: np.ndarray,
) -> np.ndarray:
    """Most payments fall in the daytime, on any day. A fraud works in a spell, at all hours."""
    has_spell = is_fraud | (rng.random(len(is_fraud)) < BUSY_SHARE)
    spell_start = rng.integers(N_DAYS - SPELL_DAYS + 1, size=len(is_fraud))
    driver = np.where(is_fraud[payee] & ~is_fraud[payer], payee, payer)
    day = rng.integers(N_DAYS, size=len(payer))
    in_spell = np.flatnonzero(is_telling & has_spell[driver])
    day[in_spell] = spell_start[driver[in_spell]] + rng.integers(SPELL_DAYS, size=len(in_spell))
    hours_spread = np.where(is_telling & is_fraud[driver], 12, 4)
    return day * DAY + (HOUR * rng.normal(14, hours_spread)).astype(np.int64) % DAY
