"""Fair classification by the plug-in method."""

from typing import TYPE_CHECKING, Any

from .estimators.classifier import PlugInClassifier
from .evaluation.comparison import compare
from .evaluation.frontier import fit_frontier
from .exceptions import CertificationError, FairnessWarning, PrivacyWarning
from .metrics.frames import metric_frame
from .metrics.scorer import make_fairness_scorer
from .rules.fitting import fit_rule
from .rules.rule import Rule

if TYPE_CHECKING:
    from .privacy import PrivatePlugInClassifier

__all__ = [
    "CertificationError",
    "FairnessWarning",
    "PlugInClassifier",
    "PrivacyWarning",
    "PrivatePlugInClassifier",
    "Rule",
    "compare",
    "fit_frontier",
    "fit_rule",
    "make_fairness_scorer",
    "metric_frame",
]


def __getattr__(name: str) -> Any:
    # diffprivlib is imported on first private use, and not before.
    if name == "PrivatePlugInClassifier":
        from .privacy import PrivatePlugInClassifier

        return PrivatePlugInClassifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
