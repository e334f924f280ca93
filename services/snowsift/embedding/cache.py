"""Keeps prepared encoders on disk, so that each is fetched and converted once.

A prepared encoder is a folder with `model.onnx`, `tokenizer.json`, `encoder.json` and, as a rule,
`model.int8.onnx`. It appears by one rename and never changes, so reading needs no lock. `checksums.json`
lets damage be found before the encoder is loaded.
"""

import hashlib
import json
import os
import re
import shutil
import zlib
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from snowsift import names
from snowsift.embedding import static
from snowsift.embedding.encoder import EncoderInfo
from snowsift.embedding.source import DEFAULT_MODEL, DEFAULT_REPOSITORY, DEFAULT_REVISION, EncoderSource
from snowsift.errors import FailedPrecondition, os_errors_as
from snowsift.system import checksums

# Raise this when a prepared folder's contents change.
FORMAT = 2
_CHECKSUMS_FILE = "checksums.json"

_DEFAULT_NAMES = {DEFAULT_MODEL, f"sentence-transformers/{DEFAULT_MODEL}", DEFAULT_REPOSITORY}
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class PreparedEncoder:
    folder: Path
    info: EncoderInfo


def prepared(model: str, cache: Path) -> PreparedEncoder:
    """Returns the model as ONNX under `cache`. Only the first call for a model uses the network."""
    with os_errors_as(
        FailedPrecondition, f"The encoder's folder {model} cannot be read", "ENCODER_NOT_FOUND"
    ):
        source = locate(model)
        folder = cache / "encoders" / _key(source)
    try:
        if not folder.exists():
            _prepare_once(source, folder)
        settings = json.loads((folder / "encoder.json").read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise FailedPrecondition(
            f"The encoder {source.name} cannot be prepared in {folder}: {error}. "
            "Check that the place is writable and has room, and remove that folder if it exists.",
            reason="ENCODER_CACHE",
        ) from error
    return PreparedEncoder(folder, EncoderInfo.of(settings))


def verified(model: str, cache: Path) -> PreparedEncoder:
    """Returns what `prepared` does, after preparing the model again if a file of it has changed."""
    encoder = prepared(model, cache)
    if _is_intact(encoder.folder):
        return encoder
    from filelock import FileLock

    with suppress(OSError), FileLock(f"{encoder.folder}.lock"):
        if not _is_intact(encoder.folder):
            shutil.rmtree(encoder.folder)
    encoder = prepared(model, cache)
    if not _is_intact(encoder.folder):
        raise FailedPrecondition(
            f"The encoder in {encoder.folder} is damaged. Remove that folder, and it is prepared again.",
            reason="ENCODER_CACHE",
        )
    return encoder


def find(fingerprint: str, cache: Path) -> PreparedEncoder | None:
    """Returns a model that was prepared earlier, under whatever name."""
    for path in sorted(cache.glob("encoders/*/encoder.json")):
        with suppress(OSError, ValueError):
            info = EncoderInfo.of(json.loads(path.read_bytes()))
            is_whole = path.parent.suffix != ".partial"
            if info.fingerprint == fingerprint and is_whole and _is_intact(path.parent):
                return PreparedEncoder(path.parent, info)
    return None


def static_file(encoder: PreparedEncoder, threads: int) -> bytes:
    """Returns a model's static vectors. They are distilled once, and kept beside its folder."""
    from filelock import FileLock

    path = Path(f"{encoder.folder}{names.STATIC_SUFFIX}")
    with ExitStack() as stack:
        # A cache that cannot be written still serves.
        with suppress(OSError):
            stack.enter_context(FileLock(f"{path}.lock"))
        with suppress(OSError, ValueError):
            return checksums.strip(path.read_bytes())
        data = static.distilled(encoder.folder, threads)
        with suppress(OSError):
            path.write_bytes(checksums.append(data))
        return data


def _is_intact(folder: Path) -> bool:
    """Checks the files. A folder without checksums passes, since it may not be possible to fetch again."""
    try:
        listed = folder / _CHECKSUMS_FILE
        return not listed.exists() or all(
            _checksum(folder / name) == checksum for name, checksum in json.loads(listed.read_bytes()).items()
        )
    except (OSError, ValueError):
        return False


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def locate(model: str) -> EncoderSource:
    """Reads a setting's value. The default's names win over a folder that happens to be in reach."""
    if model in _DEFAULT_NAMES:
        return EncoderSource(DEFAULT_MODEL)
    folder = Path(model).expanduser()
    if model and folder.is_dir():
        return EncoderSource(folder.resolve().name, folder.resolve())
    if not _HUB_NAME.fullmatch(model):
        raise FailedPrecondition(
            f"The encoder {model!r} is neither a folder nor a name on the Hugging Face hub. "
            "Check SNOWSIFT_ENCODER.",
            reason="ENCODER_NOT_FOUND",
        )
    return EncoderSource(model)


def _key(source: EncoderSource) -> str:
    state: list[object] = [FORMAT, source.name]
    if source.folder:
        state += [str(source.folder), _listing(source.folder)]
    elif source.name == DEFAULT_MODEL:
        state.append(DEFAULT_REVISION)
    label = re.sub(r"[^\w.-]", "-", source.name)[-60:]
    return f"{label}-{hashlib.sha256(json.dumps(state).encode()).hexdigest()[:16]}"


def _listing(folder: Path) -> list[tuple[str, int, int]]:
    """Returns the files' names, sizes and times, which show a change without reading the weights."""
    listing = []
    # A model's files lie at its top and in its modules' folders, so this stays quick on a wrong, huge folder.
    for path in [*folder.glob("*"), *folder.glob("*/*")]:
        name = path.relative_to(folder)
        if not any(part.startswith(".") for part in name.parts) and path.is_file():
            status = path.stat()
            listing.append((name.as_posix(), status.st_size, status.st_mtime_ns))
    return sorted(listing)


def _prepare_once(source: EncoderSource, folder: Path) -> None:
    from filelock import FileLock

    from snowsift.embedding.prepare import prepare

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if folder.exists():
            return
        staging = Path(f"{folder}.partial")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            prepare(source, staging)
            listed = {path.name: _checksum(path) for path in sorted(staging.iterdir())}
            (staging / _CHECKSUMS_FILE).write_text(json.dumps(listed), encoding="utf-8")
            for path in staging.iterdir():
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            staging.rename(folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
