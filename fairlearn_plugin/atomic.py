"""Replace a file in one step, so that a failed write leaves the old one as it was."""

import os
import shutil
from pathlib import Path


def write_text(path: str | Path, text: str) -> None:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"{path} is not a regular file; name a file to write.")
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        draft.write_text(text, encoding="utf-8", errors="replace")
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
