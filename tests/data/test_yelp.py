import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gfdnb import metrics
from gfdnb.data.yelp import behavior, review_graph


def reviews_of(rows):
    table = pd.DataFrame(rows, columns=["user", "product", "rating", "label", "date"])
    return table.assign(date=pd.Timestamp("2011-01-01") + pd.to_timedelta(table.date, "D"))


def test_hand_worked_features_and_relations():
    reviews = reviews_of([(0, 0, 5, -1, 0), (0, 1, 1, -1, 7), (1, 0, 2, 1, 0), (2, 0, 5, 1, 300)])
    first = behavior(reviews).iloc[0]
    assert first[["rank_in_time", "rating_deviation", "early", "only_review"]].tolist() == [
        1,
        1,
        1,
        0,
    ]
    assert first[["user_burstiness", "user_high_share", "product_most_in_a_day"]].tolist() == [
        0.75,
        0.5,
        2,
    ]
    assert first.user_rating_entropy == first.product_gap_entropy == pytest.approx(np.log(2))
    assert first.product_weighted_deviation == pytest.approx((3 + 3**-1.5) / (2 + 3**-1.5))
    graph = review_graph(reviews)
    assert [graph.relation(name).n_edges for name in graph.relations] == [1, 1, 1]


@settings(max_examples=5)
@given(st.integers(0, 100))
def test_neither_ids_nor_row_order_reach_a_feature(seed):
    random = np.random.default_rng(seed)
    reviews = reviews_of(random.integers([0, 0, 1, 0, 0], [150, 6, 6, 1, 60], (300, 5)))
    renamed = reviews.assign(
        **{c: random.permutation(999)[reviews[c]] for c in ("user", "product")}
    )
    shuffled = renamed.sample(frac=1, random_state=seed)
    pd.testing.assert_frame_equal(behavior(shuffled).sort_index(), behavior(reviews))
    assert np.array_equal(review_graph(shuffled).features, review_graph(reviews).features)


def test_the_real_graph(real_graph):
    graph = real_graph("yelpchi-reviews")
    assert (graph.n_nodes, graph.labels.sum()) == (45_954, 6_677)
    sizes = {name: graph.relation(name).n_edges for name in graph.relations}
    assert sizes == {"same_user": 49_315, "same_rating": 3_402_743, "same_month": 206_412}
    # Among reviews with equal features, the earlier node is no more often the spam.
    tied = np.flatnonzero((graph.features[1:] == graph.features[:-1]).all(axis=1))
    order = np.repeat([0, 1], len(tied))
    assert metrics.auroc(graph.labels[np.r_[tied, tied + 1]], order) == pytest.approx(0.5, abs=0.04)
