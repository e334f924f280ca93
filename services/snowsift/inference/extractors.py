"""An extractor is a model together with its concept's answers, and turns scores into findings."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import count

import numpy as np
from numpy.typing import NDArray

from snowsift import names
from snowsift.corpus_access import embedder
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.snowball_pb2 import GetLabelsResponse, PlaceLabel
from snowsift.learning.features.featurization import Features
from snowsift.learning.models.model import Model
from snowsift.learning.models.scorers import Texts
from snowsift.text import places
from snowsift.text.identity import ID_BYTES
from snowsift.text.outline import Outline
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1 import training_pb2
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.embedding_pb2 import Encoder

CACHED_MODELS = 16
_WHOLE_ID = np.dtype(f"V{ID_BYTES}")


@dataclass(frozen=True)
class SentenceScores:
    """SentenceScores holds the ids of one document's sentences in order, and their scores."""

    ids: NDArray[np.uint8]
    scores: NDArray[np.float32]


NO_SENTENCES = SentenceScores(np.zeros((0, ID_BYTES), np.uint8), np.zeros(0, np.float32))


@dataclass(frozen=True)
class AnswerOverrides:
    version: str = ""
    verdicts: Mapping[bytes, bool] = field(default_factory=dict)
    """These verdicts hold for every copy of a sentence, and are keyed by the bytes of its id."""
    seen: Mapping[str, Mapping[bytes, Mapping[str, PlaceLabel]]] = field(default_factory=dict)
    """These verdicts hold at the places that people saw, and are keyed by document, sentence and anchor."""

    @classmethod
    def of(cls, given: GetLabelsResponse) -> "AnswerOverrides":
        verdicts = dict.fromkeys(given.negatives, False) | dict.fromkeys(given.positives, True)
        seen: dict[str, dict[bytes, dict[str, PlaceLabel]]] = {}
        for place in given.places:
            in_document = seen.setdefault(place.document_id, {})
            in_document.setdefault(bytes.fromhex(place.sentence_id), {})[place.anchor] = place
        return cls(given.version, {bytes.fromhex(id_): yes for id_, yes in verdicts.items()}, seen)

    def seen_in(self, document_id: str, ids: Sequence[bytes], outline: Outline) -> dict[int, bool]:
        """Returns the verdicts by index at those of a stored document's places that people saw."""
        given = self.seen.get(document_id, {})
        copies = defaultdict(list)
        for index, id_ in enumerate(ids if given else ()):
            if id_ in given:
                copies[id_].append(index)
        verdicts = {}
        for id_, indices in copies.items():
            # An anchor with a heading sorts after the same one without, and so outweighs it.
            for anchor, index in sorted(places.anchored(ids, indices, given[id_]).items()):
                label = given[id_][anchor]
                if not label.headed or anchor == places.under(
                    places.without_heading(anchor), outline.at(index)
                ):
                    verdicts[index] = label.positive
        return verdicts


@dataclass(frozen=True)
class Extractor:
    info: training_pb2.Model
    model: Callable[[], Model]
    """The model is fetched when it is first needed, which is never where the scores are stored."""
    answers: AnswerOverrides

    @cached_property
    def concept(self) -> str:
        return names.split_model(self.info.name)[0]

    @cached_property
    def corpus(self) -> str:
        return names.corpus_of(self.info.name)

    def check(self, running: Encoder) -> Encoder:
        return embedder.same_encoder(running, self.info.encoder.model, self.info.encoder.fingerprint)

    def score(self, documents: Sequence[Features], texts: Sequence[Texts]) -> list[SentenceScores]:
        scores = self.model().score_each(documents, texts)
        return [SentenceScores(features.ids, own) for features, own in zip(documents, scores, strict=True)]

    def predict(
        self,
        scored: SentenceScores,
        outline: Outline,
        document_id: str,
        case_id: str,
        unread: str,
        *,
        with_best: bool = True,
        is_stored: bool = True,
        within: Sequence[range] | None = None,
    ) -> pb.Prediction:
        """Returns a document's findings and its row. Their occurrences hold only an index.

        Nobody has seen a place of a document that is not stored, whatever its id. With `within`, only
        the sentences at those indices count.
        """
        ids: list[bytes] = scored.ids.view(_WHOLE_ID).ravel().tolist()
        verdicts, scores = self.answers.verdicts, scored.scores
        flagged = scores >= self.info.threshold
        decided = seen = self.answers.seen_in(document_id, ids, outline) if is_stored else {}
        if not verdicts.keys().isdisjoint(ids):
            copies = (index for index, id_ in enumerate(ids) if id_ in verdicts)
            decided = {
                at: verdicts[ids[at]] for at in copies if not places.is_qualified(outline.at(at))
            } | seen
        if within is not None:
            decided = decided | dict.fromkeys(set(range(len(ids))).difference(*within), False)
        if decided:
            flagged[list(decided)] = list(decided.values())
        confirmed = sorted(index for index in seen if decided[index])
        refused = [index for index, yes in decided.items() if not yes]

        def finding(index: int, repeat: int) -> pb.Finding:
            status = pb.STATUS_FLAGGED if flagged[index] else pb.STATUS_NOTHING_FOUND
            return pb.Finding(
                finding_id=finding_id(self.concept, document_id, ids[index].hex(), repeat),
                occurrence=Occurrence(index=index),
                case_id=case_id,
                score=float(scores[index]),
                status=pb.STATUS_CONFIRMED if seen.get(index) else status,
                copy_of_confirmed=index not in seen and decided.get(index, False),
                model=self.info.name,
                model_version=self.info.version,
            )

        indices: list[int] = flagged.nonzero()[0].tolist()
        prediction = pb.Prediction()
        if indices:
            repeats = _repeats(ids, indices)
            prediction.findings.extend(finding(index, repeats[index]) for index in indices)
        summary = prediction.summary
        summary.document_id, summary.case_id, summary.model = document_id, case_id, self.info.name
        summary.finding_count, summary.document_count, summary.unread = len(indices), 1, unread
        if indices:
            summary.status = pb.STATUS_CONFIRMED if confirmed else pb.STATUS_FLAGGED
        else:
            summary.status = pb.STATUS_NOT_FULLY_READ if unread else pb.STATUS_NOTHING_FOUND
        if with_best and len(refused) < len(ids):
            ranks = scores.copy()
            ranks[refused] = -1
            among = confirmed or indices
            best = among[ranks[among].argmax()] if among else int(ranks.argmax())
            summary.best.CopyFrom(finding(best, ids[:best].count(ids[best])))
        return prediction


def finding_id(concept: str, document_id: str, sentence_id: str, repeat: int) -> str:
    """Returns a finding's id. Other systems store it, so the formula never changes."""
    return hashlib.sha256(f"{concept}\n{document_id}\n{sentence_id}\n{repeat}".encode()).hexdigest()[:32]


def passages(prediction: pb.Prediction) -> list[pb.Finding]:
    """Returns the findings and the best passage, whose occurrences are still to be filled in."""
    return [*prediction.findings, *([prediction.summary.best] if prediction.summary.HasField("best") else [])]


class Extractors:
    """This class loads extractors. Models never change, and answers are fetched again only when they have."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._peers = runtime, runtime.peers
        self._model = lru_cache(CACHED_MODELS)(self._download)
        self._answers: dict[str, AnswerOverrides] = {}

    def get(self, name: str, *, ignore_answers: bool = False) -> Extractor:
        info = self._peers.training.GetModel(training_pb2.GetModelRequest(name=name))
        answers = (
            AnswerOverrides() if ignore_answers else self._current_answers(names.split_model(info.name)[0])
        )
        return Extractor(info, partial(self._model, info.name, info.create_time.ToNanoseconds()), answers)

    def _download(self, name: str, _created: int) -> Model:
        """Fetches a model.

        The time is in the cache's key, because a name may mean another model after a restore.
        """
        pieces = self._peers.training.ExportModel(training_pb2.ExportModelRequest(name=name))
        return Model.from_bytes(b"".join(piece.chunk for piece in pieces))

    def _current_answers(self, concept: str) -> AnswerOverrides:
        known = self._answers.get(concept, AnswerOverrides())
        given = self._runtime.labels(concept, known.version)
        if given.version != known.version:
            known = self._answers[concept] = AnswerOverrides.of(given)
        return known


def _repeats(ids: Sequence[bytes], indices: Sequence[int]) -> dict[int, int]:
    """Returns how many times the sentence at each of these indices has stood before."""
    counters = {ids[index]: count() for index in indices}
    return {index: next(counters[id_]) for index, id_ in enumerate(ids) if id_ in counters}
