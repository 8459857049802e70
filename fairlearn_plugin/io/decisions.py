"""Read a file of decisions that were already made, for an audit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..text.spelling import NEGATIVE, NO, conventional_pair, fold, label_key, tidy
from .formats.table import Column, Table
from .formats.table_file import TableFile
from .messages import InputError, Note, counted, listed, quoted
from .schema.columns import ColumnFormat, read_column
from .schema.footers import without_closing_rows, without_totals
from .schema.groups import describe_groups
from .schema.labels import find_labels, usual_spelling
from .schema.names import Needed, find_column
from .schema.target import describe_target, outcome_names

BLANKS = ("negative", "positive", "drop")


@dataclass(frozen=True)
class DecisionColumns:
    """What the flags of the same names say."""

    decision: str
    sensitive: Sequence[str]
    target: str | None = None
    positive: Sequence[str] = ()
    target_positive: Sequence[str] = ()
    blank: str | None = None
    keep_groups: bool = False


@dataclass(frozen=True)
class Decisions:
    """A decision or an outcome is None where it is missing. Many classes have no `positive`.

    `names_benefit` says that the user chose the positive decision.
    """

    decided: np.ndarray
    outcomes: np.ndarray | None
    sensitive_features: pd.DataFrame
    classes: list[str]
    positive: str | None
    positive_outcome: str | None
    names_benefit: bool


def read_decisions(
    file: TableFile,
    named: DecisionColumns,
    needs_outcomes: bool,
    unstated: Callable[[list[str]], list[str]],
    note: Note,
) -> Decisions:
    """`unstated` picks, from a sensitive column's values, those that are no group."""
    table, named = _read_table(file, named, note)
    decision, target = table.columns[named.decision], table.columns.get(named.target or "")
    codes, labels = _read_decision(decision, named, note)
    kept, outcomes, own = _filled(decision, codes, note), None, labels
    if target is not None:
        outcomes, own = _read_labels(
            target, "target", named.target_positive or named.positive, note
        )
        if max(len(labels), len(own)) > 2:
            own = _spelled_as(labels, own, named)
        if needs_outcomes:
            _filled(target.select(kept), outcomes[kept], note)
        elif n_missing := int(np.isnan(outcomes[kept]).sum()):
            # Often only the selected have an outcome, so dropping the rest would hide the gap.
            note(f"Left out --target, since it is missing in {counted(n_missing, 'row')}.")
            outcomes = None
    columns = [table.columns[name] for name in named.sensitive]
    groups = {c.name: _read_groups(c, unstated(c.spellings), named, note) for c in columns}
    is_binary = len(labels) == len(own) == 2
    return Decisions(
        _spelled(codes, labels),
        None if outcomes is None else _spelled(outcomes, own),
        pd.DataFrame(groups),
        labels if is_binary else list(dict.fromkeys([*labels, *own])),
        labels[1] if is_binary else None,
        own[1] if is_binary and outcomes is not None else None,
        bool(_present(named.positive, decision)),
    )


def _spelled(codes: np.ndarray, names: list[str]) -> np.ndarray:
    return np.array([*names, None], object)[np.nan_to_num(codes, nan=len(names)).astype(int)]


def _read_groups(
    column: Column, unstated: list[str], named: DecisionColumns, note: Note
) -> pd.Series:
    """Values that are no group keep their own words, for the audit to name."""
    is_stated = ~column.holds(each for each in unstated if find_labels([each]))
    stated = column.select(is_stated) if is_stated.any() else column
    its_format = describe_groups(stated, named.keep_groups, note)
    meanings = its_format.meanings | {label_key(each): tidy(each) for each in sorted(unstated)}
    return read_column(column, replace(its_format, meanings=meanings))


def _read_decision(
    column: Column, named: DecisionColumns, note: Note
) -> tuple[np.ndarray, list[str]]:
    """Blanks that outnumber the second commonest decision may well be a decision themselves."""
    codes, labels = _read_labels(column, "decision", named.positive, note, named.blank)
    is_blank = np.isnan(codes)
    if named.blank is None:
        if is_blank.sum() > np.sort(np.bincount(codes[~is_blank].astype(int), minlength=2))[-2]:
            raise blank_question(column.name, int(is_blank.sum()))
    elif named.blank != "drop":
        if len(labels) > 2:
            raise InputError(
                f"--blank {named.blank} is for two classes, and {quoted(column.name)} has more. "
                "Name the positive ones with --positive, or fill in the blanks."
            )
        codes = np.where(is_blank, BLANKS.index(named.blank), codes)
    return codes, labels


def blank_question(name: str, n_blank: int) -> InputError:
    return InputError(
        f"The decision {quoted(name)} is blank in {counted(n_blank, 'row')}, and the verdict could "
        "turn on them. What does a blank mean? Pass --blank negative or --blank positive if it is "
        "a decision, or --blank drop if nothing was decided."
    )


def _spelled_as(decisions: list[str], outcomes: list[str], named: DecisionColumns) -> list[str]:
    """Many classes are matched by name, since none of them is the positive one."""
    if named.positive or named.target_positive:
        name, flag = named.target, "--target-positive"
        if len(decisions) > 2:
            name, flag = named.decision, "--positive"
        raise InputError(
            f"{quoted(str(name))} has more than two classes. Name the positive ones with {flag}."
        )
    spelled = {label_key(each): each for each in decisions}
    keys = set(map(label_key, outcomes))
    if not (keys <= spelled.keys() or keys >= spelled.keys()):
        raise InputError(
            f"--decision has the classes {listed(decisions)}, and --target has {listed(outcomes)}. "
            "Give them the same names, or name the positive ones with --positive and "
            "--target-positive."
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
    named = replace(named, decision=found[named.decision], sensitive=sensitive, target=target)
    _check_positive(named, table)
    return table, named


def _present(values: Sequence[str], column: Column) -> list[str]:
    labels = find_labels(column.spellings)
    return [value for value in values if label_key(value) in labels]


def _check_positive(named: DecisionColumns, table: Table) -> None:
    """Without --target-positive, --positive may name values of either column."""
    columns = [table.columns[name] for name in (named.decision, named.target) if name]
    if named.target_positive and named.target is None:
        raise InputError("--target-positive names values of --target. Pass that too.")
    shared = columns[:1] if named.target_positive else columns
    _check_values("--positive", named.positive, shared)
    _check_values("--target-positive", named.target_positive, columns[1:])
    if len(shared) == 2 and _present(_present(named.positive, shared[0]), shared[1]):
        for column, role in zip(shared, ("decision", "target"), strict=True):
            if len(find_labels(column.spellings)) < 3:
                continue
            its_format = _describe(column, _present(named.positive, column), role, lambda _: None)
            if len(outcome_names(column, its_format)) > 2:
                raise InputError(
                    "--positive is for two classes where it names a value of both columns, and "
                    f"{quoted(column.name)} has more. Name the positive outcomes apart, with "
                    "--target-positive."
                )


def _check_values(flag: str, values: Sequence[str], columns: list[Column]) -> None:
    """Where everyone had the same decision, the positive one may be absent."""
    for value in values:
        if not any(_present([value], c) or len(find_labels(c.spellings)) == 1 for c in columns):
            names = " or ".join(quoted(column.name) for column in columns)
            raise InputError(
                f"{flag} {quoted(value)} is not a value of {names}. Correct it, and repeat {flag} "
                "for each value."
            )


def _describe(column: Column, present: Sequence[str], role: str, note: Note) -> ColumnFormat:
    """A target's reading, which takes a positive value only for two classes."""
    try:
        return describe_target(column, next(iter(present), None), note, role)
    except InputError:
        return describe_target(column, None, note, role)


def _read_labels(
    column: Column, role: str, positive: Sequence[str], note: Note, blank: str | None = "drop"
) -> tuple[np.ndarray, list[str]]:
    """Each row as a code or NaN, and the codes' names. Of two, 1 is the positive one."""
    labels, present = find_labels(column.spellings), _present(positive, column)
    # With "no" as the benefit in one column, custom no longer says what 1 means in the other.
    is_reversed = any(label_key(value) in (*NO, *NEGATIVE, "-1") for value in positive)
    if len(labels) != 1:
        if is_reversed and not present:
            raise InputError(
                f"Either value of {quoted(column.name)} could be the positive one. Name it with a "
                "second --positive."
            )
        return _split(column, _describe(column, present, role, note), present)
    ((key, spellings),) = labels.items()
    only, pair = usual_spelling(column, spellings), conventional_pair([key])
    n_blank = len(column.codes) - column.count(spellings)
    if n_blank and blank is None:
        raise blank_question(column.name, n_blank)
    if n_blank and blank != "drop" and pair is None and not positive:  # a mark, such as x
        names = [f"not {only}", only][:: 1 if blank == "negative" else -1]
    elif pair is None and not positive:
        raise InputError(
            f"Every {role} in {quoted(column.name)} is {quoted(only)}. Name the positive one with "
            "--positive."
        )
    elif present or (pair is not None and pair[0] == key and not is_reversed):
        names = [f"not {only}", only]
    else:
        names = [only, (positive or pair or ())[0]]
    return column.translate(dict.fromkeys(spellings, names.index(only)), float).to_numpy(), names


def _split(
    column: Column, its_format: ColumnFormat, present: list[str]
) -> tuple[np.ndarray, list[str]]:
    """The classes that are `present` become one, and so do the others."""
    codes = read_column(column, its_format).to_numpy(float)
    names = outcome_names(column, its_format)
    chosen = list(dict.fromkeys(its_format.meanings.get(label_key(each)) for each in present))
    if not chosen:
        return codes, names
    others = [at for at in range(len(names)) if at not in chosen]
    if None in chosen or not others:
        which = "a missing value" if others else "both values" if len(names) == 2 else "every value"
        raise InputError(
            f"{listed(present)} names {which} of {quoted(column.name)} as positive. Name fewer."
        )
    sides = [" or ".join(names[at] for at in side if at is not None) for side in (others, chosen)]
    return np.where(np.isnan(codes), np.nan, np.isin(codes, others, invert=True)), sides


def _filled(column: Column, codes: np.ndarray, note: Note) -> np.ndarray:
    if len(empty := column.positions[np.isnan(codes)]):
        note(
            f"Dropped {counted(len(empty), 'row')} with no value for {quoted(column.name)}, first "
            f"on {column.position_unit} {empty[0]}."
        )
    return ~np.isnan(codes)
