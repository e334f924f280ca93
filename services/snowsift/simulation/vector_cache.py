"""Keeps sentence vectors between simulations, by id and never with their text."""

import hashlib
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from snowsift import errors
from snowsift.learning.arrays import Array, Floats, pack, unpack
from snowsift.learning.features.featurization import VERSION, binary, hexadecimal, quantize
from snowsift.system import checksums, privacy

_PIECE = 1024


class VectorCache:
    """A VectorCache is a folder of pieces for one encoder.

    Each piece is written whole, so an interrupted run keeps its progress.
    """

    def __init__(self, cache: Path | None, fingerprint: str, dimension: int) -> None:
        name = hashlib.sha256(f"{VERSION} {fingerprint}".encode()).hexdigest()[:32]
        self._folder = None if cache is None else cache / "vectors" / name
        self._dimension = dimension

    def vectors(
        self,
        texts: Mapping[str, str],
        encode: Callable[[list[str]], Floats],
        progress: Callable[[int, int], None],
    ) -> Floats:
        """Returns a compact vector for each text, in the mapping's order. Only new texts are encoded."""
        ids = list(texts)
        missing = {sentence: row for row, sentence in enumerate(ids)}
        vectors = np.zeros((len(ids), self._dimension), np.float32)

        def place(piece: Mapping[str, Array]) -> None:
            rows = np.array([missing.pop(sentence, -1) for sentence in hexadecimal(piece["ids"])], np.intp)
            vectors[rows[rows >= 0]] = piece["codes"][rows >= 0] * piece["scales"][rows >= 0, None]

        for path in sorted(self._folder.glob("*.vectors")) if self._folder else ():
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
            codes, scales = quantize(encode([texts[sentence] for sentence in batch]))
            piece: dict[str, Array] = {"ids": binary(batch), "codes": codes, "scales": scales}
            self._save(piece)
            place(piece)
        if wanted:
            progress(len(wanted), len(wanted))
        return vectors

    def _save(self, piece: Mapping[str, Array]) -> None:
        if self._folder is None:
            return
        partial = self._folder / f"{uuid.uuid4().hex}.partial"
        name = hashlib.sha256(piece["ids"].tobytes()).hexdigest()[:32]
        try:
            # Vectors can be turned back into approximate text, so they are for this user only.
            privacy.make_folder(self._folder)
            privacy.write_file(partial, checksums.append(pack(piece)))
            partial.replace(self._folder / f"{name}.vectors")
        except OSError as error:
            raise errors.FailedPrecondition(
                f"Cannot keep vectors in {self._folder}: {error.strerror}.", reason="CACHE_UNWRITABLE"
            ) from error
