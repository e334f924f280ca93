"""This module opens ZIP archives, which DOCX and XLSX files are too, and names each fault's cause."""

import io
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

from snowsift.documents import refusals
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_ARCHIVE_DIRECTORY_BYTES, MAX_MARKUP_BYTES, check_file_size

FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError, struct.error)
UNLOCK = "Unpack the archive with its password, and import the folder."
ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_UNICODE_PATH = 0x7075


def opened(file: IO[bytes], kind: str) -> zipfile.ZipFile:
    """Opens an archive within the limits. Messages call the file by `kind`."""
    size = file.seek(0, io.SEEK_END)
    file.seek(max(0, size - (1 << 17)))
    tail = file.read()
    end = tail.rfind(b"PK\x05\x06")
    if end < 0 or len(tail) - end < 22:
        raise refusals.truncated(kind)
    # zipfile loads the whole list of members before anything can count them.
    wide = tail.rfind(b"PK\x06\x06", max(0, end - 76), end)
    listing = tail[wide + 40 : wide + 48] if wide >= 0 else tail[end + 12 : end + 16]
    if size > int.from_bytes(listing, "little") > MAX_ARCHIVE_DIRECTORY_BYTES:
        raise UnreadableFile(
            f"The {kind}'s list of members is over the limit of {MAX_ARCHIVE_DIRECTORY_BYTES >> 20} MiB. "
            "Split it.",
            reason="ARCHIVE_TOO_LARGE",
        )
    try:
        return zipfile.ZipFile(file)
    except (*FAULTS, ValueError, OSError):
        raise refusals.damaged(kind) from None


def check_member(member: zipfile.ZipInfo) -> None:
    if member.flag_bits & ENCRYPTED:
        raise refusals.encrypted("file", UNLOCK)
    # zipfile lacks Deflate64, and does not bound what bzip2 and LZMA make of one block.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableFile(
            "The file is packed by another method than Deflate. Unpack the archive, and import the folder.",
            reason="FILE_UNSUPPORTED",
        )


def chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo, kind: str = "file") -> Iterator[bytes]:
    """Yields a member's bytes, and never more than the size that it states."""
    check_member(member)
    try:
        with archive.open(member) as file:
            while chunk := file.read(1 << 16):
                yield chunk
    except (*FAULTS, OSError, ValueError):
        raise refusals.damaged(kind) from None


def reader(path: Path, kind: str) -> Callable[[zipfile.ZipInfo], bytes]:
    """Returns a function that reads members of an archive that `opened` has accepted before."""
    archive = cache(lambda: zipfile.ZipFile(path))

    def read(member: zipfile.ZipInfo) -> bytes:
        check_file_size(member.file_size, MAX_MARKUP_BYTES)
        return b"".join(chunks(archive(), member, kind))

    return read


def member_name(member: zipfile.ZipInfo) -> str:
    """Returns the path within the archive, as its packer meant it."""
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:
        # The format prescribes code page 437 here, but macOS and Linux write UTF-8 and do not say so.
        with suppress(UnicodeError):
            name = (_unicode_path(member.extra) or name.encode("cp437")).decode()
    return "/".join(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _unicode_path(extra: bytes) -> bytes:
    while len(extra) >= 4:
        tag, size = struct.unpack_from("<HH", extra)
        if tag == _UNICODE_PATH:
            return extra[9 : 4 + size]
        extra = extra[4 + size :]
    return b""


def check_not_encrypted(path: Path, kind: str) -> None:
    """Refuses an OLE file that holds an encrypted Office document."""
    import olefile

    # olefile raises errors of many types, and a file that it cannot open is refused for its format anyway.
    locked = False
    with suppress(Exception), olefile.OleFileIO(str(path)) as file:
        locked = file.exists("EncryptedPackage")
    if locked:
        raise refusals.encrypted(kind)
