"""What users stored must open in every later release. Never regenerate a fixture."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import PlugInClassifier, Rule, fit_rule
from tests.samples import scored_rows

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def rule():
    scores, by_label, y, groups = scored_rows(1, 600, 4)
    columns = pd.DataFrame({"sex": np.array(["f", "m"])[groups % 2], "band": groups // 2})
    return fit_rule(scores, by_label, y, sensitive_features=columns, constraints="equalized_odds")


def test_round_trip(rule):
    assert Rule.from_json(rule.to_json()) == rule
    assert hash(Rule.from_json(rule.to_json().encode())) == hash(rule)


def test_reformatted_json_still_opens(rule):
    document = json.loads(rule.to_json().replace(": 1.0,", ": 1,"))
    assert Rule.from_json("\ufeff" + json.dumps(document, sort_keys=True)) == rule


def test_rule_is_frozen(rule):
    with pytest.raises(AttributeError):
        rule.tie_probability = 1


def test_labels_that_json_lacks_become_text():
    scores, by_label, y, groups = scored_rows(1, 300, 2)
    rule = fit_rule(scores, by_label, y, sensitive_features=pd.cut(groups, [-1, 0, 1]))
    assert Rule.from_json(rule.to_json()).groups == ("(-1, 0]", "(0, 1]")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace('"format_version": 3', '"format_version": 4'), "upgrade"),
        (lambda text: text.replace('"format_version": 3', '"format_version": "3"'), "damaged"),
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: text.replace('"cost": 0.', '"cost": 1.', 1), "checksum"),
        (lambda text: "[1, 2]", "no rule"),
    ],
)
def test_newer_or_damaged_rule(rule, damage, message):
    with pytest.raises(ValueError, match=message):
        Rule.from_json(damage(rule.to_json()))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("rule-v*.json")), ids=lambda path: path.name)
def test_saved_rules_decide_as_they_did(path):
    saved = json.loads(path.with_name(f"decisions-of-{path.name}").read_text())
    by_label = dict(enumerate(saved["group_proba"]))
    chance = Rule.from_json(path.read_text()).decision_probability(saved["scores"], by_label)
    np.testing.assert_allclose(chance, saved["chance"], atol=1e-12)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.pickle")), ids=lambda path: path.name)
def test_saved_classifiers_decide_as_they_did(path):
    if not path.stem.endswith(f"sklearn-{sklearn.__version__}"):
        pytest.skip("pickles open on the scikit-learn version that wrote them")
    saved = pickle.loads(path.read_bytes())
    X, groups = pd.DataFrame(saved["X"]), saved["groups"]
    for model, chance in saved["models"]:
        found = model.predict_proba(X, sensitive_features=groups)[:, 1]
        np.testing.assert_allclose(found, chance, atol=1e-12)
        assert "Gap between groups" in model.summary()


def test_pickle_carries_a_state_version(data):
    X, y, groups = data
    model = PlugInClassifier(LogisticRegression()).fit(X, y, sensitive_features=groups)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    with pytest.raises(ValueError, match="state version 99.*upgrade"):
        PlugInClassifier().__setstate__({**model.__getstate__(), "_state_version": 99})
