"""Replace a file in one step, so that a failed write leaves the old one as it was."""

import os
import secrets
import signal
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PAGE_SUFFIXES = {".html", ".htm"}
_DATA_SUFFIXES = {
    ".csv", ".tsv", ".parquet", ".xls", ".xlsx", ".json", ".gz", ".bz2", ".xz", ".zip",
}  # fmt: skip
# These end the process without unwinding it. Windows has no SIGHUP.
_ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Gives a draft to write, which becomes `path` if the block succeeds.

    Until then only its owner can read it.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"{path} is not a regular file; name a file to write.")
    draft = target.with_name(f".{target.name:.50}.{secrets.token_hex(4)}.part")
    try:
        with _removed_afterwards(draft):
            mode = _mode(target) if target.exists() else _mode_of_new_file(draft)
            draft.touch(0o600, exist_ok=False)
            yield draft
            draft.chmod(mode)
            draft.replace(target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        named = type(error)(f"Cannot write {path}: {cause}. The file was not changed.")
        named.errno = error.errno
        raise named from error


def _mode(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def _mode_of_new_file(path: Path) -> int:
    """The umask cannot be read without changing it for every thread."""
    path.touch(exist_ok=False)
    mode = _mode(path)
    path.unlink()
    return mode


@contextmanager
def _removed_afterwards(draft: Path) -> Iterator[None]:
    def remove_and_end(number: int, _: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [s for s in _ENDING_SIGNALS if is_main and signal.getsignal(s) == signal.SIG_DFL]
    for each in unhandled:
        signal.signal(each, remove_and_end)
    try:
        yield
    finally:
        draft.unlink(missing_ok=True)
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
