"""The values that a setting may take, written as its type."""

from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

from gfdnb._utils.messages import unknown


@dataclass(frozen=True)
class Range:
    """Finite numbers from `low` to `high`. An `open` range leaves out its two ends."""

    low: float = -inf
    high: float = inf
    whole: bool = False
    open: bool = False

    def check(self, **values: Any) -> None:
        kind: Any = Integral if self.whole else Real
        ends = (self.low, self.high) if self.open else (-inf, inf)
        for name, value in values.items():
            is_number = isinstance(value, kind) and type(value) is not bool
            if not is_number or not self.low <= value <= self.high or value in ends:
                raise ValueError(f"{name} must be {self}, not {value!r}.")

    def __str__(self) -> str:
        words = ("above", "and below") if self.open else ("from", "to")
        ends = zip(words, (self.low, self.high), strict=True)
        limits = [f"{word} {end:,}" for word, end in ends if abs(end) < inf]
        return " ".join(["a whole number" if self.whole else "a number", *limits])


Whole = Annotated[int, Range(0, whole=True)]
Count = Annotated[int, Range(1, whole=True)]
Weight = Annotated[float, Range(0)]
Positive = Annotated[float, Range(0, open=True)]
Share = Annotated[float, Range(0, 1)]
Dropout = Annotated[float, Range(0, 0.99)]


def check_setting(name: str, value: Any, kind: Any) -> None:
    """Raise a ValueError unless `value` is of this kind, such as ``Count | None``."""
    details = get_args(kind)
    if NoneType in details:
        if value is not None:
            check_setting(name, value, details[0])
    elif get_origin(kind) is Annotated:
        details[1].check(**{name: value})
    elif get_origin(kind) is Literal and value not in details:
        raise unknown(name, value, details)
    elif kind in (int, float):
        Range(whole=kind is int).check(**{name: value})
    elif kind is bool and value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
