"""The JSON form of a `Rule`."""

import hashlib
import json
from dataclasses import asdict, replace
from typing import Any

from .bounds import Bound
from .criteria import CRITERIA
from .rule import Rule, Threshold

FORMAT = "fairlearn-plugin-rule"
FORMAT_VERSION = 1


def write_rule(rule: Rule) -> str:
    body = asdict(replace(rule, groups=_storable(rule.groups), strata=_storable(rule.strata)))
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "checksum": _checksum(body)}
    return json.dumps({**header, "rule": body}, indent=1, allow_nan=False)


def _storable(label: Any) -> Any:
    """Labels only name columns, so one that JSON lacks, such as an interval, becomes text."""
    if isinstance(label, tuple):
        return tuple(_storable(part) for part in label)
    return label if label is None or isinstance(label, str | int | float) else str(label)


def _checksum(body: Any) -> str:
    # Numbers are hashed as floats, since other JSON tools rewrite 1.0 as 1.
    as_floats = json.loads(json.dumps(body), parse_int=float, parse_float=lambda x: float(x) + 0)
    return hashlib.sha256(json.dumps(as_floats, sort_keys=True).encode()).hexdigest()


def read_rule(text: str | bytes) -> Rule:
    document = _parse(text)
    version = document.get("format_version")
    if type(version) is not int or version < 1:
        raise _damaged("it has no valid format_version")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This rule has format version {version}, newer than version {FORMAT_VERSION} that "
            "this release reads; upgrade fairlearn-plugin."
        )
    if document.get("checksum") != _checksum(document.get("rule")):
        raise _damaged("its content does not match its checksum")
    try:
        return _build(document["rule"])
    except (KeyError, TypeError, AttributeError) as error:
        raise _damaged(f"a field is missing or wrong ({error})") from None


def _parse(text: str | bytes) -> dict[str, Any]:
    if not isinstance(text, str | bytes):
        raise TypeError(f"text must be JSON text, such as path.read_text(); got {text!r}.")
    try:
        document = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        raise _damaged(f"it is not valid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise _damaged(f"it is not marked as {FORMAT}")
    return document


def _build(body: dict[str, Any]) -> Rule:
    fields = {name: _frozen(value) for name, value in body.items()}
    fields["criterion"] = CRITERIA[body["criterion"]].name
    fields["bound"] = body["bound"] and Bound(**body["bound"])
    fields["thresholds"] = tuple(
        Threshold(**{**member, "multipliers": tuple(member["multipliers"])})
        for member in body["thresholds"]
    )
    return Rule(**fields)


def _frozen(value: Any) -> Any:
    return tuple(_frozen(item) for item in value) if isinstance(value, list) else value


def _damaged(cause: str) -> ValueError:
    return ValueError(
        f"The text is a damaged rule or no rule: {cause}. Restore the file or fit the rule again."
    )
