"""The `gfdnb` command. Each subcommand imports what it needs, so that `--help` is quick."""

import functools
import io
import signal
import sys
import threading
from collections.abc import Callable
from typing import Annotated, Any

import typer

import gfdnb
from gfdnb.cli.capstone import capstone
from gfdnb.cli.course import course
from gfdnb.cli.install_dgl import install_dgl
from gfdnb.cli.mark import mark
from gfdnb.cli.run import WithPairs, run
from gfdnb.cli.score import score

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def command(function: Callable[..., None], **options: Any) -> None:
    """Register a subcommand that reports bad input in one message, without a traceback."""

    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> None:
        try:
            function(*args, **kwargs)
        except BrokenPipeError:
            raise  # as in `gfdnb run --list | head`; typer ends quietly
        except (ValueError, OSError, MemoryError, ImportError) as error:
            cause = str(error) or "Out of memory."  # Python's own MemoryError has no text
            typer.echo(f"Error: {cause}", err=True)
            raise typer.Exit(2) from None

    app.command(**options)(guarded)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"gfdnb {gfdnb.__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Graph fraud detection, lesson by lesson."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a cp1252 console has no α, nor every user's ids
        sys.stdout.reconfigure(errors="backslashreplace")
    # Told to stop, unwind as on Ctrl-C, which removes temporary files and ends the kernels.
    for name in (
        ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    ):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))


command(run, cls=WithPairs)
command(score)
command(course)
command(capstone)
command(mark)
command(install_dgl)
