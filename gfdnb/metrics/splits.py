"""Stratified training, validation and test sets."""

from typing import NamedTuple

import numpy as np

from gfdnb._utils.checks import Range
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph

CLASS_NAMES = {NORMAL: "normal", FRAUD: "fraud"}


class Split(NamedTuple):
    """Three disjoint arrays of node ids."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


def split(graph: Graph, train: float = 0.4, seed: int = 0, published: int | None = None) -> Split:
    """Give a share `train` of each class to training, and the rest to validation and test, 1 : 2.

    Unlabelled nodes are in no part. For one seed, a smaller training set lies within a larger one.
    `published` instead takes one of the splits that came with the graph's file, counted from 0.
    """
    if published is not None:
        if "split" not in graph.node_data:
            raise ValueError(f"{graph.name} came with no split. Leave out published=.")
        Range(0, graph.node_data["split"].shape[1] - 1, whole=True).check(published=published)
        part_of = graph.node_data["split"][:, published] * (graph.labels != UNKNOWN)
        return Split(*(np.flatnonzero(part_of == part) for part in (1, 2, 3)))
    Range(0, 1, open=True).check(train=train)
    if not graph.has_labels:
        raise ValueError(f"{graph.name} has no labels, so there is nothing to split.")
    random = np.random.default_rng(seed)
    by_class = []
    for label, name in CLASS_NAMES.items():
        nodes = random.permutation(np.flatnonzero(graph.labels == label))
        n_train = round(train * len(nodes))
        parts = np.split(nodes, [n_train, n_train + round((len(nodes) - n_train) / 3)])
        for part, part_name in zip(parts, ("training", "validation", "test"), strict=True):
            if not len(part):
                raise ValueError(
                    f"With train={train}, the {part_name} set would hold no {name} node: "
                    f"{graph.name} has {len(nodes)}. Change the share, or label more nodes."
                )
        by_class.append(parts)
    return Split(*(np.sort(np.concatenate(parts)) for parts in zip(*by_class, strict=True)))


def visible_labels(graph: Graph, split: Split) -> np.ndarray:
    """The labels that fitting may read: those of the training and validation nodes."""
    labels = np.full(graph.n_nodes, UNKNOWN, dtype=np.int8)
    for nodes, part in ((split.train, "training"), (split.val, "validation")):
        if nodes.dtype.kind not in "iu" or not ((nodes >= 0) & (nodes < graph.n_nodes)).all():
            raise ValueError(f"The {part} set must hold node ids from 0 to {graph.n_nodes - 1}.")
        labels[nodes] = graph.labels[nodes]
        if (labels[nodes] == UNKNOWN).any():
            raise ValueError(f"The {part} set holds unlabelled nodes. Is it from another graph?")
        for label, name in CLASS_NAMES.items():
            if label not in labels[nodes]:
                raise ValueError(f"The {part} set holds no {name} node.")
    every_node = np.concatenate(split)
    if len(np.unique(every_node)) < len(every_node):
        raise ValueError("The training, validation and test sets overlap or repeat a node.")
    return labels
