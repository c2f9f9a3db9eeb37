import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from typer.testing import CliRunner

import gfdnb
from gfdnb import cli

ROOT = Path(__file__).parents[1]


def test_help_names_every_command_and_loads_no_heavy_library():
    words = [sys.executable, "-X", "importtime", "-m", "gfdnb", "--help"]
    done = subprocess.run(words, capture_output=True, text=True, cwd=ROOT, check=True)
    listed = re.findall(r"^  (\w+) ", done.stdout.partition("Commands:")[2], re.MULTILINE)
    assert listed == ["run", "score", "course", "capstone", "mark"]
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not {"numpy", "pandas", "torch", "papermill", "nbformat", "duckdb"} & loaded


def test_version():
    assert CliRunner().invoke(cli.app, ["--version"]).stdout == f"gfdnb {gfdnb.__version__}\n"


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ValueError("Bad column."), "Error: Bad column.\n"),
        (FileNotFoundError("No file."), "Error: No file.\n"),
        (MemoryError("It needs 90 GB."), "Error: It needs 90 GB.\n"),
        (MemoryError(), "Error: Out of memory.\n"),
        (KeyError("a bug keeps its traceback"), ""),
    ],
)
def test_bad_input_gets_one_line(monkeypatch, error, message):
    def fail(wanted):
        raise error

    monkeypatch.setattr(cli, "find_lessons", fail)
    result = CliRunner().invoke(cli.app, ["run"])
    assert result.stderr == message
    assert result.exit_code == 2 if message else result.exception is error


def test_make_and_conda_pin_the_same_torch():
    files = ("Makefile", "environment.yml")
    make, conda = (re.findall(r"torch==[\d.]+", (ROOT / file).read_text()) for file in files)
    assert make == conda != []


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_import_of_the_package_is_a_declared_dependency():
    def canonical(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = set(map(canonical, project["dependencies"]))
    modules = {module for path in (ROOT / "gfdnb").rglob("*.py") for module in imported_by(path)}
    homes = packages_distributions()
    undeclared = {
        module
        for module in modules - sys.stdlib_module_names
        if not declared & set(map(canonical, homes.get(module, [module])))
    }
    assert undeclared == {"gfdnb", "distributed"}  # the second comes with the extra `dask`
