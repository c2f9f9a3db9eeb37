"""Tables of card payments by name, for lesson 17."""

import pandas as pd

from gfdnb._utils.messages import unknown
from gfdnb.data.catalogue import TABLES
from gfdnb.data.download import fetch
from gfdnb.data.simulator.cards import simulate_cards


def load_cards(name: str, seed: int = 0) -> tuple[pd.DataFrame, str]:
    """The payments, from the catalogue or "simulated", and whom to credit for them."""
    if name == "simulated":
        return simulate_cards(seed=seed).drop(columns="kind"), "Simulated by gfdnb."
    if name not in TABLES:
        raise unknown("table of payments", name, ["simulated", *TABLES])
    return pd.read_parquet(fetch(TABLES[name])), TABLES[name].provenance.credit
