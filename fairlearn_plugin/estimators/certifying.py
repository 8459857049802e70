"""`confidence=`: learn on half the rows, and certify a rule on the other half."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..exceptions import CertificationError, InfeasibleError
from ..rules.arrays import Floats
from ..rules.bounds import largest_gap
from ..rules.certification import Certificate, certifies, growth_needed
from ..rules.counts import TrueCounts
from ..rules.policy import Aim
from .copies import find_copies
from .evidence import Evidence, score
from .learning import learn
from .routing import splitter_keywords
from .rows import Inputs, Rows
from .scorer import mean_chance
from .settings import Settings
from .solving import Solution, find_rule, with_concerns

_N_RULES = 21
# Not an error, since independent draws from a small population repeat in the same way.
_COPIES = (
    "X has copied rows. The certificate counts each as an independent person, so it does not hold "
    "if they come from oversampling; fit on the original rows."
)


def evidence_from_half(rows: Rows, inputs: Inputs, settings: Settings) -> Evidence:
    _check_certifiable(rows, bool(inputs.layout.strata), settings.cv)
    # The split must not look at the rows, or the held-out half would not be i.i.d.
    fitting, held_out = map(rows.take, np.array_split(settings.rng.permutation(len(rows)), 2))
    fitting_counts, counts = (
        TrueCounts(half.cells, inputs.layout.n_cells, half.positive) for half in (fitting, held_out)
    )
    sizes, fitting_sizes = (
        each.sizes(settings.aim.parities[0].rates) for each in (counts, fitting_counts)
    )
    if not (sizes.all() and fitting_sizes.all() and fitting_counts.label_shares.all()):
        raise _refusal(len(rows), np.full(sizes.shape, 0.5), sizes, settings)
    evidence = score(learn(fitting, inputs, settings), fitting, inputs, settings)
    concerns = () if find_copies(rows) is None else (_COPIES,)
    return replace(evidence, held_out=held_out, concerns=concerns)


def _check_certifiable(rows: Rows, has_strata: bool, cv: Any) -> None:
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


def certify(evidence: Evidence, settings: Settings) -> Solution:
    """Test rules from the tightest to the loosest, and keep the last before the first failure."""
    aim, held_out, confidence = settings.aim, evidence.held_out, settings.confidence
    bound = aim.bound
    assert held_out is not None and bound is not None and confidence is not None
    counts = TrueCounts(held_out.cells, evidence.inputs.layout.n_cells, held_out.positive)
    groups, sizes = held_out.cells if settings.aware else None, counts.sizes(aim.parities[0].rates)
    scorer, certified, rates = None, None, np.full(sizes.shape, 0.5)
    for solution in _tightest_first(evidence, aim):
        if solution.scorer is not scorer:
            scorer, views = solution.scorer, solution.scorer.views_given(held_out.X, groups)
        table = counts.table(mean_chance(solution.rule, views))
        rates = np.array([rate.of(table[:-1]) for rate in aim.parities[0].rates])
        if not certifies(rates, sizes, bound, confidence):
            break
        value, kind = (bound.slack, "tol") if bound.ratio == 1 else (bound.ratio, "min_ratio")
        certificate = Certificate(value, kind, confidence, len(held_out), largest_gap(rates))
        certified = replace(solution, certificate=certificate)
    if certified is None:
        raise _refusal(evidence.inputs.n_rows, rates, sizes, settings)
    return with_concerns(certified, evidence, aim)


def _tightest_first(evidence: Evidence, aim: Aim) -> Iterator[Solution]:
    """The order, and which rules are left out, depend on the fitting half alone."""
    for room in np.linspace(0, 1, _N_RULES):
        try:
            solution = find_rule(evidence, aim.tightened(float(room)))
        except InfeasibleError:
            continue
        # A rule that treats everyone alike is fair on any population, and of no use.
        if np.ptp(solution.rule.chance(evidence.tuning.probabilities)) > 0:
            yield solution


def _refusal(n_rows: int, rates: Floats, sizes: Floats, settings: Settings) -> CertificationError:
    bound, confidence = settings.aim.bound, settings.confidence
    assert bound is not None and confidence is not None
    # A rate near 0 or 1 on a handful of rows is chance, and would promise too little noise.
    rates = (rates * sizes + 2) / (sizes + 4)
    growth = growth_needed(rates, sizes, bound, confidence)
    needed = int(float(f"{n_rows * growth:.2g}"))
    return CertificationError(
        f"{n_rows} rows cannot certify a useful rule with {bound} at confidence={confidence:g}; "
        f"about {needed} rows would, if the model is informative. Add rows, loosen the bound, "
        "lower confidence or merge small groups.",
        needed,
    )
