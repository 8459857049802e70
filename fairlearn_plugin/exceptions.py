"""The warnings and errors that callers may want to filter or catch."""

import inspect
import warnings
from collections.abc import Iterable
from types import FrameType
from typing import Any

from .text.diagnostic import Message

__all__ = [
    "CertificationError",
    "FairnessWarning",
    "InfeasibleError",
    "PrivacyWarning",
    "ShiftError",
]

# A Pipeline or a search calls us through these, and their lines tell the user nothing.
_LIBRARIES = {"fairlearn_plugin", "sklearn", "joblib", "contextlib"}


class FairnessWarning(UserWarning):
    """A warning that something about a rule, its rows or its use deserves a look.

    For example, a group is too small to measure, the rule is nearly constant, or the worst-off
    group loses. The message says what to do about it.
    """


class PrivacyWarning(UserWarning):
    """A warning that the privacy promise is void, or rests on something that cannot be checked."""


class CertificationError(ValueError):
    """The rows cannot certify a useful rule at the `confidence` that was asked.

    It is a `ValueError`.

    Parameters
    ----------
    message : str
        What could not be certified, and what to do about it.
    rows_needed : int, default=None
        An estimate of how many rows would be enough, if there is one. It is kept as an attribute.
    """

    def __init__(self, message: str, rows_needed: int | None = None) -> None:
        super().__init__(message)
        self.rows_needed = rows_needed


class InfeasibleError(ValueError):
    """No rule was found that meets all the constraints.

    It is a `ValueError`, and keeps `conflict` and `nearest` as attributes.

    Parameters
    ----------
    message : str
        What conflicts, and what to do about it.
    conflict : list, default=None
        The constraints at fault.
    nearest : list, default=None
        The whole policy with nearby values that were found to work together, ready to pass as
        `constraints`. It is None if none were found.
    """

    def __init__(
        self, message: Message, conflict: list[Any] | None = None, nearest: list[Any] | None = None
    ) -> None:
        super().__init__(message)
        self.conflict, self.nearest = conflict or [], nearest


class ShiftError(ValueError):
    """A column of a batch is so unlike that of the fit that it has probably changed its meaning.

    It is a `ValueError`, and keeps `column` and `change` as attributes. To decide the batch all the
    same, use `preprocessing.accept_shift`.

    Parameters
    ----------
    column : str or int
        The column's name, or its position.
    change : str
        How it differs, in words.
    """

    def __init__(self, column: Any, change: str) -> None:
        super().__init__(column, change)
        self.column, self.change = column, change

    def __str__(self) -> str:
        return (
            f"Column {self.column!r} of X {self.change}, so its unit or coding may have changed. "
            "Write it as it was in the fit, or fit again on rows like these. If the rows are "
            "right, decide them within `with fairlearn_plugin.preprocessing.accept_shift():`."
        )


def warn_user(message: Message, category: type[Warning] = FairnessWarning) -> None:
    """Warn at the user's own line, however deep the call and whichever library passed it on."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_back is not None and _is_library(frame):
        frame, level = frame.f_back, level + 1
    warnings.warn(category(message), stacklevel=level)


def warn(messages: Iterable[Message]) -> None:
    for message in messages:
        warn_user(message)


def _is_library(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES
