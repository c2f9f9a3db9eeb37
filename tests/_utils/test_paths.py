import errno
import re
import signal
import subprocess
import sys
import time

import pytest

from gfdnb._utils.paths import atomic_write


def test_a_failed_write_names_its_file(tmp_path):
    target = tmp_path / "alerts.csv"
    with pytest.raises(OSError, match=f"No space.*{re.escape(target.name)}"), atomic_write(target):
        raise OSError(errno.ENOSPC, "a full disk names no file")
    assert list(tmp_path.iterdir()) == []


SLOW_COMMAND = """
import time
from gfdnb._utils.paths import atomic_write
from gfdnb.cli.app import app, command

def slow():
    with atomic_write("alerts.csv") as draft:
        draft.write_text("half")
        time.sleep(60)

command(slow)
app(["slow"])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without telling it")
def test_a_command_that_is_told_to_stop_leaves_no_temporary_file(tmp_path):
    with subprocess.Popen([sys.executable, "-c", SLOW_COMMAND], cwd=tmp_path) as process:
        while process.poll() is None and not list(tmp_path.glob("*/alerts.csv")):
            time.sleep(0.05)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM and list(tmp_path.iterdir()) == []
