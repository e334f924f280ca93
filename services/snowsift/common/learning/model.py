"""A trained extractor and its file. The format lasts for good; docs/model-file.md describes it."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import partial
from typing import Any

import numpy as np

from snowsift.common import errors
from snowsift.common.learning import terms
from snowsift.common.learning.arrays import Array, Floats, Indices, pack, unpack
from snowsift.common.learning.features import Features, featurize
from snowsift.common.learning.lexicon import LexiconScorer
from snowsift.common.learning.rescoring import RescoringScorer
from snowsift.common.learning.scorers import Files, LinearScorer, NetworkScorer, Scorer, Texts, texts_in
from snowsift.common.limits import MAX_MODEL_BYTES

FORMAT_VERSION = 1
FEATURES = {
    "vector": {"quantization": "int8, a scale per row", "length": "unit"},
    "terms": terms.SPECIFICATION,
}

_MANIFEST = "model.json"
_WEIGHTS = "weights.safetensors"
# zipfile reports a password or an unknown compression as a RuntimeError.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    LookupError,
    TypeError,
    ValueError,
    OverflowError,
)
_LOADERS: dict[str, Callable[[Mapping[str, Any], Mapping[str, Array], Files], Scorer]] = {
    each.kind: each.load for each in (LinearScorer, NetworkScorer, RescoringScorer, LexiconScorer)
}


@dataclass(frozen=True)
class EncoderSpec:
    """The encoder whose vectors a model was trained on, and the only one whose vectors it can score."""

    model: str
    fingerprint: str
    dimension: int
    max_tokens: int
    pooling: str


def _no_texts(indices: Indices) -> Mapping[int, str]:
    raise TypeError("this kind of model reads the sentences' text too")


@dataclass(frozen=True, eq=False)
class Model:
    recipe: str
    recipe_version: int
    encoder: EncoderSpec
    threshold: float
    """A sentence is flagged when its score is at least this."""
    scorer: Scorer

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise ValueError(f"a threshold lies in 0..1, not {self.threshold}")
        # Scores are float32. With a threshold that is one too, both precisions flag the same sentences.
        object.__setattr__(self, "threshold", float(np.float32(self.threshold)))

    def score(self, features: Features, texts: Texts = _no_texts) -> Floats:
        """A score in 0..1 for each sentence of one document. It is a rank, not a probability."""
        if not len(features):
            return np.zeros(0, np.float32)
        if features.dimension != self.encoder.dimension:
            raise errors.FailedPrecondition(
                f"The model needs vectors of {self.encoder.dimension} dimensions from {self.encoder.model}, "
                f"but these have {features.dimension}.",
                reason="ENCODER_MISMATCH",
            )
        return self.scorer.score(features, texts)

    def to_bytes(self) -> bytes:
        manifest = {
            "format_version": FORMAT_VERSION,
            "recipe": {"name": self.recipe, "version": self.recipe_version},
            "encoder": asdict(self.encoder),
            "features": FEATURES,
            "scorer": {"kind": self.scorer.kind, "weights": _WEIGHTS, "settings": self.scorer.settings()},
            "threshold": self.threshold,
        }
        members = {_MANIFEST: _json(manifest), _WEIGHTS: pack(self.scorer.tensors()), **self.scorer.files()}
        return _archive(members)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                model = cls._read(archive)
            # Weights of the wrong shape fail here, and not on some later document.
            model.score(featurize([""], np.ones((1, model.encoder.dimension), np.float32)), texts_in([""]))
        except _DAMAGE as error:
            raise errors.InvalidArgument(
                f"This is not a Snowsift model file, or it is damaged ({type(error).__name__}: {error}).",
                reason="MODEL_DAMAGED",
            ) from error
        return model

    @classmethod
    def _read(cls, archive: zipfile.ZipFile) -> "Model":
        if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_MODEL_BYTES:,} bytes")
        manifest = json.loads(archive.read(_MANIFEST), parse_constant=partial(_typed, kind=float))
        _require_known(manifest)
        about, (tensors, _) = manifest["scorer"], unpack(archive.read(manifest["scorer"]["weights"]))
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise ValueError("a weight is NaN or infinite")
        return cls(
            _typed(manifest["recipe"]["name"], str),
            _typed(manifest["recipe"]["version"], int),
            EncoderSpec(*(_typed(manifest["encoder"][each.name], each.type) for each in fields(EncoderSpec))),
            manifest["threshold"],
            _LOADERS[about["kind"]](about["settings"], tensors, archive.read),
        )


def with_threshold(data: bytes, threshold: float) -> bytes:
    """A sound model file with another threshold, and all else as it was."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        manifest = json.loads(archive.read(_MANIFEST))
        if manifest["threshold"] == threshold:
            return data
        members = {name: archive.read(name) for name in archive.namelist()}
    return _archive(members | {_MANIFEST: _json(manifest | {"threshold": threshold})})


def _require_known(manifest: dict[str, Any]) -> None:
    if manifest["format_version"] != FORMAT_VERSION:
        unknown = f"has format version {manifest['format_version']}, not {FORMAT_VERSION}"
    elif manifest["features"] != FEATURES:
        unknown = "has an unknown feature specification"
    elif manifest["scorer"]["kind"] not in _LOADERS:
        unknown = f"has a scorer of the unknown kind {manifest['scorer']['kind']!r}"
    else:
        return
    raise errors.FailedPrecondition(
        f"The model file {unknown}. Upgrade Snowsift to use it.", reason="MODEL_TOO_NEW"
    )


def _typed(value: Any, kind: Any) -> Any:
    """A file may come from another site, and these values are stored and shown."""
    if type(value) is not kind or not (
        value.isprintable() and len(value) <= 200 if kind is str else 0 <= value <= 1_000_000
    ):
        raise ValueError(f"{_MANIFEST} holds {value!r:.40} in place of a plain {kind.__name__}")
    return value


def _json(manifest: Mapping[str, Any]) -> bytes:
    return json.dumps(manifest, indent=2, sort_keys=True, allow_nan=False).encode() + b"\n"


def _archive(members: dict[str, bytes]) -> bytes:
    """A zip with fixed dates and no compression, whose output would vary with the zlib build."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
            entry.create_system = 3
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content)
    return buffer.getvalue()
