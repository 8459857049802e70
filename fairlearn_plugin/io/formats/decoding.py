"""From bytes to text."""

import re

from charset_normalizer import from_bytes

from ..messages import InputError, Note, counted, quoted

_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# Western languages put accents among ASCII letters; other scripts make long runs of high bytes.
_OTHER_SCRIPT = re.compile(rb"[\xa1-\xff]{4}|(?:[\x81-\x9f][\x40-\xfc]){3}")
# The same, or the commonest sequences of UTF-8 or UTF-16, or control characters.
_NOT_WESTERN = re.compile(
    _OTHER_SCRIPT.pattern + rb"|[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\x82]|(\0\w){3}|[\1-\7]"
)
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")
# No text holds this character.
UNREADABLE = "\uffff"


def decode(content: bytes, encoding: str | None, note: Note, usual: str | None = None) -> str:
    """The text of the file, without byte-order marks and NUL characters.

    `usual` is the encoding to take if the file is not Unicode.
    """
    encoding = encoding or _unicode_encoding(content) or usual
    if encoding is None and _NOT_WESTERN.search(content):
        raise InputError(
            "The file is binary, or its text is neither UTF-8 nor Windows-1252 throughout. Save "
            "the table as CSV in UTF-8, or name its encoding with --encoding."
        )
    text = _decode_as(content, encoding or "windows-1252")
    if encoding is None:
        note("Read the file as Windows-1252, since it is not UTF-8; --encoding names another.")
    if padding := text.count("\0"):
        note(f"Dropped {counted(padding, 'NUL character')}.")
    return _without_marks(text)


def decode_privately(content: bytes, encoding: str | None) -> str:
    """As `decode`, but no cell's bytes raise an error, or change how another cell is read.

    Bytes outside the encoding are read as Windows-1252, after `UNREADABLE` if that is in doubt.
    """
    start = from_bytes(content[:4], cp_isolation=_UNICODE).best()
    known = encoding or (start.encoding if start and start.bom else None)

    def read(run: re.Match[str]) -> str:
        strays = run[0].encode(errors="surrogateescape")
        is_doubtful = bool(known or _OTHER_SCRIPT.search(strays))
        return UNREADABLE * is_doubtful + strays.decode("windows-1252", "replace")

    text = _decode_as(content, known or "utf-8", "surrogateescape")
    return _without_marks(_STRAY_BYTES.sub(read, text))


def _unicode_encoding(content: bytes) -> str | None:
    """Code pages are not offered, since it takes a short UTF-8 file with "€3,959" for one."""
    found = from_bytes(content, cp_isolation=_UNICODE).best()
    return found.encoding if found else None


def _without_marks(text: str) -> str:
    # Joining files leaves marks in the middle too, and DOS programs end a file with Ctrl-Z.
    return text.replace("\0", "").replace("\ufeff", "").removesuffix("\x1a")


def _decode_as(content: bytes, encoding: str, errors: str = "strict") -> str:
    try:
        return content.decode(encoding, errors)
    except UnicodeError:
        raise InputError(
            f"The file is not valid {encoding}. Name its encoding with --encoding, or save it "
            "again as UTF-8."
        ) from None
    except LookupError:
        raise InputError(
            f"--encoding {quoted(encoding)} is not a text encoding. Use a name such as utf-8, "
            "utf-16 or cp1252."
        ) from None
