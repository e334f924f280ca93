"""An audit as it stands: its stored sample, read against the concept's present answers."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import NotFound
from snowsift.internal.v1.corpus_pb2 import Place
from snowsift.internal.v1.snowball_pb2 import GetLabelsRequest, GetLabelsResponse, PlaceLabel
from snowsift.learning.metrics import Curve
from snowsift.learning.selection.review import BATCH_SIZE
from snowsift.runtime.rpc import calls, requests
from snowsift.text.places import depends_on_place
from snowsift.training import versions
from snowsift.training.assessment import audit_statistics, freshness
from snowsift.training.orm import Audit, AuditSample, ModelVersion
from snowsift.v1 import assessment_pb2 as pb
from snowsift.v1.snowball_pb2 import ORIGIN_AUDIT, Question


def name_of(model: ModelVersion, row: Audit) -> str:
    return f"{model.name}/audits/{row.number}"


def get(runtime: Runtime, name: str) -> "State":
    model_name, number = names.split_audit(name)
    with runtime.database.read() as session:
        model = versions.get(session, model_name)
        row = session.scalar(sa.select(Audit).filter_by(model_id=model.id, number=number))
    if row is None:
        raise NotFound(f"Model {model.version} has no audit {number}.")
    return State(runtime, model, row)


def last_finished(runtime: Runtime, model: ModelVersion, *, any_threshold: bool = False) -> "State | None":
    """The newest of this version or, with `any_threshold`, of any that shares its weights."""
    which = (
        (ModelVersion.concept == model.concept, ModelVersion.file == model.file)
        if any_threshold
        else (ModelVersion.id == model.id,)
    )
    with runtime.database.read() as session:
        found = session.execute(
            sa.select(ModelVersion, Audit).join(Audit).where(*which).order_by(Audit.id.desc())
        ).all()
    states = (State(runtime, *pair) for pair in found)
    return next((state for state in states if not state.open and state.has_every_band), None)


def curve_points(curve: Curve) -> list[pb.CurvePoint]:
    points = zip(curve.thresholds, curve.precision, curve.recall, strict=True)
    return [
        pb.CurvePoint(threshold=at, precision=precision, recall=recall) for at, precision, recall in points
    ]


class State:
    def __init__(self, runtime: Runtime, model: ModelVersion, row: Audit) -> None:
        self._runtime, self._model, self._row = runtime, model, row
        self.name = name_of(model, row)
        with runtime.database.read() as session:
            self._samples = session.scalars(sa.select(AuditSample).filter_by(audit_id=row.id)).all()
        given = runtime.peers.labels.GetLabels(GetLabelsRequest(name=model.concept))
        self._concept = given.concept
        # An audit of the present definition asks again what was answered under an earlier one.
        answers = _Answers(given, skip_outdated=row.definition_version == given.concept.definition_version)
        verdicts = [(each, answers.verdict(each)) for each in self._samples]
        self._answered = [(each, verdict) for each, verdict in verdicts if verdict is not None]
        unasked = [each for each in self._samples if not answers.covers(each)]
        # One slip of the finger in a huge band would ruin the recall, so such a yes is asked again.
        again = [each for each, verdict in self._answered if verdict and each.band]
        # So is an unsure one, where its band would otherwise have no answer at all.
        served = {each.band for each in [*unasked, *(each for each, _ in self._answered)]}
        again += [each for each in self._samples if each.band not in served]
        doubted = [each for each in again if not answers.given_twice(each)]
        self.open = [*self._to_ask(unasked), *self._to_ask(doubted)]

    @property
    def has_every_band(self) -> bool:
        return all(band.answered for band in self._bands() if band.size)

    def questions(self) -> list[Question]:
        found = corpus_client.questions_at(
            self._runtime.peers, self._model.corpus, _places(self.open[:BATCH_SIZE])
        )
        for question in found:
            question.origin = ORIGIN_AUDIT
        return [question for question in found if question.occurrence.text]

    def curve(self) -> Curve:
        band_of = np.array([each.band for each, _ in self._answered], np.intp)
        scores = np.array([each.score for each, _ in self._answered])
        return audit_statistics.weighted_curve(
            self._bands(), band_of, scores, np.array([yes for _, yes in self._answered])
        )

    def message(self) -> pb.Audit:
        bands = self._bands()
        message = pb.Audit(
            name=self.name,
            held_out_only=self._row.held_out_only,
            open_count=len(self.open),
            learned_count=self._row.learned_count,
            document_count=self._row.document_count,
            creator=self._row.creator,
            create_time=requests.timestamp(self._row.create_time),
        )
        freshness.mark(self._runtime, message, self._row, self._concept)
        for number, band in enumerate(bands):
            drawn = sum(each.band == number for each in self._samples)
            message.bands.add(
                sentence_count=band.size,
                sample_count=drawn,
                answered_count=band.answered,
                positive_count=band.positives,
            )
        if self.has_every_band:
            message.MergeFrom(
                pb.Audit(**asdict(audit_statistics.estimate(bands)), curve=curve_points(self.curve()))
            )
        return message

    def _to_ask(self, samples: Sequence[AuditSample]) -> list[AuditSample]:
        """Returns a sample for each question, without those whose document has been deleted.

        One answer covers all of a sentence's places, unless its meaning depends on the place.
        """
        shown = corpus_client.occurrences_at(self._runtime.peers, self._model.corpus, _places(samples))
        distinct = {
            (each.sentence_id, each.place if depends_on_place(occurrence.text) else None): each
            for each, occurrence in zip(samples, shown, strict=True)
            if occurrence.text
        }
        return _shuffled(list(distinct.values()))

    def _bands(self) -> list[audit_statistics.Band]:
        verdicts: list[list[bool]] = [[] for _ in self._row.band_sizes]
        for each, verdict in self._answered:
            verdicts[each.band].append(verdict)
        return [
            audit_statistics.Band(size, len(own), sum(own))
            for size, own in zip(self._row.band_sizes, verdicts, strict=True)
        ]


class _Answers:
    """A concept's answers as they hold at sampled places. One at the place outweighs one on the sentence."""

    def __init__(self, given: GetLabelsResponse, skip_outdated: bool) -> None:
        skipped = set(given.outdated if skip_outdated else ())
        sentences = [(given.positives, True), (given.negatives, False), (given.undecided, None)]
        self._by_sentence = {id_: verdict for ids, verdict in sentences for id_ in ids if id_ not in skipped}
        places = [
            *((each, each.positive) for each in given.places),
            *((each, None) for each in given.undecided_places),
        ]
        self._by_place = {
            _key(each): verdict for each, verdict in places if not (skip_outdated and each.outdated)
        }
        self._sentences_twice = set(given.answered_twice)
        self._places_twice = {_key(each) for each, _ in places if each.answered_twice}

    def covers(self, sample: AuditSample) -> bool:
        return _key(sample) in self._by_place or sample.sentence_id in self._by_sentence

    def verdict(self, sample: AuditSample) -> bool | None:
        return self._by_place.get(_key(sample), self._by_sentence.get(sample.sentence_id))

    def given_twice(self, sample: AuditSample) -> bool:
        return _key(sample) in self._places_twice or sample.sentence_id in self._sentences_twice


def _key(place: AuditSample | PlaceLabel) -> tuple[str, int]:
    return place.revision_key, place.index


def _places(samples: Sequence[AuditSample]) -> list[Place]:
    return [Place(revision_key=each.revision_key, index=each.index) for each in samples]


def _shuffled(samples: Sequence[AuditSample]) -> list[AuditSample]:
    """An order that hides the bands, and that differs by reviewer so that several seldom meet."""
    user = calls.current().user
    return sorted(samples, key=lambda each: hashlib.sha256(f"{user} {each.place}".encode()).digest())
