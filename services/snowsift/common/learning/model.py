"""A trained extractor and its file. The format lasts for good; docs/model-file.md describes it."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from snowsift.common import errors
from snowsift.common.learning import terms
from snowsift.common.learning.arrays import Floats, pack, unpack
from snowsift.common.learning.features import Features, featurize
from snowsift.common.learning.scorers import LOADERS, Scorer

FORMAT_VERSION = 1
FEATURES = {
    "vector": {"quantization": "int8, a scale per row", "length": "unit"},
    "terms": terms.SPECIFICATION,
}

_MANIFEST = "model.json"
_WEIGHTS = "weights.safetensors"
_LARGEST_MEMBER = 1 << 30


@dataclass(frozen=True)
class EncoderSpec:
    """The encoder whose vectors a model was trained on, and the only one whose vectors it can score."""

    model: str
    fingerprint: str
    dimension: int
    max_tokens: int
    pooling: str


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

    def score(self, features: Features) -> Floats:
        """A score in 0..1 for each sentence of one document. It is a rank, not a probability."""
        if not len(features):
            return np.zeros(0, np.float32)
        if features.dimension != self.encoder.dimension:
            raise errors.FailedPrecondition(
                f"The model needs vectors of {self.encoder.dimension} dimensions from {self.encoder.model}, "
                f"but these have {features.dimension}.",
                reason="ENCODER_MISMATCH",
            )
        return self.scorer.score(features)

    def to_bytes(self) -> bytes:
        manifest = {
            "format_version": FORMAT_VERSION,
            "recipe": {"name": self.recipe, "version": self.recipe_version},
            "encoder": asdict(self.encoder),
            "features": FEATURES,
            "scorer": {"kind": self.scorer.kind, "weights": _WEIGHTS, "settings": self.scorer.settings()},
            "threshold": self.threshold,
        }
        text = json.dumps(manifest, indent=2, sort_keys=True, allow_nan=False) + "\n"
        return _archive({_MANIFEST: text.encode(), _WEIGHTS: pack(self.scorer.tensors())})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                manifest = json.loads(_member(archive, _MANIFEST))
                _require_known(manifest)
                tensors, _ = unpack(_member(archive, manifest["scorer"]["weights"]))
            if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
                raise ValueError("a weight is NaN or infinite")
            model = cls(
                manifest["recipe"]["name"],
                manifest["recipe"]["version"],
                EncoderSpec(*(manifest["encoder"][field.name] for field in fields(EncoderSpec))),
                manifest["threshold"],
                LOADERS[manifest["scorer"]["kind"]](manifest["scorer"]["settings"], tensors),
            )
            # Weights of the wrong shape fail here, and not on some later document.
            model.score(featurize([""], np.ones((1, model.encoder.dimension), np.float32)))
        except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
            raise errors.InvalidArgument(
                f"This is not a Snowsift model file, or it is damaged ({type(error).__name__}: {error}).",
                reason="MODEL_DAMAGED",
            ) from error
        return model


def _require_known(manifest: dict[str, Any]) -> None:
    if manifest["format_version"] != FORMAT_VERSION:
        unknown = f"has format version {manifest['format_version']}, not {FORMAT_VERSION}"
    elif manifest["features"] != FEATURES:
        unknown = "has an unknown feature specification"
    elif manifest["scorer"]["kind"] not in LOADERS:
        unknown = f"has a scorer of the unknown kind {manifest['scorer']['kind']!r}"
    else:
        return
    raise errors.FailedPrecondition(
        f"The model file {unknown}. Upgrade Snowsift to use it.", reason="MODEL_TOO_NEW"
    )


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > _LARGEST_MEMBER:
        raise ValueError(f"{name} is larger than {_LARGEST_MEMBER} bytes")
    return archive.read(name)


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
