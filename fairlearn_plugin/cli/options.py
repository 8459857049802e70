"""The meaning of the options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..estimators.default_model import boosting_model, forest_model, logistic_model
from ..io.source import STANDARD_INPUT
from ..io.table_file import TableFile
from ..rules.arrays import check_number

DEFAULT_TOL = 0.02
MODELS: dict[str, Callable[[Any], Any]] = {
    "logistic": logistic_model,
    "boosting": lambda X: boosting_model(),
    "forest": lambda X: forest_model(),
}


def table_file(arguments: argparse.Namespace) -> TableFile:
    return TableFile(arguments.file, arguments.decimal, arguments.encoding, arguments.sheet)


def source_name(file: str) -> str:
    return "standard input" if file == STANDARD_INPUT else Path(file).name


def check_bound(arguments: argparse.Namespace) -> None:
    if arguments.tol is not None:
        check_number(arguments.tol, "--tol", 0, 1)
    if arguments.min_ratio is not None:
        check_number(arguments.min_ratio, "--min-ratio", 0, 1, ends="(]")
