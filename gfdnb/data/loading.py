"""One way in for every graph: a catalogue name, a file's path or "simulated"."""

from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike

from gfdnb._utils.messages import did_you_mean
from gfdnb.data.catalogue import CATALOGUE
from gfdnb.data.download import fetch, is_copy_of
from gfdnb.data.formats import READERS, read_graph
from gfdnb.data.simulator import simulate
from gfdnb.graph import UNKNOWN, Graph

NAMES = ("simulated", *CATALOGUE)


def load(name_or_path: str | Path, *, fraud: ArrayLike = (), unknown: ArrayLike = ()) -> Graph:
    """Load a graph by its catalogue name, in any letter case, or from a file.

    A catalogue graph is looked for in the folder ``GFDNB_DATA``, then in the cache, and is
    otherwise downloaded and checked. ``"simulated"`` is `gfdnb.simulate` at its defaults.
    Files may be ``.mat``, ``.npz``, PyG ``.pt``, DGL binaries, or a ``.zip`` of one of these.
    A catalogue graph's own file gives the same graph by its path as by its name.
    `fraud` and `unknown` name a file's label values, where those are not 1 and -1.
    """
    name = name_or_path.lower() if isinstance(name_or_path, str) else None
    if name == "simulated":
        return simulate()
    if name in CATALOGUE:
        return _read_entry(name, fetch(CATALOGUE[name]))
    require_findable(name_or_path)
    path = Path(name_or_path).expanduser()
    for known, entry in CATALOGUE.items():
        if is_copy_of(path, entry):
            return _read_entry(known, path)
    inner = Path(path.stem)  # reddit.pt.zip is named reddit
    name = inner.stem if inner.suffix in READERS else path.stem
    return replace(read_graph(path, fraud, unknown), name=name)


def require_findable(name_or_path: str | Path) -> None:
    is_name = isinstance(name_or_path, str) and name_or_path.lower() in NAMES
    if not is_name and not Path(name_or_path).expanduser().is_file():
        raise FileNotFoundError(
            f"{str(name_or_path)!r} is neither a file nor the name of a graph."
            f"{did_you_mean(name_or_path, NAMES)} The names are: {', '.join(NAMES)}."
        )


def _read_entry(name: str, path: Path) -> Graph:
    entry = CATALOGUE[name]
    if name == "yelpchi-reviews":
        from gfdnb.data.yelp import read_reviews  # only this graph waits for pandas

        graph = read_reviews(path)
    else:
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
