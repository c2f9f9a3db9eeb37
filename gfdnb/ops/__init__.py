"""The few fast sparse operations that every model is built from."""

from gfdnb.ops.adam import Adam
from gfdnb.ops.sparse import (
    Adjacency,
    Pattern,
    at_centers,
    at_neighbors,
    cosines,
    edge_softmax,
    neighbor_mean,
    neighbor_sum,
    precise_cosine_sums,
    propagate,
    row_sum,
)
