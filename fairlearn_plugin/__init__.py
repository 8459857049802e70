"""Fair classification by the plug-in method."""

from .estimators.classifier import PlugInClassifier
from .exceptions import CertificationError, FairnessWarning, PrivacyWarning
from .metrics.frames import metric_frame
from .metrics.scorer import make_fairness_scorer
from .rules.fitting import fit_rule
from .rules.rule import Rule

__all__ = [
    "CertificationError",
    "FairnessWarning",
    "PlugInClassifier",
    "PrivacyWarning",
    "Rule",
    "fit_rule",
    "make_fairness_scorer",
    "metric_frame",
]
