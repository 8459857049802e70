"""The programme of LinearPost (Xian and Zhao), written here from their paper. It is not their code.

Each row has a variable for each class: the chance that it is decided so. Each group's expected
share of a class must lie within `tol / 2` of a common centre. The prices of those bounds then
decide new rows.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from ..counts.arrays import Floats


def fit_offsets(
    scores: Floats, group_proba: Floats, tol: float, method: str = "highs-ipm"
) -> Floats:
    """By group and class. A row is decided by the largest of `scores - group_proba @ offsets`."""
    (n_rows, n_classes), shares = scores.shape, group_proba.mean(axis=0)
    # Sums over rows, and not means, keep the entries near 1 for the solver.
    rates = sparse.kron((group_proba / shares).T, sparse.eye(n_classes))
    centres = sparse.kron(np.ones((len(shares), 1)), sparse.eye(n_classes))
    distances = sparse.hstack([rates, -centres])
    one_each = sparse.kron(sparse.eye(n_rows), np.ones((1, n_classes)))
    result = linprog(
        np.r_[-scores.ravel(), np.zeros(n_classes)],
        A_ub=sparse.vstack([distances, -distances]),
        b_ub=np.full(2 * distances.shape[0], n_rows * tol / 2),
        A_eq=sparse.hstack([one_each, sparse.csr_array((n_rows, n_classes))]),
        b_eq=np.ones(n_rows),
        method=method,
    )
    if not result.success:
        raise RuntimeError(f"The row-by-row programme was not solved: {result.message}")
    above, below = -result.ineqlin.marginals.reshape(2, len(shares), n_classes)
    return (above - below) / shares[:, None]


def decide_with(offsets: Floats, scores: Floats, group_proba: Floats) -> Floats:
    """A column of 0 or 1 for each class."""
    return np.eye(scores.shape[1])[(scores - group_proba @ offsets).argmax(axis=1)]
