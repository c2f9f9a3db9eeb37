"""Which column plays which part, and what was learnt about each. A saved model keeps this."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from gfdnb.tables.columns import Column
from gfdnb.tables.labels import Coding
from gfdnb.tables.table import Spelling
from gfdnb.tables.times import Clock


@dataclass(frozen=True)
class Roles:
    """The names of the columns with a special part."""

    id: str | None = None
    source: str | None = None
    target: str | None = None
    amount: str | None = None
    time: str | None = None
    label: str | None = None
    relation: str | None = None
    ids: str | None = None  # whether `source` and `target` have "shared" or "separate" ids
    rank: str | None = None  # what the alerts list
    payment_id: str | None = None
    links: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.ids not in (None, "shared", "separate"):
            raise ValueError(f"--ids is shared or separate, not {self.ids!r}.")
        if self.rank not in (None, "accounts", "sources", "targets", "payments"):
            raise ValueError(
                f"--rank is accounts, sources, targets or payments, not {self.rank!r}."
            )

    @property
    def of_payments(self) -> list[str]:
        return list(filter(None, (self.source, self.target, self.amount, self.time, self.relation)))


@dataclass(frozen=True)
class Choices:
    """What the user says about the other columns, the labels and the files."""

    exclude: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    coding: Coding = Coding()
    spelling: Spelling = Spelling()


@dataclass
class Schema:
    roles: Roles
    spelling: Spelling = Spelling()
    columns: list[Column] = field(default_factory=list)
    clock: Clock | None = None
    meanings: dict[str, int] | None = None  # of the label's values
    relations: list[str] = field(default_factory=list)  # the kinds that get one of their own
    signed: bool = True  # models of format 1 learnt from the sizes of amounts

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"columns": [column.to_json() for column in self.columns]}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Schema:
        roles = Roles(**saved["roles"])
        return cls(
            replace(roles, links=tuple(roles.links)),
            Spelling(**saved["spelling"]),
            list(map(Column.from_json, saved["columns"])),
            Clock(**saved["clock"]) if saved["clock"] else None,
            saved["meanings"],
            saved["relations"],
            saved["signed"],
        )
