"""A verdict is wrong at most 5% of the time, and is not given up needlessly."""

import numpy as np
import pytest
from scipy.stats import binom, binomtest, norm

from fairlearn_plugin.measure.intervals import Shares, gap_limits, least_change, ratio_limits

SIZES = np.array([8, 15, 30, 60, 200, 500, 1000, 4000.0])


def test_one_rate_has_the_exact_binomial_interval():
    shares = Shares(np.array([0, 3, 20.0]), np.full(3, 20.0))
    expected = [binomtest(hits, 20).proportion_ci() for hits in (0, 3, 20)]
    np.testing.assert_allclose(np.c_[shares.low(0.025), shares.high(0.025)], expected, atol=1e-9)


@pytest.mark.parametrize("sizes", [(5, 5), (10, 40), (15, 400), (60, 60)])
@pytest.mark.parametrize(
    ("limits", "bounds", "lower"),
    [(gap_limits, [0, 0.02, 0.2], np.subtract), (ratio_limits, [1, 0.8, 0.5], np.multiply)],
)
def test_two_groups_at_the_boundary_over_every_outcome(sizes, limits, bounds, lower):
    outcomes = [np.arange(n + 1.0) for n in sizes]
    hits = np.stack(np.meshgrid(*outcomes, indexing="ij"), axis=-1)
    low, high = limits(Shares(hits, np.array(sizes, float)), 0.05, 0.05)
    worst = 0
    for bound in bounds:
        top = np.linspace(0.21, 0.99, 40)[:, None]
        for rates in ((top, lower(top, bound)), (lower(top, bound), top)):
            first, second = map(binom.pmf, outcomes, sizes, rates)
            for is_wrong in (low > bound + 1e-12, high < bound - 1e-12):
                worst = max(worst, (first @ is_wrong * second).sum(axis=1).max())
    assert 0.005 < worst <= 0.05


@pytest.mark.parametrize("lowered", [[0], [7], [0, 2, 4, 6]])
@pytest.mark.parametrize(("limits", "bound"), [(gap_limits, 0.1), (ratio_limits, 0.8)])
def test_eight_groups_at_the_boundary(lowered, limits, bound):
    rates = np.where(np.isin(np.arange(8), lowered), 0.4, 0.5)
    hits = np.random.default_rng(0).binomial(SIZES.astype(int), rates, (150, 8)).astype(float)
    low, high = limits(Shares(hits, SIZES), 0.05, 0.05)
    assert np.mean(low > bound) <= 0.05 and np.mean(high < bound) <= 0.05


def test_large_groups_get_the_whole_five_percent_at_each_end():
    rows, rates = np.full(2, 1e5), np.array([0.5, 0.4])
    reach = norm.isf(0.05) * np.sqrt((rates * (1 - rates) / rows).sum())
    low, high = gap_limits(Shares(rates * rows, rows), 0.05, 0.05)
    assert [0.1 - low, high - 0.1] == pytest.approx([reach, reach], rel=0.01)


@pytest.mark.parametrize("shares", [(0.02, 0.01), (0.45, 0.45)])
def test_a_change_among_the_same_rows(shares):
    counts = np.random.default_rng(0).multinomial(800, [*shares, 1 - sum(shares)], 4000)
    up, down = (Shares(counts[:, at].astype(float), np.full(4000, 800.0)) for at in (0, 1))
    assert 0.02 < np.mean(least_change(up, down, 0.05) > shares[0] - shares[1]) < 0.055
