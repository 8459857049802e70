"""Policies by plain arithmetic and by a programme with a variable for each row."""

import itertools

import numpy as np
import pandas as pd
from scipy.optimize import linprog

from fairlearn_plugin import GroupLimit, Limit, Parity, Profit, WorstGroup

# For each metric, its numerator and denominator on a row with label y and decision d.
METRICS = {
    "selection_rate": lambda y, d: (d, 1),
    "true_positive_rate": lambda y, d: (y * d, y),
    "false_negative_rate": lambda y, d: (y * (1 - d), y),
    "false_positive_rate": lambda y, d: ((1 - y) * d, 1 - y),
    "true_negative_rate": lambda y, d: ((1 - y) * (1 - d), 1 - y),
    "accuracy": lambda y, d: (y * d + (1 - y) * (1 - d), 1),
    "precision": lambda y, d: (y * d, d),
}
PARITIES = {
    "demographic_parity": ["selection_rate"],
    "equal_opportunity": ["true_positive_rate"],
    "equalized_odds": ["true_positive_rate", "false_positive_rate"],
    "predictive_parity": ["precision"],
}


class Rows:
    """`joint[y]` has a column for each cell, with each row's weight in it; `cells` names them."""

    def __init__(self, joint, cells, weights=None):
        self.counted = [part * (1 if weights is None else weights[:, None] > 0) for part in joint]
        self.joint = [part * (1 if weights is None else weights[:, None]) for part in joint]
        self.cells, self.n = cells, len(joint[0])

    @classmethod
    def true(cls, y, table, weights=None):
        cells = table.drop_duplicates().reset_index(drop=True)
        own = (table.to_numpy()[:, None] == cells.to_numpy()).all(axis=2)
        return cls([own * (y == label)[:, None] for label in (0, 1)], cells, weights)

    @classmethod
    def estimated(cls, scores, by_label, weights=None):
        joint = [(1 - scores)[:, None] * by_label[0], scores[:, None] * by_label[1]]
        return cls(joint, pd.DataFrame({"group": range(joint[0].shape[1])}), weights)

    def lines(self, metric, members=slice(None)):
        """The numerator and the denominator, each as a constant and a slope for every row."""
        found = []
        for part in (0, 1):
            at_0, at_1 = (
                sum(METRICS[metric](y, d)[part] * self.joint[y][:, members].sum(1) for y in (0, 1))
                for d in (0, 1)
            )
            found.append(np.r_[at_0.sum(), at_1 - at_0])
        return found

    def value(self, metric, chance, members=slice(None)):
        top, bottom = (line @ np.r_[1, chance] for line in self.lines(metric, members))
        return top / bottom if bottom > 0 else np.nan

    def panels(self, rule, metric):
        """For each stratum, the cells of each group that the constraint covers."""
        if isinstance(rule, Limit):
            return [[slice(None)]]
        columns = [name for name in self.cells if name != "stratum"]
        by = columns if rule.by is None else np.atleast_1d(rule.by).tolist()
        strata = self.cells.get("stratum", pd.Series(0, self.cells.index))
        event = [y for y in (0, 1) if METRICS[metric](y, 1)[1]]
        panels = []
        for _, cells in self.cells.groupby(strata):
            groups = [list(part.index) for _, part in cells.groupby(by)]
            sizes = [sum(self.counted[y][:, members].sum() for y in event) for members in groups]
            least = max(getattr(rule, "min_rows", 0), 1e-9)
            panels.append([each for each, size in zip(groups, sizes, strict=True) if size >= least])
        return panels

    def ranges(self, rule, plain):
        """(cells, lowest, highest) for each rate that a limit or NoHarm bounds."""
        for members in itertools.chain(*self.panels(rule, rule.metric)):
            if isinstance(rule, Limit | GroupLimit):
                yield members, rule.at_least, rule.at_most
            elif rule.metric.startswith("false"):
                yield members, None, self.value(rule.metric, plain, members) + rule.margin
            else:
                before = np.nan_to_num(self.value(rule.metric, plain, members))
                yield members, before - rule.margin, None

    def excess(self, rule, chance, plain):
        """How far the decisions break the constraint; NaN for an undefined precision."""
        found = [-1.0]
        if isinstance(rule, Parity):
            for metric in PARITIES[rule.criterion]:
                for groups in self.panels(rule, metric):
                    rates = [self.value(metric, chance, members) for members in groups]
                    pairs = itertools.permutations(rates, 2)
                    found += [(rule.min_ratio or 1) * a - b - (rule.tol or 0) for a, b in pairs]
            return np.max(found)
        for members, low, high in self.ranges(rule, plain):
            rate = self.value(rule.metric, chance, members)
            found += [
                rate * 0 - 1 if low is None else low - rate,
                -1 if high is None else rate - high,
            ]
        return np.max(found)

    def _inequalities(self, rule, plain):
        one = np.eye(1, self.n + 1)[0]
        if isinstance(rule, Parity):
            for metric in PARITIES[rule.criterion]:
                for groups in self.panels(rule, metric):
                    rates = [
                        top / bottom[0] for top, bottom in (self.lines(metric, g) for g in groups)
                    ]
                    for a, b in itertools.permutations(rates, 2):
                        yield (rule.min_ratio or 1) * a - b - (rule.tol or 0) * one
            return
        for members, low, high in self.ranges(rule, plain):
            top, bottom = self.lines(rule.metric, members)
            yield from [] if low is None else [low * bottom - top]
            yield from [] if high is None else [top - high * bottom]
            if rule.metric == "precision":
                selected = np.inf if plain is None else bottom @ np.r_[1, plain] or np.inf
                lightest = min(each for each in sum(self.joint).sum(1) if each > 0)
                yield min(lightest, selected) * one - bottom

    def optimum(self, policy, objective, plain=None):
        """The best objective and its decisions, or None. The last variable is the worst group's."""
        rows = [np.r_[row, 0] for rule in policy for row in self._inequalities(rule, plain)]
        if isinstance(objective, WorstGroup):
            sign = -1 if objective.metric.startswith("false") else 1
            for members in itertools.chain(*self.panels(objective, objective.metric)):
                top, bottom = self.lines(objective.metric, members)
                rows.append(sign * np.r_[-top / bottom[0], 1])
            gains = np.r_[np.zeros(self.n + 1), sign]
        else:
            sign, gains = 1, np.r_[self._gains(objective), 0]
        rows = np.reshape(rows, (-1, self.n + 2))
        best = linprog(-gains[1:], rows[:, 1:], -rows[:, 0], bounds=(0, 1))
        return (sign * (gains[0] - best.fun), best.x[:-1]) if best.success else None

    def _gains(self, objective):
        if isinstance(objective, Profit):
            negative, positive = (part.sum(1) for part in self.joint)
            earned = objective.gain * positive - objective.loss * negative
            return np.r_[0, earned] / (negative + positive).sum()
        if objective == "balanced_accuracy_score":
            return (self._gains("true_positive_rate") + self._gains("true_negative_rate")) / 2
        top, bottom = self.lines(objective.removesuffix("_score"))
        return top / bottom[0]
