"""What every lesson calls: check the parameters, show and save results, mark exercises."""

import hashlib
import io
import json
import os
import platform
import random
import re
import sys
import time
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import Image, Markdown, display
lazy import ipywidgets
lazy import torch

import gfdnb
from gfdnb.graph import Graph
from gfdnb.runner import OUTPUT_VARIABLE, RECORD
from gfdnb.runner.parameters import assign, read_parameters, target_of, unknown
from gfdnb.runner.sources import Source, lesson_paths
lazy from gfdnb._utils.devices import resolve_device
lazy from gfdnb.runner.execution import WIDGET_NOTE

_LIBRARIES = ("numpy", "scipy", "pandas", "torch", "scikit-learn", "matplotlib")
_CODE_OR_TAG = re.compile(r"(?<!\\)(`[^`\n]*`)|(?<!\\)<(?=[A-Za-z/!?])")


def say(text: str) -> None:
    """Show a sentence made by code, as Markdown. HTML in it stays text."""
    display(Markdown(_CODE_OR_TAG.sub(lambda match: match[1] or "&lt;", text)))


def plain(value: object) -> str:
    """`value` as Markdown that shows it letter for letter, for names from a user's files."""
    words = " ".join(str(value).split())
    return re.sub(r"[\\`*_\[\]<>&$|~#]", lambda match: f"&#{ord(match[0])};", words)


def interact(function: Callable[..., Any], **controls: Any) -> None:
    """Show controls that call `function`, as ipywidgets does; in a headless run, only a note.

    papermill can hang on the messages of an Output widget, so a headless run gets none. A front
    end with a person at it says that it accepts typed input, and papermill says that it does not.
    """
    kernel = getattr(get_ipython(), "kernel", None)
    if kernel and kernel.get_parent()["content"].get("allow_stdin"):
        ipywidgets.interact(function, **controls)
    else:
        say(WIDGET_NOTE)


class Lesson:
    """One run of a notebook. Give it the notebook's name and ``globals()``.

    It checks the parameters, seeds the global random generators and sets the plot style. Files are
    saved only under `gfdnb run`, in `folder`; elsewhere `folder` is None.
    """

    def __init__(self, name: str, namespace: dict[str, Any]) -> None:
        self.name = name
        self.parameters = _checked_parameters(name, namespace)
        namespace.update(self.parameters)
        self.folder = Path(folder) if (folder := os.environ.get(OUTPUT_VARIABLE)) else None
        self.graphs: list[dict[str, Any]] = []
        self.checks: list[bool] = []
        self._started = time.perf_counter()
        _seed(self.parameters.get("seed", self.parameters.get("seeds", [0])[0]))
        gfdnb.plots.use_style()

    def load(self, dataset: str, needs_labels: bool = True) -> Graph:
        """Load a graph as `gfdnb.load` does, and record its checksums."""
        graph = gfdnb.load(dataset)
        if needs_labels and not np.isin((0, 1), graph.labels).all():
            fault = "labels of one class only" if graph.has_labels else "no labels"
            raise ValueError(
                f"This lesson needs nodes labelled fraud and normal, but {graph.name} has {fault}. "
                "Choose another graph, or score this one with gfdnb.HUGE, which needs no labels."
            )
        entry = {
            "name": graph.name,
            "nodes": graph.n_nodes,
            "edges": graph.n_edges,
            "checksum": graph.fingerprint,
            "labels_checksum": hashlib.sha256(graph.labels.tobytes()).hexdigest(),
        }
        if entry not in self.graphs:
            self.graphs.append(entry)
        return graph

    def table(self, name: str, frame: pd.DataFrame | pd.Series, digits: int = 3) -> None:
        """Show a table rounded to `digits` decimals, and in a run save it unrounded as CSV."""
        frame = pd.DataFrame(frame)
        index = any(frame.index.names) or frame.index.dtype.kind != "i"
        layout = {
            "index": index,
            "max_rows": 60,
            "na_rep": "–",
            "float_format": lambda number: _rounded(number, digits),
        }
        with pd.option_context("display.html.use_mathjax", False):  # $5 and $6 are not a formula
            views = {"text/html": frame.to_html(**layout), "text/plain": frame.to_string(**layout)}
        display(views, raw=True)
        if self.folder:
            safe = frame.map(_inert).rename(index=_inert, columns=_inert)
            safe.to_csv(_file(self.folder, name, ".csv"), index=index)

    def figure(self, name: str, drawing: Any) -> None:
        """Show axes, an array of axes or a figure, and in a run save it as PNG."""
        part = np.ravel(drawing)[0] if isinstance(drawing, np.ndarray | list | tuple) else drawing
        figure = part.figure.figure  # twice, in case the axes are in a subfigure
        png = io.BytesIO()
        figure.savefig(png, format="png", bbox_inches="tight", metadata={"Software": None})
        plt.close(figure)  # or Jupyter would show it a second time
        display(Image(png.getvalue(), alt=f"Figure: {name.replace('_', ' ')}"))
        if self.folder:
            _file(self.folder, name, ".png").write_bytes(png.getvalue())

    def check(
        self, attempt: Callable[[], Any], expected: Any, hint: str, tolerance: float = 1e-4
    ) -> None:
        """Mark an exercise: say whether ``attempt()`` gives `expected`. It never raises.

        Numbers may differ by `tolerance`, relative to their size; shapes must be equal.
        """
        try:
            answer = attempt()
            correct = _same(answer, expected, tolerance)
            fault = "" if correct else f"You got {_brief(answer)}; expected {_brief(expected)}."
        except NotImplementedError:
            fault = "Write your answer in the function above, run it, then run this check again."
        except Exception as error:
            fault = f"Your code raised {type(error).__name__}: {plain(error)}."
        self.checks.append(not fault)
        say(f"✗ **Not yet.** {fault}\n\n**Hint:** {hint}" if fault else "✓ **Correct.**")

    def finish(self) -> None:
        """Show the run time and versions, and in a run write the lesson's record."""
        versions = {"python": platform.python_version(), "gfdnb": gfdnb.__version__}
        versions |= {library: version(library) for library in _LIBRARIES}
        seconds = time.perf_counter() - self._started
        device = _device_used(self.parameters.get("device", "cpu"))
        if self.folder:
            record = {
                "device": device,
                "versions": versions,
                "graphs": self.graphs,
                "checks": {"passed": sum(self.checks), "total": len(self.checks)},
            }
            (self.folder / RECORD).write_text(json.dumps(record), encoding="utf-8")
        software = ", ".join(f"{library} {number}" for library, number in versions.items())
        say(f"*This run took {seconds:,.0f} s on {device}, with {software}.*")


def _checked_parameters(name: str, namespace: Mapping[str, Any]) -> dict[str, Any]:
    """The notebook's parameters, each in the type of its default."""
    cells = namespace.get("In", [])  # IPython's history: "", then each cell run so far
    # papermill puts its values in a cell with this heading, between parameters and set-up.
    injected = len(cells) == 4 and cells[2].startswith("# Parameters\n")
    if injected and (parameters := read_parameters(cells[1])):
        given = {key: namespace[key] for key in re.findall(r"^(\w+) = ", cells[2], re.MULTILINE)}
    else:
        path = lesson_paths().get(name)
        parameters, given = Source.read(path).parameters if path else {}, {}
    for key in given:
        if not target_of(key, parameters) and not key.startswith("PAPERMILL_"):
            raise unknown("parameter", key, parameters)
    current = {key: namespace[key] for key in parameters if key in namespace}
    return assign(current, parameters) | assign(given, parameters)


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        torch.manual_seed(seed)


def _device_used(device: str) -> str:
    if device == "cpu":
        return device
    device = str(resolve_device(device))
    return f"{device} ({torch.cuda.get_device_name(device)})" if "cuda" in device else device


def _file(folder: Path, name: str, suffix: str) -> Path:
    return folder / (re.sub(r"[^\w-]+", "_", name) + suffix)


def _rounded(number: float, digits: int) -> str:
    """A number with `digits` decimals, unless that would show a small one as zero."""
    if 0 < abs(number) < 0.5 * 10**-digits:
        return f"{number:.1e}"
    return f"{number:z,.{digits}f}"


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    starts_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if starts_formula else value


def _as_python(value: Any) -> Any:
    """Arrays, tensors, tables and tuples as nested lists; anything else as it is."""
    if isinstance(value, pd.DataFrame):
        value = value.to_numpy()
    if isinstance(value, tuple | range):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _same(answer: Any, expected: Any, tolerance: float) -> bool:
    answer, expected = _as_python(answer), _as_python(expected)
    if isinstance(answer, dict) and isinstance(expected, dict):
        return answer.keys() == expected.keys() and all(
            _same(answer[key], expected[key], tolerance) for key in expected
        )
    if isinstance(answer, list) and isinstance(expected, list):
        return len(answer) == len(expected) and all(
            _same(mine, theirs, tolerance) for mine, theirs in zip(answer, expected, strict=True)
        )
    if isinstance(answer, int | float) and isinstance(expected, float):
        return bool(np.isclose(answer, expected, tolerance, tolerance / 100, equal_nan=True))
    if isinstance(answer, float) and isinstance(expected, int):
        return abs(answer - expected) <= tolerance
    return bool(answer == expected)


def _brief(value: Any) -> str:
    text = repr(_as_python(value))
    return plain(text if len(text) <= 200 else text[:200] + "…")
