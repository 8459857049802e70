"""Column names: tidying those of the file and finding those that the options mention."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from .messages import InputError, listed, quoted
from .spelling import fold, tidy

_CLOSE_ENOUGH = 0.6


@dataclass(frozen=True)
class Roles:
    """The columns that --target, --sensitive and --drop name."""

    target: str
    sensitive: Sequence[str]
    drop: Sequence[str]

    @property
    def names(self) -> list[str]:
        return [self.target, *self.sensitive, *self.drop]

    def among(self, names: Sequence[str]) -> "Roles":
        """The same roles in the file's own spelling, each column once."""
        roles = Roles(
            _find(self.target, names, "--target"),
            list(dict.fromkeys(_find(name, names, "--sensitive") for name in self.sensitive)),
            list(dict.fromkeys(_find(name, names, "--drop") for name in self.drop)),
        )
        for name in roles.names:
            if roles.names.count(name) > 1:
                raise InputError(
                    f"Column {quoted(name)} is given to more than one of --target, --sensitive "
                    "and --drop. Give it one role."
                )
        return roles


def column_names(header: Sequence[str]) -> list[str]:
    """Tidy and distinct names; a column without one is called after its position."""
    names = [tidy(cell) or f"(column {number})" for number, cell in enumerate(header, 1)]
    first_with: dict[str, int] = {}
    for number, name in enumerate(names, 1):
        first = first_with.setdefault(fold(name), number)
        if first != number:
            raise InputError(
                f"Columns {first} and {number} have the same name, {quoted(name)}, apart from "
                "case and spaces. Rename or remove one."
            )
    return names


def _find(wanted: str, names: Sequence[str], option: str) -> str:
    by_key = {fold(name): name for name in names}
    key = fold(wanted)
    if key in by_key:
        return by_key[key]
    problem = f"{option} {quoted(wanted)} is not a column of the file."
    if close := difflib.get_close_matches(key, by_key, n=1, cutoff=_CLOSE_ENOUGH):
        raise InputError(f"{problem} Did you mean {quoted(by_key[close[0]])}?")
    nearest = difflib.get_close_matches(key, by_key, n=1, cutoff=0)[0]
    raise InputError(
        f"{problem} The nearest is {quoted(by_key[nearest])}. Choose from "
        f"{listed(names, at_most=20)}, or add a header row if these are not names."
    )
