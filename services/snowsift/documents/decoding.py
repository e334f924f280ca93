"""This module turns bytes into text."""

import re
from collections.abc import Iterable, Iterator

import webencodings

from snowsift.documents import refusals
from snowsift.errors import InvalidArgument, UnreadableFile

MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_DECLARATION = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?\s*([\w:.-]+)""",
    re.IGNORECASE | re.DOTALL,
)
_MOJIBAKE = re.compile(
    rb"[\xc2-\xc5\xce\xcf](?:[\x80-\xbf]|\Z)|\xe2(?:[\x80-\x9f][\x80-\xbf]|[\x80-\x9f]?\Z)"
    rb"|\A\xff\xfe|\A\xfe\xff|(?:[\xc0-\xd6\xd8-\xff][\x80-\xbf]{0,2}){4}"
)
"""Windows-1252 would make "Ã©", "â€™" or "Ïàöè" of these bytes, which no one has typed."""


def checked_encoding(name: str) -> str:
    """Returns the usual name of an encoding that may have several. No name stays none."""
    encoding = webencodings.lookup(name)
    if name and not encoding:
        raise InvalidArgument(
            f"There is no encoding {name[:40]!r}. What Windows calls ANSI is mostly windows-1252.",
            field="encoding",
        )
    return encoding.name if encoding else ""


def declared(data: bytes) -> str:
    """Returns the encoding that a web page declares. As in browsers, "iso-8859-1" has curly quotes."""
    labels = (match[1].decode() for match in _DECLARATION.finditer(data[: 1 << 16]) if match[1])
    found = next(filter(None, map(webencodings.lookup, labels)), None)
    # A label that can be read as ASCII does not stand in UTF-16.
    if found is None or found.name.startswith(("utf-16", "replacement", "x-user")):
        return ""
    return str(found.name)


def decode(data: bytes, encoding: str = "", first_line: int = 1) -> str:
    """Returns the text in the encoding of its mark, else in UTF-8, else in `encoding` or Windows-1252.

    Text that comes out garbled, as damaged UTF-8 does, raises UnreadableFile.
    """
    from bs4.dammit import UnicodeDammit

    if data in (b"", *MARKS):
        return ""
    known = webencodings.lookup(encoding or "windows-1252")
    named = known.codec_info.name if known else encoding
    # These two spell other characters with the bytes of ASCII, and so would pass for UTF-8.
    goes_first = named.startswith(("utf-16", "iso2022")) and (b"\0" in data or b"\x1b" in data)
    found = UnicodeDammit(data, user_encodings=[named] if goes_first else ["utf-8", named])
    text, used, marked = found.unicode_markup or "", found.original_encoding, found.detector.sniffed_encoding
    expected = [marked] if marked else ["utf-8", named]
    is_sound = used in expected and not found.contains_replacement_characters
    if marked in ("utf-32le", "utf-32be") or ((is_sound or not marked) and _is_spaced(text)):
        raise _refusal("UTF-8", "it is full of NULs, like UTF-16 without a byte order mark, or UTF-32")
    if is_sound and (encoding or used != named or not _MOJIBAKE.search(data)):
        return text
    raise _garbled(data, marked or (named if encoding else ""), first_line)


def chunks(data: bytes) -> Iterator[bytes]:
    """Cuts bytes up for `pieces`. Decoded at once, they could take four times their size."""
    return (data[start : start + (1 << 20)] for start in range(0, len(data), 1 << 20))


def pieces(chunks: Iterable[bytes], encoding: str = "") -> Iterator[str]:
    """Yields the text of a file that is too large to decode at once."""
    mark, data, line = b"", b"", 1
    for chunk in chunks:
        end = _last_break(data, is_wide=encoding.startswith("utf-16") or data.startswith(MARKS[1:]))
        if end > len(MARKS[0]):
            mark = mark or b"".join(filter(data.startswith, MARKS))
            yield (text := decode(data[:end], encoding, line))
            data, line = mark + data[end:], line + text.count("\n")
        data += chunk
    yield decode(data, encoding, line)


def _last_break(data: bytes, is_wide: bool) -> int:
    """Returns a place near the end that is not within a character."""
    pattern = rb"(?:..)*[^\xd8-\xdb]{2}" if is_wide else rb".*[\0-/]|.*(?=[^\x80-\xbf])"
    start = max(0, len(data) - 4096) & ~1
    found = re.compile(pattern, re.DOTALL).match(data, start)
    return found.end() if found else start


def _is_spaced(text: str) -> bool:
    """Returns whether a text looks like UTF-16 without a mark, which can be valid UTF-8 as well."""
    unpadded = text.strip("\0")
    return unpadded.count("\0") > len(unpadded) / 4


def _garbled(data: bytes, encoding: str, first_line: int) -> UnreadableFile:
    """Returns the refusal that names the line at which the text stops making sense."""
    end = len(data)
    try:
        data.decode(encoding or "utf-8")
    except (UnicodeError, LookupError) as error:
        if encoding.startswith("utf-16") and getattr(error, "end", 0) == end:
            return refusals.truncated("text")
        end = getattr(error, "start", 0)
    line = first_line + data.count(b"\n", 0, end)
    cause = f"line {line} is damaged, truncated or in another encoding"
    return _refusal(encoding.upper() or "UTF-8 or Windows-1252", cause)


def _refusal(expected: str, cause: str) -> UnreadableFile:
    return UnreadableFile(
        f'The text is not {expected}: {cause}. Save it as UTF-8 (in Excel, "CSV UTF-8"). For a document or a '
        "table of notes, you can name its encoding instead (--encoding).",
        reason="TEXT_NOT_UTF8",
    )
