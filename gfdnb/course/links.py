"""Point Markdown links, written for the repository, at the files of a course."""

import posixpath
import re
from collections.abc import Mapping

_CODE_OR_LINK = re.compile(
    r"(?P<ticks>`+)(?s:.+?)(?P=ticks)"
    r"|(?P<image>!?)\[(?P<text>[^\[\]]*)\]\((?P<path>[^\s()#:]+)(?P<anchor>#[^\s()]*)?\)"
)
_IN_A_RUN = re.compile(r"^outputs/[^/]+/(?=[^/]+\.ipynb$)")


def relink(markdown: str, origin: str, places: Mapping[str, str]) -> str:
    """Rewrite the relative links of the file at `origin`, a path in the repository.

    `places` gives the path in the course of each file that it holds. A link to any other file
    becomes plain text.
    """
    here = posixpath.dirname(places[_source_of(origin)]) or "."

    def rewrite(link: re.Match[str]) -> str:
        if link["ticks"]:
            return link[0]
        target = posixpath.normpath(posixpath.join(posixpath.dirname(origin), link["path"]))
        if (place := places.get(_source_of(target))) is None:
            return link["text"]
        address = posixpath.relpath(place, here) + (link["anchor"] or "")
        return f"{link['image']}[{link['text']}]({address})"

    return _CODE_OR_LINK.sub(rewrite, markdown)


def anchor_of(heading: str) -> str:
    """As GitHub and the book name a heading."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _source_of(path: str) -> str:
    """An executed lesson stands for its source."""
    return _IN_A_RUN.sub("notebooks/", path)
