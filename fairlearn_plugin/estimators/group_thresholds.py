"""An aware rule as thresholds on the model's own scores, in the form that fairlearn shows."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from ..counts.arrays import Floats
from ..rule.calibration import Calibration
from ..rule.rule import Rule
from ..rule.scores import decide
from ..storage.state import stored

# An operator, > or <, and the score that it is compared with.
Cut = tuple[str, float]
_NOBODY, _EVERYONE = (">", np.inf), (">", -np.inf)


@stored("threshold operation")
@dataclass(frozen=True, repr=False)
class ThresholdOperation:
    """Called on scores, it gives the chance of selecting each. Nearly always it has one cut."""

    cuts: tuple[Cut, ...]
    weights: tuple[float, ...] = (1.0,)

    @property
    def operator(self) -> str:
        return self.cuts[int(np.argmax(self.weights))][0]

    @property
    def threshold(self) -> float:
        """Of several cuts, their mean."""
        return float(np.dot(self.weights, [score for _, score in self.cuts]))

    def __call__(self, scores: Any) -> Any:
        chosen = [scores > at if sign == ">" else scores < at for sign, at in self.cuts]
        return chosen[0] if len(chosen) == 1 else np.dot(self.weights, np.array(chosen))

    def __repr__(self) -> str:
        parts = [f"[{sign}{score}]" for sign, score in self.cuts]
        shares = (f"{weight:g} * {part}" for weight, part in zip(self.weights, parts, strict=True))
        return parts[0] if len(parts) == 1 else " + ".join(shares)


def interpolation_dict(rule: Rule, calibration: Calibration) -> dict[Any, Bunch]:
    found = {}
    for at, group in enumerate(rule.groups):
        weights: dict[Cut, float] = defaultdict(float)
        for member in rule.thresholds:
            multipliers = np.reshape(member.multipliers, (len(rule.events), -1))[:, at]
            at_ends = np.array([0, member.outcome_weight]) - member.cost - multipliers @ rule.events
            weights[_cut(at_ends, calibration, at)] += member.weight
        key = ",".join(map(str, group)) if isinstance(group, tuple) else group
        found[key] = _interpolation(weights, len(rule.measured) > 1)
    return found


def _cut(at_ends: Floats, calibration: Calibration, group: int) -> Cut:
    """`at_ends` is the rule's score at the risks 0 and 1, between which it is a straight line."""
    low, high = decide(at_ends)
    if low == high or not calibration.slopes[group]:
        risk = calibration(np.array([0.5]), np.array([group]))
        return _EVERYONE if decide(at_ends[0] + risk * np.diff(at_ends))[0] else _NOBODY
    score = calibration.score_at(float(np.clip(at_ends[0] / -np.diff(at_ends)[0], 0, 1)), group)
    return ">" if high == (calibration.slopes[group] > 0) else "<", score


def _interpolation(weights: dict[Cut, float], shows_constant: bool) -> Bunch:
    """fairlearn mixes two cuts, and for equalized odds a constant chance as well."""
    entry = Bunch()
    if shows_constant or (len(weights) > 2 and weights.keys() & {_NOBODY, _EVERYONE}):
        nobody, everyone = weights.pop(_NOBODY, 0.0), weights.pop(_EVERYONE, 0.0)
        entry.p_ignore = nobody + everyone
        entry.prediction_constant = everyone / (entry.p_ignore or 1)
    first, *others = sorted(weights, key=weights.__getitem__, reverse=True) or [_NOBODY]
    rest = np.array([weights[cut] for cut in others])
    entry.p0 = weights[first] / (weights[first] + rest.sum()) if others else 1.0
    entry.operation0 = ThresholdOperation((first,))
    entry.p1 = 1 - entry.p0
    shares = tuple((rest / rest.sum()).tolist())
    entry.operation1 = ThresholdOperation(tuple(others), shares) if others else entry.operation0
    return entry
