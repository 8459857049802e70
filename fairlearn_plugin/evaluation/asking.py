"""What must be measured to judge a policy."""

from collections.abc import Iterable, Iterator

from ..counts.layout import Layout
from ..policy.constraints import Constraint
from ..policy.limits import GroupLimit, Limit, NoHarm
from ..policy.parity import Parity
from .measurements import Measurement
from .tally import Tally


def asked_by(constraints: Iterable[Constraint], tally: Tally) -> list[Measurement]:
    """One for each rate of each constraint, and for each end of a range."""
    layout = Layout(tally.cells, names=tally.names)
    found = []
    for constraint in constraints:
        named = layout.positions(constraint.by) or tally.all_columns
        by = () if isinstance(constraint, Limit) else tuple(at % len(tally.names) for at in named)
        # As in a fit, combinations that are too small must not take a whole group with them.
        own = [(at,) for at in by] if constraint.min_rows and len(by) > 1 else []
        found += [
            Measurement(figure, rate, asked, columns, constraint.min_rows, scale, tally.labels)
            for columns in (by, *own)
            for rate in constraint.rates_for(tally.labels)
            for figure, asked, scale in _bounds(constraint)
        ]
    return list(dict.fromkeys(found))


def _bounds(constraint: Constraint) -> Iterator[tuple[str, float, float]]:
    if isinstance(constraint, Limit | GroupLimit):
        ends = {"lowest": constraint.at_least, "highest": constraint.at_most}
        yield from ((figure, end, 1.0) for figure, end in ends.items() if end is not None)
    elif isinstance(constraint, NoHarm):
        yield "fall", constraint.margin, 1.0
    elif isinstance(constraint, Parity) and (bound := constraint.bound):
        if bound.to_overall:
            yield "excess", bound.slack, bound.ratio
        else:
            yield ("gap", bound.slack, 1.0) if bound.ratio == 1 else ("ratio", bound.ratio, 1.0)
