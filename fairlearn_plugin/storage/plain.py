"""Walk the plain form: dictionaries, lists and tuples, in which our own values carry a kind."""

from collections.abc import Callable
from typing import Any

KIND = "__kind__"
Plain = dict[str, Any]


def map_parts(value: Any, inner: Callable[[Any], Any]) -> Any:
    if type(value) is dict:
        return {key: inner(part) for key, part in value.items()}
    return type(value)(map(inner, value)) if type(value) in (list, tuple) else value


def walk(root: Any, convert: Callable[[Any, Callable[[Any], Any]], Any]) -> Any:
    """A part that occurs twice, such as a model that serves every fold, stays one object."""
    seen: dict[int, Any] = {}

    def visit(value: Any) -> Any:
        if id(value) not in seen:
            seen[id(value)] = convert(value, visit)
        return seen[id(value)]

    return visit(root)


def of_kind(kind: str, **fields: Any) -> Plain:
    return {KIND: kind, **fields}
