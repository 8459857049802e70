"""Read a file of decisions that were already made, for an audit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..text.answers import conventional_pair
from ..text.spelling import fold, label_key
from .footers import without_closing_rows, without_totals
from .formats import read_column
from .groups import describe_groups
from .labels import NEGATIVE, NO, find_labels, usual_spelling
from .messages import InputError, Note, counted, listed, quoted
from .names import Needed, find_column
from .table import Column, Table
from .table_file import TableFile
from .target import describe_target, outcome_names


@dataclass(frozen=True)
class DecisionColumns:
    """What --decision, --sensitive, --target and --positive name."""

    decision: str
    sensitive: Sequence[str]
    target: str | None = None
    positive: Sequence[str] = ()


@dataclass(frozen=True)
class Decisions:
    """An outcome is written as the decision that it called for, and is None where it is missing.

    Many classes have no `positive`.
    """

    decided: np.ndarray
    outcomes: np.ndarray | None
    sensitive_features: pd.DataFrame
    positive: str | None
    classes: list[str]

    @property
    def has_outcome(self) -> np.ndarray:
        """True for every row where no outcomes are used."""
        return pd.notna(self.decided if self.outcomes is None else self.outcomes)


def read_decisions(
    file: TableFile, named: DecisionColumns, needs_outcomes: bool, keep_groups: bool, note: Note
) -> Decisions:
    table, named = _read_table(file, named, note)
    decision, target = table.columns[named.decision], table.columns.get(named.target or "")
    codes, labels = _read_labels(decision, "decision", named.positive, note)
    kept, outcomes, called_for = _filled(decision, codes, note), None, labels
    if target is not None:
        outcomes, own = _read_labels(target, "target", named.positive, note)
        if max(len(labels), len(own)) > 2:
            called_for = _spelled_as(labels, own, named)
        if needs_outcomes:
            _filled(target.select(kept), outcomes[kept], note)
            outcomes = np.nan_to_num(outcomes, nan=len(called_for))
        elif n_missing := int(np.isnan(outcomes[kept]).sum()):
            # Often only the selected have an outcome, so dropping the rest would hide the gap.
            note(f"Left out --target, since it is missing in {counted(n_missing, 'row')}.")
            outcomes = None
    columns = [table.columns[name].select(kept) for name in named.sensitive]
    groups = {c.name: read_column(c, describe_groups(c, keep_groups, note)) for c in columns}
    spelled = np.array([*called_for, None], object)
    return Decisions(
        np.array(labels, object)[codes[kept].astype(int)],
        None if outcomes is None else spelled[outcomes[kept].astype(int)],
        pd.DataFrame(groups),
        labels[1] if len(labels) == len(called_for) == 2 else None,
        labels if len(called_for) <= 2 else list(dict.fromkeys([*labels, *called_for])),
    )


def _spelled_as(decisions: list[str], outcomes: list[str], named: DecisionColumns) -> list[str]:
    """Many classes are matched by name, since none of them is the positive one."""
    if named.positive:
        raise InputError("--positive is for two classes, and this file has more. Leave it out.")
    spelled = {label_key(each): each for each in decisions}
    keys = set(map(label_key, outcomes))
    if not (keys <= spelled.keys() or keys >= spelled.keys()):
        raise InputError(
            f"--decision has the classes {listed(decisions)}, and --target has {listed(outcomes)}. "
            "Give them the same names."
        )
    return [spelled.get(label_key(each), each) for each in outcomes]


def _read_table(
    file: TableFile, named: DecisionColumns, note: Note
) -> tuple[Table, DecisionColumns]:
    """The table, and the names as it spells them."""
    options = {named.decision: "--decision", **dict.fromkeys(named.sensitive, "--sensitive")}
    options |= {} if named.target is None else {named.target: "--target"}
    roles = [named.decision, *set(map(fold, named.sensitive)), *filter(None, [named.target])]
    if len(set(map(fold, roles))) < len(roles):
        raise InputError(
            "A column is given to more than one of --decision, --sensitive and --target. Give it "
            "one role."
        )
    table = file.read(Needed(options), note)
    found = {name: find_column(name, list(table.columns), "") for name in options}
    if not table.columns[found[named.decision]].spellings:
        raise InputError("The file has column names but no rows. Export the table again.")
    table = without_totals(without_closing_rows(table, (), note), found[named.decision], note)
    sensitive = list(dict.fromkeys(found[name] for name in named.sensitive))
    target = None if named.target is None else found[named.target]
    _check_positive(
        named.positive, [table.columns[n] for n in (found[named.decision], target) if n]
    )
    return table, DecisionColumns(found[named.decision], sensitive, target, named.positive)


def _check_positive(positive: Sequence[str], columns: list[Column]) -> None:
    """Where everyone had the same decision, the positive one may be absent."""
    labels = [find_labels(column.spellings) for column in columns]
    for value in positive:
        if not any(label_key(value) in each or len(each) == 1 for each in labels):
            names = " or ".join(quoted(column.name) for column in columns)
            raise InputError(f"--positive {quoted(value)} is not a value of {names}. Correct it.")


def _read_labels(
    column: Column, role: str, positive: Sequence[str], note: Note
) -> tuple[np.ndarray, list[str]]:
    """Each row as a code or NaN, and the codes' names. Of two, 1 is the positive one."""
    labels = find_labels(column.spellings)
    present = [value for value in positive if label_key(value) in labels]
    if len(set(map(label_key, present))) > 1:
        which = "both" if len(labels) == 2 else "several"
        raise InputError(f"--positive names {which} values of {quoted(column.name)}. Name one.")
    # With "no" as the benefit in one column, custom no longer says what 1 means in the other.
    is_reversed = any(label_key(value) in (*NO, *NEGATIVE, "-1") for value in positive)
    if len(labels) != 1:
        if is_reversed and not present:
            raise InputError(
                f"Either value of {quoted(column.name)} could be the positive one. Name it with a "
                "second --positive."
            )
        its_format = describe_target(column, next(iter(present), None), note, role)
        return read_column(column, its_format).to_numpy(float), outcome_names(column, its_format)
    ((key, spellings),) = labels.items()
    only, pair = usual_spelling(column, spellings), conventional_pair([key])
    if pair is None and not positive:
        raise InputError(
            f"Every {role} in {quoted(column.name)} is {quoted(only)}. Name the positive one with "
            "--positive."
        )
    is_positive = bool(present) or (pair is not None and pair[0] == key and not is_reversed)
    names = [f"not {only}", only] if is_positive else [only, (positive or pair or ())[0]]
    return column.translate(dict.fromkeys(spellings, is_positive), float).to_numpy(), names


def _filled(column: Column, codes: np.ndarray, note: Note) -> np.ndarray:
    if len(empty := column.positions[np.isnan(codes)]):
        note(
            f"Dropped {counted(len(empty), 'row')} with no value for {quoted(column.name)}, first "
            f"on {column.position_unit} {empty[0]}."
        )
    return ~np.isnan(codes)
