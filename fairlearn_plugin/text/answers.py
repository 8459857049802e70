"""The words for yes and no, and the pairs of labels in which custom names the positive one."""

from itertools import product
from typing import Any

from .spelling import label_key

YES = ("yes", "y", "true", "t", "1", "ja", "wahr", "oui", "vrai", "sí", "si")
NO = ("no", "n", "false", "f", "0", "nein", "falsch", "non", "faux")
POSITIVE, NEGATIVE = ("positive", "pos", "+"), ("negative", "neg", "-")
# Positive first. Pairs such as good/bad and 1/2 are absent because data sets use them both ways.
_CONVENTIONS = [
    ("1", "0"), ("1", "-1"), ("t", "f"), ("y", "n"), (">50k", "<=50k"),
    *product(POSITIVE, NEGATIVE), *(pair for pair in product(YES, NO) if max(map(len, pair)) > 1),
]  # fmt: skip


def conventional_pair(labels: list[Any]) -> tuple[Any, Any] | None:
    """One or two labels as (positive, negative), if custom says which is which."""
    by_key = {label_key(str(label)): label for label in labels}
    for positive, negative in _CONVENTIONS:
        if len(by_key) == len(labels) and by_key.keys() <= {positive, negative}:
            return by_key.get(positive, positive), by_key.get(negative, negative)
    return None
