"""What is pickled today names only public classes, carries a version, and can be copied."""

import copy
import io
import pickle
import warnings
from importlib import import_module

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import fairlearn_plugin as plugin
from fairlearn_plugin.preprocessing import TableEncoder
from fairlearn_plugin.privacy import BudgetError, PrivacyAccountant
from tests.samples import people
from tests.stored import freeze
from tests.stored.interface import our_classes_in

X, y, groups = people(400)


@pytest.fixture(scope="module")
def sorts():
    sources = (freeze.classifiers, freeze.private_objects, freeze.other_objects)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {name: item for source in sources for name, item in source()}


def test_only_public_modules_are_named(sorts):
    others = [plugin.Parity("equal_opportunity"), plugin.audit(y, sensitive_features=groups)]
    named = {found for item in [*sorts.values(), *others] for found in our_classes_in(item)}
    unlisted = {c.__name__ for c in named if c.__name__ not in import_module(c.__module__).__all__}
    assert {found.__module__.count(".") for found in named} == {0, 1}
    # A pickle must name its own class, and users are handed these two without importing them.
    assert unlisted == {"FairnessScorer", "GroupwiseModel"}
    assert our_classes_in(sorts["blind"]) == {plugin.PlugInClassifier}


def test_a_newer_version_of_each_sort_is_refused(sorts):
    encoder = TableEncoder().fit(pd.DataFrame(X), y)
    for name, item in {**sorts, "encoder": encoder}.items():
        if not type(item).__module__.startswith("fairlearn_plugin"):
            continue
        state = item.__getstate__()
        key = "format_version" if isinstance(item, plugin.Rule) else "_state_version"
        assert state[key] == 3, name
        with pytest.raises(ValueError, match=r"(?i)version 4.*upgrade"):
            object.__new__(type(item)).__setstate__({**state, key: 4})


@pytest.mark.parametrize(("slack", "n_charges"), [(0, 0), (0, 20), (1e-6, 20)])
def test_accountant_is_stored_as_its_ceiling_and_ledger(slack, n_charges):
    accountant = PrivacyAccountant(1.0, delta=1e-5, slack=slack)
    accountant.owner = "lending"
    for at in range(n_charges):
        accountant.spend(0.05, 1e-8, purpose=f"call {at}")
    saved = pickle.dumps(accountant)
    assert b"BudgetAccountant" not in saved
    opened = pickle.loads(saved)
    pd.testing.assert_frame_equal(opened.ledger, accountant.ledger)
    assert opened.total() == accountant.total() and repr(opened) == repr(accountant)
    assert opened.owner == "lending"
    with pytest.raises(BudgetError, match="is a copy"):
        opened.spend(1e-6)


def through_joblib(item):
    file = io.BytesIO()
    joblib.dump(item, file)
    return joblib.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("duplicate", [through_joblib, copy.deepcopy])
def test_copies_decide_alike(sorts, duplicate):
    model, frontier = sorts["mixture"], sorts["frontier"]
    np.testing.assert_array_equal(duplicate(model).predict_proba(X), model.predict_proba(X))
    found, expected = (each.select(0.05) for each in (duplicate(frontier), frontier))
    np.testing.assert_array_equal(found.predict_proba(X), expected.predict_proba(X))


def test_two_workers_fit_the_same_rule():
    models = [plugin.PlugInClassifier(LogisticRegression(), tol=0.1, n_jobs=n) for n in (1, 2)]
    one, two = (model.fit(X, y, sensitive_features=groups).predict_proba(X) for model in models)
    np.testing.assert_allclose(one, two)
