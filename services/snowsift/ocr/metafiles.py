"""This module takes the bitmap out of a Windows metafile, in which WordPad and Word wrap pasted pictures."""

import re
import struct
from collections.abc import Iterator

from snowsift.documents import refusals
from snowsift.errors import UnreadableFile

_EMF = re.compile(rb"\x01\0\0\0.{36} EMF", re.DOTALL)
_WMF = re.compile(rb"(?:\xd7\xcd\xc6\x9a.{18})?(?=[\x01\x02]\0\x09\0\0[\x01\x03])", re.DOTALL)
# These map the types of records to where, in such a record, the bitmap or its offsets stand.
_EMF_BITMAPS = {76: 84, 77: 84, 80: 48, 81: 48, 114: 84}
_WMF_BITMAPS = {0x0940: 22, 0x0B41: 26, 0x0D33: 24, 0x0F43: 28}
# These map the types of records to where the length of their text stands.
_EMF_TEXTS = {83: 44, 84: 44}
_WMF_TEXTS = {0x0521: 6, 0x0A32: 10}
_MAX_CAPTION_CHARACTERS = 60
_MAX_SPARE_BYTES = 64 * 1024


def is_metafile(data: bytes) -> bool:
    return bool(_EMF.match(data) or _WMF.match(data))


def bitmap(data: bytes) -> bytes:
    """Returns the metafile's bitmap as a DIB, or no bytes if it only has shapes and perhaps a caption.

    Raises UnreadableFile if it draws text itself, or is pieced together from many bitmaps.
    """
    largest, size, characters = b"", 0, 0
    try:
        for content, length in _emf(data) if _EMF.match(data) else _wmf(data):
            largest, size, characters = (
                max(largest, content, key=len),
                size + len(content),
                characters + length,
            )
    except struct.error:
        raise refusals.damaged("picture") from None
    # A second bitmap of the same size is a mask for transparency.
    if characters > _MAX_CAPTION_CHARACTERS or size > 2 * len(largest) + _MAX_SPARE_BYTES:
        raise UnreadableFile(
            "The picture is a drawing in WMF or EMF. Save the document as PDF.", reason="FILE_UNSUPPORTED"
        )
    return largest


def _emf(data: bytes) -> Iterator[tuple[bytes, int]]:
    """Yields the bitmap of each record that has one, or the length of its text."""
    at = 0
    while at + 8 <= len(data):
        kind, size = struct.unpack_from("<II", data, at)
        if size < 8:
            return
        record = data[at : at + size]
        if kind in _EMF_BITMAPS:
            header, header_size, pixels, pixels_size = struct.unpack_from("<4I", record, _EMF_BITMAPS[kind])
            yield record[header : header + header_size] + record[pixels : pixels + pixels_size], 0
        elif kind in _EMF_TEXTS:
            yield b"", struct.unpack_from("<I", record, _EMF_TEXTS[kind])[0]
        at += size


def _wmf(data: bytes) -> Iterator[tuple[bytes, int]]:
    at = 18 if data[0] <= 2 else 40
    while at + 6 <= len(data):
        words, kind = struct.unpack_from("<IH", data, at)
        if words < 3:
            return
        if kind in _WMF_BITMAPS and 2 * words > _WMF_BITMAPS[kind] + 12:
            yield data[at + _WMF_BITMAPS[kind] : at + 2 * words], 0
        elif kind in _WMF_TEXTS:
            yield b"", struct.unpack_from("<H", data, at + _WMF_TEXTS[kind])[0]
        at += 2 * words
