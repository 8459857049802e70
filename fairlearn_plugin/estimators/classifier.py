"""The plug-in classifier."""

from dataclasses import replace
from typing import Any

from ..rules.arrays import check_weights
from ..rules.cells import read_cells
from ..rules.counts import TrueCounts
from ..rules.diagnostics import require_every_group, row_concerns
from ..rules.labels import read_labels
from ..rules.objectives import require_every_label
from .certifying import evidence_from_half
from .evidence import Evidence, score
from .learning import learn
from .plug_in import BasePlugIn
from .rows import Inputs, Rows, count_rows


class PlugInClassifier(BasePlugIn):
    """Make a classifier fair by thresholding a score built from two probability models.

    Parameters
    ----------
    estimator : classifier or Pipeline, optional
        The outcome model; X reaches it untouched, with a frame's columns in the order of the
        fit. None picks one that takes raw data frames.
    constraints : str, fairlearn parity Moment, constraint, or a list of them
        "demographic_parity", "equal_opportunity", "equalized_odds", "error_rate_parity" or any
        other `ThresholdOptimizer` string. A Moment brings its own bound. A list of `Parity`,
        `Limit`, `GroupLimit` and `NoHarm` is a policy; an empty one constrains nothing.
    objective : str, WorstGroup, Profit or fairlearn ErrorRate
        "f1_score", "matthews_corrcoef", "precision" or any `ThresholdOptimizer` string.
    tol : float, optional
        Largest rate minus smallest. It is 0.01 if no bound of any kind is given.
    min_ratio : float, optional
        Smallest rate over largest.
    confidence : float, optional
        Certify every bound and limit for the population, on half of the rows.
    trade_off, group_cost, tie_probability : float, optional
        The paper's Algorithm 1 in place of a bound, for two groups.
    aware : bool
        Use each row's group at prediction.
    group_estimator : classifier, optional
        The group model. None is a small, penalised one that shares `estimator`'s preprocessing.
    cv : "auto", int, splitter or None
        Folds for the scores that tune the rule. None tunes on the training rows, and "auto" does
        so only for a model that has too few coefficients to overfit the smallest group.
    prefit : bool
        `estimator` is already fitted, on other rows.
    predict_method : {"auto", "predict_proba", "decision_function", "predict"}
        Scores are calibrated on the tuning rows, unless they are accurate probabilities already.
    randomized : {"auto", True, False}
        "auto" is deterministic where that loses at most 0.001 of the objective.
    pos_label : label, optional
        The positive label; by default the greater of the two.
    n_jobs : int, optional
        Folds fitted at once, through joblib.
    random_state : int or generator, optional
        Shuffles the folds and does not affect `predict`. None is a fixed shuffle.
    verbose : bool
        Show progress on standard error.

    Attributes
    ----------
    classes_, groups_ : ndarray
        Sorted labels and groups.
    estimator_ : estimator
        The outcome model fitted on all rows. `estimate_probabilities` gives calibrated risks.
    rule_ : Rule
    tol_, gap_ : float
        The tolerance (None for any other kind of bound), and the largest gap of any parity on
        the tuning rows, which is NaN if there is no parity.
    gap_interval_ : (float, float)
        An approximate 95% interval for that gap on new people. `confidence` is the guarantee.
    checks_ : DataFrame
        A row for each constraint: what was `asked` and `reached`, whether it `binds`, and its
        `price`, which is how fast the objective improves as it is loosened.
    impact_ : DataFrame
        A row for each group: its rates under the plain rule and this one, and the shares who
        `gain` and `lose` a positive decision.
    randomized_ : bool
        Whether `predict` draws.
    certificate_ : Certificate
        Only with `confidence`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> group = rng.integers(2, size=2000)
    >>> X = rng.normal(size=(2000, 2)) + np.c_[2 * group, 0 * group]
    >>> y = X @ [1, 3] + rng.normal(size=2000) > 1
    >>> fair = PlugInClassifier(tol=0.05).fit(X, y, sensitive_features=group)
    >>> fair.gap_ <= 0.05, fair.predict(X).shape
    (True, (2000,))
    """

    def __init__(
        self,
        estimator: Any = None,
        constraints: Any = "demographic_parity",
        *,
        objective: Any = "accuracy_score",
        tol: float | None = None,
        min_ratio: float | None = None,
        confidence: float | None = None,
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
        self.objective = objective
        self.tol = tol
        self.min_ratio = min_ratio
        self.confidence = confidence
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

    def learn_and_score(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any,
        control_features: Any = None,
        sample_weight: Any = None,
        **fit_params: Any,
    ) -> Evidence:
        settings = self.read_settings()
        labels = read_labels(y, count_rows(X), self.pos_label, many=True)
        weights = check_weights(sample_weight, len(labels.values))
        layout, cells = read_cells(
            sensitive_features,
            control_features,
            len(labels.values),
            keep_partial=settings.aim.splits_columns,
        )
        settings.check_call(layout, fit_params)
        settings.aim.check_columns(X, layout, len(cells))
        inputs = Inputs.of(X, labels, layout)
        layout, settings = inputs.layout, settings.on(inputs.layout)
        rows = Rows(X, labels.values, labels.codes, cells, weights, fit_params)
        counts = TrueCounts(cells, layout.n_cells, labels.codes, weights, len(labels.classes))
        require_every_label(counts.label_shares)
        require_every_group(settings.aim.by_group, layout, counts)

        if settings.confidence is None:
            models = learn(rows, inputs, settings)
            evidence = score(models, rows, inputs, settings)
        else:
            evidence = evidence_from_half(rows, inputs, settings)
        concerns = (*row_concerns(settings.aim.by_group, layout, counts), *evidence.concerns)
        return replace(evidence, concerns=concerns)
