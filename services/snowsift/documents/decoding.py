"""This module turns bytes into text."""

import re
from collections.abc import Iterable, Iterator

import webencodings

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
_LONGEST_PIECE = 1 << 24
_WOULD_PASS_FOR_UTF8 = ("utf-16", "iso2022")
_WHOLE_CHARACTERS = re.compile(rb"(?:..)*[\0-\x7f][\0\n ]|(?:..)*[\0-\x7f]{2}", re.DOTALL)
"""No encoding has a character that goes on after an even number of bytes, of which the last two are ASCII."""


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
    tried = [named] if named.startswith(_WOULD_PASS_FOR_UTF8) else ["utf-8", named]
    found = UnicodeDammit(data, user_encodings=tried)
    text, used, marked = found.unicode_markup or "", found.original_encoding, found.detector.sniffed_encoding
    is_sound = (
        used in ([marked] if marked else tried)
        and used not in ("utf-32le", "utf-32be")
        and not found.contains_replacement_characters
        and not (used == named and not encoding and _MOJIBAKE.search(data))
        and text.strip("\0").count("\0") <= len(text.strip("\0")) / 4
    )
    if is_sound:
        return text
    line = first_line + re.split("[\0\ufffd]", data.decode(errors="replace"), maxsplit=1)[0].count("\n")
    raise UnreadableFile(
        f"The text is not {(marked or encoding).upper() or 'UTF-8 or Windows-1252'}: line {line} or a "
        "later one is damaged, truncated or in another encoding, such as UTF-32 or UTF-16 without a byte "
        'order mark. Save it as UTF-8 (in Excel, "CSV UTF-8"). For a document or a table of notes, you can '
        "name its encoding instead (--encoding).",
        reason="TEXT_NOT_UTF8",
    )


def chunks(data: bytes) -> Iterator[bytes]:
    """Cuts bytes up for `pieces`. Decoded at once, they could take four times their size."""
    return (data[start : start + (1 << 20)] for start in range(0, len(data), 1 << 20))


def pieces(chunks: Iterable[bytes], encoding: str = "") -> Iterator[str]:
    """Yields the text of a file that is too large to decode at once."""
    data, line = b"", 1
    for chunk in chunks:
        whole = _WHOLE_CHARACTERS.match(data, max(0, len(data) - 4096) & ~1)
        if whole or len(data) > _LONGEST_PIECE:
            end = whole.end() if whole else len(data)
            yield (text := decode(data[:end], encoding, line))
            mark = b"".join(filter(data.startswith, MARKS))
            data, line = mark + data[end:], line + text.count("\n")
        data += chunk
    yield decode(data, encoding, line)
