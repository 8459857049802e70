"""Replace a file in one step, so that a failed write leaves the old one as it was."""

import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_PAGE_SUFFIXES = {".html", ".htm"}
_DATA_SUFFIXES = {
    ".csv", ".tsv", ".parquet", ".xls", ".xlsx", ".json", ".gz", ".bz2", ".xz", ".zip",
}  # fmt: skip
# These end the process without unwinding it. Windows has no SIGHUP.
_ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Gives a draft to write, which becomes `path` if the block succeeds.

    Until then it lies in a folder that only its owner can open.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"{path} is not a regular file; name a file to write.")
    try:
        folder = TemporaryDirectory(".part", ".", target.parent)
        with folder, _if_terminated(folder.cleanup):
            yield (draft := Path(folder.name, target.name))
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        named = type(error)(f"Cannot write {path}: {cause}. The file was not changed.")
        named.errno = error.errno
        raise named from error


@contextmanager
def _if_terminated(remove: Callable[[], None]) -> Iterator[None]:
    def remove_and_end(number: int, _: object) -> None:
        remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [s for s in _ENDING_SIGNALS if is_main and signal.getsignal(s) == signal.SIG_DFL]
    for each in unhandled:
        signal.signal(each, remove_and_end)
    try:
        yield
    finally:
        for each in unhandled:
            signal.signal(each, signal.SIG_DFL)


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def check_holds_no_data(path: str | Path, argument: str) -> None:
    """Refuse a path for a web page that is named like data, or holds anything but a page."""
    target = Path(path).resolve()
    if target.is_file() and target.suffix.lower() not in _PAGE_SUFFIXES:
        with target.open("rb") as file:
            start = file.read(100).lstrip().lower()
        if start and not start.startswith((b"<!doctype html", b"<html")):
            raise ValueError(
                f"{argument} would overwrite {path}, which is not a report; name an .html file."
            )
    if target.suffix.lower() in _DATA_SUFFIXES:
        raise ValueError(
            f"{argument} takes the name of a web page, and {path} is named like a data file; "
            "name an .html file."
        )
