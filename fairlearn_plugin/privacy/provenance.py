"""What can be told about a fitted model's use of the sensitive attribute."""

from typing import Any

from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import ExponentiatedGradient, GridSearch

from ..estimators.base import BasePlugIn
from ..metrics.decisions import final_model


def saw_groups_without_privacy(classifier: Any) -> bool:
    model, _ = final_model(classifier)
    is_fair = isinstance(
        model, BasePlugIn | ThresholdOptimizer | ExponentiatedGradient | GridSearch
    )
    return is_fair and not hasattr(model, "privacy_")
