"""Drawing lots: afresh, from a seed, or from each person's key."""

import hashlib
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from ..counts.arrays import Floats, Ints
from ..counts.keys import bad_keys, read_keys
from ..exceptions import FairnessWarning, warn_user
from ..fit.row_lots import drawn_codes

# Keys are too few if, in a large batch, a few of them each stand for a crowd, and their lots could
# move a rate by a standard error of this much. One person may well have dozens of rows.
_LARGE_BATCH, _FEW_KEYS, _CROWD, _RATE_ERROR = 200, 60, 50, 0.003


def draw_decisions(chances: Floats, random_state: Any, keys: Any = None) -> Ints:
    lots = _lots(len(chances), random_state, keys)
    if keys is not None:
        require_enough_keys(lots, chances.max(axis=1))
    return drawn_codes(chances, lots)


def require_enough_keys(lots: Floats, chance: Floats) -> None:
    """Rows with one key share one lot, so a few keys would decide whole crowds at a stroke."""
    if len(lots) < _LARGE_BATCH:
        return
    codes, distinct = pd.factorize(lots)
    stakes = np.bincount(codes, np.sqrt((chance * (1 - chance)).clip(0)))
    if np.linalg.norm(stakes) < _RATE_ERROR * len(lots):
        return
    n_keys = stakes.sum() ** 2 / (stakes @ stakes)
    are_copies = len(pd.unique(lots + 1j * chance)) == len(distinct)
    if n_keys < min(_FEW_KEYS, len(lots) / _CROWD) and not are_copies:
        raise bad_keys(
            f"{len(distinct):,} different values for {len(lots):,} rows, and rows with "
            "one key share one lot, so the rates would not hold. Pass a key that identifies each "
            "person, such as a customer number."
        )


def _lots(n_rows: int, random_state: Any, keys: Any) -> Floats:
    if keys is not None:
        return keyed_lots(read_keys(keys, n_rows), random_state)
    if isinstance(random_state, Integral) and n_rows == 1:
        warn_user(
            "An integer random_state gives every single row the same draw, which breaks the "
            "bound; pass keys, one for each person, or one numpy Generator for all calls.",
            FairnessWarning,
        )
    is_generator = isinstance(random_state, np.random.Generator)
    rng = random_state if is_generator else check_random_state(random_state)
    return rng.random(n_rows)


def keyed_lots(keys: list[str], random_state: Any = None) -> Floats:
    """The first 53 bits of SHA-256 of "<seed>:<key>" in UTF-8, as a fraction.

    People's decisions rest on this, so it can never change.
    """
    seed = read_seed(random_state)
    texts = (f"{seed}:{key}".encode(errors="surrogatepass") for key in keys)
    digests = b"".join(hashlib.sha256(text).digest()[:8] for text in texts)
    return (np.frombuffer(digests, ">u8") >> 11) / 2.0**53


def read_seed(random_state: Any) -> int:
    if random_state is not None and not isinstance(random_state, Integral):
        raise ValueError(
            "With keys, random_state must be an integer or None, since a generator would give "
            f"one person different answers; got {type(random_state).__name__}."
        )
    return int(random_state or 0)
