"""This module finds the pictures and the embedded objects in a DOCX, in DrawingML and in the older VML."""

import re
from collections.abc import Callable, Mapping

from snowsift.documents.model import UNCROPPED, Crop, EmbeddedFile
from snowsift.documents.readers import objects
from snowsift.documents.readers.docx.definitions import local, number
from snowsift.documents.readers.html import css

Files = Callable[[str], EmbeddedFile | None]
"""This returns the file that a part refers to by an id, or None if that is a link."""

STARTS = frozenset(
    ("extent", "shape", "blip", "srcRect", "imagedata", "object", "OLEObject", "objectEmbed", "control")
)
_EMU_PER_INCH = 914_400
_VML_SIZE = re.compile(r"(?:^|;)\s*(width|height)\s*:([^;]*)")
_CONTROL = "An ActiveX control is not read. Save the document as PDF."


class Drawings:
    """This class takes a part's elements, and says what is to be inserted when one of them ends."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._inches = (0.0, 0.0)
        self._picture: str | None = None
        self._crop: Crop = UNCROPPED
        self._in_object = False
        self._object: EmbeddedFile | str | None = None

    def start(self, name: str, qualified: Mapping[str, str]) -> None:
        attributes = local(qualified)
        if name == "extent":
            self._inches = (
                number(attributes.get("cx", "")) / _EMU_PER_INCH,
                number(attributes.get("cy", "")) / _EMU_PER_INCH,
            )
        elif name == "shape":
            # Within a group, sizes have no unit, and are not known.
            sides = {
                side: size
                for side, size in _VML_SIZE.findall(attributes.get("style", ""))
                if size.strip()[-1:].isalpha()
            }
            self._inches = css.points(sides.get("width", "")) / 72, css.points(sides.get("height", "")) / 72
        elif name == "blip":
            self._picture, self._crop = attributes.get("embed") or attributes.get("link"), UNCROPPED
        elif name == "srcRect":
            self._crop = _crop([attributes.get(side, "") for side in "ltrb"], 100_000)
        elif name == "imagedata":
            self._picture = attributes.get("id") or attributes.get("relid") or attributes.get("href")
            self._crop = _crop(
                [attributes.get(f"crop{side}", "") for side in ("left", "top", "right", "bottom")], 1
            )
        elif name == "object":
            self._in_object, self._object = True, None
        elif name == "control":
            self._object = _CONTROL
        elif not objects.is_picture_program(attributes.get("ProgID") or attributes.get("progId", "")):
            file = self._files(attributes.get("id", ""))
            self._object = objects.ole_object(file.content, file.name) if file else objects.LINKED

    def end(self, name: str) -> EmbeddedFile | str | None:
        """Takes the end of a `blipFill`, a `pict`, a `shape` or an `object`."""
        if self._in_object and name != "object":
            return None
        found, picture = self._object, self._picture
        self._in_object, self._object, self._picture = False, None, None
        # An object's picture is only its preview.
        if found or picture is None:
            return found
        if file := self._files(picture):
            return objects.picture(file.content, *self._inches, self._crop)
        return objects.LINKED if objects.is_large(*self._inches) else None


def _crop(sides: list[str], whole: int) -> Crop:
    """Returns the shares that are cut off. VML counts in 65,536ths where a number ends in f."""
    left, top, right, bottom = (
        max(0, number(side)) / {"f": 65_536, "%": 100}.get(side[-1:], whole) for side in sides
    )
    return left, top, right, bottom
