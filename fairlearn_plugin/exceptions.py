"""The warnings and errors that callers may want to filter or catch."""

import inspect
import warnings
from types import FrameType
from typing import Any

__all__ = ["CertificationError", "FairnessWarning", "InfeasibleError", "PrivacyWarning"]

# A Pipeline or a search calls us through these, and their lines tell the user nothing.
_LIBRARIES = {"fairlearn_plugin", "sklearn", "joblib", "contextlib"}


class FairnessWarning(UserWarning):
    """The rule meets its bound, but something about it deserves a look."""


class PrivacyWarning(UserWarning):
    """The privacy promise rests on something that the library cannot check."""


class CertificationError(ValueError):
    """The rows cannot certify a useful rule; `rows_needed` estimates how many would."""

    def __init__(self, message: str, rows_needed: int | None = None) -> None:
        super().__init__(message)
        self.rows_needed = rows_needed


class InfeasibleError(ValueError):
    """No rule was found that meets the policy.

    `conflict` lists the constraints at fault. `nearest`, unless it is None, is the whole policy
    with nearby values that were found to work together.
    """

    def __init__(
        self, message: str, conflict: list[Any] | None = None, nearest: list[Any] | None = None
    ) -> None:
        super().__init__(message)
        self.conflict, self.nearest = conflict or [], nearest


def warn_user(message: str, category: type[Warning]) -> None:
    """Warn at the user's own line, however deep the call and whichever library passed it on."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_back is not None and _is_library(frame):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def _is_library(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES
