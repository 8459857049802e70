"""The warnings and errors that callers may want to filter or catch."""


class FairnessWarning(UserWarning):
    """The rule meets its bound, but something about it deserves a look."""


class PrivacyWarning(UserWarning):
    """The privacy promise rests on something that the library cannot check."""


class CertificationError(ValueError):
    """The rows cannot certify a useful rule; `rows_needed` estimates how many would."""

    def __init__(self, message: str, rows_needed: int | None = None) -> None:
        super().__init__(message)
        self.rows_needed = rows_needed
