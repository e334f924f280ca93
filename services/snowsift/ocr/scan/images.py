"""This module opens TIFF, PNG and JPEG files, and gives their pages as scans."""

import math
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from PIL import Image, TiffImagePlugin

from snowsift.documents import refusals
from snowsift.documents.model import EmbeddedFile
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_PAGE_PIXELS, MAX_PAGES
from snowsift.ocr.document import MAX_OCR_PIXELS, PageError, Scan, largest_scale
from snowsift.ocr.scan import preprocessing
from snowsift.system import memory

# Pillow warns above its own limit and refuses above twice that. Ours is checked before decoding.
Image.MAX_IMAGE_PIXELS = MAX_PAGE_PIXELS

# Pillow's decoders raise all of these on bad data.
_BAD_DATA = (OSError, SyntaxError, ValueError, TypeError, LookupError, EOFError, struct.error)
TOO_MANY_PIXELS = (
    f"The image has more than the limit of {MAX_PAGE_PIXELS:,} pixels. Scan it at 300 to 600 dpi."
)
_STRIP_PIXELS = 16_000_000
"""A larger image is converted to grey in strips, since the conversion makes several copies."""
_NEW_SUBFILE_TYPE, _ORIENTATION = 254, 274
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class ImageDocument:
    """An ImageDocument is an open image file. Opening one that cannot be read raises UnreadableFile."""

    attachments: Sequence[EmbeddedFile] = ()

    def __init__(self, path: Path, media_type: str) -> None:
        kind = media_type.removeprefix("image/").upper()
        try:
            self._frames = _tiff_pages(path) if kind == "TIFF" else [0]
            with Image.open(path, formats=[kind]) as image:
                if len(self._frames) == 1 and image.width * image.height > MAX_PAGE_PIXELS:
                    raise Image.DecompressionBombError
                _check_complete(image)
        except Image.DecompressionBombError:
            raise UnreadableFile(TOO_MANY_PIXELS, reason="TOO_MANY_PIXELS") from None
        except _BAD_DATA:
            raise (refusals.damaged(kind) if _has_end(path, kind) else refusals.truncated(kind)) from None
        self.page_count = len(self._frames)
        # Given a path, Pillow maps an uncompressed TIFF into memory, and scrambles one that lies on its side.
        self._file = path.open("rb")
        self._kind = kind
        self._image = Image.open(self._file, formats=[kind])

    def load(self, number: int) -> Scan:
        try:
            self._image.seek(self._frames[number - 1])
            if self._image.width * self._image.height > MAX_PAGE_PIXELS:
                raise Image.DecompressionBombError
            pixels = self._image.width * self._image.height
            if pixels <= _STRIP_PIXELS:
                return _to_scan(self._image)
            with memory.exclusive(pixels):
                scan = self._decode_and_release()
                # A page waits for Tesseract at no more than the size at which it is read.
                return preprocessing.rescale(scan) if pixels > MAX_OCR_PIXELS else scan
        except Image.DecompressionBombError:
            raise PageError(TOO_MANY_PIXELS) from None
        except _BAD_DATA:
            raise PageError("The page's image is damaged, or compressed in an unknown way.") from None

    def draw(self, number: int, side: int) -> Image.Image:
        """Returns the page in grey, as OCR sees it. A JPEG is decoded at no more than the size needed."""
        self._image.draft(None, (side, side))
        return self.load(number).image

    def _decode_and_release(self) -> Scan:
        """Decodes the current frame, and reopens the image to free its memory.

        Pillow keeps a frame's pixels, at up to four bytes each, until the image is dropped.
        """
        try:
            return _to_scan(self._image)
        finally:
            self._image = Image.open(self._file, formats=[self._kind])

    def close(self) -> None:
        self._image.close()
        self._file.close()


def _check_complete(image: Image.Image) -> None:
    if image.format == "PNG":
        image.verify()
    elif image.format != "TIFF":
        # A JPEG has no checksum, but decoding it at an eighth of its size is quick.
        image.draft("L", (1, 1))
        image.load()


def _has_end(path: Path, kind: str) -> bool:
    if kind == "TIFF":
        return True
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 64))
        return (b"IEND" if kind == "PNG" else b"\xff\xd9") in file.read()


def _tiff_pages(path: Path) -> list[int]:
    """Returns the indices of the frames that are pages, and raises if the file is truncated.

    Pillow's own count would take a truncated file for a shorter one.
    """
    size = path.stat().st_size
    pages: list[int] = []
    seen: set[int] = set()
    with path.open("rb") as file:
        header = file.read(16)
        big = b"+" in header[2:4]
        if len(header) < 16:
            raise refusals.truncated("TIFF")
        tags = TiffImagePlugin.ImageFileDirectory_v2(header if big else header[:8])
        count_bytes, entry_bytes, pointer_bytes = (8, 20, 8) if big else (2, 12, 4)
        while (offset := tags.next) and offset not in seen and len(pages) <= MAX_PAGES:
            file.seek(min(offset, size))
            entries = int.from_bytes(file.read(count_bytes), "little" if header[:2] == b"II" else "big")
            if offset + count_bytes + entries * entry_bytes + pointer_bytes > size:
                raise refusals.truncated("TIFF")
            file.seek(offset)
            tags.load(file)
            starts = tags.get(TiffImagePlugin.STRIPOFFSETS) or tags.get(TiffImagePlugin.TILEOFFSETS, ())
            lengths = tags.get(TiffImagePlugin.STRIPBYTECOUNTS) or tags.get(
                TiffImagePlugin.TILEBYTECOUNTS, ()
            )
            # Pillow leaves `next` as it was when a tag's value lies past the end of the file.
            if tags.next == offset or any(a + b > size for a, b in zip(starts, lengths, strict=False)):
                raise refusals.truncated("TIFF")
            is_thumbnail = pages and tags.get(_NEW_SUBFILE_TYPE, 0) & 1
            if not is_thumbnail:
                pages.append(len(seen))
            seen.add(offset)
    return pages


def _to_scan(frame: Image.Image) -> Scan:
    across, down = (float(value) for value in frame.info.get("dpi", (0, 0)))
    if not (math.isfinite(across + down) and across > 0 and down > 0 and 0.2 < across / down < 5):
        across = down = 0.0
    orientation = _orientation(frame)
    if orientation > 4:
        across, down = down, across
    frame.load()
    # Pillow rotates a TIFF as it loads it, so only the other formats are rotated here.
    image = _to_grey(frame)
    if orientation and frame.format != "TIFF":
        image = image.transpose(_UPRIGHT[orientation])
    dpi = max(across, down)
    # A standard fax has 204 by 98 dots an inch, which squashes every letter.
    if abs(across - down) > dpi / 20:
        dpi *= min(1, largest_scale(image.width * dpi / across, image.height * dpi / down))
        size = (math.ceil(image.width * dpi / across), math.ceil(image.height * dpi / down))
        image = image.resize(size, Image.Resampling.BICUBIC)
    return Scan(image, dpi)


def _orientation(frame: Image.Image) -> int:
    """Returns the EXIF orientation, or zero if the image is upright or the data is damaged.

    Editors often damage EXIF data, and a rotated page can be read without it.
    """
    try:
        value = frame.getexif().get(_ORIENTATION, 0)
    except _BAD_DATA:
        return 0
    return int(value) if value in _UPRIGHT else 0


def _to_grey(image: Image.Image) -> Image.Image:
    rows = max(1, _STRIP_PIXELS // image.width)
    strips = [(0, top, image.width, min(top + rows, image.height)) for top in range(0, image.height, rows)]
    brightest = None
    if image.mode.startswith(("I", "F")):
        brightest = max(cast(float, image.crop(strip).convert("F").getextrema()[1]) for strip in strips)
    if len(strips) == 1:
        return _strip_to_grey(image, brightest)
    grey = Image.new("L", image.size)
    for strip in strips:
        grey.paste(_strip_to_grey(image.crop(strip), brightest), strip)
    return grey


def _strip_to_grey(image: Image.Image, brightest: float | None) -> Image.Image:
    if brightest is not None:
        # Pillow clips deep samples at 255 instead of scaling them, which leaves a white page.
        return image.convert("F").point(lambda value: value * (255 / (brightest or 1))).convert("L")
    if image.has_transparency_data:
        grey, alpha = image.convert("RGBA").convert("LA").split()
        return Image.composite(grey, Image.new("L", image.size, 255), alpha)
    return image.getchannel("L") if image.mode == "LAB" else image.convert("L")
