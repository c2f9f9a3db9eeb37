"""The scale of surprise, against hand-worked cases and its own promise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gamma

from gfdnb.patterns import chance
from gfdnb.patterns.chance import bar, together


def surprise(values):
    return chance.surprise(values, values)


def rank_surprise(values):
    return chance.rank_surprise(values, values)


def test_rank_surprise_is_minus_the_log_share_at_least_as_high():
    found = rank_surprise(np.array([5, 1, 5, 9]))
    assert np.exp(-found) == pytest.approx([3 / 4, 1, 3 / 4, 1 / 4])


def test_a_far_value_is_told_from_the_highest_ordinary_one():
    values = np.random.default_rng(0).normal(size=400)
    assert surprise(values).max() < bar(np.zeros(400))
    values[:5] = 15
    line = surprise(values)
    assert np.flatnonzero(line >= bar(line)).tolist() == [0, 1, 2, 3, 4]


def test_a_kind_of_account_is_no_outlier():
    values = np.random.default_rng(0).normal(size=4000) + 100 * (np.arange(4000) < 600)
    assert (line := surprise(values)).max() < bar(line)


@pytest.mark.parametrize("draw", ["normal", "exponential", "random", "poisson"])
def test_ordinary_tables_seldom_clear_the_bar(draw):
    lines = [surprise(getattr(np.random.default_rng(s), draw)(size=2000) * 1.0) for s in range(100)]
    assert np.mean([line.max() >= bar(line) for line in lines]) <= 0.1


@given(st.integers(0, 1000), st.integers(1, 300), st.integers(1, 50))
def test_surprise_keeps_the_order_and_has_no_unit(seed, n, levels):
    values = np.sort(np.random.default_rng(seed).pareto(1, n).round() % levels)
    line = surprise(values)
    assert (np.diff(line) >= 0).all() and (line >= rank_surprise(values)).all()
    assert surprise(8 * values + 3) == pytest.approx(line)


def test_the_bar_falls_only_where_many_clear_it():
    assert bar(np.zeros(1000)) == pytest.approx(np.log(1000 / 0.05))
    assert bar(np.r_[np.zeros(995), [12] * 5]) == pytest.approx(np.log(1000 / 0.05))
    assert bar(np.r_[np.zeros(800), [7] * 200]) == pytest.approx(np.log(1000 / 2))


@given(st.floats(0, 200), st.integers(1, 20))
def test_findings_together_never_claim_more_than_the_exact_chance(total, count):
    assert together(np.array(total), count) <= -gamma.logsf(total, count) + 1e-9
