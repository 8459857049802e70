"""Each step that turns noisy releases into beliefs does the job that it is there for."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import PrivatePlugInClassifier
from fairlearn_plugin.privacy.column.correction import (
    NoisyCounts,
    group_shares,
    path_bins,
    score_bins,
)
from fairlearn_plugin.privacy.column.features import Projection, noise_deviation
from fairlearn_plugin.privacy.column.logistic import fit_from_sums
from tests import oracles
from tests.samples import people


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def release(rng, shares, size, deviation):
    """Bins with these shares of the second group, released with Laplace noise."""
    bins = np.repeat(np.arange(len(shares)), size)
    noise = rng.laplace(scale=deviation / np.sqrt(2), size=(len(shares), 1)) * [-1, 1]
    noisy = size * np.c_[1 - shares, shares] + noise
    return NoisyCounts(bins, noisy, np.full(len(shares), deviation**2))


def error_from_even_beliefs(counts, shares, coarse=None):
    even = np.full((len(counts.bins), 2), 0.5)
    beliefs = counts.correct(even) if coarse is None else counts.correct_in_stages(even, coarse)
    return np.sqrt(np.mean((beliefs[:, 1] - shares[counts.bins]) ** 2))


@pytest.mark.parametrize("n_groups", [2, 4])
def test_known_sizes_remove_a_groups_worth_of_noise(rng, n_groups):
    bins, noise = np.repeat(np.arange(3000), n_groups), rng.normal(size=(3000, n_groups))
    counts = NoisyCounts.with_known_sizes(bins, 1 + noise, 1.0)
    assert counts.counts.var() == pytest.approx(1 - 1 / n_groups, rel=0.05)
    assert counts.counts.var() == pytest.approx(counts.variances[0], rel=0.05)


def test_counts_that_are_all_noise_leave_good_beliefs_alone(rng):
    shares = np.full(8, 0.5)
    errors = [error_from_even_beliefs(release(rng, shares, 100, 30), shares) for _ in range(60)]
    assert np.mean(errors) < 0.015  # The counts alone are off by 0.3.


def test_slight_bias_is_corrected_before_it_is_beyond_doubt():
    shares = np.array([0.52, 0.48])
    exact = 10_000 * np.c_[1 - shares, shares]
    counts = NoisyCounts(np.repeat([0, 1], 10_000), exact, np.full(2, 120.0**2))
    assert error_from_even_beliefs(counts, shares) < 0.005


def test_large_bias_is_corrected_once_it_is_clear(rng):
    shares = np.tile([0.1, 0.9], 10)
    assert error_from_even_beliefs(release(rng, shares, 200, 15), shares) < 0.1


def test_bias_that_small_bins_share_is_found_in_their_sum(rng):
    shares = np.full(64, 0.7)
    counts = release(rng, shares, 50, 20)
    assert error_from_even_beliefs(counts, shares, 0 * counts.bins) < 0.1
    assert error_from_even_beliefs(counts, shares) > 0.15


def test_confident_beliefs_are_scaled_until_they_meet_exact_counts(rng):
    beliefs = softmax(rng.normal(size=(1000, 3)), axis=1)
    counts = NoisyCounts(np.zeros(1000, dtype=int), np.array([[600.0, 300, 100]]), np.zeros(1))
    np.testing.assert_allclose(counts.correct(beliefs).sum(axis=0), [600, 300, 100], atol=1)


def share_in_split_bins(bins, decisions):
    selected = np.bincount(bins, decisions) / np.bincount(bins)
    return np.mean((selected % 1 > 0)[bins])


def test_every_rule_on_the_path_is_nearly_a_union_of_bins(rng):
    gain, shift = rng.normal(size=(2, 5000))
    bins, _ = path_bins(gain, gain + 0.1 * shift, np.zeros(5000, dtype=int), 20)
    for step in (0.3, 1, 2.5):
        assert share_in_split_bins(bins, gain + 0.1 * step * shift > 0) < 0.03


def test_every_threshold_is_nearly_a_union_of_bins(rng):
    scores = rng.random(5000)
    bins, _ = score_bins(scores, scores > 0.5, rng.integers(2, size=5000), 20)
    assert max(share_in_split_bins(bins, scores > cut) for cut in (0.2, 0.45, 0.9)) < 0.04


def test_heavy_noise_gets_fewer_and_larger_bins(rng):
    scores, events = rng.random(3000), np.zeros(3000, dtype=int)
    bins, _ = score_bins(scores, scores > 2, events, 1000)
    assert np.bincount(bins).tolist() == [1000] * 3


def test_group_that_noise_took_below_zero_keeps_a_share():
    np.testing.assert_allclose(group_shares(np.array([700, 300]), 400, 1000), [0.7, 0.3])
    assert group_shares(np.array([1030, -30]), 400, 1000)[1] == pytest.approx(0.01, abs=0.001)


def test_overfitted_answers_are_not_believed():
    (X, y, groups), (new_X, new_y, new_groups) = people(2000), people(4000, seed=1)
    model = PrivatePlugInClassifier(
        LogisticRegression(),
        groups=["a", "b"],
        tol=0.02,
        epsilon=0.3,
        mechanism="randomized_response",
        group_estimator=DecisionTreeClassifier(min_samples_leaf=20, random_state=0),
    )
    fits = (model.set_params(noise_seed=s).fit(X, y, sensitive_features=groups) for s in range(6))
    chances = [each.predict_proba(new_X)[:, 1] for each in fits]
    gaps = [oracles.gap("demographic_parity", new_y, chance, new_groups) for chance in chances]
    # Taken at its word, the tree seems to close a gap of 0.27 with a rule that barely moves.
    assert np.mean(gaps) < 0.18


def fitted_log_odds(rng, slope, epsilon, spread=1.0):
    """The fitted slopes of a group model whose first feature alone has this effect."""
    features = np.c_[np.full(2000, 0.3), rng.uniform(-0.4, 0.4, (2000, 4)) * [1, *[spread] * 3]]
    noise = rng.normal(scale=noise_deviation(5, epsilon, 2), size=5)
    sums = features.T @ expit(slope * features[:, 1]) + noise
    return np.diff(fit_from_sums(features, sums[:, None], epsilon, 2))[1:, 0]


def test_sums_that_are_all_noise_give_no_group_model(rng):
    assert np.median([np.abs(fitted_log_odds(rng, 0, 0.2)).max() for _ in range(9)]) < 0.02


def test_narrow_features_do_not_take_up_the_noise(rng):
    real, *idle = fitted_log_odds(rng, 12, 0.15, spread=0.1)
    assert real > 5 and np.abs(idle).max() < 1


def test_features_narrow_and_are_clipped_as_the_noise_grows(rng):
    matrix = rng.standard_t(4, size=(2000, 20)) / np.arange(1, 21)
    noisy, exact = (Projection.fit(matrix, epsilon, 2) for epsilon in (0.1, 1e4))
    assert noisy.directions.shape[1] < 6 and exact.directions.shape[1] == 20
    clipped = [np.linalg.norm(each.transform(matrix), axis=1) > 0.996 for each in (noisy, exact)]
    assert clipped[0].mean() > 0.3 and clipped[1].mean() < 0.002
