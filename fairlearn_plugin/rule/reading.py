"""Read the scores and group probabilities that `fit_rule` and a `Rule` are given."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from ..counts.arrays import Floats, as_floats, check_length, check_probabilities
from ..counts.groups import table_names, value_key
from ..counts.layout import Layout
from ..counts.probabilities import Event, Probabilities, conditions_of
from ..storage.state import stored
from .calibration import Calibration
from .class_calibration import ClassCalibration

_BY_CHANCE = 1e-9


@stored("reading")
@dataclass(frozen=True)
class Reading:
    """How `fit_rule` read its inputs, so that the rule reads later ones alike.

    `column` is the positive label's place in scores of two columns. `curve` is the slope and the
    intercepts of the calibration, if there was one. `names` are those of `group_proba`'s columns.
    `in_unit_range` is the share of the rows whose scores could have passed for probabilities.
    """

    column: int = 1
    is_probability: bool = True
    curve: tuple[float, ...] = ()
    names: tuple[Hashable, ...] = ()
    in_unit_range: float = 1.0

    def outcome(self, scores: Any, labels: tuple[Hashable, ...]) -> Floats:
        values, is_probability = read_scores(scores, self.column, labels)
        if self.is_probability and not is_probability:
            raise ValueError(
                f"scores must be probabilities in [0, 1], as they were when the rule was fitted, "
                f"but they run from {values.min():g} to {values.max():g}."
            )
        if is_probability and self.in_unit_range ** len(np.unique(values[:100])) < _BY_CHANCE:
            raise ValueError(
                "scores are all between 0 and 1, like probabilities, but the rule was fitted on "
                "scores of another scale, such as logits; pass the kind that fit_rule was given."
            )
        if not self.curve:
            return values
        if values.ndim == 2:
            shifts = np.array([self.curve[1:]])
            return ClassCalibration(self.is_probability, self.curve[0], shifts)(values, None)
        slope, intercept = np.array(self.curve)[:, None]
        return Calibration(self.is_probability, slope, intercept)(values, None)


def share_in_unit_range(scores: Floats) -> float:
    """At least a half, so that it takes 30 different scores to rule out chance."""
    return max(float(np.mean((scores >= 0) & (scores <= 1))), 0.5)


def read_scores(scores: Any, column: int, labels: tuple[Hashable, ...]) -> tuple[Floats, bool]:
    """A score for each row, or for each of many labels, and whether they are probabilities."""
    values = as_floats(scores, "scores")
    if values.size == 0:
        raise ValueError("scores has no rows; pass at least one.")
    widths = (1, 2) if len(labels) == 2 else (len(labels),)
    if values.ndim not in (1, 2) or values[0].size not in widths:
        either = "one column, P(y=1 | x), or one" if len(labels) == 2 else "a column"
        raise ValueError(
            f"scores must have {either} for each label of {list(labels)}; got shape {values.shape}."
        )
    low, high = values.min(), values.max()
    if not np.isfinite(low + high):
        raise ValueError("scores holds NaN or infinity; drop those rows or fill them in.")
    # float32 probabilities can round to just outside [0, 1].
    is_probability = bool(low >= -1e-6 and high <= 1 + 1e-6)
    if values[0].size == 1:
        return values.ravel(), is_probability
    is_probability = is_probability and bool(np.abs(values.sum(axis=1) - 1).max() <= 0.05)
    if len(labels) > 2:
        found, keys = (
            [value_key(name) for name in table_names(scores)],
            list(map(value_key, labels)),
        )
        return values[:, [found.index(key) for key in keys]] if set(found) == set(
            keys
        ) else values, is_probability
    if is_probability:
        return np.ascontiguousarray(values[:, column]), True
    return values[:, column] - values[:, 1 - column], False


def read_probabilities(
    outcome: Floats,
    group_proba: Any,
    events: tuple[Event, ...],
    layout: Layout | None,
    names: tuple[Hashable, ...] = (),
) -> Probabilities:
    """A frame's columns are matched by the groups' names, or by the `names` that they once had."""
    if not events and (group_proba is None or getattr(group_proba, "shape", ())[1:] == (0,)):
        return Probabilities.of(outcome, {})
    if group_proba is None:
        raise ValueError(
            "group_proba is None, and the rule needs a column for each group. For a blind rule, "
            "pass a group model's predict_proba. For an aware rule, pass each row's own group as "
            "one-hot columns: pandas.get_dummies(sensitive_features)."
        )
    if not isinstance(group_proba, Mapping):
        return Probabilities.of(outcome, {None: _read_cells(group_proba, outcome, layout, names)})
    conditions, codes = conditions_of(events), range(2 if outcome.ndim == 1 else outcome.shape[1])
    if layout is not None and len(codes) > 2 and set(group_proba) <= set(layout.labels):
        group_proba = {layout.labels.index(label): each for label, each in group_proba.items()}
    needed = tuple(codes) if conditions == (None,) else conditions or tuple(group_proba)
    if not all(label in group_proba for label in needed):
        raise ValueError(
            f"group_proba must have the keys {list(needed)} for these constraints, one array for "
            f"each label; got {list(group_proba)}."
        )
    cells = {label: _read_cells(group_proba[label], outcome, layout, names) for label in needed}
    if len({array.shape for array in cells.values()}) > 1:
        raise ValueError("group_proba's arrays differ in shape; give each a column a group.")
    return Probabilities.of(outcome, cells)


def names_in_order(group_proba: Any, layout: Layout) -> tuple[Hashable, ...]:
    """The names of a frame's columns, in the order of the cells that they stand for."""
    if isinstance(group_proba, Mapping):
        group_proba = next(iter(group_proba.values()))
    found = table_names(group_proba)
    return tuple(found[at] for at in _column_order(found, layout, ()))


def _read_cells(
    group_proba: Any, outcome: Floats, layout: Layout | None, names: tuple[Hashable, ...]
) -> Floats:
    found = table_names(group_proba)
    cells = check_probabilities(group_proba, "group_proba")
    if cells.ndim != 2 or cells.shape[1] < 2:
        raise ValueError(
            "group_proba must have a column for each group, in sorted group order; "
            f"got shape {cells.shape}."
        )
    check_length(len(cells), "group_proba", len(outcome))
    totals = cells @ np.ones(cells.shape[1])
    # Published proxy tables are rounded, so their rows miss 1 by a little.
    if totals.min() < 0.95 or totals.max() > 1.05:
        raise ValueError("Each row of group_proba must sum to 1; divide it by its sum.")
    if layout is None:
        layout = Layout(tuple(range(cells.shape[1])))
    whole = np.flatnonzero(np.resize(layout.is_whole, layout.n_cells))
    if cells.shape[1] == len(whole) < layout.n_cells:
        # Rows that lack a column have cells of their own, which these columns need not cover.
        complete = Layout(tuple(compress(layout.groups, layout.is_whole)), layout.strata)
        return cells[:, _column_order(found, complete, names)] @ np.eye(layout.n_cells)[whole]
    if cells.shape[1] != layout.n_cells:
        repeat = f", once for each of the strata {list(layout.strata)}" if layout.strata else ""
        raise ValueError(
            f"group_proba has {cells.shape[1]} columns but needs {layout.n_cells}: one for each "
            f"of the groups {list(layout.groups)}, in that order{repeat}."
        )
    order = _column_order(found, layout, names)
    return cells if order == sorted(order) else cells[:, order]


def _column_order(found: list[Hashable], layout: Layout, names: tuple[Hashable, ...]) -> list[int]:
    """Columns with no names, or numbered ones that are not the groups, are taken as they come."""
    keys, as_given = [value_key(name) for name in found], list(range(len(found)))
    groups = [] if layout.strata else [value_key(group) for group in layout.groups]
    for wanted in (groups, [value_key(name) for name in names]):
        if len(set(keys)) == len(keys) == len(wanted) and set(keys) == set(wanted):
            return [keys.index(key) for key in wanted]
    if found == as_given:
        return as_given
    if any(key in groups and groups.index(key) != at for at, key in enumerate(keys)) or (
        names and list(names) != list(range(len(names)))
    ):
        raise ValueError(
            f"group_proba has the columns {found}, which do not match "
            f"{list(names or layout.groups)}; rename them, or pass an array in that order."
        )
    return as_given
