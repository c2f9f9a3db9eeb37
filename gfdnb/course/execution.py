"""Execute one notebook through papermill, and tidy the result for sharing."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import nbformat
import papermill
from jupyter_client.channels import AsyncZMQSocketChannel
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

import gfdnb
from gfdnb._utils.paths import cache_dir
from gfdnb._utils.progress import progress_wanted
from gfdnb.lesson.sources import OUTPUT_VARIABLE, WIDGET_NOTE

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
WIDGET_STATE = "application/vnd.jupyter.widget-state+json"


@dataclass
class Execution:
    """An executed notebook, what stopped it if anything did, and what it wrote to stderr."""

    notebook: NotebookNode
    error: dict[str, Any] | None
    stderr: str


def execute(
    path: Path, parameters: dict[str, Any], folder: Path, timeout: int, jobs: int = 1
) -> Execution:
    """Run the notebook in the caller's working directory. It saves its files in `folder`.

    `jobs` is the number of notebooks that share the machine's cores.
    """
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata["kernelspec"] = {
        "name": "python3",
        "language": "python",
        "display_name": "Python 3",
    }
    started = [notebook]  # papermill works on a copy, which an exception would take with it
    stopped = None
    try:
        papermill.execute_notebook(
            notebook,
            None,
            parameters,
            progress_bar=progress_wanted() and {"desc": path.stem, "leave": False},
            start_timeout=300,
            execution_timeout=timeout,
            kernel_manager_class=_kernel_manager(folder, jobs),
            on_notebook_start=lambda notebook: started.append(notebook),
        )
    except papermill.PapermillExecutionError:
        pass  # found again below, along with the errors that papermill lets through
    except CellTimeoutError:
        stopped = f"The cell took more than {timeout:,} s. Allow it longer with --timeout."
    except DeadKernelError:
        stopped = "The kernel died. The usual cause is too little memory."
    notebook = started[-1]
    shorten = _path_shortener(folder)
    error = _first_error(notebook, stopped)
    outputs = (output for cell in notebook.cells for output in _outputs(notebook, cell))
    stderr = "".join(output["text"] for output in outputs if output.get("name") == "stderr")
    _normalize(notebook, shorten)
    return Execution(notebook, shorten(error), shorten(stderr))


class _RequestsOnly(AsyncZMQSocketChannel):
    """Does not echo a widget's outputs back to the kernel, which has no use for them.

    nbclient sends them while it waits for the cell's reply on the same socket. A send can use up
    ZeroMQ's one signal that the reply has come, and the run then hangs until its time limit.
    """

    def send(self, msg: dict[str, Any]) -> None:
        if msg["msg_type"] != "comm_msg":
            super().send(msg)


def _kernel_manager(folder: Path, jobs: int) -> type[AsyncKernelManager]:
    variables = {**os.environ, "GFDNB_HEADLESS": "1", OUTPUT_VARIABLE: str(folder)}
    if jobs > 1:
        cores = str(max(1, joblib.cpu_count() // jobs))
        variables = {"OMP_NUM_THREADS": cores, "LOKY_MAX_CPU_COUNT": cores} | variables

    class ThisPython(AsyncKernelManager):
        """Starts the running Python, whatever other kernel is installed under the name python3."""

        def client(self, **options: Any) -> Any:
            return super().client(shell_channel_class=_RequestsOnly, **options)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            self.transport_encryption = "auto"
            # Interrupting a cell makes ipykernel log a traceback of its own, which helps nobody.
            options["extra_arguments"] += ["--IPKernelApp.log_level=CRITICAL"]
            await super().start_kernel(env=variables, **options)

    return ThisPython


def _outputs(notebook: NotebookNode, cell: NotebookNode) -> Iterator[dict[str, Any]]:
    """A cell's outputs, and those that its widgets captured."""
    widgets = notebook.metadata.get("widgets", {}).get(WIDGET_STATE, {}).get("state", {})

    def captured(model_id: str) -> Iterator[dict[str, Any]]:
        state = widgets.get(model_id, {}).get("state", {})
        yield from state.get("outputs", ())
        for child in state.get("children", ()):
            yield from captured(child.removeprefix("IPY_MODEL_"))

    for output in cell.get("outputs", ()):
        yield output
        if view := output.get("data", {}).get(WIDGET_VIEW):
            yield from captured(view["model_id"])


def _first_error(notebook: NotebookNode, stopped: str | None) -> dict[str, Any] | None:
    """Unlike papermill, count `sys.exit(0)` and an exception inside a slider as failures."""
    ran = [cell for cell in notebook.cells if cell.cell_type == "code" and _has_started(cell)]
    if stopped:
        return {"cell": len(ran), "source": ran[-1].source if ran else "", "message": stopped}
    for number, cell in enumerate(ran, start=1):
        for output in _outputs(notebook, cell):
            if output["output_type"] == "error":
                message = f"{output['ename']}: {output['evalue']}"
                return {"cell": number, "source": cell.source, "message": message}
    return None


def _has_started(cell: NotebookNode) -> bool:
    return bool(cell.metadata.get("papermill", {}).get("start_time"))


def _normalize(notebook: NotebookNode, shorten: Any) -> None:
    """Drop what differs between two runs with the same results: times, paths, widgets, ids."""
    for key in ("papermill", "widgets"):
        notebook.metadata.pop(key, None)
    for cell in notebook.cells:
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
        elif "injected-parameters" in cell.metadata.tags:
            cell.id = "injected-parameters"
        if cell.cell_type == "markdown":
            cell.source = _one_folder_deeper(cell.source)
        for output in cell.get("outputs", ()):
            if WIDGET_VIEW in output.get("data", {}):
                output.data = {"text/markdown": WIDGET_NOTE}
            elif "text/markdown" in output.get("data", {}):
                output.data["text/markdown"] = _one_folder_deeper(output.data["text/markdown"])
            output.update(shorten(output))


def _one_folder_deeper(markdown: str) -> str:
    """Make links that leave notebooks/ work from outputs/NAME/."""
    return markdown.replace("](../", "](../../")


def _path_shortener(folder: Path) -> Any:
    """A function that takes this machine's folders out of text, or of nested lists and dicts."""
    places = {
        Path.home(): "~/",
        Path(tempfile.gettempdir()): "$TMPDIR/",
        Path(sys.base_prefix): "…/",
        Path(sys.prefix): "…/",
        Path(gfdnb.__file__).parents[1]: "",
        Path(os.environ.get("GFDNB_DATA", ".")): "$GFDNB_DATA/",
        cache_dir(): "$GFDNB_CACHE/",
        Path.cwd(): "",
        folder.parent: "",
    }
    names = {
        f"{full}{os.sep}": name
        for place, name in places.items()
        for full in (place.absolute(), place.resolve())
    }
    longest_first = sorted(names, key=len, reverse=True)
    # A path starts after a space, a quote or a colour code, never in the middle of a word.
    start = r"(?:(?<![\w./+-])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
    pattern = re.compile(f"{start}(?:{'|'.join(map(re.escape, longest_first))})")

    def shorten(value: Any) -> Any:
        if isinstance(value, dict):
            return {
                key: item if key.startswith("image/") else shorten(item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [shorten(item) for item in value]
        if not isinstance(value, str):
            return value
        text = pattern.sub(lambda match: names[match[0]], value)
        return re.sub(r"\S*ipykernel_\d+[/\\]\d+\.py", "<cell>", text)

    return shorten
