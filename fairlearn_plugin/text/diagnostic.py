"""A warning or an error as a code and its fields, so that nothing has to read its English."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from ..storage.state import stored


@stored("diagnostic")
@dataclass(frozen=True)
class Diagnostic:
    """`problem` and `remedy` are templates for `fields`, which hold all of the user's own text.

    The remedy is one that a program can follow. A caller whose user has other means, such as the
    command line, keeps its own remedies by `code`. A message that reads the same to everyone is
    just a string.
    """

    code: str
    problem: str
    remedy: str = ""
    fields: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return " ".join(filter(None, [self.problem, self.remedy])).format(**self.fields)


Message: TypeAlias = str | Diagnostic


def message_of(error: BaseException | str) -> Message:
    """What an error or a warning was raised with."""
    given = next(iter(getattr(error, "args", ())), None)
    return given if isinstance(given, Diagnostic) else str(error)


def with_remedy(message: Message, remedies: Mapping[str, str]) -> Message:
    """With the remedy for its code, if `remedies` has one."""
    if isinstance(message, str):
        return message
    return replace(message, remedy=remedies.get(message.code, message.remedy))


def with_fields(message: Message, shown: Callable[[str, Any], Any]) -> Message:
    """With each field as `shown` gives it, from its name and its value."""
    if isinstance(message, str):
        return message
    return replace(message, fields={name: shown(name, v) for name, v in message.fields.items()})


def with_opening(opening: str, message: Message) -> Message:
    """`opening` holds no text of the user's."""
    if isinstance(message, str):
        return opening + message
    return replace(message, problem=opening + message.problem)
