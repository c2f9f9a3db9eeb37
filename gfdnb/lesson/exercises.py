"""Compare a student's answer with the expected one, and say how the two differ."""

from traceback import extract_tb
from typing import Any

import numpy as np
import pandas as pd

from gfdnb._utils.messages import counted
from gfdnb.lesson.display import plain

MAX_SHOWN = 12  # values of a list


def fault_in(answer: Any, expected: Any, tolerance: float) -> str:
    """What is wrong with `answer`, as Markdown, or nothing if it is right."""
    answer, expected = _as_python(answer), _as_python(expected)
    if _is_same(answer, expected, tolerance):
        return ""
    where = ""
    if answer is None or (isinstance(answer, list) and set(map(repr, answer)) == {"None"}):
        return "Your function returns nothing. Does it end with `return`?"
    if isinstance(answer, dict) and isinstance(expected, dict) and answer.keys() == expected.keys():
        wrong = [key for key in expected if not _is_same(answer[key], expected[key], tolerance)]
        answer, expected = ({key: both[key] for key in wrong} for both in (answer, expected))
        where = "These parts differ."
    elif isinstance(answer, list) and isinstance(expected, list):
        where = f"There should be {counted(len(expected), 'value')}, not {len(answer):,}."
        if len(answer) == len(expected):
            same = [_is_same(*pair, tolerance) for pair in zip(answer, expected, strict=True)]
            where = f"The first to differ is value {same.index(False) + 1} of {len(same)}."
    return f"{where}\n\n- Expected: {plain(_brief(expected))}\n- You got: {plain(_brief(answer))}"


def error_in(error: Exception) -> str:
    """The error and the student's own line, without a library's traceback."""
    text = f"Your code raised {type(error).__name__}: {plain(error)}".rstrip(".") + "."
    steps = extract_tb(error.__traceback__)[2:]  # past the check and its lambda
    own = [step.line for step in steps if step.line and "ipykernel_" in step.filename]
    return f"{text}\n\n- In the line: {plain(own[-1])}" if own else text


def _as_python(value: Any) -> Any:
    """Arrays, tensors, tables and tuples as nested lists; anything else as it is."""
    if isinstance(value, pd.DataFrame):
        value = value.to_numpy()
    if isinstance(value, dict):
        return {key: _as_python(part) for key, part in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_as_python, value))
    return value.tolist() if hasattr(value, "tolist") else value


def _is_same(answer: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(answer, dict) and isinstance(expected, dict):
        return answer.keys() == expected.keys() and all(
            _is_same(answer[key], expected[key], tolerance) for key in expected
        )
    if isinstance(answer, list) and isinstance(expected, list):
        return len(answer) == len(expected) and all(
            _is_same(*pair, tolerance) for pair in zip(answer, expected, strict=True)
        )
    if isinstance(answer, int | float) and isinstance(expected, float):
        return bool(np.isclose(answer, expected, tolerance, tolerance / 100, equal_nan=True))
    if isinstance(answer, float) and isinstance(expected, int):
        return abs(answer - expected) <= tolerance
    return bool(answer == expected)


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_brief(part)}" for key, part in value.items())
    if isinstance(value, list):
        return f"[{', '.join([*map(_brief, value[:MAX_SHOWN]), *'…' * (len(value) > MAX_SHOWN)])}]"
    return f"{value:z.5g}" if isinstance(value, float) else repr(value)[:200]
