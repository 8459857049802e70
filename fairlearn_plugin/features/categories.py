"""Which values of a column are kept as categories, and which later values match them."""

import re
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal

import numpy as np

from ..counts.arrays import Ints
from ..text.spelling import fold, label_key

MAX_CATEGORIES = 1_000
# A value that fewer rows share may be one person's, such as a name, and must not be stored.
SHARED_BY = 10
_NUMERAL = re.compile(r"[+-]?(\d{1,50}(\.\d{0,50})?|\.\d{1,50})")


def shared_values(rows: Mapping[str, int]) -> list[str]:
    """The values that many rows share, sorted. Among a handful of rows and values, few are many."""
    least = np.clip(max(len(rows) - 1, sum(rows.values()) / 50), 2, SHARED_BY)
    commonest = Counter(rows).most_common(MAX_CATEGORIES)
    return sorted(text for text, count in commonest if count >= least)


def count_texts(codes: Ints, texts: list[str]) -> Counter[str]:
    rows: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes, minlength=len(texts)).tolist(), strict=True):
        rows[text] += count
    return +rows


def match(texts: list[str], categories: list[str], counts: Ints | None) -> Ints:
    """Each text's code, by the closest spelling that matches and then by the commonest.

    A text that matches no category has the next code.
    """
    other = len(categories)
    exact = {text: code for code, text in enumerate(categories)}
    codes = np.array([exact.get(text, other) for text in texts])
    unmatched = np.flatnonzero(codes == other).tolist()
    for spell in (str.strip, _plain_spelling):
        if not (unmatched := [at for at in unmatched if codes[at] == other]):
            break
        rarest_first = range(other) if counts is None else np.argsort(counts[:-1], kind="stable")
        known = {spell(categories[code]): code for code in rarest_first}
        codes[unmatched] = [known.get(spell(texts[at]), other) for at in unmatched]
    return codes


def _plain_spelling(text: str) -> str:
    plain = fold(text)
    return str(Decimal(plain).as_integer_ratio()) if _NUMERAL.fullmatch(plain) else label_key(text)
