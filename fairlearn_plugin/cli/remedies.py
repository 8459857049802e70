"""The library's messages, with remedies that the command line offers in place of Python's."""

import re

from ..text.showing import with_joiners

# Each pattern is a phrase of one of the library's warnings, errors or summaries. None may match its
# own replacement, since a message can pass through twice.
_REWORDINGS = {
    r"Pass keys to predict to give each person one answer, .* loses the bound\.": (
        "Pass --key to predict to give each person one answer, or fit with --no-lots or a looser "
        "bound."
    ),
    r"use randomized='auto'": "leave out --no-lots",
    r"with min_rows, as in Parity\(\.\.\., min_rows=50\)|with Parity\(\.\.\., min_rows=50\)": (
        "with min_rows = 50 in a --policy file"
    ),
    r"add NoHarm\(('\w+'), by=(.*)\) to the constraints": (
        r"add a [[no_harm]] with metric = \1 and by = \2 to a --policy file"
    ),
    r"add NoHarm\(('\w+')\) to the constraints": (
        r"add a [[no_harm]] with metric = \1 to a --policy file"
    ),
    r'Limit\(("\w+"), at_least=(\S+), at_most=(\S+)\) among the constraints': (
        r"a [[limit]] with metric = \1, at_least = \2 and at_most = \3 in a --policy file"
    ),
    r"such as Limit\(('\w+'), at_least=(\S+)\)": (
        r"such as a [[limit]] with metric = \1 and at_least = \2 in a --policy file"
    ),
    r"^keys has": "--key has",
    r"use aware=True, or improve the features or the group model": (
        "use --aware, or improve the features"
    ),
    r"'balanced_accuracy_score' suits": "--objective balanced_accuracy_score suits",
    r"objective='precision' is": "The objective precision is",
    r", or WorstGroup, Profit or fairlearn's ErrorRate\(costs=\.\.\.\)": "",
    r"min_ratio=(\S+) is met for": r"A ratio of \1 is met for",
    r"Pass it as pos_label": "Pass it as --positive",
    r"(?<!-)epsilon and the group sizes are": "--epsilon and the group sizes are",
    r"([Rr]aise) epsilon": r"\1 --epsilon",
    r" of sensitive_features has no": " has no",
    r"sensitive_features has only one group": "--sensitive has only one group",
    r"pass the same epsilon, delta and slack": "pass that epsilon as --budget",
    r"use a smaller epsilon": "use a smaller --epsilon",
    r", as happens with class weights or resampled rows,": ",",
    r" If you meant one kind of error to cost more, .* ErrorRate\(costs=\.\.\.\)\.": "",
    r"; only confidence= gives a guarantee": ", and is not a guarantee",
    r", or the model scored its own training rows \(cv=None or trade_off\)": "",
    r"check them with metric_frame": "check them with fairlearn-plugin audit",
    r"new rows with private_audit": "new rows with fairlearn-plugin audit, which is not private",
    r"with no tol or min_ratio beside them": "with no --tol or --min-ratio beside them",
    r"(These nearby values work together.*?): constraints=\[(.*)\]$": (
        r"\1, in a --policy file: \2."
    ),
}
_TABLES = {"Parity": "parity", "Limit": "limit", "GroupLimit": "group_limit", "NoHarm": "no_harm"}
_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_CONSTRAINT = re.compile(rf"""\b({"|".join(_TABLES)})\(('\w+')((?:{_TEXT}|[^'")])*)\)""")


def with_flags(text: str) -> str:
    for pattern, replacement in _REWORDINGS.items():
        text = re.sub(pattern, replacement, text)
    return with_joiners(text)


def error_with_flags(text: str) -> str:
    """An error's constraints are there to be edited, so they are named as a policy names them."""
    return _CONSTRAINT.sub(_as_table, with_flags(text))


def for_compare(text: str) -> str:
    """`compare` lacks these options, so the command that has them is named."""
    return re.sub(r"(use|a|;) (--(?:aware|policy|objective))\b", r"\1 fit \2", with_flags(text))


def _as_table(found: re.Match[str]) -> str:
    kind, first, rest = found.groups()
    rest = re.sub(rf"({_TEXT})|=", lambda part: part[1] or " = ", rest)
    return f"[[{_TABLES[kind]}]] ({'criterion' if kind == 'Parity' else 'metric'} = {first}{rest})"
