"""The figures and tables of an audit."""

from typing import Any

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame

from ..metrics.frames import frame_from_counts
from ..metrics.rates import default_metrics
from ..rules.criteria import Rate
from ..rules.groups import Groups
from ..state import PlainState
from .measurements import Measurement, checks_frame, verdict_of
from .tally import Columns, Tally


class AuditFindings(PlainState):
    """All of an `Audit` but its text and its report, which are written from this."""

    def __init__(
        self,
        tally: Tally,
        measured: tuple[Measurement, ...],
        confidence: float,
        pos_label: Any,
        has_labels: bool,
    ) -> None:
        self.tally, self.measured, self.confidence = tally, measured, confidence
        self.pos_label, self.has_labels = pos_label, has_labels

    @property
    def verdict(self) -> str:
        """The verdict on all the bounds together: "within", "outside" or "undecided"."""
        return verdict_of(self.measured)

    @property
    def checks(self) -> pd.DataFrame:
        """A DataFrame of the figure and the verdict for each bound.

        Each row has the `figure` (such as "gap" or "ratio") of a `metric` between the groups of
        `by`, what was `asked` and `reached`, its limits `low` and `high`, and a `verdict`.
        """
        return checks_frame(self.measured, self.tally.names)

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
        `ratio` is its share of the highest rate.
        """
        parts = [
            group_rates(self.tally.by(by), rate, self.confidence)
            for by in self.groupings
            for rate in self.rates
        ]
        return pd.concat(parts, ignore_index=True).astype({"rows": int, "count": int})

    @property
    def metric_frame(self) -> MetricFrame:
        """The same counts as a fairlearn `MetricFrame`."""
        tally = self.tally.by(self.tally.all_columns)
        labels = tuple(cell if len(cell) > 1 else cell[0] for cell in tally.cells)
        groups = Groups(np.arange(len(labels)), labels, self.tally.names)
        metrics = default_metrics(tally.labels, self.has_labels)
        return frame_from_counts(tally.table[:-1], groups, metrics=metrics)

    @property
    def warnings(self) -> list[str]:
        """A list of the warnings that the audit gave."""
        found = []
        if n_missing := int(self.tally.by(self.tally.all_columns).table[-1].sum()):
            found.append(
                f"{n_missing:,} rows have a missing group, and are left out wherever that column "
                "is used. Give them a label to make them a group."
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
                    f"{label!r}, so equal rates say little."
                )
        return found


def group_rates(tally: Tally, rate: Rate, confidence: float) -> pd.DataFrame:
    shares, values, miss = tally.shares(rate), rate.of(tally.table[:-1]), (1 - confidence) / 2
    highest, is_known = np.fmax.reduce(values), shares.rows > 0
    return pd.DataFrame(
        {
            "by": tally.title,
            "group": tally.groups,
            "metric": rate.title(tally.labels),
            "rows": shares.rows,
            "count": shares.hits,
            "rate": values,
            "low": np.where(is_known, shares.low(miss), np.nan),
            "high": np.where(is_known, shares.high(miss), np.nan),
            # Rates that are all zero are equal.
            "ratio": values / highest if highest > 0 else values + 1,
        }
    )
