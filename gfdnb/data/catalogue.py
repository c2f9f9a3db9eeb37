"""The public graphs that `gfdnb.load` knows by name: their files, credit and caveats."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gfdnb.graph import Provenance


@dataclass(frozen=True)
class Source:
    """A place to get a file, and the git blob id that its content must have."""

    url: str
    blob_id: str | None = None  # None: the file has to be fetched by hand, and is not checked


@dataclass(frozen=True)
class Entry:
    """One public graph. Any of its sources is accepted, and they are tried in order."""

    filename: str
    sources: tuple[Source, ...]
    summary: str
    provenance: Provenance
    feature_names: tuple[str, ...] | None = None
    unlabeled_rows: int = 0  # leading rows that the file stores as normal, though nobody knows


def _entry(sources: list, credit: str, labelling: str, caveats: Any = (), **rest: Any) -> Entry:
    rest["feature_names"] = tuple(rest.get("feature_names", ())) or None
    provenance = Provenance(credit, labelling, tuple(caveats))
    return Entry(
        sources=tuple(Source(**source) for source in sources), provenance=provenance, **rest
    )


_LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
TABLES = {name: _entry(**fields) for name, fields in _LISTED.pop("tables").items()}
CATALOGUE = {name: _entry(**fields) for name, fields in _LISTED.items()}
