"""Let Stop wait for an import to end. A half-imported library stays broken until a restart."""

import _thread
import signal
import threading
from traceback import walk_stack
from types import FrameType

from IPython.core.getipython import get_ipython

PATIENCE = 0.1  # seconds between two looks


def spare_imports() -> None:
    """From the next cell on. The kernel puts its own handler back before each one."""
    shell = get_ipython()
    if (
        shell
        and hasattr(shell, "kernel")
        and _take_over not in shell.events.callbacks["pre_run_cell"]
    ):
        shell.events.register("pre_run_cell", _take_over)


def _take_over(cell: object) -> None:
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, stop_outside_imports)


def stop_outside_imports(number: int, frame: FrameType | None) -> None:
    if not any("importlib._bootstrap" in at.f_code.co_filename for at, _ in walk_stack(frame)):
        raise KeyboardInterrupt
    threading.Timer(PATIENCE, _thread.interrupt_main).start()
