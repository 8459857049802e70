"""Replace a file in one step, so that a failed write leaves the old one as it was."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PAGE_SUFFIXES = {".html", ".htm"}
_DATA_SUFFIXES = {
    ".csv", ".tsv", ".parquet", ".xls", ".xlsx", ".json", ".gz", ".bz2", ".xz", ".zip",
}  # fmt: skip


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Gives a draft to write, which becomes `path` if the block succeeds."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"{path} is not a regular file; name a file to write.")
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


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
