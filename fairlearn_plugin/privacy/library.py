"""The one place that imports diffprivlib.

diffprivlib 0.6.6 imports two names that scikit-learn 1.9 dropped, for a forest that we never
use. They are lent for the length of the import. The import also adds a warnings filter that
joblib's workers cannot unpickle without those names, so the filters are put back too.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from sklearn.tree import _tree  # noqa: PLC2701


@contextmanager
def _lent_names() -> Iterator[None]:
    wanted = {"DOUBLE": np.float64, "DTYPE": np.float32}
    lent = [name for name in wanted if not hasattr(_tree, name)]
    for name in lent:
        setattr(_tree, name, wanted[name])
    try:
        with warnings.catch_warnings():
            yield
    finally:
        for name in lent:
            delattr(_tree, name)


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
