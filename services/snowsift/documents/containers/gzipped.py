"""This module opens a message that was gzipped, as the files of a bulk export often are."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import IO, cast

from snowsift import limits
from snowsift.documents import formats, refusals
from snowsift.documents.containers.sources import Source


def message_format(source: Source) -> formats.Format | None:
    """Returns the format of a gzipped message, or None for anything else."""
    with suppress(EOFError, gzip.BadGzipFile, zlib.error), source.stream() as file:
        content = formats.of_file(cast(IO[bytes], gzip.GzipFile(fileobj=file)))
        return content if content in (formats.FHIR, formats.HL7, formats.CDA) else None
    return None


def unpacked(source: Source) -> Source:
    return replace(source, file_name=source.name.removesuffix(".gz"), chunks=partial(_gunzipped, source))


def _gunzipped(source: Source) -> Iterator[bytes]:
    with source.stream() as file:
        room = min(limits.MAX_FILE_BYTES, limits.most_unpacked(file.seek(0, os.SEEK_END)))
        file.seek(0)
        try:
            for chunk in iter(partial(gzip.GzipFile(fileobj=file).read, 1 << 20), b""):
                if (room := room - len(chunk)) < 0:
                    raise refusals.expands_too_far()
                yield chunk
        except EOFError:
            raise refusals.truncated("file") from None
        except (gzip.BadGzipFile, zlib.error):
            raise refusals.damaged("file") from None
