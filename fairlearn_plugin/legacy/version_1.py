"""From version 1 of the pickled state and of the rule's JSON to the plain form of version 2.

Version 1 pickled each object's attributes as they were. Classes whose attributes are unchanged
pass through; each of the others has a function here, which is given those attributes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Plain = dict[str, Any]

# What deciding 1 added to each rate's numerator, for a negative and for a positive row.
_EVENTS = {
    "demographic_parity": ((1, 1),),
    "selection_rate_parity": ((1, 1),),
    "true_positive_rate_parity": ((0, 1),),
    "equal_opportunity": ((0, 1),),
    "false_positive_rate_parity": ((1, 0),),
    "false_negative_rate_parity": ((0, -1),),
    "true_negative_rate_parity": ((-1, 0),),
    "equalized_odds": ((0, 1), (1, 0)),
    "error_rate_parity": ((1, -1),),
}


def _plain(kind: str, **fields: Any) -> Plain:
    return {"__kind__": kind, **fields}


def upgrade_rule(old: Plain) -> Plain:
    """From a rule's JSON body, or from its pickled attributes."""

    def fields(part: Any) -> Plain:
        return part if isinstance(part, dict) else vars(part)

    bound = old["bound"] and _plain("bound", **fields(old["bound"]))
    thresholds = tuple(_plain("threshold", **fields(each)) for each in old["thresholds"])
    # Version 1 kept no cutoff. It is the cost in any threshold that is not constant.
    costs = [each["cost"] for each in thresholds if each["outcome_weight"]]
    cutoff = costs[0] if costs and old["objective"] != "accuracy_score" else 0.5
    return _plain("rule", **{**old, "bound": bound, "thresholds": thresholds, "cutoff": cutoff})


def upgrade_attributes(old: Plain) -> Plain:
    """From the attributes of any object that a user could pickle."""
    if "_learned" in old:
        return _frontier(old)
    new = {name: old[name] for name in old if name not in ("predictors_", "weights_")}
    if "_scoring" in old:
        scoring, layout, aware = (new.pop(name) for name in ("_scoring", "_layout", "_is_aware"))
        new["_scorer"] = _scorer(scoring, layout, aware)
    if "task" in old:
        rows = vars(old["task"].rows)
        rows["codes"] = rows.pop("positive")
    if "_objective" in old:
        new["_objective"] = _objective(old["_objective"])
    return new


def upgrade_predictor(old: Plain, layout: Callable[[tuple, tuple], Any]) -> Plain:
    """The fitted attributes of a reduction that decides as this member of `predictors_` did."""
    rule = old["rule"]
    fitted = {"rule_": rule, "randomized_": False, "classes_": old["classes_"]}
    scorer = _scorer(old["scoring"], layout(rule.groups, rule.strata), False)
    return {**fitted, "_positive_index": 1, "_scorer": scorer}


def _scorer(scoring: Any, layout: Any, aware: bool) -> Plain:
    members = tuple(_plain("member", **vars(member)) for member in scoring.members)
    calibration = scoring.calibration and _plain("calibration", **vars(scoring.calibration))
    return _plain("scorer", members=members, calibration=calibration, layout=layout, aware=aware)


def _objective(objective: Any) -> Plain:
    old = vars(objective)
    gains = old["outcome_weight"] * np.arange(2.0) - old["cost"]
    worth = old["base"] + old["scale"] * np.c_[np.zeros(2), gains]
    return _plain("objective", name=old["name"], worth=worth)


def _frontier(old: Plain) -> Plain:
    learned, aware = old["_learned"], bool(old["_template"].aware)
    problem, scored, fitted = learned.tuning.problem, learned.tuning.scored, learned.attributes
    scorers = {
        id(scoring): scoring and _scorer(scoring, problem.layout, aware)
        for scoring in (scored.refit, scored.folds, *(t.scoring for t in old["_tuned"].values()))
    }
    inputs = _plain(
        "inputs",
        layout=problem.layout,
        classes=fitted["classes_"],
        positive_index=fitted["_positive_index"],
        n_features=fitted.get("n_features_in_"),
        feature_names=fitted.get("feature_names_in_"),
    )
    evidence = _plain(
        "evidence",
        inputs=inputs,
        tuning=_tuning_set(problem),
        refit=scorers[id(scored.refit)],
        folds=scorers[id(scored.folds)],
        fold_of_row=scored.fold_of_row,
        refit_probabilities=scored.refit_probabilities
        and _probabilities(scored.refit_probabilities),
        concerns=tuple(learned.concerns),
        releases=_releases(learned.tuning.margin, fitted) if "privacy_" in fitted else None,
    )
    solutions = {tol: _solution(t, scorers[id(t.scoring)]) for tol, t in old["_tuned"].items()}
    kept = {name: old[name] for name in ("_template", "table")}
    return {**kept, "_evidence": evidence, "_solutions": solutions}


def _solution(tuned: Any, scorer: Plain) -> Plain:
    # The warning on privacy noise is now given when a classifier is selected.
    concerns = tuple(each for each in tuned.concerns if not each.startswith("epsilon and"))
    return _plain("solution", rule=tuned.rule, scorer=scorer, concerns=concerns)


def _probabilities(old: Any) -> Plain:
    return _plain(
        "probabilities", outcome=old.outcome, given=(old.given_negative, old.given_positive)
    )


def _tuning_set(problem: Any) -> Plain:
    tally = vars(problem.tally)
    if "_beliefs" in tally:
        beliefs = _probabilities(tally["_beliefs"])
        counts = _plain("estimated counts", beliefs=beliefs, weights=problem.weights)
    else:
        cells, labels = np.divmod(tally["_codes"].astype(int) - 2, 2)
        rows = {"cells": cells, "labels": labels, "weights": tally["_weights"]}
        counts = _plain("true counts", n_cells=tally["_n_cells"], **rows)
    return _plain(
        "tuning set",
        layout=problem.layout,
        events=_EVENTS[problem.criterion.name],
        probabilities=_probabilities(problem.probabilities),
        counts=counts,
    )


def _releases(margin: Any, fitted: Plain) -> Plain:
    rows = {"codes": margin.positive, "beliefs": margin.beliefs}
    return _plain("releases", record=fitted["privacy_"], counts=margin.counts, **rows)
