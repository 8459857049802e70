"""A ledger on disk: one JSON file, replaced whole while a lock beside it is held."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from ..storage.atomic import replacing
from ..storage.legacy.migrations import LEDGER
from ..text.diagnostic import Diagnostic
from .record import SENSITIVE_COLUMN

_FORMAT = "fairlearn-plugin ledger"
_RESTORE = "Restore it from a backup that has every charge; a new file would forget what was spent."


@dataclass(frozen=True)
class Charge:
    """`time` is in ISO 8601, or None where it was not recorded."""

    purpose: str
    epsilon: float
    delta: float
    relation: str = SENSITIVE_COLUMN
    time: str | None = None
    label: str = ""


@dataclass(frozen=True)
class LedgerFile:
    """`read` and `write` are for use while `lock()` is held."""

    path: Path

    @classmethod
    def at(cls, path: Any) -> "LedgerFile":
        """Links are followed, so that every name of the file shares one lock."""
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"path must be the name of the ledger's file; got {path!r}.")
        target = Path(path).expanduser().resolve()
        if target.is_dir() or not target.parent.is_dir():
            raise ValueError(f"path must name a file in a folder that exists; got {str(path)!r}.")
        return cls(target)

    def lock(self) -> BaseFileLock:
        """The operating system frees it when its holder dies."""
        # Locking would make the folder anew, and the next accountant would start afresh in it.
        if not self.path.parent.is_dir():
            raise ValueError(f"The folder of the ledger {self.path} is gone. {_RESTORE}")
        return FileLock(f"{self.path}.lock")

    def require_one_name(self) -> None:
        """A write replaces the file under one name, which would leave the old one to the other."""
        if self.path.stat().st_nlink > 1:
            raise ValueError(
                f"The ledger {self.path} has a hard link, and each of its names would get a budget "
                "of its own; remove the other name, or make it a symbolic link."
            )

    def read(self, ceiling: dict[str, float], seen: Sequence[Charge]) -> list[Charge]:
        """The charges, which must begin with those that were `seen` in the file before."""
        body = self._body()
        if body["ceiling"] != ceiling:
            raise ValueError(
                Diagnostic(
                    "another ceiling",
                    "The ledger {path} has the ceiling {stored}, and not {given}, and a budget "
                    "cannot be changed;",
                    "pass the same epsilon, delta and slack.",
                    {"path": str(self.path), "stored": body["ceiling"], "given": ceiling},
                )
            )
        charges = [Charge(**each) for each in body["charges"]]
        if charges[: len(seen)] != list(seen):
            raise ValueError(f"The ledger {self.path} has lost charges that it held. {_RESTORE}")
        return charges

    def _body(self) -> dict[str, Any]:
        try:
            body = json.loads(self.path.read_bytes())
            is_newer = body["format"] == _FORMAT and body["version"] > LEDGER.version
            is_whole = body.pop("checksum", None) == _checksum(body) and body["format"] == _FORMAT
        except FileNotFoundError:
            raise ValueError(f"The ledger {self.path} is gone. {_RESTORE}") from None
        except (ValueError, TypeError, KeyError):
            is_newer = is_whole = False
        if is_newer:
            raise ValueError(
                f"The ledger {self.path} has format version {body['version']}, and this release "
                f"reads versions up to {LEDGER.version}; upgrade fairlearn-plugin."
            )
        if not is_whole:
            raise ValueError(f"The ledger {self.path} is damaged, or is no ledger. {_RESTORE}")
        return LEDGER.migrated(body, body["version"])

    def write(self, ceiling: dict[str, float], charges: Sequence[Charge]) -> None:
        """Returns once the charges are on disk. Until then the file is the old one, whole."""
        body = {"format": _FORMAT, "version": LEDGER.version, "ceiling": ceiling}
        body["charges"] = [asdict(charge) for charge in charges]
        with replacing(self.path) as draft, draft.open("w", encoding="utf-8") as file:
            file.write(json.dumps({**body, "checksum": _checksum(body)}, indent=1) + "\n")
            file.flush()
            os.fsync(file.fileno())
        if os.name == "posix":  # The new name is part of the folder, which Windows cannot open.
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _checksum(body: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
