"""When two pieces of text are one name or label, and when they mean yes, no or "missing"."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from itertools import permutations, product
from typing import Any

from .showing import printable

# Nobody names a category like this.
ALWAYS_MISSING = frozenset({
    "", "?", "<na>", "\\n", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!",
    "#null!",
})  # fmt: skip
# Among text these may be real: NA is North America or Namibia, None a religion.
MISSING_WORDS = frozenset({"na", "n/a", "n.a", "n.a.", "nan", "nat", "null", "none"})
MISSING_AMONG_NUMBERS = (
    ALWAYS_MISSING | MISSING_WORDS | {".", "..", "-", "--", "–", "—", "missing", "unknown"}
)

_COLOUR_CODE_OR_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
# Three zeros are left alone: 1,000 may be a thousand.
_WHOLE_NUMBER = re.compile(r"(?:\+|(-))?(\d+)(?:[.,](?:0{1,2}|0{4,}))?")
YES = ("yes", "y", "true", "t", "1", "ja", "wahr", "oui", "vrai", "sí", "si")
NO = ("no", "n", "false", "f", "0", "nein", "falsch", "non", "faux")
POSITIVE, NEGATIVE = ("positive", "pos", "+"), ("negative", "neg", "-")
# Positive first. Pairs such as good/bad and 1/2 are absent because data sets use them both ways.
_CONVENTIONS = [
    ("1", "0"), ("1", "-1"), ("t", "f"), ("y", "n"), (">50k", "<=50k"),
    *product(POSITIVE, NEGATIVE), *(pair for pair in product(YES, NO) if max(map(len, pair)) > 1),
]  # fmt: skip
_SYNONYMS = [
    {"male", "males", "man", "men"},
    {"female", "females", "woman", "women"},
    {"yes", "true"},
    {"no", "false"},
]
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d])[ ._/-]+(?=[^\W\d])")
# A slip of the finger is rare beside the word that was meant; "Iran" and "Iraq" need not be.
_ROWS_FOR_EACH_SLIP = 20
# Shorter words, as in "type A" and "type B", differ by one letter on purpose.
_SHORTEST_MISTYPED = 4

Pair = tuple[str, str]


def tidy(text: str) -> str:
    """The text as it is shown: single spaces, composed accents and no control characters."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _COLOUR_CODE_OR_INVISIBLE.sub("", text))
    return printable(" ".join(text.split()))


def fold(text: str) -> str:
    """The text as it is compared: tidy, and alike in letter case and character width."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def label_key(text: str) -> str:
    """As `fold`, and also equal for `>50K` and `>50K.`, and for `1`, `+1` and `1.0`."""
    folded = fold(text)
    return plain_integer(folded.rstrip(". ") or folded)


def plain_integer(text: str) -> str:
    match = _WHOLE_NUMBER.fullmatch(text)
    return (match[1] or "") + match[2] if match else text


def conventional_pair(labels: list[Any]) -> tuple[Any, Any] | None:
    """One or two labels as (positive, negative), if custom says which is which."""
    by_key = {label_key(str(label)): label for label in labels}
    for positive, negative in _CONVENTIONS:
        if len(by_key) == len(labels) and by_key.keys() <= {positive, negative}:
            return by_key.get(positive, positive), by_key.get(negative, negative)
    return None


def two_spellings(counts: Mapping[Any, int], *, or_alike: bool = True) -> tuple[Any, Any] | None:
    """Two labels that read the same, or are likely duplicates, given each label's rows."""
    by_key: dict[str, Any] = {}
    for label in counts:
        if by_key.setdefault(label_key(str(label)), label) is not label:
            return by_key[label_key(str(label))], label
    words = {key: counts[label] for key, label in by_key.items() if isinstance(label, str)}
    pairs = likely_duplicates(words) if or_alike else []
    return (by_key[pairs[0][0]], by_key[pairs[0][1]]) if pairs else None


def likely_duplicates(counts: Mapping[str, int]) -> list[Pair]:
    """Pairs of keys, given each key's rows, that are hardly ever two groups."""
    return _once_each(
        (one, other)
        for one, other in permutations(counts, 2)
        if _is_other_form(one, other)
        or (_is_rare(counts[one], counts[other]) and _is_slip(one, other))
    )


def possible_duplicates(counts: Mapping[str, int]) -> list[Pair]:
    """Pairs that may well be two groups, such as Niger and Nigeria."""
    return _once_each(
        (one, other)
        for one, other in permutations(counts, 2)
        if _is_slip(one, other) or (_is_word(one, 3) and other.startswith(one))
    )


def _once_each(pairs: Iterator[Pair]) -> list[Pair]:
    return list({frozenset(pair): pair for pair in pairs}.values())


def _is_other_form(short: str, long: str) -> bool:
    if any({short, long} <= words for words in _SYNONYMS) or _bare(short) == _bare(long):
        return True
    words = _BETWEEN_WORDS.split(long)
    initials = "".join(word[:1] for word in words)
    # Beside M and F, "missing" is not what M stands for.
    return long not in MISSING_AMONG_NUMBERS and _is_word(words[0], 3) and _bare(short) == initials


def _bare(key: str) -> str:
    """Without accents, or anything between words."""
    letters = unicodedata.normalize("NFD", _BETWEEN_WORDS.sub("", key))
    return re.sub("[\u0300-\u036f]", "", letters)


def _is_word(text: str, shortest: int) -> bool:
    return len(text) >= shortest and text.isalpha()


def _is_rare(rows: int, other_rows: int) -> bool:
    return rows == 1 < other_rows or rows * _ROWS_FOR_EACH_SLIP <= other_rows


def _is_slip(typed: str, meant: str) -> bool:
    """One letter of one word is added, lost, changed or swapped with the next."""
    typed_words, meant_words = map(_BETWEEN_WORDS.split, (typed, meant))
    if len(typed_words) != len(meant_words):
        return False
    differing = [pair for pair in zip(typed_words, meant_words, strict=True) if pair[0] != pair[1]]
    if len(differing) != 1 or not _is_word(differing[0][1], _SHORTEST_MISTYPED):
        return False
    one, other = differing[0]
    while one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    is_swap = one == other[1::-1] + other[2:]
    return is_swap or one[1:] == other[1:] or one[1:] == other or one == other[1:]
