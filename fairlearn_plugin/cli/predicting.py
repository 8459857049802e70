"""The command `predict`."""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from ..estimators.deciding import EXPLANATION
from ..estimators.plug_in import BasePlugIn
from ..exceptions import FairnessWarning, warn_user
from ..io.model_file import is_model_file, read_model
from ..io.new_rows import NewRows, read_new_rows
from ..io.output import check_table_name, typed, write_csv, write_table
from ..io.schema import schema_of
from ..io.source import STANDARD_INPUT
from ..rules.arrays import check_count
from ..text.spelling import fold
from .flags import (
    add_command,
    add_file,
)
from .options import table_file
from .paths import check_output
from .printing import tell, utf8_output

_DECISION = "decision"


def add_predict(choices: Any) -> None:
    example = "model.skops applicants.csv --key id --explain --out decisions.csv"
    parser = add_command(choices, "predict", predict, "decide each row of a file", example)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file that fit wrote")
    add_file(parser)
    add("--key", metavar="COL", help="identifies each person, who then always gets one answer")
    add(
        "--keep",
        metavar="COL",
        nargs="+",
        action="extend",
        default=[],
        help="copy these columns into the output, such as the group for an audit",
    )
    add("--top", metavar="K", type=int, help="give the positive decision to exactly K rows")
    add("--explain", action="store_true", help="add each row's risk, adjustment, cutoff and chance")
    add("--out", metavar="FILE", help="a .csv or .parquet file, in place of standard output")


def predict(arguments: argparse.Namespace) -> None:
    out = None if arguments.out == STANDARD_INPUT else arguments.out
    _check_options(arguments, out)
    model, schema = read_model(arguments.model)
    if not isinstance(model, BasePlugIn):
        raise ValueError(
            f"The file holds a {type(model).__name__}, and this command takes a plug-in "
            "classifier; use it from Python with fairlearn_plugin.io.load."
        )
    if len(model.classes_) > 2 and (arguments.explain or arguments.top is not None):
        raise ValueError(
            f"{'--explain' if arguments.explain else '--top'} is about the positive label, and "
            f"this model has {len(model.classes_)} classes; leave it out."
        )
    notes: list[str] = []
    file = table_file(arguments)
    rows = read_new_rows(
        file, schema or schema_of(model), arguments.key, notes.append, arguments.keep
    )
    if (arguments.top or 0) > len(rows.X):
        raise ValueError(f"--top is {arguments.top}, but the file has only {len(rows.X):,} rows.")
    table = _decide(model, rows, arguments.top, arguments.explain)
    for at, (name, cells) in enumerate(rows.kept.items()):
        table.insert(at, name, typed(cells))
    if rows.written_keys is not None:
        table.insert(0, arguments.key, typed(rows.written_keys))
    for note in notes:
        tell(f"note: {note}")
    if out is None:
        write_csv(table, utf8_output())
    else:
        write_table(table, out)
        tell(f"Wrote {out}")


def _check_options(arguments: argparse.Namespace, out: str | None) -> None:
    if arguments.top is not None:
        check_count(arguments.top, "--top", 0)
    taken = [_DECISION, *(EXPLANATION if arguments.explain else ())]
    if arguments.key in taken:
        raise ValueError(f"--key {arguments.key} is also a column of the output; rename it.")
    taken += filter(None, [arguments.key])
    for name in arguments.keep:
        if fold(name) in map(fold, taken):
            raise ValueError(
                f"--keep {name} is already a column of the output; leave it out, or rename it."
            )
        taken.append(name)
    if out is None:
        return
    check_output(out, "--out", {"the data file": arguments.file, "the model": arguments.model})
    check_table_name(out)
    if is_model_file(Path(out)):
        raise ValueError(f"--out would overwrite the model file {out}; name another file.")


def _decide(model: Any, rows: NewRows, top: int | None, explain: bool) -> pd.DataFrame:
    if rows.X.empty:  # scikit-learn refuses a batch with nobody in it.
        return pd.DataFrame(columns=[_DECISION, *(EXPLANATION if explain else ())])
    given = {"sensitive_features": rows.sensitive_features}
    if top is not None:
        decisions = model.predict_top(rows.X, top, keys=rows.keys, **given)
    else:
        decisions = model.predict(rows.X, keys=rows.keys, **given)
        if model.randomized_ and rows.keys is None:
            warn_user(
                "The model draws lots, so some decisions can change from run to run. Pass --key "
                "with a column that identifies each person, to give them one answer.",
                FairnessWarning,
            )
    table = pd.DataFrame({_DECISION: decisions})
    return table.join(model.explain(rows.X, **given)) if explain else table
