"""This module decodes text. A byte order mark or the caller names the encoding, and none is guessed."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import webencodings

from snowsift.documents import refusals
from snowsift.errors import InvalidArgument, UnreadableFile

MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
OR_NAME_IT = ", or import such files by themselves and name their encoding (--encoding windows-1252)"
_ADVICE = f"Save it as UTF-8{OR_NAME_IT}."
_DECLARATION = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?\s*([\w:.-]+)""",
    re.IGNORECASE | re.DOTALL,
)
_SPACED = "it is full of NULs, like UTF-16 without a byte order mark, or UTF-32"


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


def decode(data: bytes, encoding: str = "") -> str:
    return "".join(pieces([data], encoding))


def chunks(data: bytes) -> Iterator[bytes]:
    """Cuts bytes up for `pieces`. Decoded at once, they could take four times their size."""
    return (data[start : start + (1 << 20)] for start in range(0, len(data), 1 << 20))


def pieces(chunks: Iterable[bytes], encoding: str = "", advice: str = _ADVICE) -> Iterator[str]:
    """Yields the text, in the encoding of its mark, else in `encoding`, else in UTF-8."""
    decoder, line = webencodings.IncrementalDecoder(encoding or "utf-8", "strict"), 1

    def name() -> str:
        return (decoder.encoding or webencodings.UTF8).name.upper()

    def refusal(cause: str) -> UnreadableFile:
        return UnreadableFile(f"The text is not {name()}: {cause}. {advice}", reason="TEXT_NOT_UTF8")

    for chunk in chain(filter(None, chunks), [b""]):
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            is_utf8 = name() == "UTF-8"
            if not chunk and not is_utf8:
                raise refusals.truncated("text") from None
            if is_utf8 and _is_spaced(chunk.decode("latin-1")):
                raise refusal(_SPACED) from None
            line += error.object.count(b"\n", 0, error.start)
            cause = f"line {line} is {'' if chunk else 'truncated, or '}in another encoding"
            raise refusal(f'{cause}, such as Windows-1252 ("ANSI")' if is_utf8 else cause) from None
        if _is_spaced(text):
            raise refusal(_SPACED)
        line += text.count("\n")
        yield text


def _is_spaced(text: str) -> bool:
    """Returns whether a text looks like UTF-16 without a mark, which can be valid UTF-8 as well."""
    unpadded = text.strip("\0")
    return unpadded.count("\0") > len(unpadded) / 4
