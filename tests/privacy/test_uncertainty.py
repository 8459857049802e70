"""`gap_uncertainty_` covers the true gap, whichever of its causes is the largest."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import PrivatePlugInClassifier
from fairlearn_plugin.counts.layout import Layout
from fairlearn_plugin.counts.source import CountSource
from fairlearn_plugin.measure.checks import checks_of
from fairlearn_plugin.measure.margins import simulated_margin
from fairlearn_plugin.policy.parity import Parity
from fairlearn_plugin.privacy.column.correction import NoisyCounts
from fairlearn_plugin.privacy.column.uncertainty import ColumnReleases
from fairlearn_plugin.theory import Population
from tests import oracles

POPULATION = Population(minority_share=0.3, direct_effect=1.0)


@pytest.mark.parametrize("aware", [False, True])
@pytest.mark.parametrize("mechanism", ["logistic", "randomized_response"])
def test_margin_covers_the_gap_when_the_noise_is_slight(mechanism, aware):
    covered = []
    for seed in range(10):
        X, y, groups = POPULATION.sample(2000, random_state=seed)
        options = {"mechanism": mechanism, "aware": aware, "noise_seed": seed, "cv": None}
        model = PrivatePlugInClassifier(
            LogisticRegression(), tol=0.05, epsilon=10, groups=[0, 1], **options
        ).fit(X, y, sensitive_features=groups)
        chance = model.predict_proba(X, sensitive_features=groups)[:, 1]
        gaps = np.array(
            [oracles.gap("demographic_parity", y, chance, groups), POPULATION.gap(model)]
        )
        covered.append(np.abs(gaps - model.gap_).max() <= model.gap_uncertainty_ < 0.06)
    assert sum(covered) >= 9


def error_and_margins(groups, decisions, beliefs, bins):
    """From exact counts, so that no part of the error is privacy noise."""
    members = np.eye(beliefs.shape[1])[groups]
    table = np.eye(bins.max() + 1)[bins].T @ members
    counts, codes = NoisyCounts(bins, table, np.zeros(len(table))), np.ones(len(bins), int)
    true, believed = (np.ptp(decisions @ each / each.sum(axis=0)) for each in (members, beliefs))
    releases, chances = ColumnReleases(None, counts, codes, beliefs), np.eye(2)[decisions]
    seen = CountSource.known(Layout(tuple(range(beliefs.shape[1]))), groups, codes).table(chances)
    checks = checks_of([Parity("demographic_parity")], seen)
    noises = (releases.noise(chances, privacy_only) for privacy_only in (False, True))
    margins = [simulated_margin(checks, replace(seen, noise=noise)) for noise in noises]
    return abs(true - believed), *margins


@pytest.mark.parametrize("counts_show_it", [False, True])
def test_margin_counts_a_models_bias(counts_show_it):
    decisions = np.repeat([0, 1], 50_000)
    groups = (np.arange(100_000) % 100 < np.where(decisions, 55, 45)).astype(int)
    beliefs, bins = np.full((100_000, 2), 0.5), decisions * counts_show_it
    error, margin, private_part = error_and_margins(groups, decisions, beliefs, bins)
    assert error == pytest.approx(0.1) and error <= margin < 0.3
    assert private_part == pytest.approx(0.1 * counts_show_it)


@pytest.mark.parametrize("n_groups", [2, 6])
def test_margin_allows_for_the_largest_of_many_differences(n_groups):
    rng, decisions, covered = np.random.default_rng(0), np.arange(1200) % 2, []
    for _ in range(300):
        groups = rng.integers(n_groups, size=1200)
        beliefs = np.eye(n_groups)[groups]
        _, margin, _ = error_and_margins(groups, decisions, beliefs, decisions)
        # The population's gap is 0.
        covered.append(np.ptp(decisions @ beliefs / beliefs.sum(axis=0)) <= margin)
    assert 0.92 <= np.mean(covered) < 0.99
