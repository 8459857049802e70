"""The command `audit`."""

import argparse
import json
from typing import Any

from ..evaluation.auditing import Audit, audit
from ..evaluation.outcomes import needs_outcomes, require_even_outcomes
from ..io.decisions import DecisionColumns, read_decisions
from ..io.messages import Note
from ..io.output import write_csv
from ..io.policy_file import Policy
from ..rules.limits import NoHarm
from ..rules.parity import Parity
from .flags import (
    add_bound,
    add_command,
    add_constraint,
    add_file,
    add_format,
    add_groups,
    add_report,
)
from .options import check_bound, policy_option, source_name, table_file
from .paths import check_report
from .printing import closed_pipe_ignored, tell, utf8_output

STATUSES = {"within": 0, "outside": 3, "undecided": 4}


def add_audit(choices: Any) -> None:
    purpose = "check decisions against a bound (status 0: within, 3: outside, 4: undecided)"
    example = "hires.csv --decision outcome --positive hired --sensitive sex"
    parser = add_command(choices, "audit", audit_file, purpose, example)
    add = parser.add_argument
    add_file(parser, has_numbers=False)
    add("--decision", metavar="COL", required=True, help="the column with the decisions")
    add_groups(parser, "the group column")
    add("--target", metavar="COL", help="the true outcomes, which demographic parity does not need")
    add(
        "--positive",
        metavar="VALUE",
        action="append",
        default=[],
        help="the decision that is the benefit, unless it is 1, yes or the like; repeat it for a "
        "target with other labels",
    )
    add_constraint(parser, default=None)
    add_bound(parser, None, "largest gap between groups (default: --min-ratio 0.8)")
    add("--policy", metavar="FILE", help="several bounds, in the TOML file that fit takes")
    add_format(parser)
    add_report(parser)


def audit_file(arguments: argparse.Namespace) -> int:
    check_bound(arguments)
    check_report(
        arguments.report, {"the data file": arguments.file, "the policy": arguments.policy}
    )
    notes: list[str] = []
    policy = _read_policy(arguments, notes.append)
    uses_outcomes = needs_outcomes(policy.constraints)
    if uses_outcomes and arguments.target is None:
        asker = "The policy" if arguments.policy else f"--constraint {arguments.constraint}"
        raise ValueError(f"{asker} needs each row's true outcome; name that column with --target.")
    named = DecisionColumns(
        arguments.decision, arguments.sensitive, arguments.target, arguments.positive
    )
    file = table_file(arguments)
    rows = read_decisions(file, named, uses_outcomes, arguments.keep_groups, notes.append)
    constraints = policy.among(list(rows.sensitive_features), rows.classes, "--decision")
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


def _read_policy(arguments: argparse.Namespace, note: Note) -> Policy:
    if arguments.policy is None:
        return Policy((Parity(arguments.constraint or "demographic_parity"),))
    policy = policy_option(arguments)
    if not policy.constraints:
        raise ValueError("The policy has no bound to audit; add a table such as [[parity]].")
    if any(isinstance(each, NoHarm) for each in policy.constraints):
        raise ValueError(
            "A [[no_harm]] compares with the decisions of a model with no constraint, which an "
            "audit does not have; audit a copy of the policy that states each group's least rate "
            "as a [[group_limit]] in its place."
        )
    if policy.objective:
        note(f"The policy's objective, {policy.objective}, is not a bound, so it has no verdict.")
    if policy.lacks_a_bound and (arguments.tol, arguments.min_ratio) == (None, None):
        note(
            "A [[parity]] has no bound of its own, so it is held to the four-fifths rule. Pass "
            "--tol or --min-ratio to audit the bound of the fit."
        )
    return policy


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
