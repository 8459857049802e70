"""From bytes to text."""

import codecs
import re

import charset_normalizer

from ..messages import InputError, Note, counted, quoted

_SAMPLE_BYTES = 65_536
# The UTF-32 marks come first because one of them starts with a UTF-16 mark.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# Without NUL, escape and white space, which exports and logs leave in text.
_BINARY_CHARACTER = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1f]")
# Western languages put accents among ASCII letters; other scripts make long runs of high bytes.
_OTHER_SCRIPT = re.compile(rb"[\xa1-\xff]{4}|(?:[\x81-\x9f][\x40-\xfc]){3}")
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")
# No text holds this character.
UNREADABLE = "\uffff"


def decode(content: bytes, encoding: str | None, note: Note, usual: str | None = None) -> str:
    """The text of the file, without byte-order marks and NUL characters.

    `usual` is the encoding to take if the file is not Unicode.
    """
    encoding = encoding or _evident_encoding(content)
    if encoding is None and usual and not _is_utf8(content):
        encoding = usual
    if encoding is None:
        _refuse_binary(content[:_SAMPLE_BYTES].decode("latin-1"))
    text = _decode_as(content, encoding) if encoding else _decode_unmarked(content, note)
    _refuse_binary(text[:_SAMPLE_BYTES])
    if padding := text.count("\0"):
        note(f"Dropped {counted(padding, 'NUL character')}.")
    return _without_marks(text)


def decode_privately(content: bytes, encoding: str | None) -> str:
    """As `decode`, but no cell's bytes raise an error, or change how another cell is read.

    Bytes outside the encoding are read as Windows-1252, after `UNREADABLE` if that is in doubt.
    """
    known = encoding or _evident_encoding(content)

    def read(run: re.Match[str]) -> str:
        strays = run[0].encode(errors="surrogateescape")
        is_doubtful = bool(known or _OTHER_SCRIPT.search(strays))
        return UNREADABLE * is_doubtful + strays.decode("windows-1252", "replace")

    text = _decode_as(content, known or "utf-8", "surrogateescape")
    return _without_marks(_STRAY_BYTES.sub(read, text))


def _without_marks(text: str) -> str:
    # Joining files leaves marks in the middle too, and DOS programs end a file with Ctrl-Z.
    return text.replace("\0", "").replace("\ufeff", "").removesuffix("\x1a")


def _evident_encoding(content: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if content.startswith(mark):
            return encoding
    # In UTF-16 every ASCII character has a zero byte, always on the same side.
    even, odd = (content[start:_SAMPLE_BYTES:2].count(0) for start in (0, 1))
    if max(even, odd) > min(len(content), _SAMPLE_BYTES) / 8 + 4 * min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _refuse_binary(sample: str) -> None:
    only_zeros = bool(sample) and not sample.strip("\0")
    if only_zeros or len(_BINARY_CHARACTER.findall(sample)) > max(4, len(sample) / 50):
        raise InputError("The file is binary, not a table. Save it as CSV, TSV or Parquet.")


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


def _decode_unmarked(content: bytes, note: Note) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = len((content[: error.start] + b".").splitlines())
        sample = content[max(0, error.start - _SAMPLE_BYTES) : error.start + _SAMPLE_BYTES]
    if _is_mostly_utf8(sample):
        raise InputError(
            f"The file is UTF-8 except for some bytes, first on line {line}. Correct that line, "
            "or name the encoding with --encoding."
        )
    if _OTHER_SCRIPT.search(sample):
        raise InputError(
            f"Line {line} is neither UTF-8 nor Windows-1252. Save the file as UTF-8, or name its "
            f"encoding with --encoding{_suggestion(sample)}."
        )
    text = _decode_as(content, "windows-1252")
    note("Read the file as Windows-1252, since it is not UTF-8; --encoding names another.")
    return text


def _is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content


def _is_mostly_utf8(sample: bytes) -> bool:
    text = sample.decode(errors="replace")
    non_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
    return 0 < 2 * text.count("\ufffd") <= non_ascii


def _suggestion(sample: bytes) -> str:
    # Detection often confuses related code pages, so it advises and never decides.
    telling_lines = [line for line in sample.splitlines() if not line.isascii()]
    matches = charset_normalizer.from_bytes(b"\n".join(telling_lines[:200]))
    guess = next((each.encoding for each in matches if not each.encoding.startswith("utf")), None)
    return f" (perhaps {guess})" if guess else ""
