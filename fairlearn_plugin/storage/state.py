"""Stored state: a versioned dictionary of builtins, arrays and estimators.

Our own values are stored by kind, and not by class, so that moving a class breaks nobody's file.
A pickle does name the class of a public object, so each of those sets `__module__` to its public
module.
"""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

from .legacy.migrations import PICKLED_STATE
from .plain import KIND, map_parts, walk

KINDS: dict[str, type] = {}
_NAMES: dict[type, str] = {}

Class = TypeVar("Class", bound=type)


def stored(kind: str) -> Callable[[Class], Class]:
    """Store a dataclass as its fields. The kind and the fields' names are part of the format."""

    def register(cls: Class) -> Class:
        KINDS[kind], _NAMES[cls] = cls, kind
        if "__setstate__" not in vars(cls):  # so that one pickled alone is versioned too
            cls.__getstate__, cls.__setstate__ = _state_of_fields, _set_state  # type: ignore[attr-defined,method-assign,assignment]
        return cls

    return register


def to_plain(value: Any) -> Any:
    def convert(value: Any, inner: Callable[[Any], Any]) -> Any:
        if type(value) in _NAMES:
            parts = {name: inner(part) for name, part in _fields(value).items()}
            return {KIND: _NAMES[type(value)], **parts}
        if type(value) is dict and not all(isinstance(key, str) for key in value):
            return {KIND: "mapping", "items": [[key, inner(part)] for key, part in value.items()]}
        return map_parts(value, inner)

    return walk(value, convert)


def from_plain(value: Any) -> Any:
    def convert(value: Any, inner: Callable[[Any], Any]) -> Any:
        built = map_parts(value, inner)
        if type(built) is not dict or KIND not in built:
            return built
        kind = built.pop(KIND)
        return dict(built["items"]) if kind == "mapping" else KINDS[kind](**built)

    return walk(value, convert)


class PlainState:
    """By default the state is the object's attributes; the two hooks can translate it."""

    def _stored(self) -> dict[str, Any]:
        """Builtins, arrays, frames, estimators, public classes and stored kinds only."""
        return dict(vars(self))

    def _restored(self, stored: dict[str, Any]) -> dict[str, Any]:
        """The attributes, from what `_stored` gave."""
        return stored

    def __getstate__(self) -> dict[str, Any]:
        return _marked(self._stored())

    def __setstate__(self, state: dict[str, Any]) -> None:
        _set_state(self, state, self._restored)


def _fields(value: Any) -> dict[str, Any]:
    return {each.name: getattr(value, each.name) for each in fields(value)}


def _marked(attributes: dict[str, Any]) -> dict[str, Any]:
    return {**to_plain(attributes), "_state_version": PICKLED_STATE.version}


def _state_of_fields(value: Any) -> dict[str, Any]:
    return _marked(_fields(value))


def _set_state(target: Any, state: dict[str, Any], restored: Callable[[Any], Any] = dict) -> None:
    state = dict(state)
    version = state.pop("_state_version", 1)
    if version > PICKLED_STATE.version:
        raise ValueError(
            f"This {type(target).__name__} was pickled with state version {version}, and this "
            f"release reads versions up to {PICKLED_STATE.version}; upgrade fairlearn-plugin."
        )
    vars(target).update(restored(from_plain(PICKLED_STATE.migrated(state, version))))
