"""The figures and tables of an audit."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame

from ...counts.arrays import Bools
from ...counts.groups import Groups, label_text
from ...counts.layout import Columns
from ...counts.rates import Rate
from ...counts.table import CountTable
from ...measure.intervals import rates_frame
from ...measure.measurement import Measurement
from ...metrics.frames import frame_from_counts
from ...metrics.rates import default_metrics
from ...storage.state import PlainState
from ..reports.wording import listed
from .deciding_groups import reason

NOT_STATED = "(not stated)"


class AuditFindings(PlainState):
    """All of an `Audit` but its text and its report, which are written from this."""

    def __init__(
        self,
        found: Measurement,
        confidence: float,
        has_labels: bool,
        pos_outcome: Any,
        unstated: Sequence[str],
    ) -> None:
        self._found, self.confidence, self.pos_label = (
            found,
            confidence,
            found.table.layout.pos_label,
        )
        self.has_labels, self.pos_outcome, self.unstated = has_labels, pos_outcome, unstated

    @property
    def verdict(self) -> str:
        """The verdict on all the bounds together: "within", "outside" or "undecided"."""
        return self._found.verdict

    @property
    def checks(self) -> pd.DataFrame:
        """A DataFrame of the figure and the verdict for each bound.

        Each row has the `figure` (such as "gap" or "ratio") of a `metric` between the groups of
        `by`, what was `asked` and `reached`, its limits `low` and `high`, a `verdict` and its
        `reason`. `left_out` names the groups that are under `min_rows`.
        """
        found = self._found
        return found.frame.assign(
            reason=[reason(each, found.table, self.confidence) for each in found.checks],
            left_out=["; ".join(map(label_text, each.exempt)) for each in found.checks],
        )

    @property
    def table(self) -> pd.DataFrame:
        """A DataFrame of each group's rates, with their intervals.

        It has a row for each `metric` and `group`, `by` each sensitive column and by their
        combinations. The `rate` is `count` of `rows`, with the interval `low` to `high`, and
        `ratio` is its share of the highest rate among the groups that are `included`. Those under
        `min_rows` are not, and nor is the row that counts the people whose group is not stated.
        """
        parts = [
            group_rates(self._found, *each, self.confidence) for each in tabulated(self._found)
        ]
        return pd.concat(parts, ignore_index=True).astype({"rows": int, "count": int})

    @property
    def metric_frame(self) -> MetricFrame:
        """The counts of the included combinations, as a fairlearn `MetricFrame`."""
        found, layout = self._found, self._found.table.layout
        rates = dict.fromkeys(check.rate for check in found.checks)
        kept = np.any([included(found, layout.columns(), rate) for rate in rates], axis=0)
        # A MetricFrame cannot be empty.
        counted = found.table.by(layout.columns()).keeping(np.flatnonzero(kept | ~kept.any()))
        groups = Groups(np.arange(len(counted.sizes)), counted.layout.groups, layout.names)
        metrics = default_metrics(layout.labels, self.has_labels)
        return frame_from_counts(counted.counts[:-1], groups, metrics=metrics)

    @property
    def warnings(self) -> list[str]:
        """A list of the warnings that the audit gave."""
        found, counted = [], self._found.table
        if n_missing := int(counted.by(counted.layout.columns()).counts[-1].sum()):
            values = f", counting {listed(self.unstated)} as missing" if self.unstated else ""
            found.append(
                f"{n_missing:,} rows have a missing group{values}. They are shown as {NOT_STATED}, "
                "and are not judged wherever that column is used."
            )
        if np.count_nonzero(by_decision := counted.counts.sum(axis=(0, 1))) == 1:
            at = 1 if len(by_decision) == 2 else by_decision.argmax()
            label = counted.layout.labels[at]
            if by_decision[at] and not any(c.rate.is_linear for c in self._found.checks):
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


def tabulated(found: Measurement) -> list[tuple[Columns, Rate]]:
    """Each rate in a bound: by each column, by the combinations in a bound, and by all together."""
    columns = found.table.layout.columns()
    groupings = [*zip(columns), *(check.by for check in found.checks if check.by), columns]
    return list(dict.fromkeys(product(groupings, (check.rate for check in found.checks))))


def included(found: Measurement, by: Columns, rate: Rate) -> Bools:
    """Which groups of these columns have the rows to be judged."""
    related = [each for each in found.checks if each.by and each.rate == rate]
    own = [each for each in related if each.by == by]
    own = [each for each in own if each.is_parity] or own
    # Columns that no bound names are held to the largest `min_rows`.
    least = (min if own else max)((each.min_rows for each in own or related), default=0)
    return found.table.by(by).rows_in(rate)[:-1] >= least


def group_rates(
    found: Measurement, by: Columns, rate: Rate, confidence: float, shown: CountTable | None = None
) -> pd.DataFrame:
    """A part of an audit's `table`, or the same from the counts in `shown`."""
    whole, kept = found.table.by(by), np.append(included(found, by, rate), False)
    frame = rates_frame(rate, (shown or whole).counts, confidence)
    rates = frame["rate"].to_numpy()
    highest = np.fmax.reduce(rates[kept], initial=0)
    names = {"by": whole.title, "group": [*whole.group_names, NOT_STATED]}
    ratios = np.append(rates[:-1] / (highest or np.nan), np.nan)
    frame = pd.DataFrame({**names, "metric": rate.title(whole.layout.labels), **frame})
    frame = frame.assign(ratio=ratios, included=kept)
    return frame if whole.counts[-1].any() else frame[:-1]
