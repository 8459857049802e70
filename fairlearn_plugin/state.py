"""Pickle an object as a versioned dictionary of plain values."""

from typing import Any

STATE_VERSION = 2


class PlainState:
    """By default the state is the object's attributes; the two hooks can translate it."""

    def _stored(self) -> dict[str, Any]:
        """Builtins, arrays, frames, estimators and public classes only."""
        return dict(vars(self))

    def _restored(self, stored: dict[str, Any]) -> dict[str, Any]:
        """The attributes, from what `_stored` gave."""
        return stored

    def __getstate__(self) -> dict[str, Any]:
        return {**self._stored(), "_state_version": STATE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_state_version", 1)
        if version not in (1, STATE_VERSION):
            raise ValueError(
                f"This {type(self).__name__} was pickled with state version {version}, and this "
                f"release reads versions up to {STATE_VERSION}; upgrade fairlearn-plugin."
            )
        # Version 1 had no mark, and held the attributes as they were.
        vars(self).update(state if version == 1 else self._restored(state))
