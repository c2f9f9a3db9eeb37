"""Compare a student's answer with the expected one."""

from typing import Any

import numpy as np
import pandas as pd

from gfdnb.lesson.display import plain


def _as_python(value: Any) -> Any:
    """Arrays, tensors, tables and tuples as nested lists; anything else as it is."""
    if isinstance(value, pd.DataFrame):
        value = value.to_numpy()
    if isinstance(value, tuple | range):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value


def is_same(answer: Any, expected: Any, tolerance: float) -> bool:
    answer, expected = _as_python(answer), _as_python(expected)
    if isinstance(answer, dict) and isinstance(expected, dict):
        return answer.keys() == expected.keys() and all(
            is_same(answer[key], expected[key], tolerance) for key in expected
        )
    if isinstance(answer, list) and isinstance(expected, list):
        return len(answer) == len(expected) and all(
            is_same(mine, theirs, tolerance) for mine, theirs in zip(answer, expected, strict=True)
        )
    if isinstance(answer, int | float) and isinstance(expected, float):
        return bool(np.isclose(answer, expected, tolerance, tolerance / 100, equal_nan=True))
    if isinstance(answer, float) and isinstance(expected, int):
        return abs(answer - expected) <= tolerance
    return bool(answer == expected)


def brief(value: Any) -> str:
    text = repr(_as_python(value))
    return plain(text if len(text) <= 200 else text[:200] + "…")
