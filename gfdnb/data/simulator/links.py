"""The simulator's edges: who deals with whom."""

import numpy as np

from gfdnb.data.simulator.population import HONEST, LONER, MULE, RING, Population

STRANGER_SHARE = 0.1  # of an honest account's links, those that leave its community
BATCH = 2_000_000  # links drawn at a time, which bounds the temporaries
MAX_ROUNDS = 30


class Route:
    """One way of making links: each account picks partners from a pool, in its own group."""

    def __init__(
        self, rate: np.ndarray, pool: np.ndarray, group: np.ndarray, activity: np.ndarray
    ) -> None:
        # Members hold tickets in proportion to their activity, and a group's tickets lie side by
        # side, so that a weighted draw is one random position.
        members = np.flatnonzero(pool).astype(np.int32)
        members = members[np.argsort(group[members], kind="stable")]
        held = np.ceil(4 * activity[members]).astype(int)
        sizes = np.bincount(group[members], held, minlength=group.max() + 1).astype(np.int32)
        self.tickets = np.repeat(members, held)
        self.first = (np.cumsum(sizes, dtype=np.int32) - sizes)[group]
        self.size = sizes[group]
        self.rate = (rate * activity * (self.size > 0)).astype(np.float32)

    def draw(self, rng: np.random.Generator, scale: float) -> np.ndarray:
        """Links as keys, lower id * n + higher id: on average `scale` * `rate` per account."""
        n_nodes = len(self.rate)
        pickers = np.repeat(np.arange(n_nodes), rng.poisson(scale * self.rate))
        keys = []
        for batch in np.array_split(pickers, len(pickers) // BATCH + 1):
            offset = (rng.random(len(batch)) * self.size[batch]).astype(np.int32)
            partners = self.tickets[self.first[batch] + offset]
            key = np.minimum(batch, partners) * n_nodes + np.maximum(batch, partners)
            keys.append(key[batch != partners])
        return np.concatenate(keys)


def draw_links(
    rng: np.random.Generator, people: Population, camouflage: float, mean_degree: float
) -> np.ndarray:
    """Distinct pairs of accounts, (m, 2), with m close to n * mean_degree / 2."""
    n_nodes = len(people.kind)
    routes = _routes(people, camouflage)
    total_rate = sum(route.rate.sum(dtype=float) for route in routes)
    wanted = n_nodes * mean_degree / 2
    keys = np.empty(0, dtype=np.int64)
    for _ in range(MAX_ROUNDS):  # some pairs come up twice, so top up until few are missing
        scale = (wanted - len(keys)) / total_rate
        keys = np.concatenate([keys, *(route.draw(rng, scale) for route in routes)])
        keys.sort()
        keys = np.delete(keys, np.flatnonzero(keys[1:] == keys[:-1]))
        if len(keys) >= 0.99 * wanted:
            break
    links = np.empty((len(keys), 2), dtype=np.int32)
    np.divmod(keys, n_nodes, out=(links[:, 0], links[:, 1]), casting="unsafe")
    return links


def draw_channels(rng: np.random.Generator, people: Population, links: np.ndarray) -> np.ndarray:
    """How each pair pays. A few honest pairs use crypto, and most pairs of frauds do."""
    among_frauds, luck = (people.kind[links] != HONEST).all(axis=1), rng.random(len(links))
    is_crypto = luck < np.where(among_frauds, 0.7, 0.03)
    return np.select([is_crypto, luck > 0.75], ["crypto", "transfer"], "card")


def _routes(people: Population, camouflage: float) -> list[Route]:
    """How many links each kind of account starts, and with whom.

    Every kind ends up with a similar degree. Links within a kind count at both ends, but honest
    accounts never seek out a fraud, so a fraud starts twice as many links to them.
    """
    honest, loner, ring, mule = (people.kind == kind for kind in (HONEST, LONER, RING, MULE))
    in_club = honest & (people.circle >= 0)
    outward = honest * np.where(in_club, 0.4, 1) + camouflage * (2 * loner + 0.25 * ring)
    local, far = outward * (1 - STRANGER_SHARE), outward * STRANGER_SHARE
    everyone = np.zeros_like(people.community)
    plans = [
        (local + camouflage * mule, honest, people.community),
        (far + camouflage * mule, honest, everyone),  # mules collect from all over the network
        (0.7 * in_club + 1.5 * ring, in_club | ring, people.circle + 1),
        ((1 - camouflage) * (loner | mule), loner | mule, everyone),
        (0.2 * mule, ring, everyone),
    ]
    return [Route(rate, pool, group, people.activity) for rate, pool, group in plans]
