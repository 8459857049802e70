"""Unpack a zip archive within a limit. Workbooks and model files are such archives."""

import io
import shutil
import zipfile
import zlib

from ..messages import InputError

MAX_PARTS = 100_000
# zipfile raises RuntimeError for a password and ValueError for a broken index.
DAMAGED = (OSError, EOFError, RuntimeError, ValueError, zlib.error, zipfile.BadZipFile)


def unpacked(content: bytes, limit: int, subject: str, remedy: str) -> io.BytesIO:
    """The same archive with no compression, and every checksum verified.

    The index is checked before anything is unpacked. Parts are then copied in small pieces, up to
    their stated size, so that an index that lies cannot make a later reader inflate more.
    """
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(copy, "w") as plain:
        parts = {part.filename: part for part in archive.infolist()}
        if sum(part.file_size for part in parts.values()) > limit or len(parts) > MAX_PARTS:
            raise InputError(
                f"{subject}, once decompressed, is over the limit of {limit / 1e6:g} MB or "
                f"{MAX_PARTS:,} parts. {remedy}"
            )
        for name, part in parts.items():
            # The other methods cannot be unpacked piece by piece.
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("unusual compression")
            with archive.open(part) as source, plain.open(name, "w") as target:
                shutil.copyfileobj(source, target)
    return copy
