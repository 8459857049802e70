"""The command `audit`."""

import argparse
import json

from ..evaluation.auditing import Audit, audit
from ..evaluation.outcomes import needs_outcomes, require_even_outcomes
from ..io.decisions import DecisionColumns, read_decisions
from ..io.output import write_csv
from ..rules.parity import Parity
from .options import check_bound, source_name, table_file
from .paths import check_report
from .printing import closed_pipe_ignored, tell, utf8_output

STATUSES = {"within": 0, "outside": 3, "undecided": 4}


def audit_file(arguments: argparse.Namespace) -> int:
    check_bound(arguments)
    check_report(arguments.report, {"the data file": arguments.file})
    constraints = [Parity(arguments.constraint)]
    uses_outcomes = needs_outcomes(constraints)
    if uses_outcomes and arguments.target is None:
        raise ValueError(
            f"--constraint {arguments.constraint} needs each row's true outcome; name that column "
            "with --target."
        )
    named = DecisionColumns(
        arguments.decision, arguments.sensitive, arguments.target, arguments.positive
    )
    notes: list[str] = []
    file = table_file(arguments)
    rows = read_decisions(file, named, uses_outcomes, arguments.keep_groups, notes.append)
    kept = rows.has_outcome
    require_even_outcomes(constraints, rows.decided, kept, rows.sensitive_features)
    result = audit(
        rows.decided[kept],
        sensitive_features=rows.sensitive_features[kept],
        y_true=None if rows.outcomes is None else rows.outcomes[kept],
        constraints=constraints,
        tol=arguments.tol,
        min_ratio=arguments.min_ratio,
        pos_label=rows.positive,
    )
    for note in notes:
        tell(f"note: {note}")
    if arguments.report:
        result.to_html(arguments.report, source=source_name(arguments.file), notes=notes)
        tell(f"Wrote {arguments.report}")
    # A reader that stops early, such as `head`, must not turn the verdict into success.
    with closed_pipe_ignored():
        _print(result, arguments.format)
    return STATUSES[result.verdict]


def _print(result: Audit, output_format: str) -> None:
    if output_format == "csv":
        write_csv(result.table, utf8_output())
        tell(f"The verdict is {result.verdict}.")
    elif output_format == "json":
        parts = {"checks": result.checks, "table": result.table}
        records = {name: json.loads(part.to_json(orient="records")) for name, part in parts.items()}
        print(json.dumps({"verdict": result.verdict, **records}, indent=1))
    else:
        print(result)
