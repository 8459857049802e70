"""The commands' arguments."""

import argparse
from collections.abc import Callable
from typing import Any, NoReturn

from .. import __version__
from ..evaluation.methods import METHODS
from ..rules.criteria import PARITIES
from . import commands
from .auditing import audit_file
from .fitting import fit
from .options import DEFAULT_TOL, MODELS
from .predicting import predict
from .sample import sample

# Named here so that only the benchmark command imports the benchmark.
STUDIES = (
    "accuracy",
    "stability",
    "policies",
    "privacy",
    "row-privacy",
    "classes",
    "paper",
    "speed",
    "guarantees",
)
_STREAMS = """\
Results go to standard output; progress, warnings and what was merged, dropped or retyped go to
standard error. Bad input exits with status 2. Limits on files are in docs/files.md."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="fairlearn-plugin", description="Fair classification by the plug-in method."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    choices = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for add_command in (_fit, _predict, _audit, _compare, _sample, _demo, _benchmark):
        add_command(choices)
    return parser


def _command(
    choices: Any, name: str, run: Callable[[Any], Any], purpose: str, example: str = ""
) -> argparse.ArgumentParser:
    parser = choices.add_parser(
        name,
        help=purpose,
        description=f"{purpose[0].upper()}{purpose[1:]}.",
        epilog=example and f"example:\n  fairlearn-plugin {name} {example}\n\n{_STREAMS}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    return parser


def _fit(choices: Any) -> None:
    example = "loans.csv --target repaid --sensitive sex --out model.skops --report card.html"
    parser = _command(choices, "fit", fit, "fit a fair model to a file, and save it", example)
    add = parser.add_argument
    _add_training(parser)
    add("--out", metavar="MODEL", required=True, help="the model file to write")
    _add_constraint(parser, default=None)
    _add_bound(parser, None, f"largest gap between groups ({DEFAULT_TOL})")
    add("--objective", metavar="NAME", type=_name, help="as f1_score (default: accuracy_score)")
    add("--policy", metavar="FILE", help="several constraints, in TOML; see docs/deploying.md")
    add("--aware", action="store_true", help="use each person's group when deciding")
    add("--no-lots", action="store_true", help="decide nobody by lot, even at some cost")
    add("--epsilon", metavar="X", type=float, help="keep the sensitive column private, at this ε")
    add(
        "--group",
        metavar="VALUE",
        nargs="+",
        action="extend",
        help="with --epsilon, every possible group: '' for an empty cell, and 'female,white' for "
        "two --sensitive columns",
    )
    _add_model(parser)
    _add_report(parser, "a model card")


def _predict(choices: Any) -> None:
    example = "model.skops applicants.csv --key id --explain --out decisions.csv"
    parser = _command(choices, "predict", predict, "decide each row of a file", example)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file that fit wrote")
    _add_file(parser)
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


def _audit(choices: Any) -> None:
    purpose = "check decisions against a bound (status 0: within, 3: outside, 4: undecided)"
    example = "hires.csv --decision outcome --positive hired --sensitive sex"
    parser = _command(choices, "audit", audit_file, purpose, example)
    add = parser.add_argument
    _add_file(parser, has_numbers=False)
    add("--decision", metavar="COL", required=True, help="the column with the decisions")
    _add_groups(parser, "the group column")
    add("--target", metavar="COL", help="the true outcomes, which demographic parity does not need")
    add(
        "--positive",
        metavar="VALUE",
        action="append",
        default=[],
        help="the decision that is the benefit, unless it is 1, yes or the like; repeat it for a "
        "target with other labels",
    )
    _add_constraint(parser, default=None)
    _add_bound(parser, None, "largest gap between groups (default: --min-ratio 0.8)")
    add("--policy", metavar="FILE", help="several bounds, in the TOML file that fit takes")
    _add_format(parser)
    _add_report(parser)


def _compare(choices: Any) -> None:
    purpose = "compare fairness methods on the same 70/30 splits of a file"
    example = "loans.csv --target repaid --positive yes --sensitive sex"
    parser = _command(choices, "compare", commands.compare_file, purpose, example)
    add = parser.add_argument
    _add_training(parser)
    _add_constraint(parser)
    _add_bound(parser, DEFAULT_TOL, f"largest gap between groups ({DEFAULT_TOL})")
    add("--epsilon", metavar="X", type=float, default=1.0, help="for the private methods (1)")
    _add_model(parser)
    add("--methods", metavar="A,B", help=f"any of {', '.join(METHODS)} (default: all)")
    add("--splits", metavar="N", type=int, default=3, help="the number of splits (3)")
    add("--jobs", metavar="N", type=int, default=1, help="fits run at once (1)")
    _add_format(parser)
    _add_report(parser)


def _sample(choices: Any) -> None:
    parser = _command(choices, "sample", sample, "write past.csv and new.csv from the Adult data")
    parser.add_argument("folder", metavar="DIR", nargs="?", default=".", help="where to write them")


def _demo(choices: Any) -> None:
    purpose = "compare with fairlearn's mitigators on the Adult data"
    _add_report(_command(choices, "demo", commands.demo, purpose))


def _benchmark(choices: Any) -> None:
    purpose = "repeat the published measurements"
    add = _command(choices, "benchmark", commands.benchmark, purpose).add_argument
    add(
        "--data-dir",
        metavar="DIR",
        help="a folder with adult.csv.gz, german.csv.gz and compas.csv.gz; without it, the data "
        "sets of fairlearn.datasets are downloaded",
    )
    add("--quick", action="store_true", help="a small run that needs no download, as a check")
    add(
        "--out", metavar="DIR", default="benchmark-results", help="where results go and resume from"
    )
    add("--study", action="append", choices=STUDIES, help="run only this study; repeatable")
    add(
        "--jobs",
        metavar="N",
        type=int,
        default=1,
        help="cases run at once, outside the speed study",
    )


def _add_file(parser: argparse.ArgumentParser, has_numbers: bool = True) -> None:
    add = parser.add_argument
    add(
        "file",
        metavar="FILE",
        help="CSV, TSV, compressed CSV, Excel or Parquet; - for standard input",
    )
    add("--sheet", metavar="NAME", help="the sheet of a workbook, if it is ambiguous")
    add("--encoding", metavar="NAME", help="the file's text encoding, if it is ambiguous")
    parser.set_defaults(decimal=None)
    if has_numbers:
        add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', if it is ambiguous")


def _add_training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_file(parser)
    add("--target", metavar="COL", required=True, help="the column with the outcomes")
    add("--positive", metavar="VALUE", help="the positive outcome, unless it is 1, yes or the like")
    _add_groups(parser, "the group column, which is left out of the features")
    add("--drop", metavar="COL", action="append", default=[], help="leave a column out; repeatable")


def _add_groups(parser: argparse.ArgumentParser, meaning: str) -> None:
    add, meaning = parser.add_argument, f"{meaning}; repeat it for intersections"
    add("--sensitive", metavar="COL", required=True, action="append", help=meaning)
    add("--keep-groups", action="store_true", help="groups that look alike, as M and male, differ")


def _add_constraint(
    parser: argparse.ArgumentParser, default: str | None = "demographic_parity"
) -> None:
    parser.add_argument(
        "--constraint",
        metavar="NAME",
        default=default,
        type=_name,
        choices=PARITIES,
        help=f"one of {', '.join(PARITIES)} (default: the first)",
    )


def _name(text: str) -> str:
    return text.replace("-", "_")


def _add_bound(parser: argparse.ArgumentParser, tol: float | None, meaning: str) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--tol", metavar="X", type=float, default=tol, help=meaning)
    add(
        "--min-ratio",
        metavar="X",
        type=float,
        help="instead of --tol, the least ratio of the lowest group's rate to the highest, as 0.8",
    )


def _add_model(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", choices=MODELS, default="logistic", help="the base model (logistic)")
    add("--seed", metavar="N", type=int, default=0, help="seeds all but the privacy noise (0)")


def _add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=["table", "json", "csv"], default="table", help="of the results (table)"
    )


def _add_report(parser: argparse.ArgumentParser, kind: str = "a report") -> None:
    parser.add_argument("--report", metavar="FILE", help=f"also write {kind}, as one HTML file")
