"""The differentially private plug-in classifier."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import PredefinedSplit

from ...estimators.summary import gap_words
from ...fit.rows import Call
from ...fit.settings import Settings
from ...fit.sources import Sources
from ...text.diagnostic import Diagnostic, Message
from ..curator import Curator
from ..plug_in import BasePrivatePlugIn
from ..provenance import has_fitted_part
from .mechanisms import Answers, SumsAndCounts
from .sources import ProtectedColumn

_MECHANISMS: dict[str, Any] = {
    "logistic": SumsAndCounts,
    "randomized_response": Answers,
    "local": Answers,
}


class PrivatePlugInClassifier(BasePrivatePlugIn):
    """A plug-in classifier that keeps each person's group differentially private.

    Everything in the fitted object, its pickle included, is ε-differentially private for data sets
    that differ in one row's sensitive value. X and y are not protected, and what X already reveals
    about a person's group stays revealed. In aware mode the value given at prediction is not
    protected.

    It works like `PlugInClassifier`, also for more than two classes, but it has no `confidence`,
    and `fit` refuses `sample_weight` and `control_features`.

    Parameters
    ----------
    estimator : classifier or Pipeline, default=None
        The outcome model, which predicts the label. None picks one that takes raw data frames.
    constraints : str, Moment, constraint or list, default="demographic_parity"
        What must hold, as for `PlugInClassifier`.
    epsilon : float, default=1.0
        The privacy loss ε of one fit. Smaller is more private, and noisier.
    groups : list, default=None
        Every possible group, with tuples for several columns. It is required, since reading the
        groups from the data would reveal which occur. Include None if values can be missing; those
        rows are left out of the bound.
    mechanism : {"logistic", "randomized_response", "local"}, default="logistic"
        How the groups are protected. "logistic" releases noisy sums and counts.
        "randomized_response" randomises each value. "local" is for values that
        `randomize_sensitive_features`, or the same law, has already randomised with this `epsilon`.
    accountant : PrivacyAccountant, default=None
        A budget that is charged `epsilon` each time.
    noise_seed : int, default=None
        Seeds the noise, for tests and benchmarks only. It voids the privacy promise.
    objective : str, WorstGroup, Profit or ErrorRate, default="accuracy_score"
        What to maximise, as for `PlugInClassifier`.
    tol : float, default=None
        The largest gap allowed between groups. It is 0.01 if no bound of any kind is given.
    min_ratio : float, default=None
        In place of `tol`, the least ratio allowed of the lowest group's rate to the highest.
    trade_off : float, default=None
        In place of a bound, the paper's fixed weight λ, as for `PlugInClassifier`.
    group_cost : float, default=None
        With `trade_off`, the paper's cost c̄.
    tie_probability : float, default=0.0
        With `trade_off`, the chance of the positive decision at a score of exactly 0.
    aware : bool, default=False
        Whether the rule uses each row's group at prediction.
    group_estimator : classifier, default=None
        The group model, which must never have been fitted. The "logistic" mechanism is its own
        group model, and takes none.
    cv : "auto", int, splitter or None, default="auto"
        The folds, as for `PlugInClassifier`, but not as fixed lists of rows, and with no row in two
        test folds.
    prefit : bool, default=False
        Whether `estimator` is already fitted, on other rows. It must not have seen the groups.
    predict_method : {"auto", "predict_proba", "decision_function", "predict"}, default="auto"
        The method of `estimator` that gives the scores.
    randomized : {"auto", True, False}, default="auto"
        Whether the rule may draw lots, as for `PlugInClassifier`.
    pos_label : label, default=None
        The positive label, as for `PlugInClassifier`.
    n_jobs : int, default=None
        How many folds to fit at once, through joblib.
    random_state : int or generator, default=None
        Shuffles the folds, and never seeds the noise. None is a fixed shuffle.
    verbose : bool, default=False
        Whether to show progress on standard error.

    Attributes
    ----------
    privacy_ : PrivacyRecord
        The promise, and each release with its part of `epsilon`.
    gap_ : float
        The gap as estimated from the noisy releases.
    gap_uncertainty_ : float
        How far the true gap may be from that (95%), on these rows or in their population. It counts
        privacy noise, model bias and sampling.

    See Also
    --------
    RowPrivatePlugInClassifier : Protects the features and the label too.

    Notes
    -----
    It also has the attributes of `PlugInClassifier`, such as `rule_`. The rates of groups in them
    are estimates.

    Examples
    --------
    >>> import numpy as np
    >>> from fairlearn_plugin import PrivatePlugInClassifier
    >>> rng = np.random.default_rng(0)
    >>> group = rng.integers(2, size=5000)
    >>> X = rng.normal(size=(5000, 2)) + np.c_[2 * group, 0 * group]
    >>> y = X @ [1, 3] + rng.normal(size=5000) > 1
    >>> fair = PrivatePlugInClassifier(tol=0.05, epsilon=1.0, groups=[0, 1])
    >>> fair.fit(X, y, sensitive_features=group).privacy_.epsilon
    1.0
    """

    __module__ = "fairlearn_plugin"

    def __init__(
        self,
        estimator: Any = None,
        constraints: Any = "demographic_parity",
        *,
        epsilon: float = 1.0,
        groups: Any = None,
        mechanism: str = "logistic",
        accountant: Any = None,
        noise_seed: int | None = None,
        objective: Any = "accuracy_score",
        tol: float | None = None,
        min_ratio: float | None = None,
        trade_off: float | None = None,
        group_cost: float | None = None,
        tie_probability: float = 0.0,
        aware: bool = False,
        group_estimator: Any = None,
        cv: Any = "auto",
        prefit: bool = False,
        predict_method: str = "auto",
        randomized: bool | str = "auto",
        pos_label: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.constraints = constraints
        self.epsilon = epsilon
        self.groups = groups
        self.mechanism = mechanism
        self.accountant = accountant
        self.noise_seed = noise_seed
        self.objective = objective
        self.tol = tol
        self.min_ratio = min_ratio
        self.trade_off = trade_off
        self.group_cost = group_cost
        self.tie_probability = tie_probability
        self.aware = aware
        self.group_estimator = group_estimator
        self.cv = cv
        self.prefit = prefit
        self.predict_method = predict_method
        self.randomized = randomized
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    _remedies: ClassVar = {
        "costly blind rule": "Noise may hide the group from its model: raise epsilon. Or loosen "
        "the bound, use aware=True, or give fewer and better features."
    }

    def _sources(self, call: Call, settings: Settings) -> Sources:
        self._refuse_leaky_options(call.control_features, call.sample_weight, call.fit_params)
        _refuse_as_keyword(call.sensitive_features, call.fit_params)
        curator = partial(
            Curator,
            type(self).__name__,
            epsilon=self.epsilon,
            accountant=self.accountant,
            noise_seed=self.noise_seed,
            already_randomised=self.mechanism == "local",
        )
        return ProtectedColumn(call, settings, self.groups, curator, _MECHANISMS[self.mechanism])

    def _refuse_leaky_options(
        self, control_features: Any, sample_weight: Any, fit_params: dict[str, Any]
    ) -> None:
        if not isinstance(self.mechanism, str) or self.mechanism not in _MECHANISMS:
            raise ValueError(
                f"mechanism must be one of {list(_MECHANISMS)}; got {self.mechanism!r}."
            )
        splits = getattr(self.cv, "cv", self.cv)  # check_cv wraps a list of splits
        given_rows = isinstance(splits, PredefinedSplit) or (
            np.iterable(splits) and not isinstance(splits, str)
        )
        keywords = {name.rpartition("__")[2] for name in fit_params}
        refusals = {
            "sample_weight: a weight raises one row's influence above what the noise hides, and "
            "may itself reveal the group; drop it": sample_weight is not None
            or "sample_weight" in keywords,
            "sensitive_features for a step of the estimator": "sensitive_features" in keywords,
            "control_features: the releases and their proofs cover whole groups only; drop them": (
                control_features is not None
            ),
            "a group_estimator with mechanism='logistic', which is its own group model; use "
            "mechanism='randomized_response'": (
                self.mechanism == "logistic" and self.group_estimator is not None
            ),
            "a fitted or frozen group_estimator, which may have seen true groups; pass one that "
            "was never fitted": has_fitted_part(self.group_estimator),
            "cv as fixed lists of rows, which may have been stratified by group; use a number or "
            "a splitter": given_rows,
        }
        for reason, applies in refusals.items():
            if applies:
                raise ValueError(f"A private fit cannot take {reason}.")

    def _guarantees(self) -> list[Message]:
        found = "The rates are estimates."
        if not np.isnan(self.gap_):
            causes = "privacy noise only"  # all that a model without the other margin has counted
            if hasattr(self, "_noise_margin"):
                causes = (
                    f"with sampling and model bias; privacy alone gives ±{self._noise_margin:.4f}"
                )
            found = (
                f"Estimated {gap_words(self.rule_)}: {self.gap_:.4f} ± {self.gap_uncertainty_:.4f} "
                f"(95%, {causes})."
            )
        estimates = Diagnostic("estimated rates", found, "Check new rows with private_audit.")
        return [estimates, *str(self.privacy_).splitlines()]


def _refuse_as_keyword(sensitive_features: Any, fit_params: dict[str, Any]) -> None:
    """By identity and name only: comparing values would read them."""
    name = getattr(sensitive_features, "name", None)
    for keyword, value in fit_params.items():
        if value is sensitive_features or (name and getattr(value, "name", None) == name):
            raise ValueError(
                f"{keyword} is the sensitive column, and the keywords of fit are not protected; "
                "drop it. The list of possible groups goes to the constructor."
            )
