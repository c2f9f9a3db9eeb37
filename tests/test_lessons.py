"""Every lesson: the rules that its source must keep, and one execution in the demo profile."""

import ast
import inspect
import itertools
import os
import re
from pathlib import Path

import nbformat
import pytest
import second_answers
from papermill.inspection import inspect_notebook

from gfdnb.course.copies import is_answer, is_check, is_exercise, without_answers
from gfdnb.course.runs import plan, read_records, run_lessons
from gfdnb.data.loading import NAMES
from gfdnb.lesson.sources import Source, lesson_paths

PATHS = lesson_paths()
REFERENCE = Path(__file__).parents[1] / "outputs" / "paper"
TRAINS = re.compile(r"\b(sweep|tune|HUGE|NAAST|score_tables)\(|\.backward\(")
TIMES = re.compile(r"\bmeasure\((lambda|f)|lesson\.finish")

pytestmark = pytest.mark.parametrize("name", PATHS)


@pytest.fixture
def notebook(name):
    return nbformat.read(PATHS[name], 4)


def sources(notebook, kind):
    return [cell.source for cell in notebook.cells if cell.cell_type == kind]


def test_the_source_is_valid_and_has_no_outputs(notebook):
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    assert "widgets" not in notebook.metadata
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


def test_it_opens_with_its_question_parameters_and_set_up(name, notebook):
    assert re.match(rf"# {name[:2]}\. .+\?\n", notebook.cells[0].source)
    code = sources(notebook, "code")
    tagged = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
    assert [cell.source for cell in tagged] == code[:1]
    assert code[1].startswith("%reload_ext gfdnb.lesson\n")
    assert f'Lesson("{name}", globals())' in code[1]
    assert code[-1].endswith("lesson.finish()")


def test_the_parameters_are_literals_that_papermill_can_see(name, notebook):
    parameters = Source.read(PATHS[name]).parameters  # refuses a default that is no literal
    code = sources(notebook, "code")
    assert len(ast.parse(code[0]).body) == len(parameters)
    assert list(inspect_notebook(PATHS[name])) == list(parameters)
    for parameter in parameters:
        assert re.search(rf"\b{parameter}\b", "\n".join(code[1:])), f"{parameter} has no effect"
    if TRAINS.search("\n".join(code)):
        assert parameters["device"].default == "auto"


def test_the_demo_profile_is_offline_and_the_paper_profile_is_valid(name):
    source = Source.read(PATHS[name])
    demo = {key: parameter.default for key, parameter in source.parameters.items()}
    assert set(source.profiles) == {"paper"}
    paper = plan([source], "paper", {})[name]  # refuses an unknown name or a wrong type
    for values, allowed in ((demo, {"simulated"}), (paper, set(NAMES))):
        assert {values.get("dataset", "simulated"), *values.get("datasets", ())} <= allowed


def test_the_reference_run_is_of_this_source_and_its_paper_profile(name, notebook):
    renew = f"Renew it with: gfdnb run {name[:2]} --profile paper --out outputs/paper"
    executed = nbformat.read(REFERENCE / f"{name}.ipynb", 4)
    cells = [cell for cell in executed.cells if cell.id != "injected-parameters"]
    texts = [cell.source.replace("](../../", "](../") for cell in cells]  # it lies a folder deeper
    assert texts == [cell.source for cell in notebook.cells], renew

    source, record = Source.read(PATHS[name]), read_records(REFERENCE)[name]
    defaults = {key: parameter.default for key, parameter in source.parameters.items()}
    assert record["parameters"] == defaults | plan([source], "paper", {})[name], renew
    assert (record["status"], record["stderr"]) == ("ok", "")
    assert record["checks"]["passed"] == record["checks"]["total"] > 0
    saved = {path.relative_to(REFERENCE).as_posix() for path in (REFERENCE / name).iterdir()}
    assert saved == set(record["files"])


def test_no_answer_is_left_in_the_student_copy(notebook):
    def squeezed(text):
        return "".join(text.split())

    pattern = r"### BEGIN SOLUTION(.*?)### END SOLUTION"
    solutions = re.findall(pattern, "\n".join(sources(notebook, "code")), re.DOTALL)
    prose = [cell.source for cell in notebook.cells if is_answer(cell)]
    assert solutions and prose
    student = squeezed("".join(cell.source for cell in without_answers(notebook).cells))
    for answer in solutions + prose:
        assert squeezed(answer).removeprefix("return") not in student


def drive(function, **controls):
    """In place of `interact`: call `function` with each control at each of its ends."""
    from IPython.display import display
    from ipywidgets import FloatLogSlider, ValueWidget, interactive

    for name, given in controls.items():
        control = given if isinstance(given, ValueWidget) else interactive.widget_from_abbrev(given)
        if hasattr(control, "options"):
            ends = [control._options_values[at] for at in (0, -1)]
        else:
            ends = [control.min, control.max]
        for end in ends:
            end = control.base**end if isinstance(control, FloatLogSlider) else end
            display(function(**{name: end}))


def rehearsal(notebook):
    """The student's copy, used as in a classroom.

    Every code cell runs twice in a row, and every control goes to both ends. Each exercise and its
    checks run with the solution, then with a second right answer, and then with the blank, which
    stays in place for the rest of the lesson.
    """
    cells, student = notebook.cells, without_answers(notebook)
    starts = [number for number, cell in enumerate(cells) if is_exercise(cell)]
    solved = {}
    for start, end in zip(starts, [*starts[1:], len(cells)], strict=True):
        checks = [cell.source for cell in cells[start:end] if is_check(cell)]
        assert checks, f"This exercise has no check:\n{cells[start].source}"
        name = re.match(r"def (\w+)", cells[start].source)[1]
        second = f"{name} = run_path({second_answers.__file__!r})[{name!r}]"
        solved[start] = [
            cells[start].source,
            *checks,
            f"from runpy import run_path\n{second}",
            *checks,
        ]

    played = []
    for number, cell in enumerate(student.cells):
        played += [code_cell(source, "solved") for source in solved.get(number, ())]
        played.append(cell)
        if cell.cell_type == "code" and "parameters" not in cell.metadata.get("tags", ()):
            played.append(code_cell(cell.source, "again"))
        if "Lesson(" in cell.source:
            played.append(code_cell(f"{inspect.getsource(drive)}\ninteract = drive", "driver"))
    student.cells = played
    return student


def code_cell(source, tag):
    return nbformat.v4.new_code_cell(source, metadata={"tags": [tag]})


@pytest.fixture(scope="module")
def run(request, tmp_path_factory):
    """The folder and records of the selected lessons, run two at a time on one cache."""
    folder = tmp_path_factory.mktemp("lessons")
    chosen = []
    for item in request.session.items:
        if item.module is request.module and item.get_closest_marker("lessons"):
            path = PATHS[item.callspec.params["name"]]
            nbformat.write(rehearsal(nbformat.read(path, 4)), folder / path.name)
            chosen.append(Source.read(folder / path.name))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("GFDNB_DATA", raising=False)  # a demo needs no real graph
        jobs = min(2, os.cpu_count())
        return folder / "run", run_lessons(chosen, out=folder / "run", timeout=600, jobs=jobs)


@pytest.mark.lessons
def test_it_runs_cleanly_and_solutions_pass_and_blanks_fail(name, run):
    folder, records = run
    record = records[name]
    assert (record["status"], record["error"], record["stderr"]) == ("ok", None, "")
    assert any(file.endswith(".png") for file in record["files"])

    solved, blank = [], []
    for cell in filter(is_check, nbformat.read(folder / f"{name}.ipynb", 4).cells):
        texts = [output.get("data", {}).get("text/markdown", "") for output in cell.outputs]
        verdicts = solved if "solved" in cell.metadata.get("tags", ()) else blank
        verdicts += [text for text in texts if text.startswith(("✓", "✗"))]
    assert set(solved) == {"✓ **Correct.**"}
    assert all(re.match(r"✗ .*Write your answer.*\n\n\*\*Hint:\*\* \S", text) for text in blank)
    assert record["checks"] == {"passed": len(solved), "total": 2 * len(solved)}


def shown(cell):
    """A cell's sentences and tables."""
    outputs = [output.get("data", {}) for output in cell.outputs]
    return [data.get("text/markdown") or data.get("text/html", "") for data in outputs]


@pytest.mark.lessons
def test_a_cell_says_the_same_twice_and_no_control_gives_nan(name, run):
    cells = nbformat.read(run[0] / f"{name}.ipynb", 4).cells
    for first, again in itertools.pairwise(cells):
        if "again" in again.metadata.get("tags", ()):
            assert not re.findall(r"\b(?:nan|NaN|inf)\b", "".join(shown(first))), first.source
            assert "interact(" not in first.source or len(first.outputs) >= 2
            assert TIMES.search(first.source) or shown(first) == shown(again), first.source
