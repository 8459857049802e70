"""The plug-in classifier that keeps whole rows private."""

from collections.abc import Collection
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags

from ...counts.groups import plain_label, sort_key
from ...estimators.summary import gap_words
from ...fit.rows import Call
from ...fit.settings import Settings
from ...fit.sources import Sources
from ...text.diagnostic import Message
from ..cell_values import cell_value
from ..declared import sorted_groups
from ..plug_in import BasePrivatePlugIn
from .curator import RowCurator
from .domain import Domain, plain_domain
from .sources import ProtectedRows


def sorted_classes(classes: Any) -> list[Any]:
    if isinstance(classes, Collection) and not isinstance(classes, str | bytes):
        labels = [plain_label(label) for label in classes]
        if len(set(map(cell_value, labels))) == len(labels) == 2 and None not in labels:
            return sorted(labels, key=sort_key)
    raise ValueError(
        "classes must list the two possible labels, such as classes=[0, 1]: reading them from y "
        "would leak which occur. Only binary classification is supported."
    )


class RowPrivatePlugInClassifier(BasePrivatePlugIn):
    """A plug-in classifier that keeps each person's features, label and group private.

    Everything in the fitted object, its pickle and its warnings included, is ε-differentially
    private for data sets that differ in one whole row. The number of rows and the columns' names
    are public. Nothing else is read from the data for free, so `groups`, `classes` and `domain` are
    required, and must be written down without looking at the rows.

    It takes two classes, and `fit` refuses `sample_weight`, `control_features` and other keywords.

    Parameters
    ----------
    estimator : FrozenEstimator, default=None
        The outcome model. None trains a private logistic model. A frozen one needs `predict_proba`,
        and is taken to have been trained on other people. A copy of it sees the rows, mapped onto
        `domain`. If it holds code of your own, it is given them one at a time, which is slow.
    constraints : str, Moment, constraint or list, default="demographic_parity"
        What must hold, as for `PlugInClassifier`.
    epsilon : float, default=1.0
        The privacy loss ε of one fit. Smaller is more private, and noisier.
    groups : list, default=None
        Every possible group, with tuples for several columns. Include None if values can be
        missing; those rows are left out of the bound.
    classes : list, default=None
        The two possible labels.
    domain : dict or tuple, default=None
        For each column of X, a `(low, high)` tuple or a list of categories; or one tuple for all
        columns. At `fit` and at prediction, numbers are silently clipped, a missing one becomes the
        middle of its range, and an undeclared category counts as "other". Categories are matched
        whatever their case, spacing or dtype.
    objective : str, WorstGroup, Profit or ErrorRate, default="accuracy_score"
        What to maximise, as for `PlugInClassifier`. A `Profit` must be in numbers, not columns.
    tol : float, default=None
        The largest gap allowed between groups. It is 0.01 if no bound of any kind is given.
    min_ratio : float, default=None
        In place of `tol`, the least ratio allowed of the lowest group's rate to the highest.
    aware : bool, default=False
        Whether the rule uses each row's group at prediction.
    group_estimator : FrozenEstimator, default=None
        The group model of a blind rule, on the same terms as `estimator`.
    pos_label : label, default=None
        The positive label, as for `PlugInClassifier`.
    accountant : PrivacyAccountant, default=None
        A budget that is charged `epsilon` each time.
    noise_seed : int, default=None
        Seeds the noise, for tests and benchmarks only. It voids the privacy promise.

    Attributes
    ----------
    privacy_ : PrivacyRecord
        The promise, and each release with its part of `epsilon`.
    gap_ : float
        The gap in the noisy table that was released.
    gap_uncertainty_ : float
        How far the true gap may be from that (95%), on these rows or in their population.

    See Also
    --------
    PrivatePlugInClassifier : Protects the group alone, and takes any model.

    Notes
    -----
    It also has the attributes of `PlugInClassifier`, such as `rule_`. The figures in them are
    estimates.

    Examples
    --------
    >>> import numpy as np
    >>> from fairlearn_plugin import RowPrivatePlugInClassifier
    >>> rng = np.random.default_rng(0)
    >>> group = rng.integers(2, size=5000)
    >>> X = rng.normal(size=(5000, 2)) + np.c_[2 * group, 0 * group]
    >>> y = (X @ [1, 3] + rng.normal(size=5000) > 1).astype(int)
    >>> fair = RowPrivatePlugInClassifier(tol=0.05, groups=[0, 1], classes=[0, 1], domain=(-3, 5))
    >>> fair.fit(X, y, sensitive_features=group).privacy_.relation
    'whole row'
    """

    __module__ = "fairlearn_plugin"

    cv = random_state = None
    randomized = "auto"
    _remedies: ClassVar = {"many lots": "If that will not do, fit with a looser bound."}
    predicting_arguments = ("estimator", "group_estimator")
    declarations: ClassVar = {
        "groups": sorted_groups,
        "classes": sorted_classes,
        "domain": plain_domain,
    }

    def __init__(
        self,
        estimator: Any = None,
        constraints: Any = "demographic_parity",
        *,
        epsilon: float = 1.0,
        groups: Any = None,
        classes: Any = None,
        domain: Any = None,
        objective: Any = "accuracy_score",
        tol: float | None = None,
        min_ratio: float | None = None,
        aware: bool = False,
        group_estimator: Any = None,
        pos_label: Any = None,
        accountant: Any = None,
        noise_seed: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.constraints = constraints
        self.epsilon = epsilon
        self.groups = groups
        self.classes = classes
        self.domain = domain
        self.objective = objective
        self.tol = tol
        self.min_ratio = min_ratio
        self.aware = aware
        self.group_estimator = group_estimator
        self.pos_label = pos_label
        self.accountant = accountant
        self.noise_seed = noise_seed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _sources(self, call: Call, settings: Settings) -> Sources:
        self._refuse_options(call)
        domain, classes = Domain.declare(self.domain, call.X), tuple(sorted_classes(self.classes))
        curator = partial(
            RowCurator,
            purpose=type(self).__name__,
            epsilon=self.epsilon,
            accountant=self.accountant,
            noise_seed=self.noise_seed,
        )
        return ProtectedRows(call, settings, domain, classes, self.groups, curator)

    def _guarantees(self) -> list[Message]:
        if np.isnan(self.gap_):
            return [
                "The rates are estimates from the released table.",
                *str(self.privacy_).splitlines(),
            ]
        return [
            f"Estimated {gap_words(self.rule_)}: {self.gap_:.4f} ± {self.gap_uncertainty_:.4f} "
            f"(95%, with sampling; privacy alone gives ±{self._noise_margin:.4f}).",
            *str(self.privacy_).splitlines(),
        ]

    def _refuse_options(self, call: Call) -> None:
        control_features, fit_params = call.control_features, call.fit_params
        refusals = {
            "keys: it protects single rows, and may not look for a person's others; keep one row "
            "of each person": call.keys is not None,
            f"{self.objective}, whose amounts for each row are not in the released table; give "
            "gain and loss as numbers": self._settings().policy.row_profit is not None,
            "sample_weight: a weight raises one row's influence above what the noise hides; drop "
            "it": call.sample_weight is not None,
            "control_features: the table and its proof cover whole groups only; drop them": (
                control_features is not None
            ),
            f"{sorted(fit_params)}, since it trains no model of yours; drop them": fit_params,
            "a group_estimator with aware=True, since an aware rule is told the group; drop one": (
                self.aware and self.group_estimator is not None
            ),
        }
        for reason, applies in refusals.items():
            if applies:
                raise ValueError(f"A fit that keeps whole rows private cannot take {reason}.")
