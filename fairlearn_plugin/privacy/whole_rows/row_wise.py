"""Which fitted models are known to score each row of a batch without regard to the others.

No trial can show that, since a model may heed its batch only on rows that were not tried.
"""

from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_array

from ...features.shift import Spread
from ...preprocessing import TableEncoder
from ..provenance import parts_of

_SCIKIT_LEARN = (
    "_loss calibration compose discriminant_analysis dummy ensemble feature_selection frozen "
    "isotonic linear_model metrics model_selection multiclass naive_bayes neighbors neural_network "
    "pipeline preprocessing svm tree utils"
)
_DATA = "builtins collections ctypes functools inspect numpy pandas scipy.interpolate scipy.sparse"
_PACKAGES = tuple(
    f"{name}."
    for name in (
        *(f"sklearn.{package}" for package in _SCIKIT_LEARN.split()),
        *_DATA.split(),
        *("_loss", "lightgbm", "xgboost"),
    )
)
# Their packages also hold steps that iterate until a whole batch has converged, such as NMF.
_CLASSES = (PCA, TruncatedSVD, SimpleImputer, MissingIndicator, TableEncoder, Spread)


def is_row_wise(model: Any) -> bool:
    return all(map(_is_known, parts_of(model)))


def _is_known(part: Any) -> bool:
    if type(part) is FunctionTransformer:
        function = part.func.func if isinstance(part.func, partial) else part.func
        is_by_cell = isinstance(function, np.ufunc) and not function.signature
        return is_by_cell or function in (None, check_array)  # Histogram boosting holds the latter.
    origin = part if isinstance(part, FunctionType) else type(part)
    return origin in _CLASSES or f"{origin.__module__}.".startswith(_PACKAGES)
