"""The fitted rule: small, frozen, printable and serialisable."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..counts.arrays import Floats, as_tuples
from ..counts.groups import label_array
from ..counts.layout import Layout
from ..counts.probabilities import Event, Probabilities, chances, linear_score, snap_ties
from ..counts.rates import CRITERIA, Rate
from ..counts.row_order import in_one_row_order
from ..policy.bounds import Bound, largest_gap, smallest_ratio
from ..policy.constraints import Constraint
from ..policy.goals import Profit, WorstGroup
from ..policy.limits import Limit
from ..policy.parity import MomentParity, Parity
from ..storage.legacy.migrations import RULE
from ..storage.state import from_plain, stored, to_plain
from ..text.notebook import notebook_html
from .description import (
    checks_table,
    describe_checks,
    describe_impact,
    describe_price,
    describe_source,
    impact_table,
    rates_by_column,
    tabulate_checks,
    tabulate_impact,
    with_groups,
)
from .envelope import check_version, damaged, read_document, write_document
from .outcomes import Check
from .reading import Reading, read_probabilities

# A reader who sees the constraints raise the objective by this much needs to be told why.
_NOTABLE_LEAD = 0.002
_GROUPS_LISTED = 12


@stored("threshold")
@dataclass(frozen=True)
class Threshold:
    """Decide 1 where `outcome_weight * score - cost - multipliers @ effects` is positive.

    The effects are the signed P(event, cell | x), one for each of the rule's events and each
    cell. `weight` is the chance that a mixture uses this threshold. With more than two classes,
    each term has an entry for each class, and the class with the highest score is decided.
    """

    weight: float
    outcome_weight: Any
    cost: Any
    multipliers: tuple

    @property
    def coefficients(self) -> Floats:
        return np.array([self.outcome_weight, self.cost, *self.multipliers])


@stored("rule")
@dataclass(frozen=True)
class Rule:
    """A fitted decision rule, which turns scores and group probabilities into decisions.

    `fit_rule` returns one, and a fitted classifier keeps one in `rule_`. Do not build one yourself.
    It holds no rows and no models, and cannot be changed. Printing it describes it, a notebook
    shows it as tables, and `to_json` saves it.

    Attributes
    ----------
    constraints : tuple
        The constraints, with each parity's bound filled in.
    criterion : str or None
        The first parity's criterion, or None if there is no parity.
    bound : object or None
        The classifier's own bound, or else the only parity's, which prints in words. It is None
        where there is no such thing.
    objective : str
        What was maximised.
    groups : tuple
        The groups, in the order of the columns of `group_proba`.
    strata : tuple
        The values of `control_features`, if any. The columns of `group_proba` run through the
        groups once for each.
    labels : tuple
        The classes. Of two, the positive one is the second.
    thresholds : tuple
        One threshold for a deterministic rule, and several for a mixture. Each has the `weight`
        with which it is drawn, and its `multipliers`.
    plain_thresholds : tuple
        The same for the plain rule, which keeps each `Limit` and drops every other constraint.
    objective_value : float
        The objective on the tuning rows.
    plain_value : float or None
        The same for the plain rule.
    unconstrained_value : float
        The same with no constraint.
    constant_value : float or None
        The same for the best decision that is the same for everyone.
    table, plain_table : nested tuples
        The tuning rows counted by [cell, label, decision], under this rule and the plain one. A
        cell is a group within a stratum, and the last holds rows of no known group. A rule saved by
        version 0.1 has none.
    determinism_loss : float
        How much more of the objective the best mixture that was found has.
    duality_gap : float
        The solver's estimate of how much more of the objective any rule might have.
    weighted : bool
        Whether the rates and the objective count each row by its `sample_weight`.
    estimated : bool
        Whether the rates come from estimates and not from the true groups.

    Examples
    --------
    >>> import numpy as np
    >>> from fairlearn_plugin import Rule, fit_rule
    >>> scores, group = [0.2, 0.2, 0.8, 0.8] * 100, [0, 1, 0, 1] * 100
    >>> y = [0, 0, 1, 1] * 80 + [1, 1, 0, 0] * 20
    >>> rule = fit_rule(scores, np.eye(2)[group], y, sensitive_features=group)
    >>> Rule.from_json(rule.to_json()).decision_probability([0.1, 0.9], np.eye(2))
    array([0., 1.])
    """

    __module__ = "fairlearn_plugin"

    criterion: str | None
    objective: str
    bound: Bound | None
    groups: tuple[Hashable, ...]
    strata: tuple[Hashable, ...]
    thresholds: tuple[Threshold, ...]
    tie_probability: float
    tuning_rates: tuple[tuple[float | None, ...], ...]
    overall_rates: tuple[float, ...]
    objective_value: float
    unconstrained_value: float
    estimated: bool
    events: tuple[Event, ...] = ()
    labels: tuple[Hashable, ...] = (0, 1)
    measured: tuple[Rate, ...] = ()
    checks: tuple[Check, ...] = ()
    goal: WorstGroup | Profit | None = None
    table: tuple = ()
    plain_thresholds: tuple[Threshold, ...] = ()
    plain_table: tuple = ()
    moved: tuple = ()
    plain_value: float | None = None
    constant_value: float | None = None
    cutoff: float = 0.5
    unit: float = 1.0
    determinism_loss: float = 0.0
    duality_gap: float = 0.0
    reading: Reading = field(default_factory=Reading)
    weighted: bool = False

    def __post_init__(self) -> None:
        """The first twelve fields are enough for one parity."""
        if self.checks or self.criterion is None:
            return
        rates, values = CRITERIA[self.criterion].rates, np.array(self.tuning_rates, dtype=float)
        kind = MomentParity if self.bound and self.bound.to_overall else Parity
        parity = kind(self.criterion).with_bound(self.bound)
        gap, ratio = largest_gap(values), smallest_ratio(values)
        distance = float(np.nanmax(np.abs(values.T - self.overall_rates)))
        only = Check(
            parity,
            "gap at most",
            None if self.bound is None else self.bound.slack,
            gap,
            None,
            (),
            gap,
            ratio,
            distance,
        )
        if self.bound and self.bound.to_overall:
            only = replace(only, measure="distance from the overall rate at most", reached=distance)
        elif self.bound and self.bound.ratio < 1:
            only = replace(only, measure="ratio at least", asked=self.bound.ratio, reached=ratio)
        slopes = as_tuples([rate.slope for rate in rates])
        vars(self).update(events=slopes, measured=rates, checks=(only,))

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        """The constraints as a tuple, with each parity's bound filled in."""
        return tuple(each.constraint for each in self.checks)

    @property
    def randomized(self) -> bool:
        """Whether the rule may draw lots."""
        return len(self.thresholds) > 1 or 0 < self.tie_probability < 1

    @property
    def merit(self) -> float:
        """For the package's own use: `objective_value`, or minus it where lower is better."""
        return self._sign * self.objective_value

    @property
    def _sign(self) -> float:
        return Rate(self.goal.metric).sign if isinstance(self.goal, WorstGroup) else 1

    def _extreme(self, pick: Any, name: str) -> float:
        figures = [getattr(each, name) for each in self.checks]
        return float(pick((each for each in figures if each is not None), default=np.nan))

    @property
    def gap(self) -> float:
        """The highest group's rate minus the lowest, on the tuning rows.

        Of several parities it is the widest, and with none it is NaN.
        """
        return self._extreme(max, "gap")

    @property
    def ratio(self) -> float:
        """The lowest group's rate over the highest, on the tuning rows.

        Of several parities it is the lowest, and with none it is NaN.
        """
        return self._extreme(min, "ratio")

    @property
    def gap_to_overall(self) -> float:
        """The largest distance of a group's rate from the overall rate, as a Moment measures it."""
        return self._extreme(max, "gap_to_overall")

    @property
    def checks_table(self) -> pd.DataFrame:
        """A DataFrame of what each constraint asked, what the rule reached, and what it cost.

        Each row has the `constraint`, the `measure` that it bounds, and the values `asked` and
        `reached` on the tuning rows. `binds` says whether it holds the rule back, and `price` is
        how fast the objective improves as it is loosened. `left_out` names the groups with fewer
        than `min_rows` rows.
        """
        return checks_table(self.checks)

    @property
    def impact(self) -> pd.DataFrame:
        """A DataFrame of each group's rates before and after, and the shares who gain and lose.

        Each row has the group's number of tuning `rows` and its rates under this rule. Columns that
        start with `plain_` are the same rates under the plain rule. `gain` and `lose` are the
        shares who gain and lose a positive decision, and with more than two classes `changed`
        stands in their place. A rule saved by version 0.1 has no impact.
        """
        if not self.table:
            raise AttributeError("Version 0.1 did not record a rule's impact; fit it again.")
        return impact_table(
            self.groups, self.labels, self.measured, self.table, self.plain_table, self.moved
        )

    @property
    def rates(self) -> pd.DataFrame:
        """A DataFrame of the constrained rates on the tuning rows, with a row for each group."""
        names = [rate.title(self.labels) for rate in self.measured]
        if self.strata:
            names = [f"{name} | {stratum}" for name in names for stratum in self.strata]
        index = pd.Index(label_array(self.groups), name="group")
        return pd.DataFrame(
            np.array(self.tuning_rates, dtype=float).reshape(-1, len(index)).T, index, names
        )

    @in_one_row_order
    def decision_probability(
        self, scores: Any, group_proba: Any, *, gain: Any = None, loss: Any = None
    ) -> Floats:
        """Give each row's chance of the positive decision.

        Parameters
        ----------
        scores : array-like of shape (n,) or (n, n_classes)
            The model's scores, of the kind that `fit_rule` was given.
        group_proba : array-like of shape (n, n_groups), or dict
            The group probabilities, in the form that `fit_rule` was given.
        gain, loss : array-like of shape (n,), default=None
            Each row's amounts. They are needed only if the objective was a `Profit` that names
            columns.

        Returns
        -------
        ndarray of shape (n,) or (n, n_classes)
            The chances, which are 0 or 1 unless the rule draws lots. With more than two classes
            there is a column for each.
        """
        return self.chance(self._read(scores, group_proba, gain, loss))

    @in_one_row_order
    def decision_function(
        self, scores: Any, group_proba: Any, *, gain: Any = None, loss: Any = None
    ) -> Floats:
        """Give the score that the rule cuts at 0.

        For a mixture it is the weighted mean of the thresholds' scores, and only ranks the rows.

        Parameters
        ----------
        scores : array-like of shape (n,) or (n, n_classes)
            The model's scores, of the kind that `fit_rule` was given.
        group_proba : array-like of shape (n, n_groups), or dict
            The group probabilities, in the form that `fit_rule` was given.
        gain, loss : array-like of shape (n,), default=None
            Each row's amounts. They are needed only if the objective was a `Profit` that names
            columns.

        Returns
        -------
        ndarray of shape (n,) or (n, n_classes)
            The scores, with a column for each class if there are more than two.
        """
        return self.mean_score(self._read(scores, group_proba, gain, loss))

    def chance(self, probabilities: Probabilities) -> Floats:
        """For the package's own use: `decision_probability` for inputs that are checked."""
        chance, total = np.zeros(probabilities.outcome.shape), 0.0
        for weight, score in self._scores(probabilities):
            chance += weight * chances(score, self.tie_probability)
            total += weight
        return chance / total

    def mean_score(self, probabilities: Probabilities) -> Floats:
        """For the package's own use: `decision_function` for inputs that are checked."""
        score = snap_ties(np.sum([w * each for w, each in self._scores(probabilities)], axis=0))
        if probabilities.stakes is None:
            return score
        # From money to the scale of the risk, whatever is at stake.
        return score / np.maximum(probabilities.stakes.sum(axis=1) / self.unit, 1e-9)

    def cutoffs(self, probabilities: Probabilities) -> Floats:
        """For the package's own use: the risk above which each row gets 1 with no constraint."""
        if probabilities.stakes is not None:
            totals = probabilities.stakes.sum(axis=1)
            return np.divide(
                probabilities.stakes[:, 1], totals, out=np.ones(len(totals)), where=totals > 0
            )
        return np.full(len(probabilities.outcome), self.cutoff)

    def _scores(self, probabilities: Probabilities) -> Iterator[tuple[float, Floats]]:
        effects = probabilities.effects(self.events)
        for member in self.thresholds:
            yield member.weight, linear_score(member.coefficients, probabilities.outcome, effects)

    def _read(self, scores: Any, group_proba: Any, gain: Any, loss: Any) -> Probabilities:
        layout = Layout(self.groups, self.strata, labels=self.labels)
        outcome = self.reading.outcome(scores, self.labels)
        found = read_probabilities(outcome, group_proba, self.events, layout, self.reading.names)
        if isinstance(self.goal, Profit) and self.goal.is_by_row:
            return replace(found, stakes=self.goal.stakes(len(outcome), gain, loss))
        if gain is not None or loss is not None:
            raise ValueError("gain and loss are for a Profit with columns, and this rule has none.")
        return found

    def to_json(self) -> str:
        """Write the rule as JSON.

        Returns
        -------
        str
            Text with a format version and a checksum, which `from_json` reads.
        """
        return write_document(to_plain(self))

    @classmethod
    def from_json(cls, text: str | bytes) -> "Rule":
        """Read a rule that `to_json` wrote, in this release or an earlier one.

        Parameters
        ----------
        text : str or bytes
            The JSON itself, and not a path.

        Returns
        -------
        Rule
            The rule that was saved.

        Raises
        ------
        ValueError
            If the text is damaged, or in a newer format than this release reads.
        """
        version, body = read_document(text)
        try:
            return _from_body(body, version)
        except (KeyError, TypeError, AttributeError) as error:
            raise damaged(f"a field is missing or wrong ({error})") from None

    def __getstate__(self) -> dict[str, Any]:
        return {"format_version": RULE.version, "rule": to_plain(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.get("format_version", 1)
        check_version(version)
        vars(self).update(vars(_from_body(state.get("rule", state), version)))

    def describe(self) -> list[str]:
        """Say what was asked, what it cost, and who gains and loses.

        Returns
        -------
        list of str
            The parts of the text that printing the rule shows under its title.
        """
        lines = self._describe_only_parity() or list(describe_checks(self.checks))
        for caption, table in self._rate_tables():
            lines += [caption, table.to_string(float_format="{:.4f}".format, index_names=False)]
        impact = describe_impact(self.impact, self._plain_name) if self._lists_impact else []
        return [*lines, *self._describe_result(), *impact]

    @property
    def _is_long(self) -> bool:
        """Whether there are too many combinations of columns to list."""
        return isinstance(self.groups[0], tuple) and len(self.groups) > _GROUPS_LISTED

    @property
    def _lists_impact(self) -> bool:
        return bool(self.table) and not self._is_long

    def _rate_tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Combinations can hide what happens to everyone and to each column's own groups."""
        layout = Layout(self.groups, self.strata, labels=self.labels)
        has_columns = self.measured and self.table and layout.columns()
        if has_columns:
            rest = f", of {len(self.groups)} combinations that impact lists" * self._is_long
            caption = f"{self._rates_caption[:-1]}, for everyone and for each column{rest}:"
            yield caption, rates_by_column(layout, self.measured, self.table, self.plain_table)
        if self.measured and not (has_columns and self._is_long):
            yield self._rates_caption, self.rates

    def _describe_kind(self) -> list[str]:
        count = len(self.thresholds)
        kind = "Randomized" if self.randomized else "Deterministic"
        title = f"{kind} rule" + (f": a mixture of {count} thresholds." if count > 1 else ".")
        return [title, *(["The scores are calibrated first."] if self.reading.curve else [])]

    def _describe_only_parity(self) -> list[str]:
        """Nothing if there is more to say than one line can."""
        only = self.constraints[0] if len(self.constraints) == 1 else None
        if not isinstance(only, Parity) or only.by is not None or only.min_rows:
            return []
        aim = f"with {self.bound}" if self.bound else "at a fixed trade-off, with no bound"
        line, price = f"Aim: {only.criterion.replace('_', ' ')}, {aim}.", self.checks[0].price
        return [line + (f" {describe_price(price)}" if self.bound and price is not None else "")]

    def _describe_result(self) -> Iterator[str]:
        # The widest gap and the lowest ratio of several parities need not belong together.
        if sum(each.gap is not None for each in self.checks) == 1:
            other = self._extreme(min, "other_ratio")
            also = "" if np.isnan(other) else f"; {other:.3f} for the other decision"
            whom = "the constrained groups" if any(c.left_out for c in self.checks) else "groups"
            yield (
                f"Gap between {whom}: {self.gap:.4f} (ratio {self.ratio:.3f}{also}). "
                f"Gap to the overall rate: {self.gap_to_overall:.4f}."
            )
        rivals = [f"{self.plain_value:.4f} under the limits alone"] if self._has_limits else []
        if self.objective != "precision" and self.constraints:
            rivals.append(f"{self.unconstrained_value:.4f} with no constraint")
        against = f", against {' and '.join(rivals)}" if rivals else ""
        yield f"Objective ({self.objective}): {self.objective_value:.4f}{against}."
        plain = self.objective_value if self.plain_value is None else self.plain_value
        if self._sign * (self.objective_value - plain) > _NOTABLE_LEAD * self.unit:
            yield (
                f"That is better than {self._plain_name}, because the constraints give this rule "
                "more freedom to fit the tuning rows. Do not count on that gain for new people."
            )

    @property
    def _has_limits(self) -> bool:
        is_limit = [isinstance(each, Limit) for each in self.constraints]
        return any(is_limit) and not all(is_limit)

    @property
    def _plain_name(self) -> str:
        return "the rule under the limits alone" if self._has_limits else "the unconstrained rule"

    @property
    def _rates_caption(self) -> str:
        kind = "Weighted rates" if self.weighted else "Rates"
        return f"{kind} on the tuning rows, from {describe_source(self.estimated)}:"

    def __str__(self) -> str:
        return "\n".join([*self._describe_kind(), *self.describe()])

    def _repr_html_(self) -> str:
        """The figures of `describe` and no others, so a private rule shows no more."""
        aim = self._describe_only_parity() or tabulate_checks(self.checks)
        rates = [part for text, table in self._rate_tables() for part in (text, with_groups(table))]
        impact = tabulate_impact(self.impact, self._plain_name) if self._lists_impact else []
        blocks = [*aim, *rates, *self._describe_result(), *impact]
        return notebook_html(" ".join(self._describe_kind()), blocks)


def _from_body(body: dict[str, Any], version: int) -> Rule:
    rule = from_plain(_frozen(RULE.migrated(body, version)))
    if not isinstance(rule, Rule):
        raise TypeError("it holds no rule")
    return rule


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _frozen(part) for name, part in value.items()}
    return tuple(map(_frozen, value)) if type(value) in (list, tuple) else value
