"""Choose among fitted classifiers with the exponential mechanism."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...counts.arrays import Bools, Floats, Ints, in_one_row_order, reciprocal
from ...exceptions import InfeasibleError, PrivacyWarning, warn, warn_user
from ...features.containers import count_rows
from ...metrics.decisions import expected_decisions, is_aware
from ...policy.bounds import DEFAULT_TOL, Bound, read_bound
from ...policy.criteria import Criterion, read_criterion
from ...policy.parity import Parity
from ..curator import Curator, count_variance
from ..declared import SensitiveColumn, compared_groups, size_diagnostics
from ..exposure import refuse_groups_in
from ..provenance import has_void_promise, saw_groups_without_privacy

_SIZES_SHARE = 0.15
# Candidates this close to the bound, or to a rival's accuracy, count as level with it.
_GAP_GRACE = _ACCURACY_GRACE = 0.005


@in_one_row_order
def private_select(
    candidates: Sequence[Any],
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    groups: Any,
    epsilon: float,
    constraints: Any = "demographic_parity",
    tol: float | None = None,
    min_ratio: float | None = None,
    pos_label: Any = None,
    accountant: Any = None,
    noise_seed: int | None = None,
) -> int:
    """Choose an accurate classifier within a bound, keeping the groups differentially private.

    The cost is `epsilon` however many candidates there are. "None is within the bound" is one of
    the answers among which the mechanism chooses, so it is as private as any other.

    Parameters
    ----------
    candidates : list of fitted classifiers
        Blind classifiers of two classes. Each must be private, or never have seen the groups, or
        have been fitted on other people.
    X : array-like or DataFrame of n rows
        The features of the rows on which to judge them. They are not protected.
    y : array-like of shape (n,)
        The true labels. They are not protected.
    sensitive_features : array-like or DataFrame of n rows
        Each row's group, which is the value that is protected.
    groups : list
        Every possible group, with tuples for several columns. It is required, since reading the
        groups from the data would reveal which occur. Include None if values can be missing.
    epsilon : float
        The privacy loss ε of this call. Smaller is more private, and noisier.
    constraints : str or Moment, default="demographic_parity"
        The criterion: any of `Parity` but "predictive_parity". A Moment brings its own bound.
    tol : float, default=None
        The largest gap allowed between groups. It is 0.01 if no bound of any kind is given.
    min_ratio : float, default=None
        In place of `tol`, the least ratio allowed of the lowest group's rate to the highest.
    pos_label : label, default=None
        The positive label. None takes the candidates' own, or the one that custom makes positive,
        such as 1 or "yes". Other labels need it if the bound depends on which is positive.
    accountant : PrivacyAccountant, default=None
        A budget that is charged `epsilon` each time.
    noise_seed : int, default=None
        Seeds the noise, for tests and benchmarks only. It voids the privacy promise.

    Returns
    -------
    int
        The position of the chosen classifier in `candidates`.

    Raises
    ------
    BudgetError
        If `accountant` cannot pay `epsilon`.
    InfeasibleError
        If the answer is that no candidate is within the bound. `epsilon` is spent all the same.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.dummy import DummyClassifier
    >>> from fairlearn_plugin.privacy import private_select
    >>> X, y, sex = np.zeros((9000, 1)), np.tile([0, 1, 1], 3000), np.tile(["f", "m"], 4500)
    >>> models = [DummyClassifier(strategy="constant", constant=c).fit(X, y) for c in (0, 1)]
    >>> private_select(models, X, y, sensitive_features=sex, groups=["f", "m"], epsilon=1.0)
    1
    """
    criterion, bound = read_criterion(constraints), read_bound(constraints, tol, min_ratio)
    column = SensitiveColumn.declare(sensitive_features, groups, count_rows(X))
    refuse_groups_in(X, column.layout)
    compared = compared_groups(column.layout)
    _check_candidates(candidates, is_seeded=noise_seed is not None)
    one_sided = Parity(criterion.name)._with_bound(bound)._needs_positive
    positive, chances = _decide(candidates, X, y, pos_label, one_sided)
    events = np.array([rate.event for rate in criterion.rates])[:, positive] == 1
    if not events.any(axis=1).all():
        raise ValueError(f"y lacks a class that {criterion.name} needs; pass rows of both.")
    curator = Curator("private_select", column, epsilon, accountant, noise_seed)
    # A criterion's events do not overlap, so one table holds all of their sizes.
    bins = np.where(events.any(axis=0), events.argmax(axis=0), -1)
    sizes = curator.counts("group sizes", _SIZES_SHARE, bins, len(events))
    utility = Utility.of(criterion, bound, positive, chances, sizes.clip(1) * compared)
    index = curator.choose("the choice", 1 - _SIZES_SHARE, utility, utility.sensitivity)
    warn(
        size_diagnostics(
            column.layout, sizes, count_variance(_SIZES_SHARE * curator.epsilon) ** 0.5
        )
    )
    warn(_noise_diagnostics(utility, (1 - _SIZES_SHARE) * curator.epsilon))
    if index == len(candidates):
        raise InfeasibleError(
            f"No candidate is within the bound on {criterion.name}, as far as the noise lets that "
            "be told; add fairer candidates, or loosen the bound. Its epsilon stays charged."
        )
    return index


def _noise_diagnostics(utility: "Utility", epsilon: float) -> Iterator[str]:
    """Some answer has a utility of 0 or more, and 95% of choices fall short by at most `margin`."""
    margin = 2 * utility.sensitivity / epsilon * np.log(len(utility.overall) / 0.05)
    allowed = utility.bound.slack + (1 - utility.bound.ratio) * utility.overall.min()
    if margin > max(allowed, DEFAULT_TOL):
        yield (
            "epsilon and the group sizes are too small for this bound: the privacy noise can "
            f"misjudge a gap by about {margin:.3f}. Raise epsilon, add rows, merge small groups or "
            "loosen the bound."
        )


def _check_candidates(candidates: Sequence[Any], *, is_seeded: bool) -> None:
    is_list = isinstance(candidates, Sequence | np.ndarray)
    if not (is_list and len(candidates) and all(hasattr(each, "predict") for each in candidates)):
        raise ValueError("candidates must be a list of one or more fitted classifiers.")
    if aware := [at for at, each in enumerate(candidates) if is_aware(each)]:
        raise ValueError(
            f"candidates {aware} are aware: their decisions, and so their accuracy, would read "
            "the sensitive values outside the mechanism. Pass blind candidates."
        )
    void = [at for at, each in enumerate(candidates) if has_void_promise(each)]
    if void and not is_seeded:  # A seeded choice has already said that it promises nothing.
        raise ValueError(
            f"candidates {void} have a void privacy promise, which would void this one too; fit "
            "them again without noise_seed, on an estimator that never saw the groups."
        )
    if fair := [at for at, each in enumerate(candidates) if saw_groups_without_privacy(each)]:
        warn_user(
            f"candidates {fair} are fair models fitted without privacy. The promise holds only if "
            "they were fitted on other people than these rows.",
            PrivacyWarning,
        )


def _decide(
    candidates: Sequence[Any], X: Any, y: Any, pos_label: Any, one_sided: bool
) -> tuple[Ints, Floats]:
    decided = (
        expected_decisions(each, X, y, None, pos_label, needs_positive=one_sided)
        for each in candidates
    )
    positives, chances, labels = zip(*decided, strict=True)
    if len(set(labels)) > 1:
        raise ValueError("candidates disagree on the positive label; name it with pos_label.")
    if not np.isfinite(chances).all():
        raise ValueError("candidates gave NaN decisions; check X and the models.")
    return positives[0], np.array(chances)[..., 1]


@dataclass(frozen=True)
class Utility:
    """High for a candidate within the bound whose clearly more accurate rivals are all outside.

    One more answer, "none", comes last. Every candidate is its rival.

    A group's rate is estimated as the public overall rate plus the sum of the group's deviations
    from it, divided by its released size. That is linear in the groups, so the effect of one
    changed value is known without the true sizes. `deviations` is (candidate, event, row).
    A group of size 0 is left out of the bound.
    """

    deviations: Floats
    overall: Floats
    sizes: Floats
    outranks: Bools
    bound: Bound

    @classmethod
    def of(
        cls, criterion: Criterion, bound: Bound, positive: Ints, chances: Floats, sizes: Floats
    ) -> "Utility":
        event, base, slope = (
            np.array([getattr(rate, field) for rate in criterion.rates])[:, positive]
            for field in ("event", "base", "slope")
        )
        values = base + slope * chances[:, None, :]
        overall = (event * values).sum(axis=2, keepdims=True) / event.sum(axis=1, keepdims=True)
        accuracy = np.where(positive, chances, 1 - chances).mean(axis=1)
        outranks = accuracy[:, None] > accuracy + _ACCURACY_GRACE
        return cls(event * (values - overall), overall, sizes, outranks, bound)

    def __call__(self, codes: Ints) -> Floats:
        sums = self.deviations @ np.eye(self.sizes.shape[1])[codes]
        rates = self.overall + sums * reciprocal(self.sizes)
        largest = (rates.reshape(len(rates), -1) @ self._comparisons.T).max(axis=1)
        excess = largest - self.bound.slack - _GAP_GRACE
        rivals = np.where(self.outranks, excess[:, None], np.inf).min(axis=0)
        return np.append(np.minimum(-excess, rivals), excess.min())

    @cached_property
    def _comparisons(self) -> sparse.csr_array:
        """A row of weights on the rates for each pair that the bound compares."""
        return sparse.csr_array(sparse.block_diag([_pairs(self.bound, row) for row in self.sizes]))

    @property
    def sensitivity(self) -> float:
        """Moving a row from group k to l changes an inequality by its deviation times the
        difference of their coefficients. Taking maxima and minima cannot enlarge a change.
        """
        coefficients = self._comparisons.multiply(reciprocal(self.sizes).ravel())
        by_event = coefficients.toarray().reshape(-1, *self.sizes.shape)
        largest = np.ptp(by_event, axis=2).max(axis=0) * np.abs(self.deviations).max(axis=(0, 2))
        # diffprivlib treats a sensitivity of zero as a special case with no randomness.
        return max(float(largest.max()), 1e-9)


def _pairs(bound: Bound, sizes: Floats) -> sparse.csr_array:
    groups = np.eye(len(sizes))[sizes > 0]
    if bound.to_overall and len(groups):
        overall = np.tile(sizes / sizes.sum(), (len(groups), 1))
        upper, lower = np.vstack([groups, overall]), np.vstack([overall, groups])
    else:
        first, second = np.nonzero(~np.eye(len(groups), dtype=bool))
        upper, lower = groups[first], groups[second]
    return sparse.csr_array(bound.ratio * upper - lower)
