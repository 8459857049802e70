import itertools

import numpy as np
import pytest
from fairlearn.reductions import DemographicParity
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import CertificationError, PlugInClassifier
from fairlearn_plugin.measure.claims import Claims, pairs_within
from fairlearn_plugin.policy.bounds import Bound
from fairlearn_plugin.theory import Population
from tests import oracles
from tests.samples import people


@pytest.mark.parametrize("bound", [Bound(slack=0.35), Bound(ratio=0.3)])
def test_a_rule_on_the_bound_rarely_passes(bound):
    """The exact chance, summed over every outcome of two binomials."""
    sizes = np.array([40, 30])
    outcomes = np.array(list(itertools.product(range(41), range(31))))
    claims = Claims.of(pairs_within([0, 1], bound))
    passes = np.array([claims.pass_exactly(hits / sizes, sizes, 0.2) for hits in outcomes])
    assert passes.mean() > 0.1
    for high in np.linspace(0.35, 1, 14):
        rates = np.array([high, bound.ratio * high - bound.slack]).clip(0)
        for true_rates in (rates, rates[::-1]):
            assert binom.pmf(outcomes, sizes, true_rates).prod(axis=1) @ passes <= 0.2


@pytest.mark.slow
def test_population_gap_is_rarely_exceeded():
    population, gaps = Population(), {None: [], 0.9: []}
    for seed, confidence in itertools.product(range(15), gaps):
        X, y, groups = population.sample(20_000, random_state=seed)
        model = PlugInClassifier(LogisticRegression(), tol=0.05, confidence=confidence)
        gaps[confidence].append(population.gap(model.fit(X, y, sensitive_features=groups)))
    assert np.sum(np.array(gaps[0.9]) > 0.05) <= 2 < np.sum(np.array(gaps[None]) > 0.05)
    assert np.mean(gaps[0.9]) >= 0.015


@pytest.mark.parametrize("aware", [False, True])
@pytest.mark.parametrize(
    ("constraints", "bound", "n_groups"),
    [
        ("equalized_odds", {"tol": 0.1}, 2),
        ("demographic_parity", {"min_ratio": 0.8}, 3),
        ("error_rate_parity", {"tol": 0.08}, 2),
    ],
)
def test_certificate(constraints, bound, n_groups, aware):
    X, y, groups = people(16_000, n_groups)
    model = PlugInClassifier(
        LogisticRegression(), constraints, confidence=0.9, aware=aware, **bound
    )
    certificate = model.fit(X, y, sensitive_features=groups).certificate_
    assert {certificate.kind: certificate.bound} == bound
    assert (certificate.confidence, certificate.n_rows) == (0.9, 8000)
    assert "Certified" in model.summary()
    X, y, groups = people(60_000, n_groups, seed=1)
    chance = model.predict_proba(X, sensitive_features=groups)[:, 1]
    rates = oracles.group_rates(constraints, y, chance, groups)
    assert (bound.get("min_ratio", 1) * rates.max(1) - rates.min(1) <= bound.get("tol", 0)).all()
    assert not hasattr(
        model.set_params(confidence=None).fit(X[:999], y[:999], sensitive_features=groups[:999]),
        "certificate_",
    )


def test_no_model_sees_the_certifying_rows():
    seen = set()

    class Recording(LogisticRegression):
        def fit(self, X, y):
            seen.update(X[:, 0])
            return super().fit(X, y)

    X, y, groups = people(6000)
    model = PlugInClassifier(Recording(), tol=0.2, confidence=0.9).fit(
        X, y, sensitive_features=groups
    )
    assert len(seen) + model.certificate_.n_rows == 6000


@pytest.mark.parametrize("n_rows", [6, 400])
def test_too_few_rows_say_how_many_are_needed(n_rows):
    model = PlugInClassifier(LogisticRegression(), tol=0.05, confidence=0.9)
    X, y, groups = people(n_rows)
    with pytest.raises(CertificationError, match=r"about \d+ rows would") as refusal:
        model.fit(X, y, sensitive_features=groups)
    assert 5000 < refusal.value.rows_needed < 200_000
    X, y, groups = people(refusal.value.rows_needed)
    assert model.fit(X, y, sensitive_features=groups).certificate_.bound == 0.05


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"tol": 0}, {}, "tol > 0"),
        ({"min_ratio": 1}, {}, "min_ratio < 1"),
        ({"trade_off": 1}, {}, "not trade_off"),
        ({"constraints": DemographicParity()}, {}, "Moment"),
        ({"confidence": 1}, {}, "confidence must be"),
        ({}, {"sample_weight": np.ones(2000)}, "sample_weight"),
        ({}, {"control_features": np.arange(2000) % 2}, "control_features"),
    ],
)
def test_uncovered_combinations_are_refused(data, options, arguments, message):
    X, y, groups = data
    with pytest.raises(ValueError, match=message):
        PlugInClassifier(**{"confidence": 0.9, **options}).fit(
            X, y, sensitive_features=groups, **arguments
        )
