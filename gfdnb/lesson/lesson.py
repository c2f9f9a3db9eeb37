"""One run of a notebook: its parameters, its tables and figures, and its record."""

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
from IPython.display import Image, display
lazy import torch

import gfdnb
from gfdnb._utils.messages import inert, unknown
from gfdnb.graph import Graph
from gfdnb.lesson.display import say
from gfdnb.lesson.exercises import error_in, fault_in
from gfdnb.lesson.parameters import assign, read_parameters, target_of
from gfdnb.lesson.ranges import check_values
from gfdnb.lesson.sources import OUTPUT_VARIABLE, RECORD, Source, lesson_paths
lazy from gfdnb._utils.devices import resolve_device

_LIBRARIES = ("numpy", "scipy", "pandas", "torch", "scikit-learn", "matplotlib")


class Lesson:
    """One run of a notebook. Give it the notebook's name and ``globals()``.

    It checks the parameters, seeds the global random generators and sets the plot style. Files are
    saved only under `gfdnb run`, in `folder`; elsewhere `folder` is None.
    """

    def __init__(self, name: str, namespace: dict[str, Any]) -> None:
        self.name = name
        self.parameters = _checked_parameters(name, namespace)
        if name in lesson_paths():
            check_values(self.parameters)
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
            safe = frame.map(inert).rename(index=inert, columns=inert)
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
            fault = fault_in(attempt(), expected, tolerance)
        except NotImplementedError:
            fault = "Write your answer in the function above, run it, then run this check again."
        except Exception as error:
            fault = error_in(error)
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
