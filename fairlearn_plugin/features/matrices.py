"""Scale the columns of a matrix, which may be sparse."""

from typing import Any

import numpy as np
from scipy import sparse

from ..counts.arrays import Floats
from .containers import sample_rows

# A matrix with more zeros than this is multiplied faster in sparse form.
_MOSTLY_ZEROS = 0.7


def column_scales(matrix: Any) -> tuple[Floats, Floats]:
    """The centre of each column that is mostly filled, and the size of what is then left.

    Scaling an indicator by its standard deviation would lift the penalty from rare categories.
    """
    n_rows = matrix.shape[0]
    gaps = _column_sums(matrix != matrix) if sparse.issparse(matrix) else 0
    filled = _column_sums(matrix != 0) - gaps
    means = _column_sums(without_gaps(matrix)) / np.maximum(n_rows - gaps, 1)
    centres = np.where(2 * filled > n_rows, means, 0)
    left = _centred(matrix, centres)
    is_sparse = sparse.issparse(matrix)
    squares = _column_sums(left * left) if is_sparse else np.einsum("ij,ij->j", left, left)
    sizes = np.sqrt(squares / np.where(centres, n_rows, filled.clip(1)))
    # What remains of a constant column is rounding error.
    return centres, np.where(sizes > 1e-9 * np.abs(centres), sizes, 1 + np.abs(centres))


def standardised(matrix: Any, centres: Floats, scales: Floats) -> Any:
    """A gap in a sparse matrix takes its column's centre."""
    centred = _centred(matrix, centres)
    if sparse.issparse(matrix):
        return without_gaps(centred * (1 / scales))
    return np.multiply(centred, 1 / scales, out=centred)


def _centred(matrix: Any, centres: Floats) -> Any:
    if not sparse.issparse(matrix):
        return matrix - centres
    shift = sparse.csr_array(np.ones((matrix.shape[0], 1))) @ sparse.csr_array(centres[None])
    return without_gaps(sparse.csr_array(matrix) - shift)


def in_faster_form(matrix: Any) -> Any:
    is_full = not sparse.issparse(matrix) and (sample_rows(matrix) == 0).mean() <= _MOSTLY_ZEROS
    return matrix if is_full else sparse.csr_array(matrix)


def without_gaps(X: Any) -> Any:
    """Gaps count as 0. They come only in sparse X, where boosters read them in the same way."""
    if not sparse.issparse(X):
        return np.asarray(X, dtype=float)
    matrix = X.tocsr().astype(float, copy=False)
    if not np.isfinite(matrix.data).all():
        matrix = matrix.copy()
        matrix.data[~np.isfinite(matrix.data)] = 0
    return matrix


def _column_sums(matrix: Any) -> Floats:
    return np.asarray(matrix.sum(axis=0)).ravel()
