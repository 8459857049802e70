"""Results for standard output, and messages for standard error."""

import sys
from typing import Any

from tqdm import tqdm

from ..evaluation.comparison import Comparison


def tell(message: str) -> None:
    """One line, with nothing in it that a terminal would act on."""
    line = " ".join(message.split())
    tqdm.write("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line), file=sys.stderr)


def _as_text_cell(value: Any) -> Any:
    """Spreadsheets run a cell that starts like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def render(result: Comparison, output_format: str) -> str:
    if output_format == "json":
        return str(result.table.to_json(orient="records", indent=1))
    if output_format == "csv":
        cells = result.table.map(_as_text_cell)
        return str(cells.to_csv(index=False, lineterminator="\n")).rstrip("\n")
    return repr(result)
