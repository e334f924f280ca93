"""A model together with its concept's answers: what turns scores into findings."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from snowsift.common import names
from snowsift.common.learning.features import Features, hexadecimal
from snowsift.common.learning.model import Model
from snowsift.common.learning.scorers import Texts
from snowsift.common.runtime import shards
from snowsift.common.runtime.context import Runtime
from snowsift.internal.v1.snowball_pb2 import GetLabelsRequest
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1 import training_pb2
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.embedding_pb2 import Encoder

CACHED_MODELS = 16


@dataclass(frozen=True)
class Scored:
    """One document's sentences in order, and their scores."""

    ids: NDArray[np.uint8]
    scores: NDArray[np.float32]


NO_SENTENCES = Scored(np.zeros((0, 16), np.uint8), np.zeros(0, np.float32))


@dataclass(frozen=True)
class Answers:
    version: str = ""
    yes: frozenset[str] = frozenset()
    no: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Extractor:
    info: training_pb2.Model
    model: Callable[[], Model]
    """Fetched when it is first needed, which is never where the scores are stored."""
    answers: Answers

    @property
    def concept(self) -> str:
        return names.split_model(self.info.name)[0]

    @property
    def corpus(self) -> str:
        return names.corpus_of(self.info.name)

    def check(self, running: Encoder) -> Encoder:
        return shards.same_encoder(running, self.info.encoder.model, self.info.encoder.fingerprint)

    def score(self, features: Features, texts: Texts) -> Scored:
        return Scored(features.ids, self.model().score(features, texts))

    def judge(self, scored: Scored, document_id: str, case_id: str, unread: str) -> pb.Prediction:
        """A document's findings and its row. Their occurrences hold only an index."""
        ids, scores = hexadecimal(scored.ids), scored.scores
        confirmed = np.array([id_ in self.answers.yes for id_ in ids], bool)
        allowed = np.array([id_ not in self.answers.no for id_ in ids], bool)
        found = confirmed | (allowed & (scores >= self.info.threshold))
        repeats = _repeats(ids)

        def finding(index: int) -> pb.Finding:
            status = pb.STATUS_FLAGGED if found[index] else pb.STATUS_NOTHING_FOUND
            return pb.Finding(
                finding_id=finding_id(self.concept, document_id, ids[index], repeats[index]),
                occurrence=Occurrence(index=index),
                case_id=case_id,
                score=float(scores[index]),
                status=pb.STATUS_CONFIRMED if confirmed[index] else status,
                model=self.info.name,
                model_version=self.info.version,
            )

        summary = pb.Summary(
            document_id=document_id,
            case_id=case_id,
            status=pb.STATUS_NOT_FULLY_READ if unread else pb.STATUS_NOTHING_FOUND,
            finding_count=int(found.sum()),
            document_count=1,
            unread=unread,
            model=self.info.name,
        )
        if allowed.any():
            summary.best.CopyFrom(
                finding(int(np.where(confirmed if confirmed.any() else allowed, scores, -1).argmax()))
            )
        if found.any():
            summary.status = summary.best.status
        return pb.Prediction(summary=summary, findings=map(finding, np.flatnonzero(found).tolist()))


def finding_id(concept: str, document_id: str, sentence_id: str, repeat: int) -> str:
    """Other systems store this id, so the formula never changes."""
    return hashlib.sha256(f"{concept}\n{document_id}\n{sentence_id}\n{repeat}".encode()).hexdigest()[:32]


def passages(prediction: pb.Prediction) -> list[pb.Finding]:
    """The findings and the best passage, to have their occurrences filled in."""
    return [*prediction.findings, *([prediction.summary.best] if prediction.summary.HasField("best") else [])]


class Extractors:
    """Loads extractors. Models never change, and answers are fetched again only when they have."""

    def __init__(self, runtime: Runtime) -> None:
        self._peers = runtime.peers
        self._model = lru_cache(CACHED_MODELS)(self._download)
        self._answers: dict[str, Answers] = {}

    def get(self, name: str, *, ignore_answers: bool = False) -> Extractor:
        info = self._peers.training.GetModel(training_pb2.GetModelRequest(name=name))
        answers = Answers() if ignore_answers else self._current_answers(names.split_model(info.name)[0])
        return Extractor(info, partial(self._model, info.name, info.create_time.ToNanoseconds()), answers)

    def _download(self, name: str, _created: int) -> Model:
        """The time tells apart two models that had one name, before and after a store was restored."""
        pieces = self._peers.training.ExportModel(training_pb2.ExportModelRequest(name=name))
        return Model.from_bytes(b"".join(piece.chunk for piece in pieces))

    def _current_answers(self, concept: str) -> Answers:
        known = self._answers.get(concept, Answers())
        given = self._peers.labels.GetLabels(GetLabelsRequest(name=concept, known_version=known.version))
        if given.version != known.version:
            known = Answers(given.version, frozenset(given.positives), frozenset(given.negatives))
            self._answers[concept] = known
        return known


def _repeats(ids: Sequence[str]) -> list[int]:
    """How many times each sentence has stood before."""
    seen: Counter[str] = Counter()
    counts = []
    for id_ in ids:
        counts.append(seen[id_])
        seen[id_] += 1
    return counts
