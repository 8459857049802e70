"""The one place that imports diffprivlib.

diffprivlib 0.6.6 imports names that scikit-learn 1.9 and 1.10 dropped, for models that we never
use. They are lent for the length of the import. The import also adds a warnings filter that
joblib's workers cannot unpickle without those names, so the filters are put back too.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from sklearn.tree import _tree  # noqa: PLC2701
from sklearn.utils import extmath

_DROPPED_NAMES = (
    (_tree, "DOUBLE", np.float64),
    (_tree, "DTYPE", np.float32),
    (extmath, "stable_cumsum", np.cumsum),
)


@contextmanager
def _lent_names() -> Iterator[None]:
    lent = [entry for entry in _DROPPED_NAMES if not hasattr(*entry[:2])]
    for module, name, value in lent:
        setattr(module, name, value)
    try:
        with warnings.catch_warnings():
            yield
    finally:
        for module, name, _ in lent:
            delattr(module, name)


with _lent_names():
    from diffprivlib.accountant import BudgetAccountant
    from diffprivlib.mechanisms import (
        Binary,
        Exponential,
        ExponentialCategorical,
        Geometric,
        Laplace,
        Vector,
    )
    from diffprivlib.utils import BudgetError

__all__ = [
    "Binary",
    "BudgetAccountant",
    "BudgetError",
    "Exponential",
    "ExponentialCategorical",
    "Geometric",
    "Laplace",
    "Vector",
]
