"""Each category's mean label, which lets trees use a column of many categories."""

from typing import Any

import numpy as np
import pandas as pd

from ..counts.arrays import Floats, Ints

# Beyond this many, categories with only a few rows are common, and trees cannot learn those.
MANY_CATEGORIES = 50
_MAX_CLASSES, _N_FOLDS = 10, 5


def target_columns(y: Any) -> Floats:
    """Indicators of the commonest classes; for two classes, one says it all."""
    labels, classes = pd.factorize(np.asarray(y).reshape(len(y), -1)[:, 0])
    commonest = np.argsort(-np.bincount(labels), kind="stable")
    return (labels[:, None] == commonest[: 1 if len(classes) == 2 else _MAX_CLASSES]).astype(float)


def target_means(codes: Ints, targets: Floats, n_codes: int) -> Floats:
    """Each code's mean, as if it had one more row at the overall mean."""
    sums = np.column_stack([np.bincount(codes, target, n_codes) for target in targets.T])
    return (sums + targets.mean(axis=0)) / (np.bincount(codes, minlength=n_codes)[:, None] + 1)


def held_out_means(codes: Ints, targets: Floats) -> Floats:
    """A mean that included the row's own label would teach the model to trust it too much."""
    fold = np.random.default_rng(0).permutation(len(codes)) % _N_FOLDS
    means, n_codes = np.empty_like(targets), int(codes.max()) + 1
    for test in (fold == at for at in range(_N_FOLDS)):
        means[test] = target_means(codes[~test], targets[~test], n_codes)[codes[test]]
    return means
