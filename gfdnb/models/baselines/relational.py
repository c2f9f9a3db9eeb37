"""What the networks that treat each relation apart share."""

from functools import cached_property
from typing import Any

from gfdnb import ops
from gfdnb.graph import Graph
from gfdnb.models.base import with_settings
from gfdnb.models.matching import fitted_relations
from gfdnb.models.supervised import Inputs, NeuralClassifier


class RelationalInputs(Inputs):
    names: list[str]
    seen: Any  # what the latest forward pass leaves for the loss

    @cached_property
    def relations(self) -> list[ops.Adjacency]:
        """Each with self-loops. A graph without relations is its own single one."""
        graphs = fitted_relations(self.graph, self.names) or [self.graph]
        return [ops.Adjacency(graph, self.x.device, loops=True) for graph in graphs]


@with_settings
class RelationalClassifier(NeuralClassifier):
    scaling: str = "normal"

    def _fit(self, graph: Graph) -> None:
        self.relations_, self.n_relations_ = list(graph.relations), len(graph.relations) or 1
        super()._fit(graph)

    def _inputs(self, graph: Graph) -> RelationalInputs:
        data = RelationalInputs(graph, self.scaler_.transform(graph.features), self.device_)
        data.names = self.relations_
        return data
