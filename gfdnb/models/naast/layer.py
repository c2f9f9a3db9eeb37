"""The layer of `equations.py` and its ablations, in a form whose cost grows with the edges."""

from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb import ops
from gfdnb.models.supervised import Inputs


class Guidance:
    """What one set of predictions says about the graph. All layers share it; it has no gradient."""

    def __init__(self, adjacency: ops.Adjacency, y_hat: Tensor, xi: float) -> None:
        self.y_hat = y_hat
        is_fraud = y_hat >= xi
        y_neighbor = ops.at_neighbors(adjacency, y_hat)

        # Neighbourhood distribution ND_v1, and q: the share of neighbours in the centre's class.
        frauds = adjacency.multiply(is_fraud.to(y_hat.dtype)[:, None]).squeeze(1)
        self.fraud_share = torch.where(adjacency.degree > 0, frauds / adjacency.degree, 0.5)
        self.low_pass_share = torch.where(is_fraud, self.fraud_share, 1 - self.fraud_share)

        # w_vu is ŷ_v ŷ_u for a fraud centre, else (1 - ŷ_v)(1 - ŷ_u). A softmax ignores what is
        # constant for v, which leaves a slope times ŷ_u. Then α_vu = weights_vu / total_v.
        slope = torch.where(is_fraud, y_hat, y_hat - 1)
        self.weights = y_neighbor.mul_(ops.at_centers(adjacency, slope)).exp_()
        self.total = ops.row_sum(adjacency, self.weights).clamp(min=1e-12)


class GuidedInputs(Inputs):
    guidance: Guidance

    @cached_property
    def low_pass_x(self) -> Tensor:
        return ops.propagate(self.adjacency, self.x)


class Layer(nn.Module):
    """h = MLP([spatial ‖ spectral ‖ own]), each branch with its own linear map."""

    def __init__(self, n_in: int, hidden: int, spatial: str, spectral: str, own: bool) -> None:
        super().__init__()
        self.spatial, self.spectral = spatial, spectral
        used = {"spatial": spatial != "none", "spectral": spectral != "none", "own": own}
        maps = {name: nn.Linear(n_in, hidden, bias=False) for name in used if used[name]}
        self.maps = nn.ModuleDict(maps)
        self.mix = nn.Linear(len(self.maps) * hidden, hidden)
        if spatial == "gat":
            self.attention = nn.Linear(hidden, 2, bias=False)

    def edge_weights(self, h: Tensor, data: GuidedInputs) -> tuple[Tensor | None, Tensor]:
        """α, as a weight for each entry (None if all are 1) and each centre's total weight."""
        adjacency = data.adjacency
        if self.spatial == "adaptive":
            return data.guidance.weights, data.guidance.total
        if self.spatial == "gat":
            center, neighbor = self.attention(self.maps["spatial"](h)).T.contiguous()
            logits = ops.at_centers(adjacency, center) + ops.at_neighbors(adjacency, neighbor)
            return ops.edge_softmax(adjacency, F.leaky_relu(logits, 0.2)), torch.ones_like(center)
        return None, adjacency.degree.clamp(min=1)

    def low_pass_share(self, data: GuidedInputs) -> Tensor:
        """q for each node."""
        tuned = data.guidance.low_pass_share
        return tuned if self.spectral == "tuned" else torch.full_like(tuned, self.spectral == "low")

    def forward(self, h: Tensor, data: GuidedInputs) -> Tensor:
        return self.combine(self.gather(h, data))

    def gather(self, h: Tensor, data: GuidedInputs) -> dict[str, Tensor]:
        """What each branch reads from the graph."""
        branches = {"own": h}
        if "spatial" in self.maps:
            weights, total = self.edge_weights(h, data)
            branches["spatial"] = ops.neighbor_sum(data.adjacency, h, weights) / total[:, None]
        if "spectral" in self.maps:
            # (I - L) h, which for the raw features is the same in every epoch.
            low = data.low_pass_x if h is data.x else ops.propagate(data.adjacency, h)
            q = self.low_pass_share(data)[:, None]  # q (I - L) h + (1 - q) L h
            branches["spectral"] = (h * (1 - q)).addcmul_(low, 2 * q - 1)
        return branches

    def combine(self, branches: dict[str, Tensor]) -> Tensor:
        # The MLP follows the branches' linear maps directly, so their small matrices are
        # multiplied first, and the nodes pass through one product instead of two.
        parts = self.mix.weight.chunk(len(self.maps), dim=1)
        h = self.mix.bias.repeat(len(next(iter(branches.values()))), 1)
        for part, (name, linear) in zip(parts, self.maps.items(), strict=True):
            h.addmm_(branches[name], (part @ linear.get_parameter("weight")).T)
        return h.relu_()
