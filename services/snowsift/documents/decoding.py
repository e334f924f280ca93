"""This module turns bytes into text."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

import webencodings

from snowsift.errors import InvalidArgument, UnreadableFile

MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_NOT_WINDOWS_1252 = re.compile(
    rb"[\xc2-\xc5\xce\xcf](?:[\x80-\xbf]|\Z)|\xe2(?:[\x80-\x9f][\x80-\xbf]|[\x80-\x9f]?\Z)"
    rb"|\A\xff\xfe|\A\xfe\xff|(?:[\xc0-\xd6\xd8-\xff][\x80-\xbf]{0,2}){4}"
)
"""Windows-1252 would make "Î¼g" of damaged UTF-8 and "Ïàöè" of Cyrillic."""
_NOT_ASCII = bytes(range(128, 256))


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
    """Returns the encoding that a web page or XML declares. As in browsers, "iso-8859-1" has curly quotes."""
    from bs4.dammit import EncodingDetector

    label = EncodingDetector.find_declared_encoding(data[:4096], is_html=True, search_entire_document=True)
    name = found.name if (found := webencodings.lookup(label or "")) else ""
    # A label that can be read as ASCII does not stand in UTF-16.
    return "" if name.startswith(("utf-16", "replacement", "x-user")) else str(name)


def decode(data: bytes, encoding: str = "") -> str:
    """Returns the text in the encoding of its mark, else in UTF-8, else in `encoding` or Windows-1252."""
    return _decoded(data, encoding)[0]


def pieces(chunks: Iterable[bytes], encoding: str = "") -> Iterator[str]:
    """Yields the text of a file that is too large to decode at once.

    ASCII tells nothing, so the first chunks that have other bytes settle the encoding.
    """
    chunks, names = iter(chunks), _candidates(encoding)
    for chunk in chunks:
        if len(names) > 1 and chunk.isascii() and b"\0" not in chunk:
            yield chunk.decode()
            continue
        start, used = chunk + (more := next(chunks, b"")), names[0]
        if len(names) > 1 and not start.startswith(MARKS):
            used = _decoded(start.rstrip(_NOT_ASCII) if more else start, encoding)[1]
        codec = webencodings.Encoding(used, codecs.lookup(used))
        rest = chain([start], chunks)
        checked = map(_checked_1252, rest) if used == "cp1252" and not encoding else rest
        try:
            yield from map(str, webencodings.iter_decode(checked, codec, "strict")[0])
        except UnicodeError:
            raise _refusal(encoding, 1) from None


def _checked_1252(chunk: bytes) -> bytes:
    # The space keeps a letter at the chunk's end from passing for the start of a truncated character.
    if _NOT_WINDOWS_1252.search(chunk + b" "):
        raise _refusal("", 1)
    return chunk


def _candidates(encoding: str) -> list[str]:
    """Returns the encodings to try. UTF-16 and ISO-2022 would pass for UTF-8."""
    known = webencodings.lookup(encoding or "windows-1252")
    name = known.codec_info.name if known else encoding
    return [name] if name.startswith(("utf-16", "iso2022")) else ["utf-8", name]


def _decoded(data: bytes, encoding: str) -> tuple[str, str]:
    """Returns the text and its encoding."""
    from bs4.dammit import UnicodeDammit

    if data in (b"", *MARKS):
        return "", "utf-8"
    found = UnicodeDammit(data, user_encodings=(names := _candidates(encoding)))
    text, used, marked = found.unicode_markup or "", found.original_encoding, found.detector.sniffed_encoding
    has_failed = used not in ([marked] if marked else names) or found.contains_replacement_characters
    # Unmarked UTF-16 passes for UTF-8 with NULs, and nearly anything passes for Windows-1252.
    is_garbled = text.strip("\0").count("\0") > len(text.strip("\0")) / 4
    if has_failed or is_garbled or (used == "cp1252" and not encoding and _NOT_WINDOWS_1252.search(data)):
        sound = re.split("[\0\ufffd]", data.decode(errors="replace"), maxsplit=1)[0]
        raise _refusal(marked or encoding, sound.count("\n") + 1)
    return text, str(used)


def _refusal(encoding: str, line: int) -> UnreadableFile:
    return UnreadableFile(
        f"The text is not {encoding.upper() or 'UTF-8 or Windows-1252'}: line {line} or a later one is "
        "damaged, truncated or in another encoding, such as UTF-16 without a byte order mark. Save it as "
        'UTF-8 (in Excel, "CSV UTF-8"). For a document or a table of notes, you can name its encoding '
        "instead (--encoding).",
        reason="TEXT_NOT_UTF8",
    )
