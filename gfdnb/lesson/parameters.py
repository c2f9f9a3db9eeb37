"""A lesson's parameters: read them from its cell, and give each new value the right type."""

import ast
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a dictionary",
}
_WORDS = {"true": True, "false": False, "none": None, "null": None}


@dataclass(frozen=True)
class Parameter:
    """One line of a parameters cell. The default sets the type."""

    name: str
    default: Any
    comment: str = ""

    def convert(self, value: Any) -> Any:
        """`value` in this parameter's type. Text is read as what it looks like."""
        optional = self.default is None or "None" in self.comment
        if optional and _literal(value) is None:
            return None
        try:
            return _like(self.default, value)
        except TypeError:
            kind = _KINDS.get(type(self.default), "a value")
            raise ValueError(
                f"The parameter {self.name} must be {kind}, such as {self.default!r}, "
                f"not {value!r}."
            ) from None


def read_parameters(source: str) -> dict[str, Parameter]:
    """The parameters that the source of a cell assigns."""
    lines = source.encode().splitlines()  # ast counts columns in bytes
    parameters = {}
    for statement in ast.parse(source).body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                rest = lines[(statement.end_lineno or 1) - 1][statement.end_col_offset :]
                comment = rest.decode().partition("#")[2].strip()
                try:
                    parameters[name] = Parameter(name, ast.literal_eval(value), comment)
                except ValueError:
                    raise ValueError(f"The default of {name} must be a literal.") from None
    return parameters


def target_of(name: str, parameters: Mapping[str, Parameter]) -> str | None:
    """The parameter that `name` sets, if any: `dataset` also fills `datasets`."""
    if name in parameters:
        return name
    return "datasets" if name == "dataset" and "datasets" in parameters else None


def assign(given: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    """Those of the `given` values that reach one of `parameters`, each in its type."""
    values = {}
    for name, value in given.items():
        if name in parameters:
            values[name] = parameters[name].convert(value)
        elif (target := target_of(name, parameters)) and target not in given:
            values[target] = parameters[target].convert([value])
    return values


def _like(example: Any, value: Any) -> Any:
    """`value` in the type of `example`, or a TypeError."""
    if isinstance(example, list | tuple):
        items = _items(value)
        if example and not items:
            raise TypeError
        return [_like(_item_example(example), item) for item in items]
    if not isinstance(example, str):
        value = _literal(value)
    if type(example) is float and type(value) is int:
        value = float(value)
    if type(example) is int and type(value) is float and value.is_integer():
        value = int(value)  # 1e6 nodes
    if type(value) is float and not math.isfinite(value):
        raise TypeError
    if example is not None and type(value) is not type(example):
        raise TypeError
    return value


def _item_example(items: list | tuple) -> Any:
    """An item that stands for a list's type: a float among numbers, None for any other mixture."""
    kinds = set(map(type, items))
    if kinds == {int, float}:
        return 0.0
    return items[0] if len(kinds) == 1 else None


def _items(value: Any) -> list:
    """The items of a list, of a single value, or of text such as [0,1] or amazon,reddit."""
    if isinstance(parsed := _literal(value), list | tuple | range):
        return list(parsed)
    if not isinstance(value, str):
        return [value]
    inside = value[1:-1] if value.startswith("[") and value.endswith("]") else value
    return [item.strip() for item in inside.split(",") if item.strip()]


def _literal(value: Any) -> Any:
    """What text looks like: a number, true, false, None or a Python literal. Else itself."""
    if not isinstance(value, str):
        return value
    if value.lower() in _WORDS:
        return _WORDS[value.lower()]
    if value.isdecimal():
        return int(value)  # Python's own syntax refuses 007
    try:
        return ast.literal_eval(value)
    except ValueError, SyntaxError, TypeError:
        return value
