"""The hand-sized graph on which the lessons work every formula."""

from gfdnb.graph import Graph, Provenance


def toy_graph() -> Graph:
    """Eight accounts and twelve edges: two triangles of normal accounts, and two frauds.

    Fraud 6 is camouflaged: three of its four neighbours are normal. Fraud 7 is its accomplice.
    """
    among_normal = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
    with_fraud = [(1, 6), (2, 6), (4, 6), (5, 7), (6, 7)]
    purchases = [4, 3, 4, 3, 2, 3, 1, 0]
    transfers = [1, 1, 2, 2, 2, 3, 1, 2]
    refunds = [0, 0, 0, 1, 0, 0, 4, 3]
    return Graph.from_edges(
        among_normal + with_fraud,
        list(zip(purchases, transfers, refunds, strict=True)),
        labels=[0, 0, 0, 0, 0, 0, 1, 1],
        name="toy",
        feature_names=["purchases", "transfers", "refunds"],
        provenance=Provenance("Made up for the lessons.", "Nodes 6 and 7 are fraud by design."),
    )
