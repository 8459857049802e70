"""The fairness criteria, as one table of rates."""

from dataclasses import dataclass
from typing import Any

from fairlearn import reductions

ByLabel = tuple[int, int]


@dataclass(frozen=True)
class Rate:
    """The mean of `base + slope * decision` over an event; each field is for (y=0, y=1)."""

    name: str
    event: ByLabel
    base: ByLabel
    slope: ByLabel


SELECTION = Rate("selection_rate", event=(1, 1), base=(0, 0), slope=(1, 1))
TRUE_POSITIVE = Rate("true_positive_rate", event=(0, 1), base=(0, 0), slope=(0, 1))
FALSE_NEGATIVE = Rate("false_negative_rate", event=(0, 1), base=(0, 1), slope=(0, -1))
FALSE_POSITIVE = Rate("false_positive_rate", event=(1, 0), base=(0, 0), slope=(1, 0))
TRUE_NEGATIVE = Rate("true_negative_rate", event=(1, 0), base=(1, 0), slope=(-1, 0))
ERROR = Rate("error_rate", event=(1, 1), base=(0, 1), slope=(1, -1))


@dataclass(frozen=True)
class Criterion:
    """The rates that must agree between groups, and the fairlearn Moment that says the same."""

    name: str
    rates: tuple[Rate, ...]
    moment: type | None = None

    @property
    def conditions(self) -> tuple[int | None, ...]:
        """The labels that the group probabilities are conditional on; None is all rows."""
        if self.rates == (SELECTION,):
            return (None,)
        return tuple(label for label in (0, 1) if any(rate.slope[label] for rate in self.rates))


CRITERIA = {
    criterion.name: criterion
    for criterion in (
        Criterion("demographic_parity", (SELECTION,), reductions.DemographicParity),
        Criterion("selection_rate_parity", (SELECTION,), reductions.DemographicParity),
        Criterion("true_positive_rate_parity", (TRUE_POSITIVE,), reductions.TruePositiveRateParity),
        Criterion("equal_opportunity", (TRUE_POSITIVE,), reductions.TruePositiveRateParity),
        Criterion(
            "false_positive_rate_parity", (FALSE_POSITIVE,), reductions.FalsePositiveRateParity
        ),
        Criterion("false_negative_rate_parity", (FALSE_NEGATIVE,)),
        Criterion("true_negative_rate_parity", (TRUE_NEGATIVE,)),
        Criterion("equalized_odds", (TRUE_POSITIVE, FALSE_POSITIVE), reductions.EqualizedOdds),
        Criterion("error_rate_parity", (ERROR,), reductions.ErrorRateParity),
    )
}


def read_criterion(constraints: Any) -> Criterion:
    """Look up a constraint string or a fairlearn parity Moment."""
    if isinstance(constraints, str) and constraints in CRITERIA:
        return CRITERIA[constraints]
    for criterion in CRITERIA.values():
        if criterion.moment and isinstance(constraints, criterion.moment):
            return criterion
    if isinstance(constraints, reductions.LossMoment):
        raise ValueError(
            f"constraints={type(constraints).__name__} is a regression Moment, and the plug-in "
            "method covers binary classification only; use fairlearn's ExponentiatedGradient."
        )
    raise ValueError(
        f"constraints must be one of {', '.join(CRITERIA)}, or an instance of a fairlearn parity "
        f"Moment such as DemographicParity(); got {constraints!r}."
    )
