"""Which groups an audit's verdict turns on, and its reason in words."""

from dataclasses import replace

import numpy as np

from ...counts.arrays import Ints
from ...measure.intervals import Shares, widest_pair
from ..measurements import OUTSIDE, UNDECIDED, WITHIN, Measurement, measure_groups
from ..reports.withholding import LEAST_SHOWN, are_few
from ..reports.wording import finding, listed, subject
from ..tally import Tally


def rests_on_few(check: Measurement, tally: Tally) -> bool:
    grouped = tally.by(check.by)
    return bool(are_few(grouped.shares(check.rate).rows[check.judged(grouped)]).any())


def reason(check: Measurement, tally: Tally, confidence: float, to_share: bool = False) -> str:
    """The highest and the lowest rate may be those of a handful of people, which prove nothing."""
    grouped, miss, what = tally.by(check.by), 1 - confidence, subject(check, tally.names)
    if check.is_blocked or np.isnan(check.reached):
        return finding(check, tally.names)
    shares, kept = grouped.shares(check.rate), check.judged(grouped)
    deciding = kept[_deciding(check, shares.take(kept), miss)]
    few = deciding[are_few(shares.rows[deciding])]
    if len(few) and (to_share or check.verdict == UNDECIDED):
        who = listed([grouped.groups[at] for at in np.sort(few)])
        return f"the {what} turns on {who}, with fewer than {LEAST_SHOWN} people to count"
    if not check.by or check.figure == "excess":
        return finding(check, tally.names)
    names, own = [grouped.groups[at] for at in deciding], check
    if len(deciding) < len(kept) or check.empty:
        others = tuple(name for name in grouped.groups if name not in names)
        n_rivals = len(kept) * (len(kept) - 1) / 2 if check.is_parity else len(kept)
        own = measure_groups(replace(check, exempt=others), grouped, miss / n_rivals, miss)
    is_hidden = to_share and rests_on_few(check, tally)
    is_extreme = not is_hidden and bool(np.isclose(own.reached, check.reached))
    if is_extreme and not check.empty:
        own = check
    return finding(own, tally.names, names, is_extreme)


def _deciding(check: Measurement, shares: Shares, miss: float) -> Ints:
    """Those surest to break the bound, or in doubt those that might break it most; lower first."""
    if check.figure == "excess":
        return np.arange(len(shares.rows))
    if check.is_parity:
        pair = np.argsort(shares.rate, kind="stable")[[0, -1]]
        if check.verdict != WITHIN:
            pair = widest_pair(shares, check.figure == "ratio", check.verdict == OUTSIDE, miss)
        return pair[np.argsort(shares.rate[pair], kind="stable")]
    sign = -1 if check.is_floor else 1
    ends = {WITHIN: shares.rate, OUTSIDE: shares.limit(-sign, miss)}
    return np.argmax(sign * ends.get(check.verdict, shares.limit(sign, miss)), keepdims=True)
