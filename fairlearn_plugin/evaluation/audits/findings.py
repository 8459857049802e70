"""The figures and tables of an audit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame

from ...counts.arrays import Bools
from ...counts.groups import Groups
from ...counts.rates import Rate
from ...measure.intervals import Shares
from ...metrics.frames import frame_from_counts
from ...metrics.rates import default_metrics
from ...storage.state import PlainState
from ..measurements import Measurement, checks_frame, verdict_of, with_exempt
from ..reports.wording import listed
from ..tally import Columns, Tally
from .deciding_groups import reason

NOT_STATED = "(not stated)"


class AuditFindings(PlainState):
    """All of an `Audit` but its text and its report, which are written from this."""

    pos_outcome: Any = None
    unstated: Sequence[str] = ()

    def __init__(
        self,
        tally: Tally,
        measured: tuple[Measurement, ...],
        confidence: float,
        has_labels: bool,
        pos_outcome: Any,
        unstated: Sequence[str],
    ) -> None:
        self.tally, self.measured, self.confidence = tally, measured, confidence
        self.pos_label, self.has_labels = tally.pos_label, has_labels
        self.pos_outcome, self.unstated = pos_outcome, unstated

    @property
    def verdict(self) -> str:
        """The verdict on all the bounds together: "within", "outside" or "undecided"."""
        return verdict_of(self.measured)

    @property
    def checks(self) -> pd.DataFrame:
        """A DataFrame of the figure and the verdict for each bound.

        Each row has the `figure` (such as "gap" or "ratio") of a `metric` between the groups of
        `by`, what was `asked` and `reached`, its limits `low` and `high`, a `verdict` and its
        `reason`. `left_out` names the groups that are under `min_rows`.
        """
        return checks_frame(self.measured, self.tally.names).assign(
            reason=[reason(each, self.tally, self.confidence) for each in self.measured],
            left_out=["; ".join(each.exempt) for each in self.measured],
        )

    @property
    def groupings(self) -> list[Columns]:
        """For the package's own use: each column, the combinations in a bound, and all together."""
        columns = self.tally.all_columns
        named = [check.by for check in self.measured if check.by]
        return list(dict.fromkeys([*((at,) for at in columns), *named, columns]))

    @property
    def rates(self) -> list[Rate]:
        """For the package's own use: the kinds of rate that the bounds are about."""
        return list(dict.fromkeys(check.rate for check in self.measured))

    @property
    def table(self) -> pd.DataFrame:
        """A DataFrame of each group's rates, with their intervals.

        It has a row for each `metric` and `group`, `by` each sensitive column and by their
        combinations. The `rate` is `count` of `rows`, with the interval `low` to `high`, and
        `ratio` is its share of the highest rate among the groups that are `included`. Those under
        `min_rows` are not, and nor is the row that counts the people whose group is not stated.
        """
        parts = [self.group_rates(by, rate) for by in self.groupings for rate in self.rates]
        return pd.concat(parts, ignore_index=True).astype({"rows": int, "count": int})

    def included(self, by: Columns, rate: Rate) -> Bools:
        """For the package's own use: which groups of these columns have the rows to be judged."""
        related = [each for each in self.measured if each.by and each.rate == rate]
        own = [each for each in related if each.by == by]
        own = [each for each in own if each.is_parity] or own
        # Columns that no bound names are held to the largest `min_rows`.
        least = (min if own else max)((each.min_rows for each in own or related), default=0)
        check = replace(self.measured[0], rate=rate, by=by, min_rows=least, exempt=())
        exempt = with_exempt(check, self.tally, self.tally).exempt
        return np.array([name not in exempt for name in self.tally.by(by).groups], dtype=bool)

    def group_rates(self, by: Columns, rate: Rate, shown: Tally | None = None) -> pd.DataFrame:
        """For the package's own use: a part of `table`, or the same from the counts in `shown`."""
        whole, included = self.tally.by(by), np.append(self.included(by, rate), False)
        table, miss = (shown or whole).table, (1 - self.confidence) / 2
        shares, values = Shares.of(rate, table), rate.of(table)
        highest = np.fmax.reduce(values[included], initial=0)
        frame = pd.DataFrame(
            {
                "by": whole.title,
                "group": [*whole.groups, NOT_STATED],
                "metric": rate.title(whole.labels),
                "rows": shares.rows,
                "count": shares.hits,
                "rate": values,
                "low": np.where(shares.rows > 0, shares.low(miss), np.nan),
                "high": np.where(shares.rows > 0, shares.high(miss), np.nan),
                "ratio": np.append(values[:-1] / (highest or np.nan), np.nan),
                "included": included,
            }
        )
        return frame if whole.table[-1].any() else frame[:-1]

    @property
    def metric_frame(self) -> MetricFrame:
        """The counts of the included combinations, as a fairlearn `MetricFrame`."""
        columns = self.tally.all_columns
        included = np.any([self.included(columns, rate) for rate in self.rates], axis=0)
        # A MetricFrame cannot be empty.
        tally = self.tally.by(columns).keeping(np.flatnonzero(included | ~included.any()))
        labels = tuple(cell if len(cell) > 1 else cell[0] for cell in tally.cells)
        groups = Groups(np.arange(len(labels)), labels, self.tally.names)
        metrics = default_metrics(tally.labels, self.has_labels)
        return frame_from_counts(tally.table[:-1], groups, metrics=metrics)

    @property
    def warnings(self) -> list[str]:
        """A list of the warnings that the audit gave."""
        found = []
        if n_missing := int(self.tally.by(self.tally.all_columns).table[-1].sum()):
            values = f", counting {listed(self.unstated)} as missing" if self.unstated else ""
            found.append(
                f"{n_missing:,} rows have a missing group{values}. They are shown as {NOT_STATED}, "
                "and are not judged wherever that column is used."
            )
        if np.count_nonzero(by_decision := self.tally.table.sum(axis=(0, 1))) == 1:
            at = 1 if len(by_decision) == 2 else by_decision.argmax()
            label = self.tally.labels[at]
            if by_decision[at] and not any(rate.is_linear for rate in self.rates):
                found.append(
                    f"Only rows with the decision {label!r} were audited. That is enough for "
                    "precision, but says nothing of who is selected or wrongly refused."
                )
            else:
                found.append(
                    f"{'Everyone' if by_decision[at] else 'Nobody'} was given the decision "
                    f"{label!r}, so the rates cannot show that a bound holds."
                )
        return found
