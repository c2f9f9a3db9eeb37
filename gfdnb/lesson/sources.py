"""The lessons' notebooks: where they are, and what each says about itself."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gfdnb._utils.messages import unknown
from gfdnb.lesson.parameters import Parameter, read_parameters

OUTPUT_VARIABLE = "GFDNB_OUTPUT"  # tells a lesson's kernel where to save its tables and figures
RECORD = "record.json"
WIDGET_NOTE = "*This control needs a live notebook: open the lesson in JupyterLab to move it.*"
_PACKAGE = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Source:
    """A notebook that can be run."""

    path: Path
    title: str
    parameters: dict[str, Parameter]
    profiles: dict[str, dict[str, Any]]

    @classmethod
    def read(cls, path: Path) -> Source:
        try:
            notebook = json.loads(path.read_bytes())
            cells = notebook["cells"]
            tagged = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", ())]
            parameters = read_parameters("".join(tagged[0]["source"])) if tagged else {}
            heading = "".join(cells[0]["source"]).partition("\n")[0]
            profiles = notebook["metadata"].get("gfdnb", {}).get("profiles", {})
        except (ValueError, SyntaxError, LookupError, TypeError) as error:
            raise ValueError(f"Cannot read the notebook {path}: {error}") from error
        return cls(path, heading.lstrip("# "), parameters, profiles)

    @property
    def name(self) -> str:
        return self.path.stem


def shipped(folder: str) -> Path:
    """A top-level folder of the project: inside an installed package, or beside it in a clone."""
    is_installed = (_PACKAGE / "notebooks").is_dir()
    return (_PACKAGE if is_installed else _PACKAGE.parent) / folder


def lesson_paths() -> dict[str, Path]:
    """The lessons by name, in order."""
    return {path.stem: path for path in sorted(shipped("notebooks").glob("[0-9][0-9]_*.ipynb"))}


def find_lessons(wanted: Sequence[str] = ()) -> list[Source]:
    """The notebooks that `wanted` names, or every lesson.

    Each item is a number (4, 04), a range (01-04), a name (huge, 04_huge) or a notebook's path.
    """
    lessons = lesson_paths()
    paths = [path for word in wanted for path in _matches(word, lessons)] or lessons.values()
    sources = [Source.read(path) for path in dict.fromkeys(path.resolve() for path in paths)]
    if len({source.name for source in sources}) < len(sources):
        raise ValueError("Two of these notebooks have the same file name. Run them separately.")
    return sources


def _matches(word: str, lessons: dict[str, Path]) -> list[Path]:
    if word.endswith(".ipynb"):
        if not Path(word).is_file():
            raise FileNotFoundError(f"There is no notebook at {word}.")
        return [Path(word)]
    first, _, last = word.partition("-")
    if first.isdecimal() and (last or first).isdecimal():
        names = [name for name in lessons if int(first) <= int(name[:2]) <= int(last or first)]
    else:
        names = [name for name in lessons if word in (name, name[3:])]
    if not names:
        raise unknown("lesson", word, lessons)
    return [lessons[name] for name in names]
