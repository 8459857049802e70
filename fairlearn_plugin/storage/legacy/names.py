"""The one table of the names that earlier releases wrote into pickles and model files.

A module that is gone is served from here, with these names and no others.
"""

import sys
from collections.abc import Collection
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, ClassVar

_PACKAGE = "fairlearn_plugin"

# By old module, each public class with the public module that offers it now.
_MOVED = {
    "estimators.classifier": {"PlugInClassifier": ""},
    "estimators.outcome_model": {"GroupwiseModel": ""},
    "estimators.table_encoder": {"TableEncoder": ".preprocessing"},
    "evaluation.auditing": {"Audit": ""},
    "evaluation.comparison": {"Comparison": ""},
    "evaluation.frontier": {"Frontier": ""},
    "metrics.scorer": {"FairnessScorer": ""},
    "privacy.accountant": {"PrivacyAccountant": ".privacy"},
    "privacy.audit": {"PrivateAudit": ".privacy"},
    "privacy.classifier": {"PrivatePlugInClassifier": ""},
    "privacy.record": {"PrivacyRecord": ".privacy", "Release": ".privacy"},
    "privacy.whole_rows.classifier": {"RowPrivatePlugInClassifier": ""},
    "rules.certification": {"Certificate": ""},
    "rules.goals": {"Profit": "", "WorstGroup": ""},
    "rules.limits": {"GroupLimit": "", "Limit": "", "NoHarm": ""},
    "rules.parity": {"Parity": ""},
    "rules.rule": {"Rule": ""},
    "theory.bayes": {"BayesRule": ".theory"},
    "theory.complexity": {"SampleComplexity": ".theory"},
    "theory.curves": {"RegretCurveDisplay": ".theory"},
    "theory.margin": {"PlaneScore": ".theory"},
    "theory.plane": {"ProbabilityPlaneDisplay": ".theory"},
    "theory.population": {"Population": ".theory"},
    "theory.risks": {"Cells": ".theory"},
}
# The internal classes of version 1, each with its kind in version 2. None marks one that
# `version_1` takes apart.
_INTERNAL: dict[str, dict[str, str | None]] = {
    "estimators.base": {"Learned": None},
    "estimators.calibration": {"Calibration": "calibration"},
    "estimators.cross_fitting": {"FoldMean": "fold mean"},
    "estimators.group_model": {"GroupModel": "group model"},
    "estimators.outcome_model": {"OutcomeModel": "outcome model"},
    "estimators.rows": {"Rows": None},
    "estimators.scored_rows": {"ScoredRows": None},
    "estimators.scoring": {"Models": "member", "Scoring": None},
    "estimators.tuning": {"Tuned": None, "Tuning": None},
    "evaluation.task": {"Task": None},
    "evaluation.trials": {"Trial": None},
    "privacy.correction": {"NoisyCounts": "noisy counts"},
    "privacy.features": {"Encoding": "encoding", "Projection": "projection"},
    "privacy.learning": {"PrivateTuning": None, "_Margin": None},
    "privacy.logistic": {"LogisticGroupModel": "logistic group model"},
    "privacy.responses": {"ResponseLaw": "response law", "UndoneGroupModel": "undone group model"},
    "rules": {},
    "rules.bounds": {"Bound": "bound"},
    "rules.cells": {"Layout": "layout"},
    "rules.criteria": {"Criterion": None, "Rate": None},
    "rules.groups": {"Groups": None},
    "rules.objectives": {"Objective": None},
    "rules.probabilities": {"Probabilities": None},
    "rules.problem": {"Candidate": None, "Problem": None},
    "rules.rule": {"Threshold": "threshold"},
    "rules.tally": {"CountedTally": None, "EstimatedTally": None},
}


class Retired:
    """Stands in for an internal class of version 1, and only collects its attributes."""

    kind: ClassVar[str | None]


@cache
def _find(module: str, name: str) -> type:
    if name in _MOVED.get(module, ()):
        return getattr(import_module(_PACKAGE + _MOVED[module][name]), name)
    if name in _INTERNAL.get(module, ()):
        return type(name, (Retired,), {"kind": _INTERNAL[module][name]})
    raise AttributeError(f"The module {_PACKAGE}.{module} is gone, and has no {name!r}.")


class _OldModules:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        is_old = package == _PACKAGE and (module in _MOVED or module in _INTERNAL)
        return ModuleSpec(name, self, is_package=True) if is_old else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's own empty module will do."""

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.partition(".")[2]
        vars(module)["__getattr__"] = lambda name: _find(old, name)


def old_names_of(names: Collection[str]) -> list[str]:
    """The full names by which earlier releases knew these classes."""
    return [
        f"{_PACKAGE}.{module}.{name}"
        for module, classes in _MOVED.items()
        for name, home in classes.items()
        if f"{_PACKAGE}{home}.{name}" in names
    ]


def serve_old_names() -> None:
    """After Python's own search, so that a module which is still there is found first."""
    sys.meta_path.append(_OldModules())
