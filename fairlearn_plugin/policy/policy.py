"""What a rule is asked to do: its constraints, its objective, and whether it may draw lots."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from fairlearn.reductions import Moment

from ..counts.arrays import Floats
from ..counts.labels import no_positive
from ..counts.layout import Layout
from ..counts.probabilities import Event, events_of
from ..counts.rates import Rate
from ..storage.state import stored
from ..text.diagnostic import Diagnostic
from .bounds import Bound, read_bound
from .constraints import Constraint
from .criteria import PARITIES, TwoClassesOnlyError, read_criterion
from .limits import GroupLimit, Limit
from .objectives import MANY_CLASS_OBJECTIVES, Profit, WorstGroup, check_objective, needs_positive
from .parity import MomentParity, Parity

# Classes times groups. A mixture may need a rule for each, and the search slows as their cube.
MAX_RATES = 600


@dataclass(frozen=True)
class TradeOff:
    """The settings of the paper's Algorithm 1, which fix the rule in place of a bound."""

    trade_off: float
    group_cost: float | None
    tie_probability: float


@stored("policy")
@dataclass(frozen=True)
class Policy:
    """Each `Parity` in `constraints` has its bound, unless `trade_off` is set.

    `swept` gives the places of those that took the classifier's. `names_benefit` says that the user
    chose the positive label. With `advise`, an infeasible policy is answered with one that works.
    `reported` are rates that the groups' counts must give although no constraint needs them.
    `labels` holds the classes in the order of their codes, once they are known.
    """

    constraints: tuple[Constraint, ...]
    objective: Any
    randomized: bool | str
    swept: tuple[int, ...] = ()
    names_benefit: bool = False
    trade_off: TradeOff | None = None
    advise: bool = True
    reported: tuple[Rate, ...] = ()
    labels: tuple[Any, ...] = (None, None)

    @property
    def parities(self) -> tuple[Parity, ...]:
        return tuple(each for each in self.constraints if isinstance(each, Parity))

    @property
    def limits(self) -> tuple[Constraint, ...]:
        """The constraints on everyone, which are all that the plain rule keeps."""
        return tuple(each for each in self.constraints if isinstance(each, Limit))

    @property
    def by_group(self) -> tuple[Constraint, ...]:
        """The constraints on groups, with the one that a `WorstGroup` amounts to."""
        found = [each for each in self.constraints if not isinstance(each, Limit)]
        if isinstance(self.objective, WorstGroup):
            found.append(floor_of(self.objective))
        return tuple(found)

    @property
    def rates(self) -> tuple[Rate, ...]:
        """The rates that are measured on groups."""
        rates = [rate for each in self.by_group for rate in each._rates(self.labels)]
        return tuple(dict.fromkeys([*rates, *self.reported]))

    @property
    def events(self) -> tuple[Event, ...]:
        return events_of(part for rate in self.rates for part in rate.parts)

    @property
    def splits_columns(self) -> bool:
        return any(each.by is not None for each in self.by_group)

    @property
    def bound(self) -> Bound | None:
        """The classifier's own bound, or else that of the only parity."""
        shared = [self.constraints[at] for at in self.swept[:1]] or list(self.parities)
        return shared[0]._bound if len(shared) == 1 and isinstance(shared[0], Parity) else None

    @property
    def is_one_parity(self) -> bool:
        """Whether the constraints are what a string or a Moment says."""
        only = self.parities[0] if len(self.parities) == len(self.constraints) == 1 else None
        return only is not None and only.by is None and not only.min_rows

    @property
    def row_profit(self) -> Profit | None:
        is_by_row = isinstance(self.objective, Profit) and self.objective._is_by_row
        return self.objective if is_by_row else None

    def on(self, layout: Layout) -> "Policy":
        """For these classes. What has no meaning for them, or is too large, is refused."""
        n_labels = len(layout.labels)
        for each in self.constraints:
            each._rates(layout.labels)
        if n_labels == 2:
            if not layout.knows_positive and (subject := next(self._one_sided_parts(), None)):
                raise no_positive(layout.labels, subject)
            return replace(self, labels=layout.labels)
        if part := next(self._two_class_parts(), None):
            raise TwoClassesOnlyError(
                f"Only binary classification is supported for {part}. y has {n_labels} classes."
            )
        reported = tuple(Rate(rate.name, 0, n_labels) for rate in self.reported)
        policy = replace(self, labels=layout.labels, reported=reported)
        if (size := len(policy.rates) * layout.n_cells) > MAX_RATES:
            raise ValueError(
                f"These constraints have {len(policy.rates)} rates of {n_labels} classes for each "
                f"of {layout.n_cells} groups, which makes {size}, and the limit is {MAX_RATES}; "
                "merge classes or groups. equalized_odds has a rate for each pair of classes."
            )
        return policy

    def _two_class_parts(self) -> Iterator[str]:
        """Those that have no meaning for more classes, each with its remedy."""
        if self.objective not in MANY_CLASS_OBJECTIVES:
            yield f"objective={self.objective!r}; use accuracy_score or balanced_accuracy_score"
        if self.trade_off:
            yield "trade_off; pass tol"
        for each in self.constraints:
            if isinstance(each, MomentParity):
                yield f"the Moment {each}; use a string or a Parity"

    def _one_sided_parts(self) -> Iterator[str]:
        """Those that would ask for another rule if the other label were the positive one."""
        yield from ["trade_off"] if self.trade_off else []
        yield from (repr(each) for each in self.constraints if each._needs_positive)
        if needs_positive(self.objective):
            yield f"objective={self.objective!r}"

    def check_columns(self, X: Any, layout: Layout, n_rows: int) -> None:
        """Refuse a column that is named and not there, before any model is fitted."""
        for each in self.by_group:
            layout.columns(each.by)
        self.stakes_in(X, n_rows)

    def stakes_in(self, X: Any, n_rows: int) -> Floats | None:
        """Each row's gain and loss, if the objective reads them from X."""
        return None if self.row_profit is None else self.row_profit._stakes_in(X, n_rows)


def floor_of(objective: WorstGroup) -> GroupLimit:
    """The constraint whose lowest rate that objective raises."""
    return GroupLimit(objective.metric, by=objective.by, at_least=0)


def read_constraints(constraints: Any) -> tuple[Constraint, ...]:
    """A string, a Moment, a constraint, or a list of them."""
    listed = constraints if isinstance(constraints, list | tuple) else [constraints]
    return tuple(map(_read_constraint, listed))


def _read_constraint(given: Any) -> Constraint:
    if isinstance(given, Constraint):
        return given
    if isinstance(given, str) and given in PARITIES:
        return Parity(given)
    if isinstance(given, Moment):
        return MomentParity.of(given)
    if isinstance(given, WorstGroup | Profit):
        raise ValueError(f"{given} is an objective and no constraint; pass it as objective.")
    raise ValueError(
        f"constraints must be one of {', '.join(PARITIES)}; an instance of a fairlearn parity "
        f"Moment such as DemographicParity(); a Parity, Limit, GroupLimit or NoHarm; or a list of "
        f"them. Got {given!r}."
    )


def read_policy(
    constraints: Any,
    objective: Any,
    tol: Any,
    min_ratio: Any,
    randomized: Any,
    pos_label: Any,
    default_tol: float | None = None,
) -> Policy:
    listed = list(read_constraints(constraints))
    swept = tuple(
        at for at, each in enumerate(listed) if isinstance(each, Parity) and not each._bound
    )
    is_stated = tol is not None or min_ratio is not None
    if is_stated and not swept:
        _refuse_unused_bound(constraints, tol, min_ratio)
    bound = read_bound("", tol if is_stated else default_tol, min_ratio)
    for at in swept:
        listed[at] = cast(Parity, listed[at])._with_bound(bound)
    check_objective(objective)
    if isinstance(objective, str) and objective == "precision":
        _require_floor(listed)
    return Policy(
        tuple(listed), objective, read_randomized(randomized), swept, pos_label is not None
    )


def _refuse_unused_bound(constraints: Any, tol: Any, min_ratio: Any) -> None:
    if isinstance(constraints, Moment):
        read_criterion(constraints)
        read_bound(constraints, tol, min_ratio)
    name = "min_ratio" if tol is None else "tol"
    raise ValueError(
        f"{name} is the bound of each Parity that has none of its own, and constraints holds no "
        f"such Parity; drop {name}, or take the bound off a Parity."
    )


def _require_floor(constraints: list[Constraint]) -> None:
    def is_floor(each: Limit | GroupLimit) -> bool:
        if each.metric in ("selection_rate", "true_positive_rate"):
            return bool(each.at_least)
        return each.metric == "false_negative_rate" and each.at_most not in (None, 1)

    if not any(isinstance(each, Limit | GroupLimit) and is_floor(each) for each in constraints):
        raise ValueError(
            Diagnostic(
                "precision needs a floor",
                "The objective precision is best with almost nobody selected, so it needs a limit "
                "from below on selection or recall,",
                "such as {example}.",
                {"example": Limit("true_positive_rate", at_least=0.5)},
            )
        )


def read_randomized(randomized: Any) -> bool | str:
    if isinstance(randomized, bool | np.bool_):
        return bool(randomized)
    if isinstance(randomized, str) and randomized == "auto":
        return randomized
    raise ValueError(f"randomized must be True, False or 'auto'; got {randomized!r}.")
