"""From a rule's scores to decisions: by the rule, for a fixed number of places, and why."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..rules.arrays import Bools, Floats, check_count
from ..rules.diagnostics import MANY_LOTS, share_by_lot, warn
from ..rules.rule import Rule
from .lots import draw_decisions, keyed_lots, read_keys, read_seed
from .scorer import Views, mean_chance

EXPLANATION = ("risk", "adjustment", "cutoff", "chance")
# Equal rows can get scores that differ beyond this digit, by their place in a matrix product.
_TIED_DIGITS = 12
# A share is near the fitted one within this part of it, plus two standard errors of the batch.
_NEAR = 0.1


def mean_score(rule: Rule, views: Views) -> Floats:
    """The score s(x) for the positive label, over the draw of a fold and of a threshold."""
    return np.sum([weight * rule.mean_score(view) for weight, view in views], axis=0)


def decide(chance: Floats, randomized: bool, random_state: Any, keys: Any) -> np.ndarray:
    """Each row's code."""
    if randomized:
        return draw_decisions(chance, random_state, keys)
    if keys is not None:  # Bad keys must not wait for the day when a refit is a mixture.
        read_keys(keys, len(chance))
        read_seed(random_state)
    return chance > 0.5 if chance.ndim == 1 else chance.argmax(axis=1)


def _require_two_classes(rule: Rule, method: str) -> None:
    if len(rule.labels) > 2:
        raise ValueError(
            f"{method} is about the positive label, and this model has {len(rule.labels)} classes; "
            "decision_function gives each class's score."
        )


def select_top(rule: Rule, views: Views, k: Any, keys: Any) -> Bools:
    """The `k` rows with the highest score."""
    _require_two_classes(rule, "predict_top")
    score = mean_score(rule, views)
    n_rows = len(score)
    if check_count(k, "k", 0) > n_rows:
        raise ValueError(f"k is {k}, but X has only {n_rows} rows; ask for no more than that.")
    # Files are often sorted by group, so ties must not go to the first rows.
    ties = [np.random.RandomState(0).permutation(n_rows)]
    lots = [] if keys is None else [keyed_lots(read_keys(keys, n_rows))]
    order = np.lexsort([*ties, *lots, -score.round(_TIED_DIGITS)])
    warn(_ranking_concerns(rule, mean_chance(rule, views), k / n_rows))
    selected = np.zeros(n_rows, bool)
    selected[order[:k]] = True
    return selected


def _ranking_concerns(rule: Rule, chance: Floats, asked: float) -> Iterator[str]:
    table = np.array(rule.table)
    # A rule saved by version 0.1 has no table, so these rows stand in for the tuning rows.
    fitted = table[..., 1].sum() / table.sum() if table.size else chance.mean()
    noise = 2 * np.sqrt(max(fitted * (1 - fitted), 0) / len(chance))
    if abs(asked - fitted) > _NEAR * min(fitted, 1 - fitted) + noise + 1e-9:
        yield (
            f"This selects {asked:.1%} of the rows, but the rule was fitted to select "
            f"{fitted:.1%}, and its ranking is fair only near that share. Fit with "
            f'Limit("selection_rate", at_least={0.95 * asked:.3g}, at_most={asked:.3g}) among '
            "the constraints."
        )
    if (share := share_by_lot(chance)) > MANY_LOTS:
        yield (
            f"The rule meets its bound by drawing lots for {share:.1%} of these rows. Ranking "
            "draws none, so it may not keep the bound. Fit with randomized=False, or use predict."
        )


def explain_rule(rule: Rule, views: Views, X: Any) -> pd.DataFrame:
    _require_two_classes(rule, "explain")
    risk = np.sum([weight * view.outcome for weight, view in views], axis=0)
    cutoff, score = rule.cutoffs(views[0][1]), mean_score(rule, views)
    adjustment = score - risk + cutoff
    # A tie is decided 0, so rounding must not lift it over the cutoff.
    is_lifted = (score <= 0) & (risk + adjustment > cutoff)
    adjustment[is_lifted] -= 4 * np.spacing(1 + np.abs(cutoff[is_lifted]))
    return explanation(X, risk, adjustment, cutoff, mean_chance(rule, views))


def explanation(X: Any, *columns: Any) -> pd.DataFrame:
    index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
    return pd.DataFrame(dict(zip(EXPLANATION, columns, strict=True)), index)
