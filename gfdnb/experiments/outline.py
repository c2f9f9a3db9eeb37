"""What decides the behaviour of code that has no file to read, such as a class in a notebook."""

import inspect
import sys
from functools import cached_property, partial
from types import CodeType, FunctionType, ModuleType
from typing import Any


def outline(thing: Any, libraries: set[str], seen: dict[int, Any]) -> Any:
    """Plain values to hash. A library's code goes by name, and its module into `libraries`."""

    def each(*parts: Any) -> list[Any]:
        return [outline(part, libraries, seen) for part in parts]

    if isinstance(thing, ModuleType | FunctionType | type):
        home = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or "builtins"
        if _is_library(home):
            libraries.add(home)
            return home, thing.__name__
        if id(thing) in seen:
            return thing.__name__
        seen[id(thing)] = thing
    match thing:
        case CodeType():
            return thing.co_code, thing.co_names, each(*thing.co_consts)
        case FunctionType():
            used = inspect.getclosurevars(thing).nonlocals
            used = {
                **used,
                **{
                    n: thing.__globals__[n]
                    for n in _names(thing.__code__)
                    if n in thing.__globals__
                },
            }
            return each(thing.__code__, thing.__defaults__, thing.__kwdefaults__, used)
        case type() | ModuleType():
            members = {k: v for k, v in vars(thing).items() if k[:2] != "__" or _is_written(v)}
            return each(members, getattr(thing, "__bases__", ()))
        case dict():
            return [(str(key), *each(thing[key])) for key in sorted(thing, key=str)]
        case list() | tuple():
            return each(*thing)
        case staticmethod() | classmethod():
            return each(thing.__func__)
        case property() | cached_property() | partial():
            return each(*(getattr(thing, a, None) for a in ("fget", "func", "args", "keywords")))
    if hasattr(thing, "__wrapped__") or not _is_library(type(thing).__module__):
        return each(type(thing), getattr(thing, "__wrapped__", None) or vars(thing))
    return repr(thing) if isinstance(thing, str | bytes | int | float) else thing


def _is_library(module: str) -> bool:
    top = module.partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    is_installed = top == "gfdnb" or top in sys.stdlib_module_names or "-packages" in file
    return is_installed and top != "__main__"


def _is_written(member: Any) -> bool:
    """Whether a special method comes from a person, and not from a decorator or from Python."""
    is_own = isinstance(member, FunctionType) and not _is_library(member.__module__)
    return is_own and "annotate" not in member.__name__


def _names(code: CodeType) -> set[str]:
    inner = (_names(part) for part in code.co_consts if isinstance(part, CodeType))
    return set(code.co_names).union(*inner)
