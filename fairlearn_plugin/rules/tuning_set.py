"""The tuning rows as the solver sees them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..state import stored
from .arrays import Floats, Ints
from .cells import Layout
from .counts import Counts
from .probabilities import Event, Probabilities, decide, linear_score


@dataclass(frozen=True, eq=False)
class Candidate:
    """A deterministic rule, with its count table on the tuning rows."""

    coefficients: Floats
    table: Floats


@stored("tuning set")
@dataclass(frozen=True, eq=False)
class TuningSet:
    """Rules are built from the effects of `events` in `probabilities`, and judged by `counts`."""

    layout: Layout
    events: tuple[Event, ...]
    probabilities: Probabilities
    counts: Counts

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def effects(self) -> Floats:
        return self.probabilities.effects(self.events)

    @cached_property
    def expected_totals(self) -> Floats:
        """`counts.totals` as the models expect them."""
        labels = self.probabilities.by_label
        weighted = [self.counts.weighted(column) for column in labels.T]
        totals = np.zeros(self.counts.totals.shape)
        for label, cells in enumerate(self.probabilities.given):
            totals[: cells.shape[1], label] = weighted[label] @ cells
        totals[-1] = np.sum(weighted, axis=1) - totals.sum(axis=0)
        return totals

    @cached_property
    def in_standard_order(self) -> "TuningSet":
        """The rows shuffled by their own content, so that no search depends on their order."""
        rng = np.random.default_rng(0)
        rest = self.counts.lookup(rng.random(self.counts.totals.shape), slice(None))
        rest = self.counts.weighted(rest + 1).astype(np.float32)
        outcome = np.ascontiguousarray(self.probabilities.by_label[:, 1])
        key = _scrambled(outcome)
        order = np.argsort(key)
        if (np.diff(key[order]) == 0).any():
            details = self.effects @ rng.random(self.effects.shape[1])
            order = np.lexsort((rest, details.astype(np.float32), key))
        return self.take(order)

    def take(self, rows: Ints) -> "TuningSet":
        return replace(
            self, probabilities=self.probabilities.take(rows), counts=self.counts.take(rows)
        )

    def score(self, coefficients: Floats) -> Floats:
        return linear_score(coefficients, self.probabilities.outcome, self.effects)

    def evaluate(self, coefficients: Floats, score: Floats | None = None) -> Candidate:
        score = self.score(coefficients) if score is None else score
        return Candidate(coefficients, self.counts.table(decide(score)))

    def padded(self, terms: Floats) -> Floats:
        """The coefficients of a rule that has these first two, and no multipliers."""
        return np.concatenate([terms, np.zeros((self.effects.shape[1], *terms.shape[1:]))])

    @cached_property
    def constants(self) -> list[Candidate]:
        """For each decision, the rule that gives it to everyone."""
        totals, rules = self.counts.totals, []
        for chosen in np.eye(totals.shape[1]):
            cost = chosen[0] - chosen[1] if len(chosen) == 2 else -chosen
            terms = np.array([0 * cost, cost])
            rules.append(Candidate(self.padded(terms), totals[:, :, None] * chosen))
        return rules


def _scrambled(values: Floats) -> np.ndarray:
    """A one-to-one hash: multiplying by an odd number, 2**64 over the golden ratio, wraps round."""
    return values.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
