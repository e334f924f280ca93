"""This module implements SnowballService, and the LabelService that training and inference call."""

from functools import lru_cache

import grpc
import sqlalchemy as sa
from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.corpus_access import copies, corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.snowball_pb2 import (
    FindCurrentLabelsRequest,
    FindCurrentLabelsResponse,
    GetLabelsRequest,
    GetLabelsResponse,
    StartConceptRequest,
    StartConceptResponse,
)
from snowsift.internal.v1.snowball_pb2_grpc import LabelServiceServicer
from snowsift.runtime.jobs.operations import operation
from snowsift.runtime.rpc import requests
from snowsift.snowball import blinding, concepts, exclusions, lifecycle, suggesting, weak_examples
from snowsift.snowball.answer_log import AnswerLog
from snowsift.snowball.answers import importing, listing, messages, recording, verdicts
from snowsift.snowball.orm import Concept
from snowsift.snowball.reach import Reach, excluded_keys
from snowsift.snowball.review import batches, progress
from snowsift.v1 import snowball_pb2 as pb
from snowsift.v1.corpus_pb2 import GetCorpusRequest
from snowsift.v1.snowball_pb2_grpc import SnowballServiceServicer

Context = grpc.ServicerContext
CACHED_LABELS, CACHED_KEYS = 64, 1024


class SnowballServicer(SnowballServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._database = runtime, runtime.database

    def CreateConcept(self, request: pb.CreateConceptRequest, context: Context) -> pb.Concept:
        corpus = self._runtime.peers.corpus.GetCorpus(GetCorpusRequest(name=request.parent))
        name = names.concept(f"{corpus.name}/concepts/{request.concept_id}", "concept_id")
        with self._database.write() as session:
            concept = concepts.create(session, name, request.concept, request.request_id)
        return blinding.described(self._runtime, concept)

    def GetConcept(self, request: pb.GetConceptRequest, context: Context) -> pb.Concept:
        return blinding.described(self._runtime, concepts.read(self._runtime, request.name))

    def ListConcepts(self, request: pb.ListConceptsRequest, context: Context) -> pb.ListConceptsResponse:
        corpus = self._runtime.peers.corpus.GetCorpus(GetCorpusRequest(name=request.parent))
        query = sa.select(Concept).filter_by(corpus=corpus.name)
        rows, token = requests.page_of_rows(self._database, query, Concept.name, request)
        described = [blinding.described(self._runtime, row) for row in rows]
        page, token = requests.shortened(described, [row.name for row in rows], token)
        return pb.ListConceptsResponse(concepts=page, next_page_token=token)

    def UpdateConcept(self, request: pb.UpdateConceptRequest, context: Context) -> pb.Concept:
        with concepts.questions_lock(self._runtime, request.concept.name), self._database.write() as session:
            concept = concepts.update(session, request.concept, request.update_mask.paths, request.request_id)
        return blinding.described(self._runtime, concept)

    def RenameConcept(self, request: pb.RenameConceptRequest, context: Context) -> pb.Concept:
        return lifecycle.rename(self._runtime, request)

    def DeleteConcept(self, request: pb.DeleteConceptRequest, context: Context) -> Operation:
        return operation(lifecycle.delete(self._runtime, request))

    def NextBatch(self, request: pb.NextBatchRequest, context: Context) -> pb.Batch:
        return batches.next_batch(self._runtime, request)

    def CreateAnswer(self, request: pb.CreateAnswerRequest, context: Context) -> pb.Answer:
        return messages.written(self._runtime, request.parent, recording.record(self._runtime, request))

    def UndoAnswer(self, request: pb.UndoAnswerRequest, context: Context) -> pb.Answer:
        return messages.written(self._runtime, request.parent, recording.undo(self._runtime, request))

    def ListAnswers(self, request: pb.ListAnswersRequest, context: Context) -> pb.ListAnswersResponse:
        return listing.answers_page(self._runtime, request)

    def ImportAnswers(self, request: pb.ImportAnswersRequest, context: Context) -> pb.ImportAnswersResponse:
        return importing.import_answers(self._runtime, request)

    def GetReviewProgress(self, request: pb.GetReviewProgressRequest, context: Context) -> pb.ReviewProgress:
        return progress.of(self._runtime, request.name)

    def ListDisagreements(
        self, request: pb.ListDisagreementsRequest, context: Context
    ) -> pb.ListDisagreementsResponse:
        return listing.disagreements_page(self._runtime, request)

    def SuggestSeeds(self, request: pb.SuggestSeedsRequest, context: Context) -> pb.SuggestSeedsResponse:
        return suggesting.suggest(self._runtime, request)

    def SuggestWordings(
        self, request: pb.SuggestWordingsRequest, context: Context
    ) -> pb.SuggestWordingsResponse:
        return suggesting.suggest_wordings(self._runtime, request)

    def CreateExclusion(self, request: pb.CreateExclusionRequest, context: Context) -> pb.Exclusion:
        return exclusions.create(self._runtime, request)

    def ListExclusions(
        self, request: pb.ListExclusionsRequest, context: Context
    ) -> pb.ListExclusionsResponse:
        return exclusions.page(self._runtime, request)

    def DeleteExclusion(self, request: pb.DeleteExclusionRequest, context: Context) -> Empty:
        exclusions.delete(self._runtime, request)
        return Empty()


class LabelServicer(LabelServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._labels = runtime, lru_cache(CACHED_LABELS)(self._read_labels)
        self._keys = lru_cache(CACHED_KEYS)(self._read_keys)

    def GetLabels(self, request: GetLabelsRequest, context: Context) -> GetLabelsResponse:
        concept = concepts.read(self._runtime, request.name)
        if request.unstored and request.known_version.startswith(f"{_version(concept)}/"):
            return GetLabelsResponse(version=request.known_version)
        # An import can bring near-copies, and their labels must be there before it is scored.
        position = corpus_client.log_position(self._runtime.peers, concept.corpus)
        labels = self._labels(concept.name, _version(concept), position)
        is_known = labels.version == request.known_version
        return GetLabelsResponse(version=labels.version) if is_known else labels

    def FindCurrentLabels(
        self, request: FindCurrentLabelsRequest, context: Context
    ) -> FindCurrentLabelsResponse:
        columns = sa.select(Concept.name, Concept.create_time, Concept.version).filter_by(
            corpus=request.parent
        )
        with self._runtime.database.read() as session:
            versions = {row.name: _version(row) for row in session.execute(columns)}
        same = [
            name
            for name, known in request.known_versions.items()
            if known.startswith(f"{versions.get(name)}/")
        ]
        keys = copies.find(self._runtime, request.parent, request.sentence_ids if same else ()).keys()
        return FindCurrentLabelsResponse(
            concepts=[name for name in same if self._keys(name, versions[name]).isdisjoint(keys)]
        )

    def _read_keys(self, name: str, _known: str) -> frozenset[int]:
        """Returns the keys of the near-copies that a concept's answers and exclusions can reach."""
        with self._runtime.database.read() as session:
            concept = concepts.get(session, name)
            log = AnswerLog.read(session, concept)
        answered = copies.find(self._runtime, concept.corpus, log.general_labels.keys())
        return frozenset([*answered, *excluded_keys(self._runtime, concept.corpus)])

    def StartConcept(self, request: StartConceptRequest, context: Context) -> StartConceptResponse:
        weak_examples.start_concept(self._runtime, request)
        return StartConceptResponse()

    def _read_labels(self, name: str, _known: str, _position: int) -> GetLabelsResponse:
        with self._runtime.database.read() as session:
            concept = concepts.get(session, name)
            log = AnswerLog.read(session, concept)
        reach = Reach(self._runtime, concept.corpus, log, (), whole=True)
        labels = verdicts.response(concept, log, reach, _version(concept))
        for pick, is_yes in weak_examples.of(self._runtime, concept).items():
            labels.weak_examples.add(
                sentence_id=pick.sentence_id, document_id=pick.document, index=pick.index, positive=is_yes
            )
        return labels


def _version(concept: Concept | sa.Row[str, float, int]) -> str:
    return f"{concept.create_time}/{concept.version}"
