"""This module holds a trained extractor and its file, whose format lasts for good and is in the docs."""

import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from snowsift import errors
from snowsift.learning.arrays import Array, Floats, Indices, pack, sigmoid, unpack
from snowsift.learning.features import terms
from snowsift.learning.features.featurization import Features, featurize
from snowsift.learning.models import model_zip
from snowsift.learning.models.calibration import Calibration, Evidence, margin_of
from snowsift.learning.models.headed import HeadedScorer, margins_of_each
from snowsift.learning.models.lexicon import LexiconScorer
from snowsift.learning.models.model_zip import MANIFEST, WEIGHTS, typed
from snowsift.learning.models.rescoring import HeadedRescoringScorer, RescoringScorer
from snowsift.learning.models.scorers import (
    Files,
    LinearScorer,
    NetworkScorer,
    Scorer,
    Sentence,
    Texts,
    texts_in,
)
from snowsift.text.outline import Outline

FORMAT_VERSION = 1
FEATURES = {
    "vector": {"quantization": "int8, a scale per row", "length": "unit"},
    "terms": terms.SPECIFICATION,
}

_LOADERS: dict[str, Callable[[Mapping[str, Any], Mapping[str, Array], Files], Scorer]] = {
    scorer.kind: scorer.load
    for scorer in (
        LinearScorer,
        HeadedScorer,
        NetworkScorer,
        RescoringScorer,
        HeadedRescoringScorer,
        LexiconScorer,
    )
}
_TEXTS_AT_ONCE = 4096
_SCORES_AT_ONCE = 100_000
_SVM_SPREAD, _OTHER_SPREAD = 0.9, 6


@dataclass(frozen=True)
class EncoderSpec:
    """An EncoderSpec names the encoder that a model was trained on. It can score no other's vectors."""

    model: str
    fingerprint: str
    dimension: int
    max_tokens: int
    pooling: str


def _no_texts(indices: Indices) -> Mapping[int, Sentence]:
    raise TypeError("this kind of model reads the sentences' text too")


@dataclass(frozen=True, eq=False)
class Model:
    recipe: str
    recipe_version: int
    encoder: EncoderSpec
    threshold: float
    """A sentence is flagged when its score is at least this."""
    scorer: Scorer
    calibration: Calibration | None = None
    """Without one, a document or a case is called by its best sentence."""

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise ValueError(f"a threshold lies in 0..1, not {self.threshold}")
        # Scores are float32. With a threshold that is one too, both precisions flag the same sentences.
        object.__setattr__(self, "threshold", float(np.float32(self.threshold)))

    def score(self, features: Features, texts: Texts = _no_texts) -> Floats:
        """Returns a score in 0..1 for each sentence of one document.

        A score ranks, and is not a probability.
        """
        if not len(features):
            return np.zeros(0, np.float32)
        return self.scorer.score(self._prepared(features, texts), texts)

    def score_each(self, documents: Sequence[Features], texts: Sequence[Texts]) -> list[Floats]:
        """Returns what `score` gives each document, at less cost where they are short."""
        if not isinstance(self.scorer, LinearScorer) or not any(map(len, documents)):
            return list(map(self.score, documents, texts))
        scores = sigmoid(self.scorer.document_margins(*map(self._prepared, documents, texts)))
        return [scores[start:end] for start, end in pairwise(accumulate(map(len, documents), initial=0))]

    def probability(self, evidence: Evidence) -> float:
        """Returns the probability that a document or a case has the concept."""
        return self._curve.probability(evidence) if evidence.best else 0.0

    def case_score(self, evidence: Evidence) -> float:
        """Returns the highest threshold at which a document or a case is called, or -1 if it is empty."""
        return self._curve.case_score(evidence) if evidence.best else -1.0

    def call(self, evidence: Evidence) -> bool:
        """Returns whether a document or a case is flagged. None of its sentences need be, and one may not do.

        For a version whose threshold was moved, ask `dataclasses.replace(model, threshold=moved)`.
        """
        return self.case_score(evidence) >= self.threshold

    @cached_property
    def least_finding_score(self) -> float:
        """A document whose scores are all below this has no flagged sentence, and is not called."""
        return min(self.threshold, self._curve.least_called(self.threshold))

    @cached_property
    def _curve(self) -> Calibration:
        spread = _SVM_SPREAD if isinstance(self.scorer, LinearScorer | RescoringScorer) else _OTHER_SPREAD
        return self.calibration or Calibration(margin_of(self.threshold), spread)

    def _prepared(self, features: Features, texts: Texts) -> Features:
        """Checks the vectors. Features that have no outline get theirs from the texts."""
        if features.dimension != self.encoder.dimension:
            raise errors.FailedPrecondition(
                f"The model needs vectors of {self.encoder.dimension} dimensions from {self.encoder.model}, "
                f"but these have {features.dimension}.",
                reason="ENCODER_MISMATCH",
            )
        if features.outline or texts is _no_texts or not self.scorer.reads_sections:
            return features
        parts = np.array_split(np.arange(len(features)), 1 + len(features) // _TEXTS_AT_ONCE)
        return features.under(Outline.of(each.section for part in parts for each in texts(part).values()))

    def to_bytes(self) -> bytes:
        manifest = {
            "format_version": FORMAT_VERSION,
            "recipe": {"name": self.recipe, "version": self.recipe_version},
            "encoder": asdict(self.encoder),
            "features": FEATURES,
            "scorer": {"kind": self.scorer.kind, "weights": WEIGHTS, "settings": self.scorer.settings()},
            "threshold": self.threshold,
            **({"calibration": _numbers(self.calibration)} if self.calibration else {}),
        }
        members = {MANIFEST: _json(manifest), WEIGHTS: pack(self.scorer.tensors()), **self.scorer.files()}
        return model_zip.archive(members)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        with model_zip.opened(data) as archive:
            model = cls._read(archive)
            # Weights of the wrong shape fail here, and not on some later document.
            model.score(featurize([""], np.ones((1, model.encoder.dimension), np.float32)), texts_in([""]))
        return model

    @classmethod
    def _read(cls, archive: zipfile.ZipFile) -> "Model":
        manifest = json.loads(archive.read(MANIFEST), parse_constant=partial(typed, kind=float))
        if "kind" in manifest:
            raise ValueError("it is not a model for a concept")
        _require_known(manifest)
        about, (tensors, _) = manifest["scorer"], unpack(archive.read(manifest["scorer"]["weights"]))
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise ValueError("a weight is NaN or infinite")
        return cls(
            typed(manifest["recipe"]["name"], str),
            typed(manifest["recipe"]["version"], int),
            EncoderSpec(
                *(typed(manifest["encoder"][field.name], field.type) for field in fields(EncoderSpec))
            ),
            manifest["threshold"],
            _LOADERS[about["kind"]](about["settings"], tensors, archive.read),
            Calibration.load(manifest["calibration"]) if "calibration" in manifest else None,
        )


def score_with_each(
    models: Sequence[Model], documents: Sequence[Features], texts: Sequence[Texts]
) -> list[list[Floats]]:
    """Returns what `score_each` gives for each model. Those with compact scorers share one pass."""
    starts, alike, scores = list(accumulate(map(len, documents), initial=0)), defaultdict(list), {}
    for at, model in enumerate(models):
        if starts[-1] and isinstance(scorer := model.scorer, HeadedScorer) and scorer.buckets is not None:
            alike[scorer.window.tobytes(), scorer.full_length, model.encoder.dimension].append((at, scorer))
        else:
            scores[at] = model.score_each(documents, texts)
    for group in alike.values():
        prepared, size = (
            list(map(models[group[0][0]]._prepared, documents, texts)),
            1 + _SCORES_AT_ONCE // starts[-1],
        )
        for first in range(0, len(group), size):
            numbers, scorers = zip(*group[first : first + size], strict=True)
            for at, own in zip(numbers, sigmoid(margins_of_each(scorers, prepared)), strict=True):
                scores[at] = [own[start:end] for start, end in pairwise(starts)]
    return [scores[at] for at in range(len(models))]


def with_threshold(data: bytes, threshold: float) -> bytes:
    """Returns a sound model file with another threshold, and all else as it was."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["threshold"] == threshold:
            return data
        members = {name: archive.read(name) for name in archive.namelist()}
    return model_zip.archive(members | {MANIFEST: _json(manifest | {"threshold": threshold})})


def _require_known(manifest: dict[str, Any]) -> None:
    if manifest["format_version"] != FORMAT_VERSION:
        unknown = f"has format version {manifest['format_version']}, not {FORMAT_VERSION}"
    elif manifest["features"] != FEATURES:
        unknown = "has an unknown feature specification"
    elif manifest["scorer"]["kind"] not in _LOADERS:
        unknown = f"has a scorer of the unknown kind {manifest['scorer']['kind']!r}"
    else:
        return
    raise model_zip.too_new(unknown)


def _numbers(calibration: Calibration) -> dict[str, float]:
    return {name: float(value) for name, value in asdict(calibration).items()}


def _json(manifest: Mapping[str, Any]) -> bytes:
    return json.dumps(manifest, indent=2, sort_keys=True, allow_nan=False).encode() + b"\n"
