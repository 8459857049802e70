"""Results for standard output, and messages for standard error."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from tqdm import tqdm

from ..evaluation.comparisons.compare import Comparison
from ..io.formats.escapes import as_text_cell
from ..text.showing import printable


def tell(message: str) -> None:
    """One line, with nothing in it that a terminal would act on."""
    tqdm.write(printable(" ".join(message.split())), file=sys.stderr)


def show(text: str) -> None:
    """Lines for standard output, with nothing in them that a terminal would act on."""
    print("\n".join(map(printable, text.split("\n"))))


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
        _discard_output()
    except OSError as error:
        # An error about any other file has its name, or was raised from one that gave the cause.
        if error.errno != errno.ENOSPC or error.filename or error.__cause__:
            raise
        _discard_output()
        raise OSError(f"Cannot write standard output: {error.strerror}.") from error


def _discard_output() -> None:
    """Or Python would try to write it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def render(result: Comparison, output_format: str) -> str:
    if output_format == "json":
        return str(result.table.to_json(orient="records", indent=1))
    if output_format == "csv":
        cells = result.table.map(as_text_cell)
        return str(cells.to_csv(index=False, lineterminator="\n")).rstrip("\n")
    return repr(result)
