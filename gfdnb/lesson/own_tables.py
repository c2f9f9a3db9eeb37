"""Lesson 16's call of `score_tables`, whose advice names the lesson's parameters."""

import re
from inspect import signature
from typing import Any

from gfdnb.scoring.api import score_tables

PARAMETERS = {
    name: f"{name}_column" for name in ["id", "source", "target", "amount", "time", "label"]
}
PARAMETERS |= {"labels": "labels", "exclude": "exclude"}
LISTS = ("exclude", "keep", "category", "link")
_VALUE = r"""'[^']*'|"[^"]*"|\d+\b|(?:shared|separate|point|comma|payments|\w+-first)\b"""
_OPTION = re.compile(rf"(?<![\w'-])--([a-z][a-z-]*)(?: ({_VALUE})(?: or ({_VALUE}))?| (it)\b)?")


def score_own_tables(*tables: Any, **settings: Any) -> Any:
    try:
        result = score_tables(*tables, **settings)
    except ValueError as error:
        raise ValueError(in_parameters(str(error))) from None
    for blocks in result.report.sections.values():
        blocks[:] = [in_parameters(block) if isinstance(block, str) else block for block in blocks]
    return result


def in_parameters(advice: str) -> str:
    """`advice` with each option of the command as the parameter that sets it in the lesson."""

    def setting(name: str, value: str | None) -> str:
        if value is None:
            return PARAMETERS.get(name, f'options["{name}"]')
        value = value if value[0] in "'\"" else f'"{value}"'
        value = f"[{value}]" if name in LISTS else value
        if name in PARAMETERS:
            return f"{PARAMETERS[name]} = {value}"
        return f'options = {{"{name}": {value}}}'

    def reworded(option: re.Match[str]) -> str:
        name, first, second, it = option.groups()
        if (name := name.replace("-", "_")) not in signature(score_tables).parameters:
            return option[0]
        if it:
            return f"name it in {setting(name, None)}"
        return setting(name, first) + (f" or {setting(name, second)}" if second else "")

    return _OPTION.sub(reworded, advice).replace("} options = {", ", ")
