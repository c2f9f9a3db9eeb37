"""The book: a page for each lesson and each page of the manual, and an index."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import jinja2
from nbformat import NotebookNode

from gfdnb.course.links import relink
from gfdnb.course.markup import cell_html, code_style, markdown_html
from gfdnb.course.runs import Record

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Chapter:
    """A lesson, with the record of its run if it has been executed."""

    name: str
    notebook: NotebookNode
    record: Record | None

    @property
    def title(self) -> str:
        return _title(self.notebook.cells[0].source)

    @property
    def study_time(self) -> str:
        found = re.search(r"\*\*Study time:\*\* ([^.*]+)", self.notebook.cells[0].source)
        return found[1] if found else ""

    @property
    def provenance(self) -> str:
        if self.record is None:
            return "Not executed: run it in JupyterLab to see its results."
        names = dict.fromkeys(graph["name"] for graph in self.record.get("graphs", ()))
        graphs = f", on {', '.join(names)}" if names else ""
        return f"Executed in the {self.record['profile']} profile{graphs}."


def book_files(chapters: list[Chapter], manual: Mapping[str, bytes]) -> dict[str, bytes]:
    """The book's files by path. `manual` holds the files of docs/ by their path from the root."""
    places = {f"notebooks/{chapter.name}.ipynb": f"{chapter.name}.html" for chapter in chapters}
    places |= {path: re.sub(r"\.md$", ".html", path) for path in manual}
    texts = {path: data.decode() for path, data in manual.items() if path.endswith(".md")}
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(_HERE), autoescape=True)
    page = templates.get_template("page.html").render

    contents = {places[path]: _title(text) for path, text in texts.items()}
    pages = {
        "index.html": templates.get_template("index.html").render(
            title="Graph fraud detection", chapters=chapters, manual=contents
        ),
        "style.css": (_HERE / "style.css").read_text(encoding="utf-8") + code_style(),
    }
    for number, chapter in enumerate(chapters):
        folder = "notebooks" if chapter.record is None else "outputs/run"
        links = partial(relink, origin=f"{folder}/{chapter.name}.ipynb", places=places)
        pages[f"{chapter.name}.html"] = page(
            title=chapter.title,
            note=chapter.provenance,
            body="".join(cell_html(cell, links) for cell in chapter.notebook.cells),
            previous=chapters[number - 1] if number else None,
            next=chapters[number + 1] if number + 1 < len(chapters) else None,
        )
    for path, text in texts.items():
        body = markdown_html(relink(text, path, places))
        root = "../" * len(PurePosixPath(path).parent.parts)
        pages[places[path]] = page(title=_title(text), body=body, root=root)
    images = {path: data for path, data in manual.items() if path not in texts}
    return {path: text.encode() for path, text in pages.items()} | images


def _title(markdown: str) -> str:
    return markdown.lstrip("# ").partition("\n")[0].replace("`", "")
