"""A rule's checks and its impact on each group, as tables and in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..counts.groups import label_array, label_text
from ..counts.layout import Layout
from ..counts.rates import Rate
from ..text.notebook import Block
from .outcomes import Check

# A constraint that would gain nothing from a little more room has a price just above 0 if it binds.
NO_COST = 1e-6
_IMPACT = ("selection_rate", "true_positive_rate", "false_positive_rate", "accuracy", "precision")
_WHO_MOVES = "Who gains a positive decision and who loses one, against {}:"
_MOVES = {
    "gain": "gain",
    "lose": "lose",
    "plain_selection_rate": "selected before",
    "selection_rate": "selected after",
}


def checks_table(checks: Sequence[Check]) -> pd.DataFrame:
    rows = [
        (
            repr(c.constraint),
            c.measure,
            c.asked,
            c.reached,
            bool(c.price),
            c.price,
            ", ".join(c.left_out),
        )
        for c in checks
    ]
    columns = ["constraint", "measure", "asked", "reached", "binds", "price", "left_out"]
    types = {"asked": float, "reached": float, "binds": bool, "price": float}
    return pd.DataFrame(rows, columns=columns).astype(types)


def by_group(by_cell: Any, n_groups: int) -> np.ndarray:
    """Sum the strata, and leave out the rows of no group."""
    known = np.array(by_cell, dtype=float)[:-1]
    return known.reshape(-1, n_groups, *known.shape[1:]).sum(axis=0)


def impact_table(
    groups: tuple, labels: tuple, measured: Sequence[Rate], table: Any, plain_table: Any, moved: Any
) -> pd.DataFrame:
    after, before, shifts = (by_group(each, len(groups)) for each in (table, plain_table, moved))
    sizes = after.sum(axis=(1, 2))
    columns = {"rows": sizes}
    usual = [Rate(name) for name in _IMPACT]
    if len(labels) > 2:
        usual = [
            *(Rate("selection_rate", at, len(labels)) for at in range(len(labels))),
            Rate("accuracy", 1, len(labels)),
        ]
    for rate in dict.fromkeys([*usual, *measured]):
        title = rate.title(labels)
        columns |= {f"plain_{title}": rate.of(before), title: rate.of(after)}
    shares = shifts.T / np.where(sizes > 0, sizes, np.nan)
    index = pd.Index(label_array(groups), name="group")
    moves = {"gain": shares[0], "lose": shares[1]} if len(labels) == 2 else {"changed": shares[0]}
    return pd.DataFrame({**columns, **moves}, index)


def rates_by_column(
    layout: Layout, measured: Sequence[Rate], table: Any, plain_table: Any
) -> pd.DataFrame:
    """Everyone's rates and those of each column's own groups, before and after.

    A ratio is a group's rate over the highest of its column.
    """
    whole, parts = replace(layout, strata=()), []
    before, after = (by_group(each, len(layout.groups)) for each in (plain_table, table))
    everyone: dict[Any, Any] = {"everyone": range(len(layout.groups))}
    for groups in [everyone, *(whole.partition(at)[0][1] for at in layout.columns())]:
        columns: dict[str, np.ndarray] = {}
        for rate in measured:
            old, new = (
                rate.of(np.array([each[list(cells)].sum(axis=0) for cells in groups.values()]))
                for each in (before, after)
            )
            title = rate.title(layout.labels)
            columns |= {f"{title} before": old, f"{title} after": new}
            if len(measured) == 1:
                columns |= {"ratio before": _to_highest(old), "ratio after": _to_highest(new)}
        parts.append(pd.DataFrame(columns, list(map(label_text, groups))))
    return pd.concat(parts)


def _to_highest(rates: np.ndarray) -> np.ndarray:
    highest = np.nan_to_num(rates).max()
    return rates / (highest or np.nan)


def describe_checks(checks: Sequence[Check]) -> Iterator[str]:
    yield "Asked of the tuning rows:" if checks else "No constraint was asked."
    for each in checks:
        found = "no group to measure" if each.reached is None else f"reached {each.reached:.4f}"
        line = f"  {each.constraint}: {each.measure} {each.asked:g}, {found}. "
        line += describe_price(each.price or 0)
        if each.left_out:
            more = f" and {len(each.left_out) - 5} more" if len(each.left_out) > 5 else ""
            line += f" Too few rows to constrain: {', '.join(each.left_out[:5])}{more}."
        yield line
        for rate, group, before, after in each.by_group:
            old, new = (
                "undefined" if value is None else f"{value:.4f}" for value in (before, after)
            )
            yield f"    {rate}, {group}: {new}, against {old} under the plain rule."


def describe_price(price: float) -> str:
    if not price:
        return "It does not bind."
    if price < NO_COST:
        return "It binds, but loosening it by 0.01 would gain nothing on the tuning rows."
    return f"It binds: loosening it by 0.01 would improve the objective by about {price / 100:.2g}."


def describe_source(estimated: bool) -> str:
    return "estimates alone, not true groups" if estimated else "true groups and labels"


def describe_impact(impact: pd.DataFrame, plain: str) -> Iterator[str]:
    if "changed" in impact:
        shares = (
            f"{share:.1%} of {label_text(group)}" for group, share in impact["changed"].items()
        )
        yield f"Against {plain}, the decision changes for {', '.join(shares)}."
        return
    if (moved := _moved(impact)).empty:
        return
    yield _WHO_MOVES.format(plain)
    for group, row in moved.iterrows():
        yield (
            f"  {label_text(group)}: {row['gain']:.1%} gain and {row['lose']:.1%} lose, so the "
            f"share selected goes from {row['plain_selection_rate']:.1%} to "
            f"{row['selection_rate']:.1%}."
        )


def _moved(impact: pd.DataFrame) -> pd.DataFrame:
    return impact[impact["gain"] + impact["lose"] > 0]


def tabulate_checks(checks: Sequence[Check]) -> Iterator[Block]:
    """What `describe_checks` says, as tables."""
    yield next(describe_checks(checks))
    shown = pd.DataFrame(
        {
            "constraint": str(each.constraint),
            "asked": f"{each.measure} {each.asked:g}",
            "reached": np.nan if each.reached is None else each.reached,
            "binds": "yes" if each.price else "no",
            "gain from loosening by 0.01": f"{(each.price or 0) / 100:.2g}",
            "too few rows": ", ".join(each.left_out),
        }
        for each in checks
    )
    yield shown.loc[:, (shown != "").any()]
    if rates := [(str(each.constraint), *row) for each in checks for row in each.by_group]:
        columns = ["constraint", "rate", "group", "plain rule", "this rule"]
        yield "Rates by the columns that the constraints name:"
        yield pd.DataFrame(rates, columns=columns).astype(dict.fromkeys(columns[-2:], float))


def tabulate_impact(impact: pd.DataFrame, plain: str) -> Iterator[Block]:
    """What `describe_impact` says, as a table."""
    if "changed" in impact:
        yield f"Whose decision changes, against {plain}:"
        yield with_groups(impact[["changed"]].map("{:.1%}".format))
    elif not (moved := _moved(impact)).empty:
        yield _WHO_MOVES.format(plain)
        shown = moved[list(_MOVES)].rename(columns=_MOVES)
        yield with_groups(shown.map("{:.1%}".format))


def with_groups(by_group: pd.DataFrame) -> pd.DataFrame:
    """The groups, which are the index, as a first column of text."""
    return by_group.set_axis(list(map(label_text, by_group.index))).reset_index(names="group")
