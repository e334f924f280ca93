"""This module makes embedded files of the pictures and the OLE objects in DOCX, HTML and RTF."""

import io
import re
import struct
from collections.abc import Callable

from snowsift.documents import refusals
from snowsift.documents.model import UNCROPPED, Crop, EmbeddedFile

LINKED = "A picture or a file is only linked, and links are never fetched."
_ICON_INCHES = 0.8
_LARGE_INCHES = (3.0, 1.5)
"""A picture that is this wide and this high is no logo or signature."""
_PICTURE_PROGRAM = re.compile("(?i)photo|picture|paint|pbrush|draw|static|wordart|clipart|gallery")
_COMPOUND = b"\xd0\xcf\x11\xe0"
_PACKAGED = re.compile(rb"\x02\0[^\0]*\0[^\0]*\0.{4}", re.DOTALL)
"""Object Packager writes a label and a path, then another path and the file, each with its size."""


def picture(
    content: Callable[[], bytes], width: float = 0, height: float = 0, crop: Crop = UNCROPPED
) -> EmbeddedFile | None:
    """Returns a pasted picture, unless it is an icon. Its size as shown is in inches, or zero if unknown."""
    if min(width, height) > 0 and max(width, height) < _ICON_INCHES:
        return None
    is_sound = min(crop) >= 0 and crop[0] + crop[2] < 1 and crop[1] + crop[3] < 1
    return EmbeddedFile("picture.png", content, crop=crop if is_sound else UNCROPPED)


def is_large(width: float, height: float) -> bool:
    """Returns whether a picture that cannot be read may be a scan, by its inches. Zero is unknown."""
    return not (0 < width < _LARGE_INCHES[0] or 0 < height < _LARGE_INCHES[1])


def is_picture_program(program: str) -> bool:
    """Returns whether the preview of an object that this program made shows all of it."""
    return bool(_PICTURE_PROGRAM.search(program))


def ole_object(content: Callable[[], bytes], name: str = "") -> EmbeddedFile:
    return EmbeddedFile(name, lambda: _unwrapped(content()))


def ole_native(data: bytes) -> bytes:
    """Returns an object without the header of OLE 1, which RTF still writes: three names and a size."""
    at = 8
    for _ in range(3):
        at += 4 + _size(data, at)
    return _packaged(data[at + 4 : at + 4 + _size(data, at)])


def _unwrapped(data: bytes) -> bytes:
    """Returns the PDF, Office document or other file that an OLE file wraps, or else that file itself."""
    if not data.startswith(_COMPOUND):
        return data
    import olefile

    try:
        with olefile.OleFileIO(io.BytesIO(data)) as file:
            name = next(filter(file.exists, ("CONTENTS", "Package", "\x01Ole10Native")), "")
            inner: bytes = file.openstream(name).read() if name else data
    except Exception:
        # olefile raises errors of many types.
        raise refusals.damaged("embedded object") from None
    return _packaged(inner[4:]) if name.startswith("\x01") else inner


def _packaged(data: bytes) -> bytes:
    if not (found := _PACKAGED.match(data)):
        return data
    at = found.end() + 4 + _size(data, found.end())
    return data[at + 4 : at + 4 + _size(data, at)]


def _size(data: bytes, at: int) -> int:
    size: int = struct.unpack_from("<I", data, at)[0] if at + 4 <= len(data) else len(data) + 1
    if at + 4 + size > len(data):
        raise refusals.damaged("embedded object")
    return size
