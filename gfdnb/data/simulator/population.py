"""The simulator's accounts: who they are, and how they behave."""

from dataclasses import dataclass

import numpy as np

KINDS = ("normal", "loner", "ring", "mule")
HONEST, LONER, RING, MULE = range(len(KINDS))
SEGMENTS = ("student", "family", "pensioner", "traveller", "freelancer", "shop")

# A typical month of each segment, in the order above, and the scam that inflates the column.
BEHAVIOR = {
    "card_payments": ((7, 9, 4, 8, 3, 2), 0),
    "transfers_in": ((3, 2, 2, 2, 8, 9), 1),
    "app_logins": ((9, 4, 1, 6, 8, 3), 2),
    "online_purchases": ((8, 7, 1, 3, 4, 2), 0),
    "cash_withdrawals": ((2, 3, 9, 7, 1, 2), 1),
    "night_logins": ((8, 1, 1, 6, 4, 1), 2),
    "refunds": ((3, 5, 2, 2, 1, 8), 0),
    "transfers_out": ((4, 2, 6, 2, 7, 7), 1),
    "new_payees": ((4, 2, 1, 6, 3, 7), 2),
    "declined_payments": ((6, 2, 4, 5, 1, 2), 0),
    "foreign_payments": ((1, 1, 2, 9, 6, 2), 1),
    "bill_payments": ((1, 9, 8, 1, 4, 6), 2),
}
N_SCAMS = 3  # card testing, laundering and account takeover
LAUNDERING = 1
SCAM_SIZE = 14  # what a scam adds to each of its columns when nothing hides it
MULE_SHARE = 0.2  # of the frauds outside rings
MISFIT_SHARE = 0.025  # honest accounts that behave like another segment than their community's
CLUB_SHARE = 0.25  # honest accounts in a tight group: a household, a team, a savings club


@dataclass(frozen=True)
class Population:
    """One entry per account in each array."""

    kind: np.ndarray  # an index into KINDS
    community: np.ndarray  # where it does most of its business
    circle: np.ndarray  # its ring or club, or -1
    activity: np.ndarray  # its expected degree, relative to the mean
    segment: np.ndarray  # whose behaviour it shows: an index into SEGMENTS
    scam: np.ndarray  # which scam it runs, if it is a fraud


def draw_population(
    rng: np.random.Generator, n_nodes: int, fraud_rate: float, ring_share: float, mean_degree: float
) -> Population:
    """Draw the accounts, in an order that says nothing about them."""
    kind = _draw_kinds(rng, n_nodes, fraud_rate, ring_share)
    honest, ring = np.flatnonzero(kind == HONEST), np.flatnonzero(kind == RING)
    n_communities = max(2, int(len(honest) / max(80, 7 * mean_degree)))
    community = rng.integers(n_communities, size=n_nodes)
    community[honest] = rng.permutation(len(honest)) % n_communities

    # A fraud's disguise is a real segment's behaviour, but not that of the people it deals with.
    is_misfit = (kind != HONEST) | (rng.random(n_nodes) < MISFIT_SHARE)
    shift = is_misfit * rng.integers(1, len(SEGMENTS), size=n_nodes)
    segment = (community + shift) % len(SEGMENTS)
    scam = np.where(kind == MULE, LAUNDERING, rng.integers(N_SCAMS, size=n_nodes))

    # Each circle goes by the id of its first member. A ring's members all copy that one.
    circle = np.full(n_nodes, -1)
    circle[ring] = _first_of_group(rng.permutation(ring), mean_degree)
    for trait in (community, segment, scam):
        trait[ring] = trait[circle[ring]]
    club = rng.permutation(honest)[: int(CLUB_SHARE * len(honest))]
    by_community = club[np.argsort(community[club], kind="stable")]
    circle[np.sort(club)] = _first_of_group(by_community, 0.75 * mean_degree)

    activity = np.minimum(1 + rng.pareto(2.0, n_nodes), np.sqrt(n_nodes))
    activity /= activity.mean()
    activity[ring] = 1
    return Population(kind, community, circle, activity, segment, scam)


def draw_features(
    rng: np.random.Generator, people: Population, mimicry: float, n_features: int
) -> tuple[np.ndarray, list[str]]:
    """Each account's monthly averages, (n, n_features), and the names of the columns."""
    behavior = dict(list(BEHAVIOR.items())[:n_features])
    for column in range(len(behavior), n_features):
        habits = np.random.default_rng(column).integers(1, 10, len(SEGMENTS))  # as in every world
        behavior[f"activity_{column}"] = (tuple(habits), column % N_SCAMS)

    n_nodes = len(people.kind)
    exposure = (people.kind != HONEST) * (1 - mimicry) * SCAM_SIZE
    # Some people's months are alike and others' erratic. One script runs all of a ring's accounts.
    steadiness = np.where(people.kind == RING, 40, 8 * rng.lognormal(0, 0.9, n_nodes))
    volume = rng.lognormal(0, 0.15, n_nodes)
    features = np.empty((n_nodes, n_features), dtype=np.float32)
    for column, (typical, scam) in enumerate(behavior.values()):
        expected = np.take(typical, people.segment) + exposure * (people.scam == scam)
        features[:, column] = rng.gamma(steadiness, volume * expected / steadiness).round(2)
    return features, list(behavior)


def _draw_kinds(
    rng: np.random.Generator, n_nodes: int, fraud_rate: float, ring_share: float
) -> np.ndarray:
    n_fraud = round(fraud_rate * n_nodes)
    n_ring = round(ring_share * n_fraud)
    n_mule = round(MULE_SHARE * (n_fraud - n_ring))
    counts = [n_nodes - n_fraud, n_fraud - n_ring - n_mule, n_ring, n_mule]
    return rng.permutation(np.repeat([HONEST, LONER, RING, MULE], counts))


def _first_of_group(members: np.ndarray, size: float) -> np.ndarray:
    """Cut `members` into even runs of about `size`. Returns each one's leader, in order of id."""
    n_groups = max(1, round(len(members) / max(3, size)))
    group = np.arange(len(members)) * n_groups // max(1, len(members))
    return members[np.searchsorted(group, group)][np.argsort(members)]
