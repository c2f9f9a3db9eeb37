"""Take the answers out of a lesson."""

import copy
import re

from nbformat import NotebookNode

YOUR_ANSWER = "*Write your answer here.*"
BLANK = "raise NotImplementedError  # replace this line with your answer"
_SOLUTION = re.compile(
    r"^([ \t]*)### BEGIN SOLUTION *\n(?:(?!.*BEGIN SOLUTION).*\n)*?[ \t]*### END SOLUTION *$",
    re.MULTILINE,
)
_ANY_MARKER = re.compile(r"#\s*(BEGIN|END)[ _]*SOLUTION", re.IGNORECASE)


def is_exercise(cell: NotebookNode) -> bool:
    return bool(_ANY_MARKER.search(cell.source))


def is_check(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and "lesson.check(" in cell.source


def is_answer(cell: NotebookNode) -> bool:
    return "answer" in cell.metadata.get("tags", ())


def without_answers(notebook: NotebookNode) -> NotebookNode:
    """A copy with a blank for each solution and answer, and no output that came from one."""
    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        if is_exercise(cell) or is_check(cell) or is_answer(cell):
            _clear(cell)
        if is_answer(cell):
            cell.source = YOUR_ANSWER if cell.cell_type == "markdown" else ""
            cell.pop("attachments", None)
        cell.source = _SOLUTION.sub(rf"\1{BLANK}", cell.source)
        if is_exercise(cell):
            first_line = cell.source.partition("\n")[0]
            raise ValueError(
                f"The cell that starts {first_line!r} has a misspelt or unpaired marker. Put each "
                "solution between the lines ### BEGIN SOLUTION and ### END SOLUTION."
            )
    return notebook


def without_outputs(notebook: NotebookNode) -> NotebookNode:
    notebook = copy.deepcopy(notebook)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        _clear(cell)
    return notebook


def _clear(cell: NotebookNode) -> None:
    if cell.cell_type == "code":
        cell.outputs, cell.execution_count = [], None
