"""`gfdnb install-dgl`: the one dependency that pyproject.toml cannot name."""

import subprocess
import sys
import sysconfig

import typer

# DGL is no longer released, and later versions fail at import with a recent torch. Its newest wheel
# is marked for Python 3.11, but the native library in it does not depend on Python's version.
DGL = "--no-deps --only-binary :all: --python-version 3.11 --upgrade dgl==1.1.3"


def install_dgl() -> None:
    """Install DGL into this environment, for DGL files and graphs and for lesson 15."""
    folder = sysconfig.get_path("platlib")
    pip = [sys.executable, "-m", "pip", "install", *DGL.split(), "--target", folder]
    if subprocess.run(pip).returncode:
        raise OSError(
            "pip could not install DGL; its reason is above. DGL has no wheel for some platforms. "
            "Everything works without it, apart from DGL files and graphs and parts of lesson 15."
        )
    typer.echo(f"Installed DGL in {folder}")
