import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate

from fairlearn_plugin import PrivatePlugInClassifier, fit_frontier
from fairlearn_plugin.privacy import BudgetError, PrivacyAccountant, library, private_audit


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


@pytest.mark.parametrize("k", [1, 3, 7])
@pytest.mark.parametrize("ceiling", [(1, 0), (0.7, 1e-5), (3, 1e-9), (2, 1e-6, 1e-7), (1, 0.3)])
def test_what_remains_can_be_spent_and_no_more(ceiling, k):
    accountant = PrivacyAccountant(*ceiling).spend(0.1, ceiling[1] / 3)
    share = accountant.remaining(k)
    for _ in range(k):
        accountant.spend(*share)
    assert accountant.total() == pytest.approx(ceiling[:2], rel=1e-9, abs=0)
    assert accountant.remaining() == (0, 0)
    with pytest.raises(BudgetError, match="all spent"):
        accountant.spend(*accountant.remaining())


def test_too_much_delta_is_called_so():
    with pytest.raises(BudgetError, match="delta=1e-05 .* of 1e-06.* smaller delta"):
        PrivacyAccountant(1, 1e-6).spend(0.1, 1e-5)


def audit(data, accountant, **options):
    given = {"sensitive_features": data[2], "groups": ["a", "b"], "epsilon": 1}
    return private_audit(data[1], data[1], accountant=accountant, **given, **options)


def test_each_charge_has_its_time_and_label(data):
    start, accountant = pd.Timestamp.now("UTC"), PrivacyAccountant(2, label="March")
    audit(data, accountant)
    accountant.label = "April\x1b[2J"
    audit(data, accountant)
    first, second = accountant.ledger["time"]
    assert start <= first <= second <= pd.Timestamp.now("UTC")
    assert accountant.ledger["label"].tolist() == ["March", "April\\x1b[2J"]


@pytest.mark.parametrize(
    ("held", "options", "weaker"),
    [("whole row", {}, "sensitive column"), ("sensitive column", {"noise_seed": 0}, "void")],
)
def test_a_weaker_charge_is_refused_until_it_is_allowed(data, held, options, weaker):
    accountant = PrivacyAccountant(5).spend(1, relation=held)
    with pytest.raises(BudgetError, match="allow_weaker=True"):
        audit(data, accountant, **options)
    assert (accountant.total()[0], accountant.relation) == (1, held) and accountant.check(1)
    accountant.allow_weaker = True
    audit(data, accountant, **options)
    accountant.allow_weaker = False
    audit(data, accountant.spend(1, relation="whole row"), **options)
    assert (accountant.total()[0], accountant.relation) == (4, weaker)


def test_a_fit_that_spends_nothing_cannot_weaken_a_ledger_unseen(data):
    model = private(PrivacyAccountant(5).spend(1, relation="whole row"), mechanism="local")
    with pytest.raises(BudgetError, match="whole row"):
        model.fit(*data[:2], sensitive_features=data[2])


def test_a_seeded_fit_is_booked_as_void(data):
    accountant = PrivacyAccountant(5)
    private(accountant, noise_seed=0).fit(*data[:2], sensitive_features=data[2])
    assert accountant.ledger["relation"].tolist() == [accountant.relation] == ["void"]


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
