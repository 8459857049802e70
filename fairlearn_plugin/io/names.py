"""Column names: tidying those of the file and finding those that the options mention."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ..text.spelling import fold, tidy
from .footers import is_footer, is_plain_footer
from .messages import InputError, counted, listed, quoted

_CLOSE_ENOUGH = 0.6


class Wanted(Protocol):
    """The columns that a reader is to look for."""

    @property
    def names(self) -> list[str]: ...

    def read_header(self, header: Sequence[str]) -> tuple[list[str], Sequence[str]]:
        """A distinct name for each cell, and those not needed. An absent column is an error."""

    def is_footer(self, cells: list[str], follows_one: bool) -> bool:
        """Whether a closing row that has not the table's width describes nobody."""


@dataclass(frozen=True)
class Needed:
    """Only these columns matter. Each comes with the option that names it, or "" for a model's."""

    options: dict[str, str]

    @property
    def names(self) -> list[str]:
        return list(self.options)

    def read_header(self, header: Sequence[str]) -> tuple[list[str], Sequence[str]]:
        keys = set(map(fold, self.options))
        # The other columns may even share a name.
        names = column_names([cell if fold(cell) in keys else "" for cell in header])
        shown = [tidy(cell) or name for cell, name in zip(header, names, strict=True)]
        absent = [name for name in self.options if fold(name) not in set(map(fold, shown))]
        if lacking := [name for name in absent if not self.options[name]]:
            raise InputError(
                f"The file lacks {counted(len(lacking), 'column')} that the model needs: "
                f"{listed(lacking)}. It has {listed(shown, at_most=20)}. Add or rename them."
            )
        for name in absent:
            find_column(name, shown, self.options[name])
        return names, [name for name in names if fold(name) not in keys]

    def is_footer(self, cells: list[str], follows_one: bool) -> bool:
        # Each row is someone's decision, so one that was cut short must not pass for a remark.
        return is_plain_footer(cells)


@dataclass(frozen=True)
class Roles:
    """The columns that --target, --sensitive and --drop name."""

    target: str
    sensitive: Sequence[str]
    drop: Sequence[str]

    @property
    def names(self) -> list[str]:
        return [self.target, *self.sensitive, *self.drop]

    def read_header(self, header: Sequence[str]) -> tuple[list[str], Sequence[str]]:
        names = column_names(header)
        return names, self.among(names).drop

    def is_footer(self, cells: list[str], follows_one: bool) -> bool:
        return follows_one or is_footer(cells)

    def among(self, names: Sequence[str]) -> "Roles":
        """The same roles in the file's own spelling, each column once."""
        roles = Roles(
            find_column(self.target, names, "--target"),
            list(dict.fromkeys(find_column(name, names, "--sensitive") for name in self.sensitive)),
            list(dict.fromkeys(find_column(name, names, "--drop") for name in self.drop)),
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


def find_column(wanted: str, names: Sequence[str], option: str) -> str:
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
