"""A checksum of the code that computes a model's scores."""

import ast
import hashlib
import uuid
from functools import cache
from importlib.metadata import packages_distributions, version
from importlib.util import resolve_name
from pathlib import Path

import joblib
import psutil

from gfdnb.experiments.outline import outline

PACKAGE = Path(__file__).parents[1]
LIBRARIES = ("numpy", "scipy", "sklearn", "torch", "xgboost")
NO_EFFECT_ON_SCORES = (
    *("gfdnb._utils.messages", "gfdnb._utils.progress", "gfdnb.experiments"),
    *("gfdnb.graph.convert", "gfdnb.models.saving"),
)


def code_version(model_class: type) -> str:
    """Changes with the class's module, the package's modules that it imports, and the libraries.

    Comments, docstrings and layout do not count. A class from a notebook or a script counts with
    the functions, classes and values that it names.
    """
    modules: set[str] = set()
    try:
        own = joblib.hash(outline(model_class, modules, {}))
    except Exception:  # it holds something that cannot be compared, so share nothing
        return uuid.uuid4().hex
    digests: dict[Path, str] = {}
    waiting = [PACKAGE / "experiments" / "runs.py", *(f for m in modules for f in _files_behind(m))]
    while waiting:
        if (path := waiting.pop()) not in digests:
            digests[path], imports = _read(path, path.stat().st_mtime)
            waiting += [file for name in imports for file in _files_behind(name)]
    code = sorted((path.relative_to(PACKAGE).as_posix(), text) for path, text in digests.items())
    versions = [
        _versions(name) for name in sorted({*LIBRARIES, *(m.split(".")[0] for m in modules)})
    ]
    return hashlib.sha256(repr((own, code, versions)).encode()).hexdigest()


def _files_behind(name: str) -> list[Path]:
    """The files that importing `name` can run: its module, and each package on the way there."""
    top, *parts = name.split(".")
    if top != "gfdnb" or name.startswith(NO_EFFECT_ON_SCORES):
        return []
    places = [PACKAGE.joinpath(*parts[:depth]) for depth in range(len(parts) + 1)]
    files = [place / "__init__.py" for place in places]
    files += [place.with_suffix(".py") for place in places[1:]]
    if len(parts) <= 1 and not (parts and places[1].is_dir()):
        files.append(PACKAGE / "__init__.pyi")  # where the top-level names are imported from
    return [path for path in files if path.is_file()]


@cache
def _read(path: Path, modified: float) -> tuple[str, set[str]]:
    tree = ast.parse(path.read_bytes())
    package = ".".join(("gfdnb", *path.relative_to(PACKAGE).parent.parts))
    imports = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            imports |= {f"{module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""  # a docstring
    code = ast.dump(tree)
    if modified > psutil.Process().create_time():
        # Edited while Python was running, which may still hold the old code: share nothing.
        code += uuid.uuid4().hex
    return hashlib.sha256(code.encode()).hexdigest(), imports


@cache
def _versions(library: str) -> list[str]:
    return [version(name) for name in sorted(_installed().get(library, [])) if name != "gfdnb"]


_installed = cache(packages_distributions)
