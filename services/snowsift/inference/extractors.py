"""An extractor is a model together with its concept's answers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.internal.v1.snowball_pb2 import GetLabelsResponse, PlaceLabel
from snowsift.learning.features.featurization import Features
from snowsift.learning.models.headed import HeadedScorer
from snowsift.learning.models.model import Model
from snowsift.learning.models.scorers import Texts
from snowsift.learning.selection.copy_keys import copy_key
from snowsift.runtime.rpc.peers import Peers
from snowsift.text import places
from snowsift.text.identity import ID_BYTES, normalize, sentence_id
from snowsift.text.outline import Outline
from snowsift.v1 import training_pb2
from snowsift.v1.common_pb2 import Occurrence

CACHED_MODELS = 32
CACHED_COMPACT_MODELS = 512
"""Every import needs all of its corpus's promoted models, so those are kept in their compact form."""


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
    excluded: Set[bytes] = frozenset()
    """These sentences are boilerplate, so their no holds under every heading."""
    by_key: Mapping[int, bool] = field(default_factory=dict)
    excluded_keys: Set[int] = frozenset()
    """These two are keyed by `copy_key`, for the near-copies in text that is not stored."""

    @classmethod
    def of(cls, given: GetLabelsResponse) -> "AnswerOverrides":
        verdicts = dict.fromkeys(given.negatives, False) | dict.fromkeys(given.positives, True)
        seen: dict[str, dict[bytes, dict[str, PlaceLabel]]] = {}
        for place in given.places:
            in_document = seen.setdefault(place.document_id, {})
            in_document.setdefault(bytes.fromhex(place.sentence_id), {})[place.anchor] = place
        return cls(
            given.version,
            {bytes.fromhex(id_): yes for id_, yes in verdicts.items()},
            seen,
            frozenset(map(bytes.fromhex, given.excluded)),
            dict(given.copy_verdicts),
            frozenset(given.excluded_keys),
        )

    def on_near_copies(self, sentences: Iterable[Occurrence]) -> dict[int, bool]:
        """Returns the verdicts by index in text that is not stored. A sentence's own verdict comes first."""
        verdicts = {}
        for index, each in enumerate(sentences if self.by_key or self.excluded_keys else ()):
            if (key := copy_key(normalize(each.text))) in self.excluded_keys:
                if not self.verdicts.get(bytes.fromhex(sentence_id(each.text))):
                    verdicts[index] = False
            elif key in self.by_key and not places.depends_on_place(each.text, each.section):
                verdicts[index] = self.by_key[key]
        return verdicts

    def seen_in(self, document_id: str, ids: Sequence[bytes], outline: Outline) -> dict[int, bool]:
        """Returns the verdicts by index at those of a stored document's places that people saw."""
        if not (given := self.seen.get(document_id)):
            return {}
        copies = defaultdict(list)
        for index, id_ in enumerate(ids):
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
    """The model is fetched when it is first needed."""
    answers: AnswerOverrides

    @cached_property
    def concept(self) -> str:
        return names.split_model(self.info.name)[0]

    @cached_property
    def corpus(self) -> str:
        return names.corpus_of(self.info.name)

    def score(self, documents: Sequence[Features], texts: Sequence[Texts]) -> list[SentenceScores]:
        scores = self.model().score_each(documents, texts)
        return [SentenceScores(features.ids, own) for features, own in zip(documents, scores, strict=True)]


class Extractors:
    """This class loads extractors. Models never change, and answers are fetched again only when they have."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._peers = runtime, runtime.peers
        self._model = lru_cache(CACHED_MODELS)(self._download)
        self._compacted = lru_cache(CACHED_COMPACT_MODELS)(self._download_compact)
        self._answers: dict[str, AnswerOverrides] = {}

    def get(self, name: str, *, ignore_answers: bool = False, unstored: bool = False) -> Extractor:
        info = concept_model(self._peers, name)
        concept = names.split_model(info.name)[0]
        answers = AnswerOverrides() if ignore_answers else self._current_answers(concept, unstored)
        return Extractor(info, partial(self._model, info.name, info.create_time.ToNanoseconds()), answers)

    def compact(self, info: training_pb2.Model) -> Extractor:
        """Returns an extractor without answers, for scoring a few documents beside many other models."""
        key = info.name, info.create_time.ToNanoseconds()
        return Extractor(
            info,
            lambda: (info.recipe == "default" and self._compacted(*key)) or self._model(*key),
            AnswerOverrides(),
        )

    def among_many(self, info: training_pb2.Model, *, ignore_answers: bool) -> Extractor:
        """Returns a compact extractor with its answers, for text that is not stored."""
        bare = self.compact(info)
        return bare if ignore_answers else replace(bare, answers=self._current_answers(bare.concept, True))

    def _download_compact(self, name: str, created: int) -> Model | None:
        model = self._download(name, created)
        return (
            replace(model, scorer=model.scorer.compact()) if isinstance(model.scorer, HeadedScorer) else None
        )

    def _download(self, name: str, _created: int) -> Model:
        """Fetches a model.

        The time is in the cache's key, because a name may mean another model after a restore.
        """
        return Model.from_bytes(model_file(self._peers, name))

    def _current_answers(self, concept: str, unstored: bool) -> AnswerOverrides:
        known = self._answers.get(concept, AnswerOverrides())
        given = self._runtime.labels(concept, known.version, unstored=unstored)
        if given.version != known.version:
            known = self._answers[concept] = AnswerOverrides.of(given)
        return known


def concept_model(peers: Peers, name: str) -> training_pb2.Model:
    if names.is_table(name):
        raise InvalidArgument("That is a table, which has cells and no findings. Use `snowsift table fill`.")
    info: training_pb2.Model = peers.training.GetModel(training_pb2.GetModelRequest(name=name))
    return info


def model_file(peers: Peers, name: str) -> bytes:
    pieces = peers.training.ExportModel(training_pb2.ExportModelRequest(name=name))
    return b"".join(piece.chunk for piece in pieces)
