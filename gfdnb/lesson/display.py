"""Sentences, controls and source code in a notebook's output."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import Markdown, display
lazy import ipywidgets

from gfdnb.lesson.sources import WIDGET_NOTE

_CODE_OR_TAG = re.compile(r"(?<!\\)(`[^`\n]*`)|(?<!\\)<(?=[A-Za-z/!?])")


def say(text: str) -> None:
    """Show a sentence made by code, as Markdown. HTML in it stays text."""
    display(Markdown(_CODE_OR_TAG.sub(lambda match: match[1] or "&lt;", text)))


def plain(value: object) -> str:
    """`value` as Markdown that shows it letter for letter, for names from a user's files."""
    words = " ".join(str(value).split())
    return re.sub(r"[\\`*_\[\]<>&$|~#]", lambda match: f"&#{ord(match[0])};", words)


def is_live() -> bool:
    """Whether a person is at the notebook. papermill can hang on a widget's messages.

    Such a front end says that it accepts typed input, and papermill says that it does not.
    """
    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent()["content"].get("allow_stdin"))


def interact(function: Callable[..., Any], **controls: Any) -> None:
    """Show controls that call `function`, as ipywidgets does; in a headless run, only a note."""
    if is_live():
        ipywidgets.interact(function, **controls)
    else:
        say(WIDGET_NOTE)


def show_code(*functions: Callable[..., Any]) -> None:
    """Show the source of the package's own functions, so that a lesson holds no copy of it."""
    display(Markdown("```python\n" + "\n\n".join(map(inspect.getsource, functions)) + "```"))
