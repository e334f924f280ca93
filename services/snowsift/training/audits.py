"""An audit as it stands: its stored sample, read against the concept's present answers."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import sqlalchemy as sa

from snowsift.common import names
from snowsift.common.errors import NotFound
from snowsift.common.learning import audit
from snowsift.common.learning.metrics import Curve
from snowsift.common.learning.review import BATCH_SIZE
from snowsift.common.runtime import calls, requests, shards
from snowsift.common.runtime.context import Runtime
from snowsift.internal.v1.corpus_pb2 import Place
from snowsift.internal.v1.snowball_pb2 import GetLabelsRequest
from snowsift.training import freshness, versions
from snowsift.training.tables import Audit, AuditSample, Model
from snowsift.v1 import assessment_pb2 as pb
from snowsift.v1.snowball_pb2 import ORIGIN_AUDIT, Question


def name_of(model: Model, row: Audit) -> str:
    return f"{model.name}/audits/{row.number}"


def get(runtime: Runtime, name: str) -> "State":
    model_name, number = names.split_audit(name)
    with runtime.database.read() as session:
        model = versions.get(session, model_name)
        row = session.scalar(sa.select(Audit).filter_by(model_id=model.id, number=number))
    if row is None:
        raise NotFound(f"Model {model.version} has no audit {number}.")
    return State(runtime, model, row)


def last_finished(runtime: Runtime, model: Model, *, any_threshold: bool = False) -> "State | None":
    """The newest of this version or, with `any_threshold`, of any that shares its weights."""
    which = (
        (Model.concept == model.concept, Model.file == model.file)
        if any_threshold
        else (Model.id == model.id,)
    )
    with runtime.database.read() as session:
        found = session.execute(
            sa.select(Model, Audit).join(Audit).where(*which).order_by(Audit.id.desc())
        ).all()
    states = (State(runtime, *pair) for pair in found)
    return next((state for state in states if not state.open and state.has_every_band), None)


def curve_points(curve: Curve) -> list[pb.CurvePoint]:
    points = zip(curve.thresholds, curve.precision, curve.recall, strict=True)
    return [
        pb.CurvePoint(threshold=at, precision=precision, recall=recall) for at, precision, recall in points
    ]


class State:
    def __init__(self, runtime: Runtime, model: Model, row: Audit) -> None:
        self._runtime, self._model, self._row = runtime, model, row
        self.name = name_of(model, row)
        with runtime.database.read() as session:
            self._samples = session.scalars(sa.select(AuditSample).filter_by(audit_id=row.id)).all()
        given = runtime.peers.labels.GetLabels(GetLabelsRequest(name=model.concept))
        self._concept = given.concept
        verdicts = dict.fromkeys(given.positives, True) | dict.fromkeys(given.negatives, False)
        self._answered = [
            (each, verdicts[each.sentence_id]) for each in self._samples if each.sentence_id in verdicts
        ]
        settled, twice = verdicts.keys() | given.undecided, set(given.answered_twice)
        unasked = {each.sentence_id: each for each in self._samples if each.sentence_id not in settled}
        # One slip of the finger in a huge band would ruin the recall, so such a yes is asked again.
        again = [each for each, verdict in self._answered if verdict and each.band]
        # So is an unsure one, where its band would otherwise have no answer at all.
        served = {each.band for each in [*unasked.values(), *(each for each, _ in self._answered)]}
        again += [each for each in self._samples if each.band not in served]
        doubted = {each.sentence_id: each for each in again if each.sentence_id not in twice}
        held = shards.locate(runtime.peers, model.corpus, [*unasked, *doubted])
        self._elsewhere = {id_: sentence.place for id_, sentence in held.items()}
        self.open = [
            each
            for part in (unasked, doubted)
            for each in _shuffled(list(part.values()))
            if each.sentence_id in held
        ]

    @property
    def has_every_band(self) -> bool:
        return all(band.answered for band in self._bands() if band.size)

    def questions(self) -> list[Question]:
        peers, corpus, samples = self._runtime.peers, self._model.corpus, self.open[:BATCH_SIZE]
        places = [Place(revision_key=each.revision_key, index=each.index) for each in samples]
        questions = []
        for sample, question in zip(samples, shards.questions_at(peers, corpus, places), strict=True):
            if not question.occurrence.text:
                (question,) = shards.questions_at(peers, corpus, [self._elsewhere[sample.sentence_id]])
            question.origin = ORIGIN_AUDIT
            questions.append(question)
        return questions

    def curve(self) -> Curve:
        band_of = np.array([each.band for each, _ in self._answered], np.intp)
        scores = np.array([each.score for each, _ in self._answered])
        return audit.weighted_curve(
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
            message.MergeFrom(pb.Audit(**asdict(audit.estimate(bands)), curve=curve_points(self.curve())))
        return message

    def _bands(self) -> list[audit.Band]:
        verdicts: list[list[bool]] = [[] for _ in self._row.band_sizes]
        for each, verdict in self._answered:
            verdicts[each.band].append(verdict)
        return [
            audit.Band(size, len(own), sum(own))
            for size, own in zip(self._row.band_sizes, verdicts, strict=True)
        ]


def _shuffled(samples: Sequence[AuditSample]) -> list[AuditSample]:
    """An order that hides the bands, and that differs by reviewer so that several seldom meet."""
    user = calls.current().user
    return sorted(samples, key=lambda each: hashlib.sha256(f"{user} {each.sentence_id}".encode()).digest())
