"""The warnings of a fit, with remedies that the command line offers in place of Python's."""

import re

# Each pattern is a phrase of one of the library's warnings.
_REWORDINGS = {
    r"Pass keys to predict to give each person one answer, .* and loses the bound\.": (
        "Pass --key to predict to give each person one answer, or fit with a looser bound."
    ),
    r"leave them out with min_rows, as in Parity\(\.\.\., min_rows=50\)": (
        "leave them out with min_rows = 50 in a --policy file"
    ),
    r"add NoHarm\(('\w+'), by=(.*)\) to the constraints": (
        r"add a [[no_harm]] with metric = \1 and by = \2 to a --policy file"
    ),
    r"add NoHarm\(('\w+')\) to the constraints": (
        r"add a [[no_harm]] with metric = \1 to a --policy file"
    ),
    r"use aware=True, or improve the features or the group model": (
        "use --aware, or improve the features"
    ),
    r"'balanced_accuracy_score' suits": "--objective balanced_accuracy_score suits",
    r"min_ratio=(\S+) is met for": r"A ratio of \1 is met for",
    r"Pass it as pos_label": "Pass it as --positive",
    r"epsilon and the group sizes are": "--epsilon and the group sizes are",
    r"([Rr]aise) epsilon": r"\1 --epsilon",
}


def with_flags(text: str) -> str:
    for pattern, replacement in _REWORDINGS.items():
        text = re.sub(pattern, replacement, text)
    return text
