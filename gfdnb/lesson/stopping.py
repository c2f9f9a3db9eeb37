"""Let Stop wait for an import to end. A half-imported library stays broken until a restart."""

import _thread
import signal
import threading
from traceback import walk_stack
from types import FrameType

from IPython.core.interactiveshell import InteractiveShell

PATIENCE = 0.005  # seconds between two looks: short, or the cell could end in between


def load_ipython_extension(shell: InteractiveShell) -> None:
    """What ``%reload_ext gfdnb.lesson`` does, ahead of a lesson's first import."""
    if hasattr(shell, "kernel"):
        _take_over()
        # The kernel puts its own handler back before each cell. A repeat is registered only once.
        shell.events.register("pre_run_cell", _take_over)


def _take_over(cell: object = None) -> None:
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, stop_outside_imports)


def stop_outside_imports(number: int, frame: FrameType | None) -> None:
    if not any("importlib._bootstrap" in at.f_code.co_filename for at, _ in walk_stack(frame)):
        raise KeyboardInterrupt
    threading.Timer(PATIENCE, _thread.interrupt_main).start()
