"""The capstone: a simulated payment network for each student, and its answers for the teacher."""

import hashlib
import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from gfdnb._utils.paths import atomic_write
from gfdnb.data.simulator import simulate, simulate_tables
lazy from gfdnb.models.baselines.controls import Halo

BRIEF = """# Capstone: find the fraud

This payment network is yours alone. It holds {frauds} frauds that nobody has found yet, and your
investigators have time for {frauds} alerts.

| File | One row for each | Columns |
|---|---|---|
| `accounts.csv` | account | `account_id`, its segment, opening day and activity, and `review` |
| `payments.csv` | payment | `payer`, `payee`, `amount`, `time` |

`review` is 1 for a confirmed fraud, 0 for an account that was cleared, and blank for an account
that nobody has looked at.

## Hand in

1. `alerts.csv`: a column `account_id`, most suspicious first. Reviewed accounts are skipped, and
   the first {frauds} of the rest are your alerts. Other columns are allowed.
2. A page that says what you tried, which simple baseline you compared it with, how many frauds
   you expect to have caught, and which kind of fraud you expect to have missed. If you found a
   group that works together, describe it.

Lesson 16 shows how to turn such tables into a graph, 17 how to test a model on what came later, 18
how to find groups, and 19 how to learn from the reviews when there are few.
"""


@dataclass(frozen=True)
class Settings:
    """What all the graphs of a class share. The seed is too long to find by trying."""

    seed: int = field(default_factory=lambda: secrets.randbits(128))
    accounts: int = 3000
    reviewed: float = 0.2

    def __post_init__(self) -> None:
        if not 200 <= self.accounts <= 1_000_000:
            raise ValueError(f"--accounts must be from 200 to 1,000,000, not {self.accounts}.")
        if not 0 <= self.reviewed <= 0.8:
            raise ValueError(f"--reviewed must be a share from 0 to 0.8, not {self.reviewed}.")


def deal(students: Sequence[str], out: Path, **settings: float | None) -> list[str]:
    """Write students/NAME/ and answers/NAME.csv into `out`, and return the names that are new.

    A second call with the same folder adds students under the first call's `Settings`.
    """
    answers = out / "answers"
    earlier = [path.stem for path in answers.glob("*.csv")]
    new = [student for student in students if student not in earlier]
    _check_names([*earlier, *new])
    shared = _settings(answers / "settings.json", settings)
    for student in new:
        accounts, payments, truth = _world(student, shared)
        folder = out / "students" / student
        folder.mkdir(parents=True, exist_ok=True)
        accounts.to_csv(folder / "accounts.csv", index=False)
        payments.to_csv(folder / "payments.csv", index=False)
        hidden = truth.is_fraud[~truth.reviewed].sum()
        (folder / "README.md").write_text(BRIEF.format(frauds=hidden), encoding="utf-8")
        with atomic_write(answers / f"{student}.csv") as draft:  # last: it marks the deal as done
            truth.to_csv(draft, index=False)
    return new


def _check_names(students: Sequence[str]) -> None:
    seen = set()
    for student in students:
        if not re.fullmatch(r"[^\W_]([\w.@-]{0,62}[^\W_])?", student):
            raise ValueError(
                f"{student!r} cannot name a folder. Use letters and digits, with . _ - or @ "
                "between them."
            )
        if student.casefold() in seen:
            raise ValueError(f"Two students are called {student!r}. Give each their own name.")
        seen.add(student.casefold())


def _settings(path: Path, options: dict) -> Settings:
    given = {name: value for name, value in options.items() if value is not None}
    saved = json.loads(path.read_bytes()) if path.exists() else {}
    for name in given.keys() & saved.keys():
        if given[name] != saved[name]:
            raise ValueError(
                f"This class was dealt with --{name} {saved[name]}. Leave --{name} out to add "
                "students to it, or choose another folder for --out."
            )
    settings = Settings(**saved | given)
    with atomic_write(path) as draft:
        draft.write_text(json.dumps(asdict(settings), indent=2) + "\n", encoding="utf-8")
    return settings


def _world(student: str, settings: Settings) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The student's accounts and payments, and the truth about each account."""
    seed = int.from_bytes(hashlib.sha256(f"{settings.seed} {student}".encode()).digest()[:8])
    accounts, payments = simulate_tables(settings.accounts, seed=seed)
    # The name tells whose hand-in it is; the letter stops a spreadsheet reading a date or a number.
    prefix = f"{student}_A"
    accounts["account_id"] = prefix + accounts.account_id
    payments[["payer", "payee"]] = prefix + payments[["payer", "payee"]]

    # The same share of each class is reviewed, so that every student has as many frauds to find.
    rng = np.random.default_rng([seed, 1])
    sample = accounts.groupby("is_fraud").sample(frac=settings.reviewed, random_state=rng)
    graph = simulate(settings.accounts, seed=seed)
    truth = accounts[["account_id", "is_fraud", "kind"]].assign(
        reviewed=accounts.index.isin(sample.index), halo=Halo().fit(graph).decision_function(graph)
    )
    accounts["review"] = truth.is_fraud.astype("Int8").where(truth.reviewed)
    return accounts.drop(columns=["is_fraud", "kind"]), payments, truth
