"""Scores, group probabilities and groups in the forms that users have them."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import PlugInClassifier, Rule, fit_rule
from tests import oracles
from tests.samples import people, scored_rows

scores, by_label, y, codes = scored_rows(1, 4000, 3)
proba, names = by_label[1], np.array(["ann", "bo", "cy"])


def decisions(given, **options):
    options = {"y": y, "sensitive_features": names[codes], "tol": 0.05, **options}
    rule = Rule.from_json(fit_rule(given, proba, **options).to_json())
    return rule.decision_probability(given, proba)


def accuracy(chance):
    return np.mean(np.where(y, chance, 1 - chance))


def test_softmax_and_one_column_are_the_plain_scores():
    expected = decisions(scores)
    np.testing.assert_array_equal(decisions(np.c_[1 - scores, scores]), expected)
    np.testing.assert_array_equal(decisions(scores[:, None]), expected)
    flipped = decisions(np.c_[scores, 1 - scores], y=1 - y, pos_label=0)
    np.testing.assert_array_equal(flipped, expected)


@pytest.mark.parametrize(
    "given",
    [3 * logit(scores) + 2, np.c_[np.ones(4000), 1 + logit(scores)], expit(logit(scores) + 1.5)],
    ids=["logits", "two logits", "class weights"],
)
def test_other_scores_are_calibrated(given):
    chance = decisions(given)
    assert accuracy(chance) > accuracy(decisions(scores)) - 0.005
    assert oracles.gap("demographic_parity", y, chance, codes) <= 0.05 + 1e-9


def test_logits_are_refused_by_a_rule_for_probabilities():
    rule = fit_rule(scores, proba, y, sensitive_features=codes)
    with pytest.raises(ValueError, match="as they were when the rule was fitted"):
        rule.decision_probability(logit(scores), proba)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("prefix", ["", "p_"])
def test_frame_of_group_probabilities_is_matched_by_name(frame, prefix):
    def columns(order):
        return frame({prefix + names[at]: proba[:, at] for at in order})

    at_fit = columns([0, 1, 2] if prefix else [2, 1, 0])
    rule = fit_rule(scores, at_fit, y, sensitive_features=names[codes], tol=0.05)
    found = Rule.from_json(rule.to_json()).decision_probability(scores, columns([1, 2, 0]))
    np.testing.assert_allclose(found, decisions(scores), atol=1e-9)
    with pytest.raises(ValueError, match="do not match"):
        rule.decision_probability(scores, pd.DataFrame(proba, columns=["bo", "ann", "dee"]))


CONTAINERS = {
    "frame": lambda table: table,
    "array of text": lambda table: table.to_numpy().astype(str),
    "rows": lambda table: list(table.itertuples(index=False, name=None)),
    "floats": lambda table: table.astype({"band": float}),
    "polars": lambda table: pl.DataFrame(table.to_dict("list")),
    "arrow": lambda table: pa.Table.from_pandas(table),
    "arrow categories": lambda table: pa.Table.from_pandas(table.astype("category")),
    "records": lambda table: table.to_records(index=False),
}


@pytest.mark.parametrize("at_fit", ["frame", "array of text", "arrow"])
def test_groups_are_matched_by_value_in_any_container(at_fit):
    X, labels, sex = people(600)
    table = pd.DataFrame({"sex": sex, "band": np.arange(600) % 2})
    model = PlugInClassifier(LogisticRegression(), aware=True, tol=0.05)
    expected = model.fit(X, labels, sensitive_features=table).predict_proba(
        X, sensitive_features=table
    )
    model.fit(X, labels, sensitive_features=CONTAINERS[at_fit](table))
    for name, later in CONTAINERS.items():
        found = model.predict_proba(X, sensitive_features=later(table))
        np.testing.assert_array_equal(found, expected, err_msg=name)


def test_dates_are_matched_by_value():
    X, labels, sex = people(600)
    days = [datetime.date(2020, 1, 1 + int(each == "a")) for each in sex]
    model = PlugInClassifier(LogisticRegression(), aware=True)
    model.fit(X, labels, sensitive_features=pd.to_datetime(days))
    np.testing.assert_array_equal(
        model.predict_proba(X, sensitive_features=days),
        model.predict_proba(X, sensitive_features=pd.to_datetime(days)),
    )
