"""The gap between groups, and a scikit-learn scorer for it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from ..rules.arrays import Floats, check_weights
from ..rules.bounds import largest_gap
from ..rules.cells import read_cells
from ..rules.counts import TrueCounts
from ..rules.criteria import Criterion, read_criterion
from ..rules.diagnostics import require_every_group
from ..rules.parity import Parity
from ..rules.row_order import in_one_row_order
from ..state import PlainState
from .decisions import expected_decisions


def measure_rates(
    criterion: Criterion,
    codes: np.ndarray,
    chance: Floats,
    sensitive_features: Any,
    control_features: Any = None,
    weights: Floats | None = None,
    *,
    strict: bool = False,
    labels: tuple[Any, ...] = (0, 1),
) -> Floats:
    """A row for each rate and stratum, and a column for each group.

    A group with no rows in an event is NaN there, or is an error if `strict`.
    """
    layout, cells = read_cells(sensitive_features, control_features, len(chance))
    layout = replace(layout, labels=labels)
    counts = TrueCounts(cells, layout.n_cells, codes, weights, len(labels))
    if strict:
        require_every_group([Parity(criterion.name)], layout, counts)
    return criterion.of(counts.table(chance)).reshape(-1, len(layout.groups))


@dataclass(frozen=True)
class FairnessScorer(PlainState):
    constraints: Any
    pos_label: Any = None

    @in_one_row_order
    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        sample_weight: Any = None,
    ) -> float:
        if sensitive_features is None:
            raise ValueError(
                "A fairness scorer needs sensitive_features. In cross-validation or grid search, "
                "call sklearn.set_config(enable_metadata_routing=True) so that they are passed."
            )
        criterion = read_criterion(self.constraints)
        one_sided = Parity(criterion.name).needs_positive
        codes, chance, labels = expected_decisions(
            estimator, X, y, sensitive_features, self.pos_label, many=True, needs_positive=one_sided
        )
        weights = check_weights(sample_weight, len(chance))
        rates = measure_rates(
            criterion,
            codes,
            chance,
            sensitive_features,
            weights=weights,
            strict=True,
            labels=labels,
        )
        return -largest_gap(rates)

    def _stored(self) -> dict[str, Any]:
        # Only a Moment's criterion matters here, and one that was used holds rows.
        return {"constraints": read_criterion(self.constraints).name, "pos_label": self.pos_label}

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        for name in ("sensitive_features", "sample_weight"):
            request.score.add_request(param=name, alias=True)
        return request


def make_fairness_scorer(
    constraints: Any = "demographic_parity", *, pos_label: Any = None
) -> FairnessScorer:
    """Make a scikit-learn scorer that gives minus the gap between groups.

    Higher is better, so 0 is exact parity. In cross-validation or a search it needs
    `sklearn.set_config(enable_metadata_routing=True)`, so that it is passed the groups.

    Parameters
    ----------
    constraints : str or Moment, default="demographic_parity"
        The criterion whose gap is measured: any of `Parity` but "predictive_parity". With more than
        two classes, the gap is that of the class whose rates differ most.
    pos_label : label, default=None
        The positive label. None is the classifier's own, or else the greater of the two.

    Returns
    -------
    callable
        A scorer, called as `scorer(estimator, X, y, sensitive_features=...)`. It also takes
        `sample_weight`.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from fairlearn_plugin import make_fairness_scorer
    >>> X, y = [[0], [1], [1], [1]], [0, 1, 1, 1]
    >>> model = DecisionTreeClassifier().fit(X, y)
    >>> make_fairness_scorer()(model, X, y, sensitive_features=list("aabb"))
    -0.5
    """
    read_criterion(constraints)
    return FairnessScorer(constraints, pos_label)
