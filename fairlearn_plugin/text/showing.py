"""Show users' text as text."""

import re
import unicodedata

_UNPRINTABLE_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}
# Emoji, Persian and Indic scripts are spelled with these.
_JOINERS = "\u200c\u200d"
_ESCAPE = re.compile(r"\\\\|\\u(200[cd])")


def printable(text: str) -> str:
    """Write out as escapes the characters that a terminal would obey instead of showing."""
    return text if text.isprintable() else "".join(map(_escaped, text))


def with_joiners(message: str) -> str:
    """Give back to a message the joiners that `repr` wrote out as escapes."""
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else found[0], message)


def _escaped(character: str) -> str:
    if unicodedata.category(character) in _UNPRINTABLE_CATEGORIES and character not in _JOINERS:
        return character.encode("unicode_escape").decode()
    return character
