"""More than two classes, against plain arithmetic and a programme with a variable for each row."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.special import softmax

from fairlearn_plugin import GroupLimit, InfeasibleError, Limit, NoHarm, Parity, Rule, fit_rule
from tests.samples import draw_groups

criteria = st.sampled_from(["demographic_parity", "equal_opportunity", "equalized_odds"])
bounds = st.sampled_from([{"tol": 0.001}, {"tol": 0.03}, {"min_ratio": 0.8}])
objectives = st.sampled_from(["accuracy_score", "balanced_accuracy_score"])
shapes = st.tuples(
    st.integers(0, 1000), st.integers(3, 4), st.integers(2, 3), st.sampled_from([0, 0, 12])
)


def class_rows(seed, n_classes, n_groups, levels=0, n_rows=150):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, 3))
    x = x[rng.integers(levels, size=n_rows)] if levels else x
    scores, logits = (
        softmax(x @ rng.normal(size=(3, n_classes)), 1),
        x @ rng.normal(size=(3, n_groups)),
    )
    by_label = {c: softmax(logits + rng.normal(size=n_groups) / 2, 1) for c in range(n_classes)}
    y = draw_groups(rng, scores)
    groups = draw_groups(rng, np.array([by_label[c][row] for row, c in enumerate(y)]))
    first = n_classes * n_groups
    groups[:first], y[:first] = np.divmod(np.arange(first), n_classes)
    return scores, by_label, y, groups


def rate_weights(criterion, joint):
    """For each rate and group, weights on chance[row, class]. `joint` is [row, label, group]."""
    classes = np.eye(joint.shape[1])
    events = {
        "demographic_parity": [(classes.sum(0), decided) for decided in classes],
        "equal_opportunity": [(decided, decided) for decided in classes],
        "equalized_odds": list(itertools.product(classes, classes)),
    }[criterion]
    for labels, decided in events:
        mass = np.einsum("nyg,y->gn", joint, labels)
        yield (mass / mass.sum(1, keepdims=True))[:, :, None] * decided


def comparisons(criterion, joint, bound):
    for groups in rate_weights(criterion, joint):
        for high, low in itertools.permutations(groups, 2):
            yield (bound.get("min_ratio", 1) * high - low).ravel()


@settings(max_examples=15)
@given(shapes, criteria, bounds, objectives, st.booleans(), st.sampled_from(["auto", True, False]))
def test_bound_holds_for_every_class(shape, criterion, bound, objective, aware, randomized):
    scores, by_label, y, groups = class_rows(*shape)
    weights = np.random.default_rng(0).exponential(size=len(y))
    proba = np.eye(shape[2])[groups] if aware else by_label
    options = {"constraints": criterion, "objective": objective, "randomized": randomized, **bound}
    rule = fit_rule(scores, proba, y, sensitive_features=groups, sample_weight=weights, **options)
    chance = Rule.from_json(rule.to_json()).decision_probability(scores, proba)
    joint = np.einsum("n,ny,ng->nyg", weights, np.eye(shape[1])[y], np.eye(shape[2])[groups])
    assert (np.array([*comparisons(criterion, joint, bound)]) @ chance.ravel()).max() <= bound.get(
        "tol", 0
    ) + 1e-7
    np.testing.assert_allclose(chance.sum(axis=1), 1)
    if not rule.randomized:
        assert (rule.decision_function(scores, proba).argmax(axis=1) == chance.argmax(axis=1)).all()
    assert randomized is not False or not rule.randomized


@settings(max_examples=15)
@given(shapes, criteria, bounds, objectives, st.sampled_from([None, 0.1, 0.6]))
def test_objective_matches_a_row_by_row_programme(shape, criterion, bound, objective, least):
    scores, by_label, _, _ = class_rows(*shape)
    joint = np.stack([scores[:, [c]] * by_label[c] for c in by_label], axis=1)
    rows = [*comparisons(criterion, joint, bound)]
    limits, policy = [bound.get("tol", 0)] * len(rows), [Parity(criterion, **bound)]
    if least:
        policy += [
            Limit("selection_rate", at_most=0.5, label=1),
            GroupLimit("true_positive_rate", at_least=least),
        ]
        recalls = [
            -each.ravel() for groups in rate_weights("equal_opportunity", joint) for each in groups
        ]
        rows += [np.tile(np.eye(shape[1])[1], 150) / 150, *recalls]
        limits += [0.5] + [-least] * len(recalls)
    gains = scores / (150 if objective == "accuracy_score" else scores.sum(0) * shape[1])
    best = linprog(
        -gains.ravel(), rows, limits, np.kron(np.eye(150), np.ones(shape[1])), np.ones(150)
    )
    options = {"sensitive_features": None, "constraints": policy, "objective": objective}
    if best.status == 2:
        with pytest.raises(InfeasibleError):
            fit_rule(scores, by_label, None, **options)
        return
    chance = fit_rule(scores, by_label, None, **options).decision_probability(scores, by_label)
    assert (np.array(rows) @ chance.ravel() - limits).max() <= 1e-7
    assert np.vdot(gains, chance) == pytest.approx(-best.fun, abs=0.002)


def test_no_harm_and_precision_by_label():
    scores, by_label, y, groups = class_rows(0, 3, 2, n_rows=1500)
    names = np.array(["low", "mid", "top"])
    policy = [
        Parity("demographic_parity", tol=0.05),
        NoHarm("true_positive_rate", label="top"),
        Limit("precision", at_least=0.55, label="low"),
    ]
    proba = dict(zip(names, by_label.values(), strict=True))
    rule = fit_rule(scores, proba, names[y], sensitive_features=groups, constraints=policy)
    plain = fit_rule(scores, None, names[y], sensitive_features=groups, constraints=policy[2:])
    chance, before = (
        rule.decision_probability(scores, proba),
        plain.decision_probability(scores, None),
    )
    for group in (0, 1):
        assert (chance - before)[(y == 2) & (groups == group), 2].mean() >= -1e-9
    assert chance[y == 0, 0].sum() / chance[:, 0].sum() >= 0.55 - 1e-9
    assert "selection_rate of top" in rule.rates and "the decision changes for" in str(rule)


def test_label_may_name_the_negative_one_of_two():
    scores, _, y, groups = class_rows(0, 2, 2)
    limit = Limit("selection_rate", at_least=0.9, label=0)
    rule = fit_rule(scores, None, y, sensitive_features=groups, constraints=limit)
    assert rule.decision_probability(scores, None).mean() == pytest.approx(0.1, abs=0.01)


def test_logits_of_many_classes_are_calibrated():
    scores, by_label, y, groups = class_rows(0, 4, 2, n_rows=3000)
    logits = 3 * np.log(scores) + [2, 0, -2, 0]
    exact, calibrated = (
        fit_rule(each, by_label, y, sensitive_features=groups, tol=0.05)
        for each in (scores, logits)
    )
    chance = Rule.from_json(calibrated.to_json()).decision_probability(logits, by_label)
    assert chance[np.arange(3000), y].mean() > exact.objective_value - 0.005
