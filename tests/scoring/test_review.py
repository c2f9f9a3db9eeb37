"""The review loop on a graph."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gfdnb
from gfdnb import Graph, Review
from tests.helpers import graphs


def found(graph, scores, rounds=10):
    review = Review(graph.with_labels(None), scores)
    offered = []
    for _ in range(rounds):
        offered += (nodes := review.next(20)).tolist()
        review.record(nodes, graph.labels[nodes])
    assert len(set(offered)) == 20 * rounds
    return graph.labels[offered].sum()


def world(seed, shift=0, links=0):
    """The first 200 nodes are fraud: `shift`ed in two columns, or with `links` of their own."""
    random, labels = np.random.default_rng(seed), np.arange(3000) < 200
    features = random.normal(size=(3000, 6)) + shift * np.outer(labels, np.arange(6) < 2)
    edges = np.r_[
        random.integers(200 * bool(links), 3000, (7000, 2)), random.integers(200, size=(links, 2))
    ]
    return Graph.from_edges(edges, features, labels), random.normal(size=3000)


@pytest.mark.parametrize("seed", range(3))
def test_it_turns_an_upside_down_ranking_over(seed):
    graph, noise = world(seed)
    assert found(graph, noise - 4.0 * graph.labels) > 130


@pytest.mark.parametrize("seed", range(3))
def test_it_keeps_to_a_good_ranking(seed):
    graph, noise = world(seed)
    scores = noise + 3.0 * graph.labels
    assert found(graph, scores) >= 0.92 * graph.labels[np.argsort(-scores)[:200]].sum()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sign", [{"shift": 2.5}, {"links": 500}])
def test_from_a_useless_ranking_it_learns_looks_and_links(seed, sign):
    assert found(*world(seed, **sign)) > 70  # chance finds 13


@settings(max_examples=20)
@given(graphs, st.randoms())
def test_the_same_verdicts_give_the_same_scores_and_the_last_one_counts(graph, random):
    scores, nodes = graph.features[:, 0], random.sample(range(graph.n_nodes), 6)
    at_once, in_turn = Review(graph, scores), Review(graph.with_labels(None), scores)
    at_once.record(nodes * 2, np.r_[1 - graph.labels[nodes], graph.labels[nodes]])
    for node in random.sample(nodes, 6):
        in_turn.record(node, random.randint(0, 1))
        in_turn.next(3)
        in_turn.record(node, graph.labels[node])
    assert (at_once.scores == in_turn.scores).all()
    assert (at_once.scores[nodes] == graph.labels[nodes]).all()
    assert sorted(at_once.next(100)) == sorted(set(range(graph.n_nodes)) - set(nodes))
    assert at_once.next(2).tolist() == in_turn.next(2).tolist()


def test_it_starts_from_the_ranking_and_learns_from_one_verdict():
    graph, scores = world(0, links=500)
    review = Review(graph, scores)
    assert review.next(5).tolist() == np.argsort(-scores)[:5].tolist()
    before = review.scores
    review.record([7], [1])
    lift = review.scores - before
    assert lift[graph.neighbors(7)].min() > np.median(lift)


def test_it_explores_where_nothing_is_found():
    graph, scores = world(0)
    review = Review(graph, scores)
    review.record(range(1000, 1030), [0] * 30)
    assert set(lowest := np.argsort(scores)[:4]) <= set(review.next(20))
    review.record(lowest, [0] * 4)
    ranks = np.argsort(np.argsort(-review.scores))[review.next(200)]
    assert 5 <= np.sum(ranks > 400) <= 10


@pytest.mark.parametrize(
    ("nodes", "verdicts", "message"),
    [
        ([1, 2], [1], "2 nodes and 1 verdicts"),
        ([-1], [1], "no node -1"),
        ([1.5], [1], "whole numbers"),
        ([1, 2], [1, "fraud"], "1 .fraud. or 0"),
        ([1, 2], [1, -1], "not -1"),
    ],
)
def test_a_bad_record_is_refused_whole(nodes, verdicts, message):
    review = Review(*world(0))
    with pytest.raises(ValueError, match=message):
        review.record(nodes, verdicts)
    assert (review.verdicts == -1).all()


@pytest.mark.parametrize(("name", "least"), [("amazon", 190), ("tolokers", 85)])
def test_on_real_graphs(real_graph, name, least):
    graph = real_graph(name)
    assert found(graph, gfdnb.detector("fused").fit_assess(graph).scores) >= least
