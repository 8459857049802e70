"""The paper's risks, bounds and figures, and a population on which to measure them."""

from .bayes import BayesRule
from .complexity import SampleComplexity, sample_complexity
from .curves import RegretCurveDisplay, regret_curve
from .margin import PlaneScore, margin_mass, regret_bound
from .plane import ProbabilityPlaneDisplay
from .population import Population
from .risks import Cells, cost_sensitive_risk, fairness_aware_risk

__all__ = [
    "BayesRule",
    "Cells",
    "PlaneScore",
    "Population",
    "ProbabilityPlaneDisplay",
    "RegretCurveDisplay",
    "SampleComplexity",
    "cost_sensitive_risk",
    "fairness_aware_risk",
    "margin_mass",
    "regret_bound",
    "regret_curve",
    "sample_complexity",
]
