"""Judge decisions on held-out rows by what a policy asked."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..counts.arrays import Floats, check_weights
from ..counts.layout import read_cells
from ..counts.probabilities import profits
from ..counts.source import TrueCounts
from ..metrics.decisions import certain
from ..policy.goals import read_goal
from ..policy.panels import Context, Panel
from ..policy.parity import gap_of, ratio_of
from ..policy.policy import Aim
from ..solver.tuning_set import Candidate


@dataclass(frozen=True)
class Judge:
    """`panels` holds the groups that the aim's parities compare."""

    aim: Aim
    context: Context
    codes: np.ndarray
    stakes: Floats | None
    panels: tuple[Panel, ...]

    @classmethod
    def of(
        cls,
        aim: Aim,
        X: Any,
        codes: np.ndarray,
        sensitive_features: Any,
        control_features: Any = None,
        sample_weight: Any = None,
    ) -> "Judge":
        n_rows, partial = len(codes), aim.splits_columns
        layout, cells = read_cells(
            sensitive_features, control_features, n_rows, keep_partial=partial
        )
        layout, weights = replace(layout, labels=aim.labels), check_weights(sample_weight, n_rows)
        counts = TrueCounts(cells, layout.n_cells, codes, weights, len(aim.labels))
        context, stakes = (
            Context(layout, counts),
            None if aim.row_profit is None else aim.row_profit.stakes_in(X, n_rows),
        )
        panels = tuple(panel for each in aim.parities for panel in each.panels(context))
        return cls(aim, context, codes, stakes, panels)

    def as_fitted_on(self, tuning: Context) -> "Judge":
        """Leave out the groups that `min_rows` left out of the fit, whatever their size here."""
        panels = []
        for parity in self.aim.parities:
            kept = {group for panel in parity.panels(tuning) for group in panel.groups}
            own = tuning.layout.columns(parity.by) if parity.min_rows else []
            unlimited = (replace(parity, by=by, min_rows=0) for by in (parity.by, *own))
            for panel in (panel for each in unlimited for panel in each.panels(self.context)):
                pairs = zip(panel.groups, panel.cells, strict=True)
                found = {
                    group: cells for group, cells in pairs if group in kept or not parity.min_rows
                }
                if len(found) > 1:
                    panels.append(replace(panel, groups=tuple(found), cells=tuple(found.values())))
        return replace(self, panels=tuple(panels))

    def figures(self, chance: Floats) -> dict[str, float]:
        table = self.context.counts.table(chance)
        confusion, values = table.sum(axis=0), [panel.values(table) for panel in self.panels]
        values = [each for each in values if not np.isnan(each).all()]  # nobody has a precision
        with np.errstate(invalid="ignore"):
            recalls = confusion.diagonal() / confusion.sum(axis=1)
        return {
            "accuracy": float(confusion.trace() / confusion.sum()),
            "balanced_accuracy": float(recalls.mean()),
            "gap": gap_of(values),
            "ratio": ratio_of(values),
            "objective": self._best([chance])[1],
        }

    @property
    def constant_objective(self) -> float:
        """The most that one decision for everyone reaches."""
        return self._best(self._constants())[1]

    @property
    def constant_decision(self) -> int:
        """The code of that decision."""
        return self._best(self._constants())[0]

    def _constants(self) -> Iterator[Floats]:
        n_labels = len(self.aim.labels)
        return (certain(np.full(len(self.codes), code), n_labels) for code in range(n_labels))

    def _best(self, chances: Iterable[Floats]) -> tuple[int, float]:
        """The place of the best of these, and its objective."""
        counts = self.context.counts
        if not counts.label_shares.all():
            return 0, np.nan
        goal = read_goal(self.aim.objective, self.context, self.stakes)
        earned = 0.0 if self.stakes is None else profits(self.stakes, self.codes.astype(float))
        rules = [
            Candidate(
                np.zeros(0), counts.table(each), np.average(earned * each, 0, counts.weights).sum()
            )
            for each in chances
        ]
        best = int(np.argmax([goal.of(rule) for rule in rules]))
        return best, goal.shown(rules[best])
