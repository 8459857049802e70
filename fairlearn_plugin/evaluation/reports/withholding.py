"""A page is passed around, so it shows nothing of what became of a handful of people."""

import numpy as np

from ...counts.arrays import Bools, Floats
from ...counts.rates import Rate
from ...policy.bounds import ROUNDING
from ..tally import Columns, Tally

LEAST_SHOWN = 10
HIDDEN = "hidden"
NOTE = (
    f"Figures that rest on fewer than {LEAST_SHOWN} people are hidden, so that nobody's outcome "
    "can be read from them. Where subtraction would give them away, those people are also left out "
    "of the larger groups' figures. They do count in the verdict."
)


def are_few(rows: Floats) -> Bools:
    return (rows > 0) & (rows < LEAST_SHOWN)


def shareable(tally: Tally, by: Columns, rate: Rate) -> Tally:
    """By these columns, less the people of small cells, unless a group has enough of them."""
    is_small = are_few(rate.size(tally.table))
    small = tally.only(is_small).by(by)
    return tally.by(by).less(small.only(are_few(rate.size(small.table))))


def without_few(tally: Tally, by: Columns) -> Tally:
    """As `shareable` for shares of everyone, and without the groups that this leaves empty."""
    shown = shareable(tally, by, Rate("selection_rate", 0, len(tally.labels)))
    return shown.keeping(np.flatnonzero(shown.rows > ROUNDING))
