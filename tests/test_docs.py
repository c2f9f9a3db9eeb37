"""The manual agrees with the repository."""

import ast
import json
import re
import runpy
from pathlib import Path

import pytest
from IPython.core.inputtransformer2 import TransformerManager
from typer.testing import CliRunner

import gfdnb
from gfdnb.cli.app import app
from gfdnb.course.links import anchor_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LESSONS = sorted(ROOT.glob("notebooks/*.ipynb"))


def prose(path):
    if path.suffix != ".ipynb":
        return re.sub(r"(?s)```.*?```", "", path.read_text(encoding="utf-8"))
    cells = json.loads(path.read_bytes())["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md", *LESSONS], ids=lambda p: p.name)
def test_links_and_their_anchors_exist(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        assert (path := page.parent / target if target else page).exists(), target
        if anchor:  # JupyterLab names headings unlike GitHub, so each needs an anchor of its own
            heading = re.search(rf'<a id="{anchor}"></a>\n\n#+ (.*)', prose(path))
            assert heading and anchor_of(heading[1]) == anchor, f"{path.name}#{anchor}"


def test_the_claims_table_is_that_of_the_reference_run():
    generated = runpy.run_path(str(ROOT / "docs" / "claims.py"))["page"]()
    assert (ROOT / "docs" / "claims.md").read_text(encoding="utf-8") == generated


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_imports_only_what_the_manual_documents(path):
    rows = re.findall(
        r"^\| `(gfdnb[\w.]+)` \|(.*?)\|", (ROOT / "docs/api.md").read_text("utf-8"), re.M
    )
    documented = {module: set(re.findall(r"`(\w+)`", names)) for module, names in rows}
    documented["gfdnb"] = set(gfdnb.__all__)
    cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    code = "\n".join(TransformerManager().transform_cell("".join(cell["source"])) for cell in cells)
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gfdnb"):
            assert {alias.name for alias in node.names} <= documented.get(node.module, set())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_paths_that_it_names_exist(page):
    paths = re.findall(r"`((?:gfdnb|tests|benchmarks)/[\w/.]*)`", page.read_text(encoding="utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def lines(*folders):
    files = (path for folder in folders for path in (ROOT / "gfdnb" / folder).rglob("*.py"))
    return sum(len(path.read_bytes().splitlines()) for path in files)


def test_the_core_stays_thin():
    core = lines("models", "patterns", "data", "heterophily", "metrics", "ops", "graph", "_utils")
    assert core - lines("models/baselines") <= 5500


@pytest.mark.xfail(strict=True, reason="The package is over its goal of 15,000 lines.")
def test_the_package_stays_thin():
    assert lines(".") < 15_000


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in page.read_text("utf-8")],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    """Each page's Python, and its `gfdnb score` commands, in order, but for the cluster's."""
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for kind, code in re.findall(r"```(python|sh)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if kind == "python" and "cluster=" not in code:
            if "dgl" in code:
                pytest.importorskip("dgl")
            exec(code.replace('load("facebook")', 'load("simulated")'), namespace)  # no download
        for command in re.findall(r"^gfdnb (score .*)", code.replace("\\\n", ""), re.MULTILINE):
            run = CliRunner().invoke(app, command.split())
            assert run.exit_code == 0 and "Wrote" in run.output, run.output
