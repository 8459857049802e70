"""Fair classification by the plug-in method."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from .legacy import serve_retired_modules

if TYPE_CHECKING:
    from .datasets import Dataset
    from .estimators.classifier import PlugInClassifier
    from .evaluation.auditing import Audit, audit
    from .evaluation.comparison import Comparison, compare
    from .evaluation.frontier import Frontier, fit_frontier
    from .exceptions import (
        CertificationError,
        FairnessWarning,
        InfeasibleError,
        PrivacyWarning,
        ShiftError,
    )
    from .metrics.frames import metric_frame
    from .metrics.scorer import make_fairness_scorer
    from .privacy import PrivatePlugInClassifier, RowPrivatePlugInClassifier
    from .rules.certification import Certificate
    from .rules.fitting import fit_rule
    from .rules.goals import Profit, WorstGroup
    from .rules.limits import GroupLimit, Limit, NoHarm
    from .rules.parity import Parity
    from .rules.rule import Rule

__version__ = "0.2.0"

serve_retired_modules()

__all__ = [
    "Audit",
    "Certificate",
    "CertificationError",
    "Comparison",
    "Dataset",
    "FairnessWarning",
    "Frontier",
    "GroupLimit",
    "InfeasibleError",
    "Limit",
    "NoHarm",
    "Parity",
    "PlugInClassifier",
    "PrivacyWarning",
    "PrivatePlugInClassifier",
    "Profit",
    "RowPrivatePlugInClassifier",
    "Rule",
    "ShiftError",
    "WorstGroup",
    "audit",
    "compare",
    "fit_frontier",
    "fit_rule",
    "make_fairness_scorer",
    "metric_frame",
]

# Names are imported on first use. The command line can then catch Ctrl-C while scikit-learn
# loads, and only private code loads diffprivlib.
_NAMES_BY_MODULE = {
    ".datasets": ["Dataset"],
    ".estimators.classifier": ["PlugInClassifier"],
    ".evaluation.auditing": ["Audit", "audit"],
    ".evaluation.comparison": ["Comparison", "compare"],
    ".evaluation.frontier": ["Frontier", "fit_frontier"],
    ".exceptions": [
        "CertificationError",
        "FairnessWarning",
        "InfeasibleError",
        "PrivacyWarning",
        "ShiftError",
    ],
    ".metrics.frames": ["metric_frame"],
    ".metrics.scorer": ["make_fairness_scorer"],
    ".privacy": ["PrivatePlugInClassifier", "RowPrivatePlugInClassifier"],
    ".rules.certification": ["Certificate"],
    ".rules.fitting": ["fit_rule"],
    ".rules.goals": ["Profit", "WorstGroup"],
    ".rules.limits": ["GroupLimit", "Limit", "NoHarm"],
    ".rules.parity": ["Parity"],
    ".rules.rule": ["Rule"],
}


def _load(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    if name.startswith("_") or not name.isidentifier() or not find_spec(f".{name}", __name__):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Paths such as fairlearn_plugin.evaluation.frontier work after `import fairlearn_plugin`.
    for module in _NAMES_BY_MODULE:
        if module.startswith(f".{name}."):
            import_module(module, __name__)
    return import_module(f".{name}", __name__)


if not TYPE_CHECKING:  # Type checkers would take it to allow any name.
    __getattr__ = _load


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
