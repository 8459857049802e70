"""The commands' arguments."""

import argparse
from typing import NoReturn

from .. import __version__
from ..evaluation.methods import METHODS
from ..rules.criteria import CRITERIA
from . import commands

# Named here so that only the benchmark command imports the benchmark.
STUDIES = ("accuracy", "privacy", "paper", "speed", "guarantees")
_COMPARE_EXAMPLE = """example:
  fairlearn-plugin compare loans.csv --target repaid --positive yes --sensitive sex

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
    choices = parser.add_subparsers(
        title="commands", required=True, metavar="demo|compare|benchmark"
    )
    demo = choices.add_parser("demo", help="compare with fairlearn's mitigators on the Adult data")
    _add_report(demo)
    demo.set_defaults(run=commands.demo)
    compare = choices.add_parser(
        "compare",
        help="compare the methods on your own file",
        description="Compare fairness methods on the same 70/30 splits of a file.",
        epilog=_COMPARE_EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    _add_file(compare)
    _add_comparison(compare)
    _add_report(compare)
    compare.set_defaults(run=commands.compare_file)
    _add_benchmark(choices.add_parser("benchmark", help="repeat the published measurements"))
    return parser


def _add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE", help="also write a self-contained HTML report")


def _add_file(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="CSV, TSV, compressed CSV or Parquet")
    add("--target", metavar="COL", required=True, help="the column with the two outcomes")
    add(
        "--sensitive",
        metavar="COL",
        required=True,
        action="append",
        help="the group column, which is left out of the features; repeat it for intersections",
    )
    add("--positive", metavar="VALUE", help="the positive outcome, unless it is 1, yes or the like")
    add("--drop", metavar="COL", action="append", default=[], help="leave a column out; repeatable")
    add(
        "--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', if the file is ambiguous"
    )
    add("--encoding", metavar="NAME", help="the file's text encoding, if it is ambiguous")
    add("--keep-groups", action="store_true", help="groups that look alike, as M and male, differ")


def _add_comparison(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--constraint",
        metavar="NAME",
        default="demographic_parity",
        type=lambda name: name.replace("-", "_"),
        choices=CRITERIA,
        help=f"one of {', '.join(CRITERIA)} (default: the first)",
    )
    bound = parser.add_mutually_exclusive_group().add_argument
    bound("--tol", metavar="X", type=float, default=0.02, help="largest gap between groups (0.02)")
    bound(
        "--min-ratio",
        metavar="X",
        type=float,
        help="instead of --tol, the least ratio of the lowest group's rate to the highest, as 0.8",
    )
    add("--epsilon", metavar="X", type=float, default=1.0, help="for the private methods (1)")
    add("--model", choices=commands.MODELS, default="logistic", help="the base model (logistic)")
    add("--methods", metavar="A,B", help=f"any of {', '.join(METHODS)} (default: all)")
    add("--splits", metavar="N", type=int, default=3, help="the number of splits (3)")
    add("--jobs", metavar="N", type=int, default=1, help="fits run at once (1)")
    add("--seed", metavar="N", type=int, default=0, help="seeds all but the privacy noise (0)")
    add(
        "--format", choices=["table", "json", "csv"], default="table", help="of the results (table)"
    )


def _add_benchmark(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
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
    parser.set_defaults(run=commands.benchmark)
