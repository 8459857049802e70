"""Privacy three ways: replay, the law of the noise, and an audit."""

import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import (
    InfeasibleError,
    PlugInClassifier,
    PrivatePlugInClassifier,
    fit_frontier,
    privacy,
)
from fairlearn_plugin.baselines import DPPostProcessor
from fairlearn_plugin.fit.models.default_model import unpenalised_logistic
from fairlearn_plugin.privacy import library
from tests.privacy.mechanism_tape import privacy_loss, tape
from tests.samples import jobs, people


def classifier(**options):
    def run(X, y, values, groups):
        model = PrivatePlugInClassifier(LogisticRegression(), groups=groups, tol=0.05, **options)
        return model.fit(X, y, sensitive_features=values)

    return run


def frontier(X, y, values, groups):
    model = PrivatePlugInClassifier(LogisticRegression(), groups=groups)
    return fit_frontier(model, X, y, sensitive_features=values, tols=[0.02, 0.1])


def post_processor(X, y, values, groups):
    return DPPostProcessor(LogisticRegression(), groups=groups).fit(X, y, sensitive_features=values)


def audit(X, y, values, groups):
    return privacy.private_audit(
        y, X[:, 1] > 0, sensitive_features=values, groups=groups, epsilon=1
    )


def select(X, y, values, groups):
    models = [LogisticRegression(class_weight={1: w}).fit(X, y) for w in (0.1, 1, 5)]
    options = {"groups": groups, "epsilon": 1, "constraints": "equalized_odds", "tol": 0.1}
    try:
        return privacy.private_select(models, X, y, sensitive_features=values, **options)
    except InfeasibleError as none_qualifies:
        return str(none_qualifies)


def synthesize(X, y, values, groups):
    return privacy.synthesize_sensitive_features(
        X, y, sensitive_features=values, groups=groups, epsilon=1
    )


def randomize(X, y, values, groups):
    return privacy.randomize_sensitive_features(values, groups=groups, epsilon=1)


CALLS = {
    "blind": classifier(),
    "opportunity": classifier(constraints="equal_opportunity"),
    "odds": classifier(constraints="equalized_odds"),
    "aware": classifier(aware=True),
    "responses": classifier(mechanism="randomized_response"),
    "aware responses": classifier(mechanism="randomized_response", aware=True),
    **{
        run.__name__: run
        for run in (frontier, post_processor, audit, select, synthesize, randomize)
    },
}


@pytest.mark.parametrize("n_groups", [2, 3])
@pytest.mark.parametrize("name", CALLS)
def test_replay(name, n_groups, recwarn):
    check_replay(name, *people(500, n_groups), n_groups, recwarn)


@pytest.mark.parametrize(
    ("name", "n_groups"),
    [("blind", 2), ("opportunity", 2), ("aware", 3), ("responses", 2)],
)
def test_replay_with_three_classes(name, n_groups, recwarn):
    X, y, values = jobs(500, n_groups)
    check_replay(name, X, np.unique(y, return_inverse=True)[1], values, n_groups, recwarn)


def check_replay(name, X, y, values, n_groups, recwarn):
    groups = list("abc")[:n_groups]

    def run(values, replay=None):
        recwarn.clear()
        with tape(replay) as calls:
            state = pickle.dumps(CALLS[name](X, y, values, groups))
        return calls, state, [str(each.message) for each in recwarn]

    run(values)  # The first call's imports may warn.
    calls, *result = run(values)
    for other in (values[::-1], np.full(500, "a", dtype=object)):
        assert list(run(other, calls)[1:]) == result
    losses = []
    for row in (np.abs(X).sum(axis=1).argmax(), np.flatnonzero(y)[0], np.flatnonzero(1 - y)[0]):
        neighbour = values.copy()
        neighbour[row] = "b" if values[row] == "a" else "a"
        losses.append(privacy_loss(calls, run(neighbour, calls)[0]))
    assert 0.1 < max(losses) <= 1 + 1e-9


def test_replay_would_catch_a_model_that_is_not_private():
    X, y, values = people(500)
    model = PlugInClassifier(LogisticRegression())
    states = {
        pickle.dumps(model.fit(X, y, sensitive_features=each)) for each in (values, values[::-1])
    }
    assert len(states) == 2


@pytest.mark.parametrize("n_groups", [2, 3])
@pytest.mark.slow
def test_noise_of_a_fit_has_the_stated_law(n_groups):
    X, y, values = people(300, n_groups)
    quantiles, directions, count_noise = [], [], []
    for seed in range(60):
        with tape() as calls:
            model = classifier(noise_seed=seed, cv=None)(X, y, values, list("abc")[:n_groups])
        sums, counts = model.privacy_.releases
        noise = calls[0].output(0 * calls[0].given)[1] - calls[0].given
        scale = np.sqrt(n_groups - 1) / sums.epsilon
        quantiles.append(stats.gamma.cdf(np.linalg.norm(noise), len(noise), scale=scale))
        directions.extend(noise > 0)
        count_noise += [call.output - call.given[0] for call in calls[1:]]
    assert sums.epsilon + counts.epsilon == 1
    assert stats.kstest(quantiles, "uniform").pvalue > 0.01
    assert stats.binomtest(int(sum(directions)), len(directions)).pvalue > 0.01
    edges = np.array([-np.inf, -6.5, -2.5, -0.5, 0.5, 2.5, 6.5, np.inf])
    expected = np.diff(stats.dlaplace.cdf(np.floor(edges), counts.epsilon / 2)) * len(count_noise)
    assert stats.chisquare(np.histogram(count_noise, edges)[0], expected).pvalue > 0.01


@pytest.mark.parametrize("n_groups", [2, 4])
def test_randomized_response_has_the_stated_law(n_groups):
    answers = privacy.randomize_sensitive_features(
        np.ones(20_000, dtype=int), groups=range(n_groups), epsilon=0.7, noise_seed=0
    )
    odds = np.where(np.arange(n_groups) == 1, np.exp(0.7), 1)
    assert stats.chisquare(np.bincount(answers), 20_000 * odds / odds.sum()).pvalue > 0.01


def epsilon_lower_bound(mechanism, n_fits=150):
    """Clopper-Pearson, on whether a fitted model places the changed person in group 1."""
    X, y = np.repeat([[0.0], [1.0]], [8, 4], axis=0), np.arange(12) % 2
    options = {"groups": [0, 1], "trade_off": 0.1, "mechanism": mechanism, "prefit": True}
    if mechanism != "logistic":
        options["group_estimator"] = unpenalised_logistic()
    outcome, runs = DummyClassifier().fit(X, y), []
    for changed in (0, 1):
        values = np.r_[np.tile([0, 1], 4), 0, 1, 1, changed]
        beliefs = [
            PrivatePlugInClassifier(outcome, noise_seed=2 * seed + changed, **options)
            .fit(X, y, sensitive_features=values)
            .estimate_probabilities(X[-1:])[1][0, 1]
            for seed in range(n_fits + 20)
        ]
        runs.append(beliefs)
    pilot, trial = np.split(np.array(runs), [20], axis=1)
    guesses = (trial > np.median(pilot, axis=1).mean()).sum(axis=1).tolist()
    low, high = (stats.binomtest(count, n_fits).proportion_ci(0.99) for count in guesses)
    return np.log(max(high.low, 1e-9) / low.high)


@pytest.mark.parametrize(
    ("mechanism", "noise"), [("logistic", "Vector"), ("randomized_response", "Binary")]
)
@pytest.mark.slow
def test_audit_passes_and_catches_too_little_noise(mechanism, noise, monkeypatch):
    assert epsilon_lower_bound(mechanism) < 1
    honest = getattr(library, noise)
    monkeypatch.setattr(
        library, noise, lambda epsilon, **rest: honest(epsilon=40 * epsilon, **rest)
    )
    assert epsilon_lower_bound(mechanism) > 1


def test_random_state_never_seeds_the_noise(data):
    X, y, values = data
    first, second = (classifier(random_state=0)(X, y, values, ["a", "b"]) for _ in range(2))
    assert first.rule_ != second.rule_ and not first.privacy_.void
