"""When two pieces of text are the same name or label, and when they mean "missing"."""

import re
import unicodedata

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
