"""Answer a script that reads one of fairlearn's attributes which has no meaning here."""

from typing import Any, ClassVar


class NamesCounterparts:
    """`_counterparts` holds, for each such attribute, what to use instead."""

    _counterparts: ClassVar[dict[str, str]] = {}

    def __getattr__(self, name: str) -> Any:
        if name in self._counterparts:
            raise AttributeError(f"{type(self).__name__} has no {name}. {self._counterparts[name]}")
        # Asking again raises the first error, such as a property's NotFittedError.
        return object.__getattribute__(self, name)
