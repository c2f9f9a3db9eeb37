"""Schemes that are planted among a month's payments: flows, circles and device farms."""

import numpy as np
import pandas as pd

from gfdnb.data.simulator.payments import DAY, FIRST_DAY, HOUR, N_DAYS

# The accounts in each kind of scheme, and who pays whom in each of its stages.
SCHEMES = {
    "cycle": (4, [[(0, 1)], [(1, 2)], [(2, 3)], [(3, 0)]]),
    "chain": (7, [[(step, step + 1)] for step in range(6)]),
    "split": (7, [[(0, leg) for leg in range(1, 6)], [(leg, 6) for leg in range(1, 6)]]),
    "circle": (5, [[(a, b) for a in range(5) for b in range(5) if a != b]] * 8),
    "farm": (10, []),
}
HOUSEHOLDS = {1: 0.85, 2: 0.12, 3: 0.02, 4: 0.01}  # the share of devices that so many people use
NO_DEVICE = 0.1  # of the accounts show the stand-in 0


def plant(
    rng: np.random.Generator, accounts: pd.DataFrame, payments: pd.DataFrame, count: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give every account a device, and turn honest ones into `count` schemes of each kind."""
    free = accounts.segment[accounts.is_fraud == 0].sample(frac=1, random_state=rng)
    if (needed := count * sum(size for size, _ in SCHEMES.values())) > len(free) / 2:
        raise ValueError(f"schemes={count} takes {needed} accounts. Simulate at least twice that.")
    users = rng.choice(list(HOUSEHOLDS), len(accounts), p=list(HOUSEHOLDS.values()))
    device = rng.permutation(np.repeat(10_001 + np.arange(len(users)), users)[: len(users)])
    accounts, rows = accounts.assign(device=device * (rng.random(len(users)) > NO_DEVICE)), []
    for number in range(1, count + 1):
        for kind, (size, stages) in SCHEMES.items():
            # Accomplices are of one segment, so dealing with each other makes none look odd.
            members = free.ne(free.iloc[0]).sort_values(kind="stable").index[:size]
            free = free.drop(members)
            accounts.loc[members, ["is_fraud", "kind"]] = 1, f"{kind} {number}"
            if kind == "farm":
                accounts.loc[members, "device"] = device.max() + number
            ids, when = accounts.account_id[members].tolist(), rng.integers((N_DAYS - 1) * DAY)
            sums = rng.lognormal(4.5, 0.6, size**2)
            for pairs in stages:
                # A flow keeps its sums, less a cut, and moves on within hours. A circle just pays.
                sums *= rng.uniform(0.97, 0.995)
                for (payer, payee), amount in zip(pairs, sums, strict=False):
                    at = when + rng.integers(HOUR)
                    if kind == "circle":
                        amount, at = rng.lognormal(3.5, 1), rng.integers(N_DAYS * DAY)
                    rows.append((ids[payer], ids[payee], round(amount, 2), at))
                when += 2 * HOUR
    planted = pd.DataFrame(rows, columns=payments.columns[:4])
    planted["time"] = FIRST_DAY + planted.time.to_numpy("timedelta64[s]")
    return accounts, pd.concat([payments, planted]).sort_values("time", ignore_index=True)
