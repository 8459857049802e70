"""From version 1 of the pickled state and of the rule's JSON to the plain form of version 2.

Version 1 pickled each object's attributes as they were. Classes whose attributes are unchanged
pass through; each of the others has a function here, which is given those attributes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..plain import KIND, Plain, map_parts, of_kind, walk
from .names import Retired

# What deciding 1 added to each rate's numerator, for a negative and for a positive row.
_EVENTS = {
    "selection_rate": (1, 1),
    "true_positive_rate": (0, 1),
    "false_positive_rate": (1, 0),
    "false_negative_rate": (0, -1),
    "true_negative_rate": (-1, 0),
    "error_rate": (1, -1),
}
_RATES = {f"{name}_parity": [name] for name in _EVENTS} | {
    "demographic_parity": ["selection_rate"],
    "equal_opportunity": ["true_positive_rate"],
    "equalized_odds": ["true_positive_rate", "false_positive_rate"],
}


def upgrade_rule(old: Plain) -> Plain:
    """From a rule's JSON body, or from its pickled attributes."""

    def fields(part: Any) -> Plain:
        return part if isinstance(part, dict) else vars(part)

    bound = old["bound"] and of_kind("bound", **fields(old["bound"]))
    thresholds = tuple(of_kind("threshold", **fields(each)) for each in old["thresholds"])
    # Version 1 kept no cutoff. It is the cost in any threshold that is not constant.
    costs = [each["cost"] for each in thresholds if each["outcome_weight"]]
    cutoff = costs[0] if costs and old["objective"] != "accuracy_score" else 0.5
    changed = {"bound": bound, "thresholds": thresholds, "cutoff": cutoff}
    measured = [of_kind("rate", name=name) for name in _RATES[old["criterion"]]]
    added = {
        "events": _events(old["criterion"]),
        "measured": measured,
        "checks": [_check(old, bound)],
    }
    return of_kind("rule", **{**old, **changed, **added})


def _events(criterion: str) -> tuple[tuple[int, int], ...]:
    return tuple(_EVENTS[name] for name in _RATES[criterion])


def _check(rule: Plain, bound: Plain | None) -> Plain:
    """Version 1 had one parity, and kept its rates alone."""
    rates = np.array(rule["tuning_rates"], dtype=float)
    high, low = np.fmax.reduce(rates, axis=1), np.fmin.reduce(rates, axis=1)
    figures = {
        "gap": float(np.nanmax(high - low)),
        "ratio": float(np.divide(low, high, out=np.ones_like(high), where=high > 1e-10).min()),
        "gap_to_overall": float(np.nanmax(np.abs(rates.T - rule["overall_rates"]))),
    }
    parity = of_kind("parity", criterion=rule["criterion"])
    asked, measure, figure = bound and bound["slack"], "gap at most", "gap"
    if bound and bound["to_overall"]:
        parity |= {KIND: "moment", "ratio": bound["ratio"], "slack": asked}
        measure, figure = "distance from the overall rate at most", "gap_to_overall"
    elif bound and bound["ratio"] < 1:
        asked = parity["min_ratio"] = bound["ratio"]
        measure, figure = "ratio at least", "ratio"
    else:
        parity["tol"] = asked
    found = {"measure": measure, "asked": asked, "reached": figures[figure]}
    return of_kind("check", constraint=parity, **found, **figures)


def upgrade_attributes(old: Plain) -> Plain:
    """From the attributes of any object that a user could pickle."""

    def as_kind(value: Any, inner: Callable[[Any], Any]) -> Any:
        if isinstance(value, Retired) and value.kind:
            return of_kind(value.kind, **map_parts(vars(value), inner))
        return map_parts(value, inner)

    return walk(_reshaped(old), as_kind)


def _reshaped(old: Plain) -> Plain:
    for mark, upgrade in _BY_ATTRIBUTE.items():
        if mark in old:
            return upgrade(old)
    new = {name: old[name] for name in old if name not in ("predictors_", "weights_")}
    if "_scoring" in old:
        scoring, layout, aware = (new.pop(name) for name in ("_scoring", "_layout", "_is_aware"))
        new["_scorer"] = _scorer(scoring, layout, aware)
    if "_objective" in old:
        new["_objective"] = _objective(old["_objective"])
    return new


def upgrade_predictor(old: Plain) -> Plain:
    """The state of a reduction that decides as this member of `predictors_` did."""
    rule = old["rule"]
    fitted = {"rule_": rule, "randomized_": False, "classes_": old["classes_"]}
    layout = of_kind("layout", groups=rule.groups, strata=rule.strata)
    models = {"_scoring": old["scoring"], "_layout": layout, "_is_aware": False}
    return {**fitted, "_positive_index": 1, **models}


def _comparison(old: Plain) -> Plain:
    task, rows, groups = vars(old["task"]), vars(old["task"].rows), old["task"].groups
    parts = {
        "rows": {"X": rows["X"], "codes": rows["positive"], "cells": rows["cells"]},
        "groups": {"labels": groups.labels, "names": groups.names},
        "criterion": task["criterion"].name,
    }
    return {
        "task": task | parts,
        "trials": {name: list(map(vars, runs)) for name, runs in old["_trials"].items()},
        "tests": old.get("_tests"),
        "n_jobs": old["_n_jobs"],
        "verbose": old["_verbose"],
        "tables": {name: old[name] for name in ("table", "splits", "frontier") if name in old},
        "warnings": old["warnings"],
    }


def _accountant(old: Plain) -> Plain:
    """Version 1 left the ceiling and the amounts with diffprivlib."""
    prefix = "_BudgetAccountant__"
    spent = zip(old["_purposes"], old[f"{prefix}spent_budget"], strict=True)
    built_in = {"_purposes", "_process", *(name for name in old if name.startswith(prefix))}
    return {
        "ceiling": {name: old[prefix + name] for name in ("epsilon", "delta", "slack")},
        "charges": [{"purpose": name, "epsilon": e, "delta": d} for name, (e, d) in spent],
        "added": {name: old[name] for name in old.keys() - built_in},
    }


def _scorer(scoring: Any, layout: Any, aware: bool) -> Plain:
    models = {"members": tuple(scoring.members), "calibration": scoring.calibration}
    return of_kind("scorer", **models, layout=layout, aware=aware)


def _objective(objective: Any) -> Plain:
    old = vars(objective)
    gains = old["outcome_weight"] * np.arange(2.0) - old["cost"]
    worth = old["base"] + old["scale"] * np.c_[np.zeros(2), gains]
    return of_kind("objective", name=old["name"], worth=worth)


def _frontier(old: Plain) -> Plain:
    learned, aware = old["_learned"], bool(old["_template"].aware)
    problem, scored, fitted = learned.tuning.problem, learned.tuning.scored, learned.attributes
    scorers = {
        id(scoring): scoring and _scorer(scoring, problem.layout, aware)
        for scoring in (scored.refit, scored.folds, *(t.scoring for t in old["_tuned"].values()))
    }
    inputs = of_kind(
        "inputs",
        layout=problem.layout,
        classes=fitted["classes_"],
        positive_index=fitted["_positive_index"],
        n_features=fitted.get("n_features_in_"),
        feature_names=fitted.get("feature_names_in_"),
    )
    evidence = of_kind(
        "evidence",
        inputs=inputs,
        tuning=_tuning_set(problem),
        refit=scorers[id(scored.refit)],
        folds=scorers[id(scored.folds)],
        fold_of_row=scored.fold_of_row,
        concerns=tuple(learned.concerns),
        releases=_releases(learned.tuning.margin, fitted) if "privacy_" in fitted else None,
    )
    solutions = {tol: _solution(t, scorers[id(t.scoring)]) for tol, t in old["_tuned"].items()}
    kept = {name: old[name] for name in ("_template", "table")}
    return {**kept, "_evidence": evidence, "_solutions": solutions}


def _solution(tuned: Any, scorer: Plain) -> Plain:
    # The warning on privacy noise is now given when a classifier is selected.
    concerns = tuple(each for each in tuned.concerns if not each.startswith("epsilon and"))
    return of_kind("solution", rule=tuned.rule, scorer=scorer, concerns=concerns)


def _probabilities(old: Any) -> Plain:
    return of_kind(
        "probabilities", outcome=old.outcome, given=(old.given_negative, old.given_positive)
    )


def _tuning_set(problem: Any) -> Plain:
    tally = vars(problem.tally)
    if "_beliefs" in tally:
        beliefs = _probabilities(tally["_beliefs"])
        counts = of_kind("estimated counts", beliefs=beliefs, weights=problem.weights)
    else:
        cells, labels = np.divmod(tally["_codes"].astype(int) - 2, 2)
        rows = {"cells": cells, "labels": labels, "weights": tally["_weights"]}
        counts = of_kind("true counts", n_cells=tally["_n_cells"], **rows)
    return of_kind(
        "tuning set",
        layout=problem.layout,
        events=_events(problem.criterion.name),
        probabilities=_probabilities(problem.probabilities),
        counts=counts,
    )


def _releases(margin: Any, fitted: Plain) -> Plain:
    rows = {"codes": margin.positive, "beliefs": margin.beliefs}
    return of_kind("releases", record=fitted["privacy_"], counts=margin.counts, **rows)


# Version 1 did not say which class a state was of, so each is known by an attribute of its own.
_BY_ATTRIBUTE: dict[str, Callable[[Plain], Plain]] = {
    "_learned": _frontier,
    "task": _comparison,
    "_purposes": _accountant,
    "population": lambda rule: {**rule, "criterion": rule["criterion"].name},
    "scales_": lambda encoder: {**encoder, "counts_": {}, "target_means_": {}},
}
