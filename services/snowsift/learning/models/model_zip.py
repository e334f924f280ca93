"""Every kind of model is kept in a zip file, which this module writes and opens."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from snowsift import errors
from snowsift.limits import MAX_MODEL_BYTES

MANIFEST = "model.json"
WEIGHTS = "weights.safetensors"
# zipfile reports a password or an unknown compression as a RuntimeError.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    OverflowError,
)


def archive(members: Mapping[str, bytes]) -> bytes:
    """Returns a zip with fixed dates and without compression, whose output would vary with the zlib build."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
            entry.create_system = 3
            entry.external_attr = 0o644 << 16
            file.writestr(entry, content)
    return buffer.getvalue()


@contextmanager
def opened(data: bytes) -> Iterator[zipfile.ZipFile]:
    """Opens a model's zip. An error within the block counts as damage to the file."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as file:
            if sum(member.file_size for member in file.infolist()) > MAX_MODEL_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_MODEL_BYTES:,} bytes")
            yield file
    except _DAMAGE as error:
        raise errors.InvalidArgument(
            f"This is not a Snowsift model file, or it is damaged ({type(error).__name__}: {error!s:.200}).",
            reason="MODEL_DAMAGED",
        ) from error


def too_new(unknown: str) -> errors.FailedPrecondition:
    return errors.FailedPrecondition(
        f"The model file {unknown}. Upgrade Snowsift to use it.", reason="MODEL_TOO_NEW"
    )


def typed(value: Any, kind: Any) -> Any:
    """Returns the value if it is plain and of this kind.

    A file may come from another site, and these values are stored and shown.
    """
    if type(value) is not kind or not (
        value.isprintable() and len(value) <= 200 if kind is str else 0 <= value <= 1_000_000
    ):
        raise ValueError(f"{MANIFEST} holds {value!r:.40} in place of a plain {kind.__name__}")
    return value
