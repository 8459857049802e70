import copy
import pickle

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate

from fairlearn_plugin import PrivatePlugInClassifier, fit_frontier
from fairlearn_plugin.privacy import BudgetError, PrivacyAccountant, library


def private(accountant, **options):
    return PrivatePlugInClassifier(
        LogisticRegression(), groups=["a", "b"], accountant=accountant, **options
    )


def test_basic_composition_reaches_the_ceiling_exactly():
    accountant = PrivacyAccountant(1)
    assert accountant
    for _ in range(20):
        accountant.spend(0.05)
    assert pickle.loads(pickle.dumps(accountant.total())) == (1.0, 0.0)
    with pytest.raises(BudgetError, match="exceed"):
        accountant.spend(1e-6)
    assert len(accountant.ledger) == 20


def test_advanced_composition_is_within_the_classical_bound():
    accountant = PrivacyAccountant(3, delta=1e-6, slack=1e-6)
    for _ in range(100):
        accountant.spend(0.05)
    classical = 0.05 * np.sqrt(200 * np.log(1e6)) + 5 * np.expm1(0.05)
    assert 2 < accountant.total()[0] < classical
    assert accountant.total()[1] == pytest.approx(1e-6)


@pytest.mark.parametrize("arguments", [(0,), (np.nan,), (np.inf,), (1, 1), (1, 0, 1e-6)])
def test_bad_budget(arguments):
    with pytest.raises(ValueError, match="epsilon|delta"):
        PrivacyAccountant(*arguments)


def test_overspend_comes_before_any_value_is_read(data):
    class Unreadable:
        def __hash__(self):
            raise AssertionError("a sensitive value was read")

    X, y, _ = data
    values = np.array([Unreadable() for _ in y])
    with pytest.raises(BudgetError):
        private(PrivacyAccountant(0.5)).fit(X, y, sensitive_features=values)
    with pytest.raises(AssertionError, match="was read"):
        private(PrivacyAccountant(1)).fit(X, y, sensitive_features=values)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_every_searched_fit_is_charged(data, n_jobs):
    X, y, groups = data
    accountant = PrivacyAccountant(10)
    search = GridSearchCV(private(accountant), {"epsilon": [0.5, 1.0]}, cv=2, n_jobs=n_jobs)
    with parallel_config(backend="threading"):
        search.fit(X, y, sensitive_features=groups)
    assert accountant.total()[0] == 3 + search.best_params_["epsilon"]
    assert accountant.ledger["purpose"].tolist() == ["PrivatePlugInClassifier"] * 5


@pytest.mark.slow
def test_worker_processes_refuse(data):
    X, y, groups = data
    model, params = private(PrivacyAccountant(10)), {"sensitive_features": groups}
    with pytest.raises(BudgetError, match="copy"):
        cross_validate(model, X, y, cv=2, n_jobs=2, params=params, error_score="raise")


def test_copies_cannot_fork_the_ledger(data):
    accountant = PrivacyAccountant(1).spend(0.25)
    assert copy.deepcopy(accountant) is copy.copy(accountant) is accountant
    unpickled = pickle.loads(pickle.dumps(accountant))
    assert unpickled.total() == (0.25, 0)
    with pytest.raises(BudgetError, match="copy"):
        unpickled.spend(0.1)
    with pytest.raises(TypeError, match="accountant="), accountant:
        pass
    with pytest.raises(TypeError, match="PrivacyAccountant"):
        private(library.BudgetAccountant()).fit(*data[:2], sensitive_features=data[2])


def test_a_whole_frontier_costs_one_epsilon_and_local_costs_none(data):
    X, y, groups = data
    accountant = PrivacyAccountant(1)
    frontier = fit_frontier(private(accountant), X, y, sensitive_features=groups)
    assert frontier.select(0.033).privacy_.epsilon == 1
    private(accountant, mechanism="local").fit(X, y, sensitive_features=groups)
    assert accountant.total() == (1, 0)
