"""Keeps sentence vectors between simulations, by id and never with their text."""

import hashlib
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from snowsift.embedding.encoder import Encoder
from snowsift.errors import FailedPrecondition, os_errors_as
from snowsift.learning.arrays import Array, Floats, pack, unpack
from snowsift.learning.features.featurization import binary, hexadecimal, quantize
from snowsift.system import checksums, privacy

_PIECE = 1024
_FORMAT = "3"
"""This changes only with the form of a piece, since a change has everything encoded again."""


def cached_vectors(
    texts: Mapping[str, str], encoder: Encoder, cache: Path | None, progress: Callable[[int, int], None]
) -> Floats:
    """Returns a compact vector for each text, in the mapping's order. Only new texts are encoded.

    Each encoder has a folder of pieces. A piece is written whole, so an interrupted run keeps its progress.
    """
    name = hashlib.sha256(f"{_FORMAT} {encoder.info.fingerprint}".encode()).hexdigest()[:32]
    folder = cache / "vectors" / name if cache else None
    missing = {sentence: row for row, sentence in enumerate(texts)}
    vectors = np.zeros((len(texts), encoder.info.dimension), np.float32)

    def place(piece: Mapping[str, Array]) -> None:
        rows = np.array([missing.pop(sentence, -1) for sentence in hexadecimal(piece["ids"])], np.intp)
        vectors[rows[rows >= 0]] = piece["codes"][rows >= 0] * piece["scales"][rows >= 0, None]

    for path in sorted(folder.glob("*.vectors")) if folder else ():
        try:
            place(unpack(checksums.strip(path.read_bytes()))[0])
        except OSError:
            continue  # Its sentences are encoded again, as are those of a damaged piece.
        except ValueError:
            with suppress(OSError):
                path.unlink()
    wanted = list(missing)
    for start in range(0, len(wanted), _PIECE):
        progress(start, len(wanted))
        batch = wanted[start : start + _PIECE]
        codes, scales = quantize(encoder.encode([texts[sentence] for sentence in batch]).vectors)
        piece: dict[str, Array] = {"ids": binary(batch), "codes": codes, "scales": scales}
        if folder:
            _save(folder, piece)
        place(piece)
    if wanted:
        progress(len(wanted), len(wanted))
    return vectors


def _save(folder: Path, piece: Mapping[str, Array]) -> None:
    partial = folder / f"{uuid.uuid4().hex}.partial"
    name = hashlib.sha256(piece["ids"].tobytes()).hexdigest()[:32]
    with os_errors_as(FailedPrecondition, f"Cannot keep vectors in {folder}", "CACHE_UNWRITABLE"):
        # Vectors can be turned back into approximate text, so they are for this user only.
        privacy.make_folder(folder)
        privacy.write_file(partial, checksums.append(pack(piece)))
        partial.replace(folder / f"{name}.vectors")
