"""How unlike its neighbours a node is: estimated from features, or counted from labels."""

from gfdnb.heterophily.measures import (
    EPSILON,
    MEASURES,
    attribute_heterophily_rate,
    cosine_distance,
    edge_heterophily,
    edge_homophily,
    euclidean_distance,
    fill_isolated,
    halo,
    halo_distance,
    mean_over_edges,
    neighbor_fraud_share,
    node_heterophily,
    true_edge_heterophily,
    true_node_heterophily,
)
