"""Gathers the sentences that a report shows: the answered ones, and a sample of the rest for the map."""

import random
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.corpus_pb2 import SampleCasesRequest
from snowsift.internal.v1.snowball_pb2 import GetLabelsResponse
from snowsift.learning.arrays import Floats, Indices
from snowsift.learning.features.featurization import directions, hexadecimal
from snowsift.learning.models.scorers import Sentence
from snowsift.text.identity import normalize
from snowsift.training.scoring import CorpusScorer
from snowsift.v1.common_pb2 import Occurrence

MOST_ANSWERS = 2000
OTHERS = 400
_SAMPLED_DOCUMENTS = 100
_DOCUMENTS_TO_DRAW_FROM = 5000
"""These come case by case, so the first hundred could all be one patient's."""


@dataclass(frozen=True)
class ReportSentence:
    shown: Occurrence
    verdict: bool | None
    score: float
    vector: Floats


def gather(
    runtime: Runtime, scoring: CorpusScorer, given: GetLabelsResponse
) -> tuple[list[ReportSentence], list[ReportSentence]]:
    """Returns the answered sentences in a random order, and unanswered ones without their text."""
    verdicts = dict(given.training_labels)
    corpus, draw = scoring.version.corpus, random.Random(0)
    located = scoring.locate(draw.sample(sorted(verdicts), min(len(verdicts), MOST_ANSWERS))).values()
    places = [place for _, place in located]
    request = SampleCasesRequest(parent=corpus, most_documents=_DOCUMENTS_TO_DRAW_FROM)
    ids = list(runtime.peers.store.SampleCases(request).document_ids)
    drawn = scoring.documents(draw.sample(ids, min(len(ids), _SAMPLED_DOCUMENTS))).values()
    sampled = {stored.revision_key: stored for stored in drawn if stored.document.occurrence_count}
    by_key = sampled | {stored.revision_key: stored for stored, _ in located}
    shown: dict[str, dict[int, Occurrence]] = defaultdict(dict)
    for place, occurrence in zip(
        places, corpus_client.occurrences_at(runtime.peers, corpus, places), strict=True
    ):
        if occurrence.text:
            shown[place.revision_key][place.index] = occurrence
    answered, others = [], []
    for key in sorted({*shown, *sampled}):
        own = shown[key]

        def texts(indices: Indices, own: dict[int, Occurrence] = own) -> dict[int, Sentence]:
            """Gives only the answered sentences.

            No other score is shown, so a slow model need read no other.
            """
            return {
                index: Sentence(normalize(own[index].text), own[index].section)
                for index in indices.tolist()
                if index in own
            }

        features, scores = scoring.stored(by_key[key], texts)
        vectors = directions(features.codes)
        answered += [
            ReportSentence(item, verdicts[item.sentence_id], float(scores[index]), vectors[index].copy())
            for index, item in own.items()
        ]
        if key in sampled:
            rest = np.flatnonzero([id_ not in verdicts for id_ in hexadecimal(features.ids)]).tolist()
            chosen = draw.sample(rest, min(len(rest), OTHERS // len(sampled)))
            others += [
                ReportSentence(Occurrence(), None, float(scores[index]), vectors[index].copy())
                for index in chosen
            ]
    draw.shuffle(answered)
    return answered, others
