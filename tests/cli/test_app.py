import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from typer.testing import CliRunner

import gfdnb
from gfdnb.cli import app as cli

ROOT = Path(__file__).parents[2]


def test_help_names_every_command_and_loads_no_heavy_library():
    words = [sys.executable, "-X", "importtime", "-m", "gfdnb", "--help"]
    done = subprocess.run(words, capture_output=True, text=True, cwd=ROOT, check=True)
    listed = re.findall(r"^  ([\w-]+) ", done.stdout.partition("Commands:")[2], re.MULTILINE)
    assert listed == ["run", "score", "course", "capstone", "mark", "install-dgl"]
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
        (ImportError("Get DGL."), "Error: Get DGL.\n"),
        (KeyError("a bug keeps its traceback"), ""),
    ],
)
def test_bad_input_gets_one_line(monkeypatch, error, message):
    def fail(wanted):
        raise error

    monkeypatch.setattr("gfdnb.cli.run.find_lessons", fail)
    result = CliRunner().invoke(cli.app, ["run"])
    assert result.stderr == message
    assert result.exit_code == 2 if message else result.exception is error


def test_every_way_to_install_asks_for_the_same_python():
    wanted = (ROOT / ".python-version").read_text().strip()
    for file, pattern in {
        "pyproject.toml": r'requires-python = ">=(3\.\d+)"',
        "environment.yml": r"python=(3\.\d+)",
        "Makefile": r"[Pp]ython ?(3\.\d+)",
        "README.md": r"Python (3\.\d+)",
    }.items():
        assert set(re.findall(pattern, (ROOT / file).read_text())) == {wanted}, file


def test_a_console_without_greek_letters_gets_the_whole_list():
    words = [sys.executable, "-m", "gfdnb", "run", "--list", "06"]
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(words, capture_output=True, cwd=ROOT, env=env, check=True)
    assert rb"How much does \u03b1 matter?" in done.stdout


@pytest.mark.parametrize("pip_status", [0, 1])
def test_install_dgl_puts_it_beside_the_other_libraries(monkeypatch, pip_status):
    calls = []

    def pip(words):
        calls.append(words)
        return subprocess.CompletedProcess(words, pip_status)

    monkeypatch.setattr(subprocess, "run", pip)
    result = CliRunner().invoke(cli.app, ["install-dgl"])
    assert calls[0][0] == sys.executable and "dgl==1.1.3" in calls[0]
    assert Path(calls[0][-1], "typer").is_dir()
    assert result.exit_code == 2 * pip_status
    assert ("Everything works without it" in result.stderr) == bool(pip_status)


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
    assert undeclared == {"gfdnb", "distributed", "dgl"}  # the extra `dask`, and `install-dgl`
