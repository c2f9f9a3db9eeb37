import json
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from typer.testing import CliRunner

from gfdnb.cli.app import app
from gfdnb.course.execution import WIDGET_NOTE
from gfdnb.course.runs import plan, read_records
from gfdnb.lesson import sources
from gfdnb.lesson.parameters import Parameter, assign, read_parameters

SAVE = """import os, pathlib
pathlib.Path(os.environ["GFDNB_OUTPUT"], f"{epochs}.csv").write_text("x")"""


def write_notebook(path, parameters, *cells, paper=None):
    notebook = new_notebook(metadata={"gfdnb": {"profiles": {"paper": paper or {}}}})
    notebook.cells = [
        new_markdown_cell(f"# {path.stem[:2]}. A question?"),
        new_code_cell(parameters, metadata={"tags": ["parameters"]}),
        *map(new_code_cell, cells),
    ]
    nbformat.write(notebook, path)


def gfdnb(*words):
    return CliRunner().invoke(app, list(words))


@pytest.fixture(autouse=True)
def lessons(tmp_path, monkeypatch):
    """Two tiny lessons in place of the real ones, and an empty working directory."""
    folder = tmp_path / "notebooks"
    folder.mkdir()
    monkeypatch.setattr(sources, "_PACKAGE", tmp_path)
    monkeypatch.chdir(tmp_path)
    write_notebook(
        folder / "01_one.ipynb",
        'dataset = "simulated"  # a name or a path\nepochs = 5\nlr = 0.01\nseeds = [0]',
        "print(repr((dataset, epochs, lr, seeds)))",
        SAVE,
        paper={"dataset": "amazon", "epochs": 300},
    )
    write_notebook(
        folder / "02_several.ipynb",
        'datasets = ["simulated"]',
        "print([open(path).read() for path in datasets])",
        paper={"datasets": ["amazon", "reddit"]},
    )
    return folder


@pytest.mark.parametrize(
    ("default", "text", "value"),
    [
        (0.1, "1e-3", 0.001),
        (0.1, "-2", -2.0),
        (5, "1e6", 1_000_000),
        (5, "007", 7),
        (True, "false", False),
        ("a", "007", "007"),
        ("a", "NO", "NO"),
        ("a", "[x], y.npz", "[x], y.npz"),
        ([0], "[0,1]", [0, 1]),
        ([0], "0, 1", [0, 1]),
        ([0], "3", [3]),
        ([0, 0.5], "[1,1e-3]", [1.0, 0.001]),
        (["a"], "[amazon,reddit]", ["amazon", "reddit"]),
        (["a"], '["a,b.npz"]', ["a,b.npz"]),
        (["a"], "amazon", ["amazon"]),
        (None, "512", 512),
        (None, "none", None),
    ],
)
def test_text_means_what_it_looks_like(default, text, value):
    assert repr(Parameter("x", default).convert(text)) == repr(value)


@pytest.mark.parametrize(
    ("default", "value"),
    [(5, "many"), (5, "2.5"), (5, "true"), (5, "None"), (5, ""), (0.1, "nan"), (0.1, "1e999")]
    + [(True, "1"), ("a", 7), ([0], "[0,a]"), ([0], "[]"), ([0], "[0,1"), ([0], "[[0]]")],
)
def test_a_value_of_the_wrong_type_is_refused(default, value):
    with pytest.raises(ValueError, match="The parameter x must be"):
        Parameter("x", default).convert(value)


def test_none_is_accepted_where_the_comment_offers_it():
    parameters = read_parameters('label = "é#"  # a column, or None\nsizes = [\n  1,\n]  # nodes')
    assert parameters["sizes"] == Parameter("sizes", [1], "nodes")
    assert assign({"label": "None"}, parameters) == {"label": None}


def test_given_values_beat_the_profile_and_dataset_fills_datasets():
    both = sources.find_lessons()
    assert plan(both, "demo", {}) == {"01_one": {}, "02_several": {}}
    assert plan(both, "paper", {"dataset": "a,b.npz"}) == {
        "01_one": {"dataset": "a,b.npz", "epochs": 300},
        "02_several": {"datasets": ["a,b.npz"]},
    }
    assert plan(both, "demo", {"datasets": "a,b", "dataset": "c"})["02_several"] == {
        "datasets": ["a", "b"]
    }


@pytest.mark.parametrize("word", ["2", "02", "2-9", "several", "notebooks/02_several.ipynb"])
def test_ways_to_name_a_lesson(word):
    assert [source.name for source in sources.find_lessons([word, "02_several"])] == ["02_several"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-p epoch 3", "Did you mean 'epochs'?"),
        ("02 -p epochs 3", "Unknown parameter 'epochs'"),
        ("-p epochs many", "01_one: The parameter epochs must be a whole number"),
        ("-p epochs", "-p needs a name and a value"),
        ("sevral", "Did you mean '02_several'?"),
        ("99", "Unknown lesson '99'"),
        ("missing.ipynb", "no notebook at missing.ipynb"),
        ("--profile papr", "Did you mean 'paper'?"),
        ("--out notebooks --overwrite", "is the notebook being run"),
        ("--out notebooks/01_one.ipynb", "must be a folder"),
    ],
)
def test_a_mistake_stops_the_run_before_it_starts(words, message):
    result = gfdnb("run", *words.split())
    assert result.exit_code == 2
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not Path("outputs").exists()


def test_list_shows_parameters_and_the_paper_profile():
    assert gfdnb("run", "--list", "01").stdout.splitlines()[:3] == [
        "01_one: A question?",
        "    dataset = 'simulated'  (paper: 'amazon')  # a name or a path",
        "    epochs = 5  (paper: 300)",
    ]


def outputs_of(path):
    return [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", ())]


def test_a_run_and_a_rerun_into_the_same_folder():
    Path("mine.txt").write_text("found")
    out = Path("{run}")  # papermill would read the braces as a template
    words = "run --profile paper -p dataset mine.txt -p seeds [0,1] -p lr=1e-3 --out {run}"
    result = gfdnb(*words.split())
    assert result.exit_code == 0, result.output
    assert "no parameter seeds, and run without it: 02_several" in result.stdout
    assert outputs_of(out / "01_one.ipynb")[0].text == "('mine.txt', 300, 0.001, [0, 1])\n"
    assert outputs_of(out / "02_several.ipynb")[0].text == "['found']\n"
    first = read_records(out)
    assert first["01_one"]["parameters"]["epochs"] == 300

    refused = gfdnb("run", "01", "--out", str(out))
    assert refused.exit_code == 2 and "comes from the paper profile" in refused.stderr
    assert read_records(out) == first

    (out / "01_one/notes.txt").write_text("mine")
    assert gfdnb("run", "01", "--out", str(out), "--overwrite").exit_code == 0
    second = read_records(out)
    assert second["02_several"] == first["02_several"]
    assert second["01_one"]["files"] == ["01_one/5.csv"]
    assert {path.name for path in (out / "01_one").iterdir()} == {"5.csv", "notes.txt"}


def test_a_notebook_that_no_run_wrote_is_kept():
    Path("mine").mkdir()
    Path("mine/01_one.ipynb").write_text("my notes")
    assert "does not come from a run" in gfdnb("run", "--out", "mine").stderr
    assert Path("mine/01_one.ipynb").read_text() == "my notes"


def test_every_kind_of_failure_is_reported_and_the_others_still_run(lessons):
    faults = {
        "03_raises": ("1 / 0", "ZeroDivisionError: division by zero"),
        "04_exits": ("import sys; sys.exit(0)", "SystemExit"),
        "05_dies": ("import os; os._exit(1)", "The kernel died"),
        "06_slider": ("import ipywidgets; ipywidgets.interact(lambda x: [][x], x=1)", "IndexError"),
    }
    for name, (code, _) in faults.items():
        write_notebook(lessons / f"{name}.ipynb", "n = 1", code, "print('later')")
    result = gfdnb("run", "03-06", "01", "--jobs", "2")
    assert result.exit_code == 1
    (folder,) = Path("outputs").iterdir()
    records = read_records(folder)
    assert records["01_one"]["status"] == "ok"
    for name, (code, message) in faults.items():
        assert records[name]["status"] == "failed"
        assert f"In code cell 2:\n    | {code}\n  {message}" in result.stdout
        assert nbformat.read(folder / f"{name}.ipynb", 4).cells


def test_a_cell_that_never_ends_is_stopped(lessons):
    write_notebook(lessons / "03_slow.ipynb", "import time; time.sleep(600)")
    result = gfdnb("run", "03", "--timeout", "1")
    assert result.exit_code == 1 and "took more than 1 s" in result.stdout


def test_the_executed_notebook_holds_nothing_local(lessons, tmp_path):
    write_notebook(
        lessons / "03_local.ipynb",
        "n = 1",
        "import json, os, warnings, ipywidgets\nipywidgets.IntSlider()",
        'print(os.path.abspath("a.csv"), os.environ["GFDNB_OUTPUT"], json.__file__)',
        'warnings.warn("careful")',
    )
    notebook = nbformat.read(lessons / "03_local.ipynb", 4)
    notebook.cells[0].source += "\n[terms](../docs/glossary.md) [next](04_huge.ipynb)"
    nbformat.write(notebook, lessons / "03_local.ipynb")
    result = gfdnb("run", "03", "-p", "n", "2", "--out", "run")
    text = Path("run/03_local.ipynb").read_text()
    for local in (str(tmp_path), sys.base_prefix + "/lib", "ipykernel_", "papermill", "jupyter.w"):
        assert local not in text
    assert "[terms](../../docs/glossary.md) [next](04_huge.ipynb)" in text
    widget, printed, _ = outputs_of("run/03_local.ipynb")
    assert widget.data == {"text/markdown": WIDGET_NOTE}
    assert printed.text.startswith("a.csv 03_local ")
    assert "UserWarning: careful" in result.stdout
    assert json.loads(Path("run/record.json").read_text())["lessons"]["03_local"]["stderr_lines"]


def test_a_widget_is_sent_nothing_that_could_hide_the_reply_to_a_cell(lessons):
    write_notebook(
        lessons / "03_widget.ipynb",
        "n = 1",
        "import ipywidgets\nbox = ipywidgets.Output()\nwith box:\n    display(1)",
        "print(box.outputs)",
    )
    gfdnb("run", "03", "--out", "run")
    assert [output.text for output in outputs_of("run/03_widget.ipynb")] == ["()\n"]


def test_a_rerun_that_fails_keeps_the_earlier_results(tmp_path):
    write_notebook(tmp_path / "07_fragile.ipynb", "epochs = 1", SAVE, "assert epochs < 2")
    out, words = tmp_path / "run", ["run", str(tmp_path / "07_fragile.ipynb"), "--out"]

    def files():
        return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    assert gfdnb(*words, str(out)).exit_code == 0
    before, failed = files(), gfdnb(*words, str(out), "-p", "epochs", "2")
    after = files()
    assert failed.exit_code == 1 and "earlier run's results are kept" in failed.output
    assert b"AssertionError" in after.pop(out / "07_fragile.failed.ipynb") and after == before
    assert gfdnb(*words, str(out)).exit_code == 0 and files().keys() == before.keys()
