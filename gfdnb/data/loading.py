"""One way in for every graph: a catalogue name, a file's path or "simulated"."""

from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from gfdnb.data.catalogue import CATALOGUE
from gfdnb.data.download import fetch, is_copy_of
from gfdnb.data.formats import READERS, read_graph
from gfdnb.data.simulator import simulate
from gfdnb.graph import UNKNOWN, Graph

NAMES = ("simulated", *CATALOGUE)


def load(name_or_path: str | Path) -> Graph:
    """Load a graph by its catalogue name, in any letter case, or from a file.

    A catalogue graph is looked for in the folder ``GFDNB_DATA``, then in the cache, and is
    otherwise downloaded and checked. ``"simulated"`` is `gfdnb.simulate` at its defaults.
    Files may be ``.mat``, ``.npz``, PyG ``.pt``, DGL binaries, or a ``.zip`` of one of these.
    A catalogue graph's own file gives the same graph by its path as by its name.
    """
    name = name_or_path.lower() if isinstance(name_or_path, str) else None
    if name == "simulated":
        return simulate()
    if name in CATALOGUE:
        return _read_entry(name, fetch(CATALOGUE[name]))
    path = Path(name_or_path).expanduser()
    if not path.is_file():
        near = get_close_matches(str(name_or_path).lower(), NAMES, n=1)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        raise FileNotFoundError(
            f"{str(name_or_path)!r} is neither a file nor the name of a graph.{hint} "
            f"The names are: {', '.join(NAMES)}."
        )
    for known, entry in CATALOGUE.items():
        if is_copy_of(path, entry):
            return _read_entry(known, path)
    inner = Path(path.stem)  # reddit.pt.zip is named reddit
    return replace(read_graph(path), name=inner.stem if inner.suffix in READERS else path.stem)


def _read_entry(name: str, path: Path) -> Graph:
    entry = CATALOGUE[name]
    graph = read_graph(path)
    labels = graph.labels.copy()
    labels[: entry.unlabeled_rows] = UNKNOWN
    return replace(
        graph,
        labels=labels,
        name=name,
        feature_names=entry.feature_names or graph.feature_names,
        provenance=entry.provenance,
    )
