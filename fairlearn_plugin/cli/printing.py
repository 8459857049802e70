"""Results for standard output, and messages for standard error."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from tqdm import tqdm

from ..evaluation.comparison import Comparison
from ..io.output import as_text_cell


def tell(message: str) -> None:
    """One line, with nothing in it that a terminal would act on."""
    line = " ".join(message.split())
    tqdm.write("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line), file=sys.stderr)


def utf8_output() -> IO[str]:
    """Standard output for a table, whose cells must arrive whole in any locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    return sys.stdout


@contextmanager
def closed_pipe_ignored() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has what it wanted.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def render(result: Comparison, output_format: str) -> str:
    if output_format == "json":
        return str(result.table.to_json(orient="records", indent=1))
    if output_format == "csv":
        cells = result.table.map(as_text_cell)
        return str(cells.to_csv(index=False, lineterminator="\n")).rstrip("\n")
    return repr(result)
