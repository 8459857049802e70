"""Sum each row of X up in 64 bits, whatever container, dtype or order of columns it comes in.

Each value becomes 32 bits, and the digest is their sum, each times its column's own odd number.
People's decisions rest on this, so it can never change.
"""

import zlib
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..counts.arrays import Floats
from ..counts.groups import table_names
from .values import as_frame, is_plain_number

Digests = NDArray[np.uint64]

_MISSING = np.uint32(0x7FC00000)
# The values of one block stay in the processor's cache.
_BLOCK = 2**16
# Up to here, making an object of every cell is quicker than asking pandas for each column.
_FEW_CELLS = 200


def row_digests(
    X: Any, fitted: Sequence[Hashable] | None = None, left_out: Collection[int] = ()
) -> Digests | None:
    """None if only the estimator can read X. `left_out` has places among the columns of the fit.

    If those columns' names are `fitted`, any other column counts for nothing.
    """
    if (table := as_table(X)) is None:
        return None
    places = np.arange(table.shape[1])
    if fitted is not None and hasattr(X, "columns") and set(fitted) & set(table_names(X)):
        place_of = {name: at for at, name in enumerate(fitted)}
        places = np.array([place_of.get(name, -1) for name in table_names(X)])
    factors = (scrambled(places.astype(np.uint64), 0) | 1) * ~np.isin(places, [-1, *left_out])
    if sparse.issparse(table):
        bits = _bits(table.data).astype(np.uint64)
        return sparse.csr_array((bits, table.indices, table.indptr), table.shape) @ factors
    if table.size <= _FEW_CELLS:
        return _cell_bits(table.to_numpy(dtype=object).ravel()).reshape(table.shape) @ factors
    is_plain = np.array([*map(is_plain_number, table.dtypes)])
    plain = table if is_plain.all() else table.iloc[:, is_plain]
    digests = _of_numbers(plain.to_numpy(dtype=float), factors[is_plain])
    for at in np.flatnonzero(~is_plain):
        digests += _column_bits(table.iloc[:, at]) * factors[at : at + 1]
    return digests


def as_table(X: Any) -> Any:
    """A frame or a CSR array with one row for each of X, or None if X is nothing of the kind."""
    if sparse.issparse(X):
        return sparse.csr_array(X)
    try:
        if hasattr(X, "columns"):
            table = as_frame(X)
        else:
            values = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
            table = pd.DataFrame(values.reshape(len(values), -1), copy=False).infer_objects()
    except (TypeError, ValueError, RuntimeError):
        return None
    return table if table.shape[1] else None


def scrambled(digests: Digests, salt: int) -> Digests:
    """Numbers that look independent, for any two digests or salts. The mixing is SplitMix64's."""
    mixed = digests + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def _of_numbers(values: Floats, factors: Digests) -> Digests:
    step = max(_BLOCK // max(len(factors), 1), 256)
    blocks = (_bits(values[at : at + step]) for at in range(0, max(len(values), 1), step))
    return np.concatenate([np.einsum("ij,j->i", block, factors) for block in blocks])


def _bits(numbers: np.ndarray) -> NDArray[np.uint32]:
    """In single precision, which a model's input often has. Adding 0 makes -0 plain 0."""
    with np.errstate(over="ignore"):
        rounded = np.add(numbers, 0, dtype=np.float32, casting="unsafe")
    bits = rounded.view(np.uint32)
    bits[np.isnan(rounded)] = _MISSING
    return bits


def _column_bits(column: pd.Series) -> NDArray[np.uint32]:
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # cells that are lists or dicts
        return _cell_bits(column)
    return _cell_bits([*distinct.tolist(), None])[codes]


def _cell_bits(cells: Iterable[Any]) -> NDArray[np.uint32]:
    values = [*map(_number_or_text, cells)]
    bits = _bits(np.array([0.0 if isinstance(each, str) else each for each in values]))
    for at, value in enumerate(values):
        if isinstance(value, str):
            bits[at] = zlib.crc32(value.encode(errors="surrogatepass"))
    return bits


def _number_or_text(value: Any) -> float | str:
    """Text counts without its case and outer spaces, and as the number or date that it writes."""
    if pd.isna(value) is True:
        return np.nan
    if isinstance(value, Real | Decimal | np.bool_):
        return float(value)
    text = _spelled_out(value).strip().casefold().removesuffix(" 00:00:00")
    with suppress(ValueError):
        return float(text or "nan")
    return text


def _spelled_out(value: Any) -> str:
    if isinstance(value, Mapping | set):
        return str(sorted(map(str, value.items() if isinstance(value, Mapping) else value)))
    return str(value.tolist() if isinstance(value, np.ndarray) else value)
