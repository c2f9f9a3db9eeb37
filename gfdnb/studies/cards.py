"""Card payments over time, with compromised terminals, stolen cards and thieves who adapt."""

import numpy as np
import pandas as pd

from gfdnb._utils.checks import Range
from gfdnb._utils.messages import unknown
from gfdnb.data.catalogue import TABLES
from gfdnb.data.download import fetch

FIRST_DAY = pd.Timestamp("2025-01-01")
PER_DAY, HAUNTS = 1.2, 8  # a card's payments, and the terminals at which it makes most of them
TERMINAL_DAYS, CARD_DAYS = 25, 12  # how long each stays compromised
THEFT_SIZE = 6.0, 1.5  # times the card's usual amount: at the start, and after a full drift


def simulate_cards(
    n_cards: int = 600, n_days: int = 120, drift: float = 1.0, seed: int = 0
) -> pd.DataFrame:
    """One row a payment, in order of time. `kind` gives the label away, so it is no feature.

    Most payments at a compromised terminal are fraud, and look like any other. Some cards that
    paid there are copied, and later pay larger sums at any terminal and hour. With `drift`, from 0
    to 1, the thieves learn to keep those sums small.
    """
    Range(50, 1_000_000, whole=True).check(n_cards=n_cards)
    Range(1, 1000, whole=True).check(n_days=n_days)
    Range(0, 1).check(drift=drift)
    rng, n = np.random.default_rng(seed), int(n_cards * n_days * PER_DAY)
    n_terminals, usual = n_cards // 2, rng.lognormal(3.5, 0.6, n_cards)
    card = rng.integers(n_cards, size=n)
    haunts = rng.integers(n_terminals, size=(n_cards, HAUNTS))
    terminal = haunts[card, rng.integers(HAUNTS, size=n)]
    terminal = np.where(rng.random(n) < 0.15, rng.integers(n_terminals, size=n), terminal)
    day = rng.integers(n_days, size=n) + rng.normal(14, 4, n) % 24 / 24

    # On any day, one terminal in 2,000 is broken into.
    since = day - (rng.exponential(2000, n_terminals) - TERMINAL_DAYS)[terminal]
    is_skimmed = (since > 0) & (since < TERMINAL_DAYS) & (rng.random(n) < 0.85)
    copied = np.flatnonzero(rng.random(n) < np.where(is_skimmed, 0.04, 0.0002))
    origin = np.repeat(copied, rng.poisson(7, len(copied)))
    stolen_on = day[origin] + 5 + rng.uniform(0, CARD_DAYS, len(origin))
    size = np.interp(drift * stolen_on / n_days, [0, 1], THEFT_SIZE)

    card, day = np.r_[card, card[origin]], np.r_[day, stolen_on]
    amount = usual[card] * np.r_[np.ones(n), size] * rng.lognormal(0, 0.45, len(card))
    kind = np.r_[np.where(is_skimmed, "terminal", "normal"), ["card"] * len(origin)]
    payments = pd.DataFrame(
        {
            "time": FIRST_DAY + pd.to_timedelta((day * 86_400).astype(int), "s"),
            "customer_id": card,
            "terminal_id": np.r_[terminal, rng.integers(n_terminals, size=len(origin))],
            "amount": amount.round(2),
            "is_fraud": (kind != "normal").astype(np.int8),
            "kind": kind,
        }
    )
    payments = payments[day < n_days].sort_values("time", kind="stable", ignore_index=True)
    return payments.reset_index(names="payment_id")


def load_cards(name: str, seed: int = 0) -> tuple[pd.DataFrame, str]:
    """The payments, from the catalogue or "simulated", and whom to credit for them."""
    if name == "simulated":
        return simulate_cards(seed=seed).drop(columns="kind"), "Simulated by gfdnb."
    if name not in TABLES:
        raise unknown("table of payments", name, ["simulated", *TABLES])
    return pd.read_parquet(fetch(TABLES[name])), TABLES[name].provenance.credit
