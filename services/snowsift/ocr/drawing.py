"""This module draws pages for people. A page is rotated as it was for reading, so that its boxes fit."""

from contextlib import closing
from io import BytesIO
from pathlib import Path
from threading import BoundedSemaphore

from PIL.Image import Image, Resampling

from snowsift.documents import formats
from snowsift.errors import FailedPrecondition
from snowsift.ocr.document import PageError
from snowsift.ocr.reader import open_file
from snowsift.ocr.scan import preprocessing
from snowsift.runtime.rpc.requests import MESSAGE_BYTES
from snowsift.v1.corpus_pb2 import PageImage

_DECODING = BoundedSemaphore(2)
"""This limits how many scans are decoded at once.

A scan is decoded whole before it is shrunk, which can take hundreds of megabytes.
"""


def draw(path: Path, media_type: str, encoding: str, number: int, rotation: float, side: int) -> PageImage:
    """Returns a JPEG of the page, with at most `side` pixels along its longer side."""
    with _DECODING:
        document = open_file(path, formats.BY_MEDIA_TYPE[media_type], encoding)
        try:
            with closing(document):
                image = document.draw(number, side)
        except PageError as error:
            raise FailedPrecondition(str(error), reason="PAGE_UNREADABLE") from None
        image.thumbnail((side, side), Resampling.LANCZOS)
    image = preprocessing.turn(image, rotation)
    # Rotating a slanted page has made the image larger.
    image.thumbnail((side, side), Resampling.LANCZOS)
    return PageImage(
        media_type=formats.JPEG.media_type, data=_jpeg(image), width=image.width, height=image.height
    )


def _jpeg(image: Image) -> bytes:
    """Encodes the image so that it fits one message. Only a page of noise needs the lower qualities."""
    for quality in (80, 50, 20):
        image.save(file := BytesIO(), "JPEG", quality=quality)
        if file.tell() <= MESSAGE_BYTES:
            break
    return file.getvalue()
