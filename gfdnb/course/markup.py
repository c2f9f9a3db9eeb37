"""Markdown and notebook cells as HTML that needs no script, font or other file."""

import base64
import html
import re
from collections.abc import Callable
from typing import Any

from latex2mathml.converter import convert
from nbconvert.filters import strip_ansi
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer


class _Renderer(IPythonRenderer):
    """Jupyter's Markdown, with formulas in MathML and headings named as on GitHub."""

    def inline_math(self, body: str) -> str:
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return f'<span class="formula">{_mathml(body, "block")}</span>'

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(rf"\begin{{{name}}}{body}\end{{{name}}}")

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        words = html.unescape(re.sub(r"<[^>]*>", "", text)).lower()
        anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        return f'<h{level} id="{anchor}">{text}</h{level}>\n'


def markdown_html(text: str, attachments: dict[str, Any] | None = None) -> str:
    renderer = _Renderer(escape=False, allow_harmful_protocols=False, attachments=attachments)
    return MarkdownWithMath(renderer).render(text)


def cell_html(cell: NotebookNode, relink: Callable[[str], str]) -> str:
    """A cell and its outputs. `relink` rewrites the links in Markdown."""
    if cell.cell_type == "markdown":
        return markdown_html(relink(cell.source), cell.get("attachments"))
    outputs = (_output_html(output, relink) for output in cell.get("outputs", ()))
    code = highlight(cell.source, PythonLexer(), HtmlFormatter())
    return code + "".join(f'<div class="output">{output}</div>\n' for output in outputs if output)


def code_style() -> str:
    return HtmlFormatter(style="xcode", nobackground=True).get_style_defs(".highlight")


def _output_html(output: NotebookNode, relink: Callable[[str], str]) -> str:
    data = output.get("data", {})
    for kind in ("image/png", "image/jpeg", "image/svg+xml"):
        if kind in data:
            image = base64.b64encode(data[kind].encode()).decode() if "svg" in kind else data[kind]
            alt = html.escape(output.metadata.get(kind, {}).get("alt", "Figure"))
            return f'<img alt="{alt}" src="data:{kind};base64,{html.escape(image.strip())}">'
    if "text/html" in data:
        return data["text/html"]
    if markdown := data.get("text/markdown") or data.get("text/latex"):
        return markdown_html(relink(markdown))
    text = output.get("text") or data.get("text/plain")
    return f"<pre>{html.escape(strip_ansi(text))}</pre>" if text else ""


def _mathml(latex: str, display: str) -> str:
    # latex2mathml knows the starred form only, and would print the & of the other.
    known = latex.replace("{aligned}", "{align*}")
    try:
        mathml = convert(known, display=display)
    except Exception:  # it has a class for each fault. Like Jupyter, show what was written.
        return f'<code class="bad-formula">{html.escape(latex)}</code>'
    return re.sub(r"<mi(?=>[a-z]{2,}<)", '<mi class="word"', mathml)  # room around log and exp
