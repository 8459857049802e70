import itertools

import numpy as np
import pytest
from scipy.stats import binom, binomtest, norm

from fairlearn_plugin.measure.binomial import pair_passes, plainly_pass
from fairlearn_plugin.measure.certificate import (
    Observed,
    easing_claims,
    loosest_certified,
    worth_testing,
)
from fairlearn_plugin.measure.claims import NO_RATE, Claims

GAP = Claims.of([(0, 1, 1, 0.05), (1, 0, 1, 0.05)])


@pytest.mark.parametrize(("ratio", "slack"), [(1, 0.2), (0.6, 0)])
def test_the_exact_test_keeps_its_level_and_uses_most_of_it(ratio, slack):
    """The exact chance of passing, at true rates that lie between the test's own steps too."""
    sizes, claims = np.array([24, 17]), Claims.of([(0, 1, ratio, slack)])
    outcomes = np.array(list(itertools.product(range(25), range(18))))
    passes = np.array([claims.pass_exactly(hits / sizes, sizes, 0.1) for hits in outcomes])
    high = np.linspace(slack, 1, 997)
    rates = np.c_[high, ratio * high - slack][:, None]
    assert 0.07 < (binom.pmf(outcomes, sizes, rates).prod(axis=2) @ passes).max() <= 0.1


@pytest.mark.parametrize("sizes", [(700, 2500), (30_000, 20_000)])
def test_on_many_rows_the_exact_test_is_near_the_normal_one(sizes):
    sizes = np.array(sizes)
    error = np.sqrt((0.25 / sizes).sum())
    for z_score, passes in [(norm.isf(0.1) - 0.05, False), (norm.isf(0.1) + 0.12, True)]:
        hits = np.rint(sizes * [0.525 - z_score * error, 0.475]).astype(int)
        assert pair_passes(hits, sizes, 1, 0.05, 0.1) == passes


def test_the_shortcut_passes_nothing_that_the_exact_test_fails():
    sizes = np.array([300, 80])
    for second in range(0, 81, 8):
        excess = 0.8 * np.arange(301) / 300 - second / 80 - 0.15
        first = np.flatnonzero(plainly_pass(excess, 0.64 / 300 + 1 / 80, 0.1)).max()
        assert pair_passes(np.array([first, second]), sizes, 0.8, 0.15, 0.1)


def test_limits_agree_with_scipy():
    sizes = np.array([60])
    for claim, side in [((0, NO_RATE, 1, 0.3), "less"), ((NO_RATE, 0, 1, -0.3), "greater")]:
        claims, on_the_limit = Claims.of([claim]), binom.pmf(np.arange(61), 60, 0.3)
        exact = [claims.pass_exactly(hits / sizes, sizes, 0.1) for hits in range(61)]
        assert exact == [binomtest(hits, 60, 0.3, side).pvalue <= 0.1 for hits in range(61)]
        assert 0 < on_the_limit @ exact <= 0.1


def rule(gap, size=1000):
    return Observed(np.array([0.5 + gap, 0.5]), np.full(2, float(size)))


def test_more_rows_need_less_margin_and_an_empty_group_never_passes():
    assert rule(0.03, 4000).passes(GAP, 0.1) and not rule(0.03).passes(GAP, 0.1)
    assert not rule(0, 0).passes(GAP, 0.1)


def test_a_rule_is_tried_only_if_it_is_safer_than_the_looser_ones():
    assert worth_testing(GAP, [rule(0, 300), rule(0.003), rule(0.02), rule(0.02)], 0.1) == [1, 3]
    assert worth_testing(GAP, [rule(0, 4000), rule(0.05, 4000)], 0.1) == [0, 1]


@pytest.mark.parametrize(
    ("held_out_gaps", "expected"),
    [
        ([0.0, 0.01, 0.03, 0.04], 1),
        ([-0.04, -0.02, 0.01, 0.03], 2),  # The tightest overshoots.
        ([0.03, 0.01, 0.01, 0.04], None),  # Nothing after a failure counts, going up,
        ([0.0, 0.01, 0.03, -0.04], None),  # nor going down.
        ([0.0, 0.02, 0.03, 0.04], 0),  # 0.02 passes at the whole level, and not at its share.
    ],
)
def test_the_two_sequences(held_out_gaps, expected):
    easing = easing_claims(GAP, rule(0), rule(0.05))
    assert easing.tolist() == [False, True]
    assert loosest_certified(GAP, easing, list(map(rule, held_out_gaps)), 0.1) == expected


def test_rules_that_barely_differ_get_the_whole_level():
    easing = easing_claims(GAP, rule(0), rule(0.01))
    assert loosest_certified(GAP, easing, [rule(0), rule(0.02)], 0.1) == 1
