"""The glossary's table as Sphinx's own kind, whose terms can be linked to and searched for."""

import re
from collections.abc import Mapping

from nbformat import NotebookNode

from gfdnb.course.links import anchor_of

GLOSSARY = "docs/glossary.md"
_TERMS = re.compile(r"^\| Term \|.*\n.*\n((?:\|.*\n?)+)", re.MULTILINE)
_LESSON = re.compile(r"\[(\d\d)\]\(\.\./(\w+)\.ipynb\)")


def with_linked_terms(page: str, notebooks: Mapping[str, NotebookNode]) -> str:
    """Each term also links to the very section that defines it."""

    def entry(row: str) -> str:
        term, meaning, lessons = (cell.strip() for cell in row.strip("| ").split(" | "))

        def deepened(link: re.Match[str]) -> str:
            return f"[lesson {link[1]}](../{link[2]}.ipynb{_section_of(term, notebooks[link[2]])})"

        return f"{term}\n  {meaning.rstrip('.')}. See {_LESSON.sub(deepened, lessons)}.\n"

    def directive(table: re.Match[str]) -> str:
        return "```{glossary}\n" + "\n".join(map(entry, table[1].splitlines())) + "```\n"

    return _TERMS.sub(directive, page)


def _section_of(term: str, notebook: NotebookNode) -> str:
    """The anchor of the heading above the term's first appearance in bold, if there is one."""
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    bold = re.search(rf"\*\*{re.escape(term)}\w*\*\*|\({re.escape(term)}\)", text, re.IGNORECASE)
    headings = re.findall(r"^##+ (.*)", text[: bold.start()] if bold else "", re.MULTILINE)
    return f"#{anchor_of(headings[-1])}" if headings else ""
