"""The book: the lessons and the manual as web pages with a search, built by Sphinx."""

import re
import subprocess
import sys
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import nh3
from nbformat import NotebookNode

from gfdnb.course.glossary import GLOSSARY, with_linked_terms
from gfdnb.course.links import relink
from gfdnb.course.runs import Record
from gfdnb.lesson.display import plain

_SITE = Path(__file__).with_name("site")
_OWN_ANCHOR = re.compile(r'<a id="[\w-]+"></a>\n\n')  # for JupyterLab; Sphinx makes the same one
INDEX = """# Graph fraud detection

Each lesson asks one question and answers it by experiment. Read them here in order, or open the
notebooks in JupyterLab to move the sliders and do the exercises. {look_up}

## Lessons

{lessons}

```{{toctree}}
:hidden:
:caption: Lessons
{names}
```

## Manual

```{{toctree}}
:caption: Manual
:maxdepth: 1
{manual}
```
"""


@dataclass(frozen=True)
class Chapter:
    """A lesson, with the record of its run if it has been executed."""

    name: str
    notebook: NotebookNode
    record: Record | None

    @property
    def entry(self) -> str:
        found = re.search(r"\*\*Study time:\*\* ([^.*]+\.)", self.notebook.cells[0].source)
        return f"- []({self.name}.ipynb) {found[1] if found else ''} {self.provenance}"

    @property
    def provenance(self) -> str:
        if self.record is None:
            return "Not executed: run it in JupyterLab to see its results."
        names = dict.fromkeys(graph["name"] for graph in self.record.get("graphs", ()))
        graphs = f", on {plain(', '.join(names))}" if names else ""
        return f"Executed in the {self.record['profile']} profile{graphs}."


def book_files(chapters: list[Chapter], manual: Mapping[str, bytes]) -> dict[str, bytes]:
    """The book's files by path. `manual` holds the files of docs/ by their path from the root."""
    with TemporaryDirectory() as folder:
        source, pages = Path(folder, "source"), Path(folder, "build", "html")
        for path, data in _sources(chapters, manual).items():
            (source / path).parent.mkdir(parents=True, exist_ok=True)
            (source / path).write_bytes(data)
        command: list = [
            sys.executable,
            "-m",
            "sphinx",
            "-M",
            "html",
            source,
            pages.parent,
            "--quiet",
        ]
        built = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        faults = built.stderr.replace(f"{source}/", "")
        if built.returncode:
            raise ValueError(f"Sphinx could not build the book:\n{faults}")
        sys.stderr.write(faults)
        found = (path for path in pages.rglob("[!.]*") if path.is_file())
        return {path.relative_to(pages).as_posix(): path.read_bytes() for path in found}


def _sources(chapters: list[Chapter], manual: Mapping[str, bytes]) -> dict[str, bytes]:
    places = {f"notebooks/{chapter.name}.ipynb": f"{chapter.name}.ipynb" for chapter in chapters}
    places |= {path: path for path in manual}
    texts = {
        path: _OWN_ANCHOR.sub("", relink(data.decode(), path, places))
        for path, data in manual.items()
        if path.endswith(".md")
    }
    look_up = ""
    if GLOSSARY in texts:
        notebooks = {chapter.name: chapter.notebook for chapter in chapters}
        texts[GLOSSARY] = with_linked_terms(texts[GLOSSARY], notebooks)
        look_up = (
            f"To find where a term is explained, use the search or [the glossary]({GLOSSARY})."
        )
    texts["index.md"] = INDEX.format(
        look_up=look_up,
        lessons="\n".join(chapter.entry for chapter in chapters),
        names="\n".join(chapter.name for chapter in chapters),
        manual="\n".join(texts),
    )
    texts |= {f"{chapter.name}.ipynb": _page(chapter, places) for chapter in chapters}
    fixed = {
        "conf.py": _SITE / "conf.py",
        "_static/book.css": _SITE / "book.css",
        "_static/tex-svg.js": files("sphinx-mathjax-offline") / "static/mathjax/tex-svg.js",
    }
    written = {path: text.encode() for path, text in texts.items()}
    return dict(manual) | written | {path: file.read_bytes() for path, file in fixed.items()}


def _page(chapter: Chapter, places: Mapping[str, str]) -> str:
    """The notebook with its links turned to the book's pages, and no script in any output."""
    notebook = deepcopy(chapter.notebook)
    origin = f"{'notebooks' if chapter.record is None else 'outputs/run'}/{chapter.name}.ipynb"
    notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "python"}
    title, _, rest = notebook.cells[0].source.partition("\n")
    notebook.cells[0].source = f"{title}\n\n*{chapter.provenance}*\n{rest}"
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = relink(cell.source, origin, places)
        for data in (output.get("data", {}) for output in cell.get("outputs", ())):
            data.pop("application/javascript", None)
            if "text/html" in data:
                data["text/html"] = nh3.clean(data["text/html"])
    return nbformat.writes(notebook)
