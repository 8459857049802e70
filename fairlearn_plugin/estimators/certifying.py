"""`confidence=`: learn on half the rows, and certify a rule on the other half."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..exceptions import CertificationError
from ..rules.arrays import Floats
from ..rules.bounds import Bound, largest_gap
from ..rules.certification import Certificate, certifies, growth_needed
from ..rules.solver import NoDeterministicRuleError
from ..rules.tally import CountedTally
from .copies import find_copies
from .learning import Training
from .routing import splitter_keywords
from .rows import Rows
from .scoring import mean_chance
from .tuning import Tuned, Tuning

_N_RULES = 21
# `growth_needed` lets nine runs in ten certify, and whoever gathers more rows tries only once. For
# 99 in 100 the noise gets 2.6 deviations in place of 1.6, beside a margin of about 1.6: so
# (4.2 / 3.2)² times the rows.
_FOR_ONE_RETRY = 1.7


def check_certifiable(rows: Rows, has_strata: bool, cv: Any) -> None:
    if splitter_keywords(cv, rows.fit_params):
        raise ValueError(
            "confidence needs independent rows, and rows that share one of the splitter's groups "
            "are not; keep one row of each and drop groups, or drop confidence."
        )
    if rows.weights is not None or has_strata:
        raise ValueError(
            "confidence does not cover sample_weight or control_features, since its argument "
            "needs equally weighted i.i.d. rows and whole groups; drop them or drop confidence."
        )


def certificate_concerns(rows: Rows) -> Iterator[str]:
    """Not an error, since independent draws from a small population repeat in the same way."""
    if find_copies(rows) is not None:
        yield (
            "X has copied rows. The certificate counts each as an independent person, so it does "
            "not hold if they come from oversampling; fit on the original rows."
        )


def certify(
    training: Training, rows: Rows, bound: Bound, confidence: float
) -> tuple[Tuning, Tuned]:
    """Test rules from the tightest to the loosest, and keep the last before the first failure."""
    n_groups = len(training.layout.groups)
    # The split must not look at the rows, or the held-out half would not be i.i.d.
    fitting, held_out = map(rows.take, np.array_split(training.rng.permutation(len(rows)), 2))
    fitting_tally, tally = (
        CountedTally(training.settings.criterion, half.cells, n_groups, half.positive)
        for half in (fitting, held_out)
    )
    counts = tally.mass.reshape(-1, n_groups)
    rates = np.full(counts.shape, 0.5)
    if not (counts.all() and fitting_tally.mass.all() and 0 < fitting_tally.positive_share < 1):
        raise _refusal(len(rows), rates, counts, bound, confidence)

    tuning = training.learn(fitting)
    groups = held_out.cells if training.settings.aware else None
    scoring, certified = None, None
    for tuned in _tightest_first(tuning, bound, training.settings.randomized):
        if tuned.scoring is not scoring:
            scoring, scored = tuned.scoring, tuned.scoring.probabilities(held_out.X, groups)
        rates = tally.measure(mean_chance(tuned.rule, scored))[2].reshape(counts.shape)
        if not certifies(rates, counts, bound, confidence):
            break
        value, kind = (bound.slack, "tol") if bound.ratio == 1 else (bound.ratio, "min_ratio")
        certificate = Certificate(value, kind, confidence, len(held_out), largest_gap(rates))
        certified = replace(tuned, attributes={"certificate_": certificate})
    if certified is None:
        raise _refusal(len(rows), rates, counts, bound, confidence)
    return tuning, certified


def _tightest_first(tuning: Tuning, bound: Bound, randomized: bool | str) -> Iterator[Tuned]:
    """The order, and which rules are left out, depend on the fitting half alone."""
    for room in np.linspace(0, 1, _N_RULES):
        try:
            tuned = tuning.choose(bound.scaled(float(room)), randomized)
        except NoDeterministicRuleError:
            continue
        # A rule that treats everyone alike is fair on any population, and of no use.
        if np.ptp(tuned.rule.chance(tuning.problem.probabilities)) > 0:
            yield tuned


def _refusal(
    n_rows: int, rates: Floats, counts: Floats, bound: Bound, confidence: float
) -> CertificationError:
    # A rate near 0 or 1 on a handful of rows is chance, and would promise too little noise.
    rates = (rates * counts + 2) / (counts + 4)
    growth = _FOR_ONE_RETRY * growth_needed(rates, counts, bound, confidence)
    needed = int(float(f"{n_rows * growth:.2g}"))
    return CertificationError(
        f"{n_rows} rows cannot certify a useful rule with {bound} at confidence={confidence:g}; "
        f"about {needed} rows would, if the model is informative. Add rows, loosen the bound, "
        "lower confidence or merge small groups.",
        needed,
    )
