"""Every lesson: the rules that its source must keep, and one execution in the demo profile."""

import ast
import os
import re

import nbformat
import pytest
from papermill.inspection import inspect_notebook

from gfdnb.course.copies import is_answer, is_check, is_exercise, without_answers
from gfdnb.course.markup import markdown_html
from gfdnb.course.runs import plan, run_lessons
from gfdnb.data.loading import NAMES
from gfdnb.lesson.sources import Source, lesson_paths

PATHS = lesson_paths()
TRAINS = re.compile(r"\b(sweep|tune|HUGE|NAAST|score_tables)\(|\.backward\(")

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


def test_its_links_resolve_and_its_formulas_convert(name, notebook):
    page = "".join(map(markdown_html, sources(notebook, "markdown")))
    assert not re.findall(r'bad-formula">[^<]*|<mi>\\\w+', page)
    targets = re.findall(r'(?:href|src)="([^":#]+)[#"]', page)
    assert targets
    assert [target for target in targets if not (PATHS[name].parent / target).exists()] == []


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


def rehearsal(notebook):
    """The student's copy, with each exercise and its checks run once before in solved form.

    One execution then shows that each solution passes, that each blank fails, and that the rest
    of the lesson runs with the blanks in place.
    """
    student = without_answers(notebook)
    starts = [number for number, cell in enumerate(notebook.cells) if is_exercise(cell)]
    for start, end in reversed(list(zip(starts, [*starts[1:], len(notebook.cells)], strict=True))):
        checks = [number for number in range(start, end) if is_check(notebook.cells[number])]
        assert checks, f"This exercise has no check:\n{notebook.cells[start].source}"
        student.cells[start:start] = [
            nbformat.v4.new_code_cell(cell.source, metadata={"tags": ["solved"]})
            for cell in notebook.cells[start : checks[-1] + 1]
            if cell.cell_type == "code"
        ]
    return student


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
