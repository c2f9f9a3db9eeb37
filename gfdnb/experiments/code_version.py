"""A checksum of the code that computes a model's scores."""

import ast
import hashlib
import uuid
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path

import psutil

PACKAGE = Path(__file__).parents[1]
LIBRARIES = ("numpy", "scipy", "sklearn", "torch", "xgboost")
NO_EFFECT_ON_SCORES = {"gfdnb.convert", "gfdnb.models.saving", "gfdnb.progress"}


def code_version(model_class: type) -> str:
    """Changes with the class's module, the package's modules that it imports, and the libraries.

    Comments, docstrings and layout do not count. There is no telling what a class from outside
    the package depends on, so it never gets the same version twice.
    """
    if not model_class.__module__.startswith("gfdnb."):
        return uuid.uuid4().hex
    digests: dict[str, str] = {}
    waiting = {model_class.__module__, "gfdnb.experiments.runs"}
    while waiting:
        module = waiting.pop()
        path = PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
        if module.startswith("gfdnb.") and path.is_file():
            digests[module], imports = _read(path, path.stat().st_mtime)
            waiting |= imports - digests.keys() - NO_EFFECT_ON_SCORES
    return hashlib.sha256(repr((sorted(digests.items()), _library_versions())).encode()).hexdigest()


@cache
def _read(path: Path, modified: float) -> tuple[str, set[str]]:
    tree = ast.parse(path.read_bytes())
    imports = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            imports |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""  # a docstring
    code = ast.dump(tree)
    if modified > psutil.Process().create_time():
        # Edited while Python was running, which may still hold the old code: share nothing.
        code += uuid.uuid4().hex
    return hashlib.sha256(code.encode()).hexdigest(), imports


@cache
def _library_versions() -> list[str]:
    installed = packages_distributions()
    return [version(name) for library in LIBRARIES for name in sorted(installed.get(library, []))]
