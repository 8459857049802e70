"""Show users' text as text."""

import unicodedata

_UNPRINTABLE_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}
# Emoji, Persian and Indic scripts are spelled with these.
_JOINERS = "\u200c\u200d"


def printable(text: str) -> str:
    """Write out as escapes the characters that a terminal would obey instead of showing."""
    return text if text.isprintable() else "".join(map(_escaped, text))


def _escaped(character: str) -> str:
    if unicodedata.category(character) in _UNPRINTABLE_CATEGORIES and character not in _JOINERS:
        return character.encode("unicode_escape").decode()
    return character
