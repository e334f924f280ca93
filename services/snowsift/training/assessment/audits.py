"""This module draws an audit's sample in a job, and reads it against the concept's present answers."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.internal.v1.corpus_pb2 import Place
from snowsift.internal.v1.snowball_pb2 import GetLabelsResponse, PlaceLabel
from snowsift.learning.arrays import Floats, offsets_of, pack, unpack
from snowsift.learning.features.featurization import binary, hexadecimal
from snowsift.learning.metrics import Curve
from snowsift.learning.selection.review import BATCH_SIZE
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.rpc import calls, requests
from snowsift.runtime.storage.database import insert_missing
from snowsift.system.spool import ByteSpool
from snowsift.text.places import depends_on_place, is_qualified
from snowsift.training import versions
from snowsift.training.assessment import audit_statistics, freshness
from snowsift.training.orm import Audit, AuditSample, ModelVersion
from snowsift.training.scoring import CorpusScorer
from snowsift.v1 import assessment_pb2 as pb
from snowsift.v1.snowball_pb2 import ORIGIN_AUDIT, Question

DEFAULT_SIZE, SMALLEST, LARGEST = 300, 30, 5000


def start(runtime: Runtime, request: pb.CreateAuditRequest) -> Job:
    size = request.size or DEFAULT_SIZE
    if not SMALLEST <= size <= LARGEST:
        raise InvalidArgument(f"An audit draws from {SMALLEST} to {LARGEST:,} sentences.", field="size")
    step = Step("training.draw_audit", "score", {"size": size, "held_out_only": request.held_out_only})
    with runtime.database.write() as session:
        model = versions.get(session, names.of_concept(request.parent, "parent"))
        return runtime.jobs.start(session, "audit", model.name, step, request_id=request.request_id)


def draw(runtime: Runtime, run: Run) -> None:
    """Scores the corpus, and stores the sample. What it must remember of each sentence waits on disk."""
    basis = freshness.basis(runtime, names.split_model(run.job.target)[0])
    scoring, held_out_only = CorpusScorer(runtime, run.job.target), run.arguments["held_out_only"]
    model, spool, starts = scoring.version, ByteSpool(), [0]
    row = Audit(document_count=0, **basis._asdict(), held_out_only=held_out_only, learned_count=0)
    # Boilerplate is never a finding, so it is no part of what is measured.
    excluded = binary(list(runtime.labels(model.concept).excluded)).view("S16")

    def kept_scores() -> Iterator[Floats]:
        for documents, ids, scores in scoring.in_runs(run, held_out_only):
            kept = np.flatnonzero(~np.isin(ids.view("S16"), excluded))
            firsts = offsets_of(np.array([stored.document.occurrence_count for stored in documents]))
            arrays = {"ids": ids[kept], "scores": scores[kept], "places": kept, "firsts": firsts}
            spool.append(pack(arrays, {"keys": [stored.revision_key for stored in documents]}))
            starts.append(starts[-1] + len(kept))
            row.document_count += len(documents)
            row.learned_count += sum(
                id_ in scoring.learned for id_ in hexadecimal(ids[kept][scores[kept] >= model.threshold])
            )
            yield scores[kept]

    row.band_sizes, drawn = audit_statistics.draw(
        kept_scores(), model.threshold, run.arguments["size"], np.random.default_rng()
    )
    if not starts[-1]:
        lacking = (
            "No document with sentences is held out" if held_out_only else "The corpus holds no sentences"
        )
        lacking = "All text is excluded" if row.document_count else lacking
        raise FailedPrecondition(f"{lacking}, so there is nothing to audit.", reason="NO_SENTENCES")

    def sample(band: int, place: int) -> dict[str, object]:
        number = bisect_right(starts, place) - 1
        (arrays, header), at = unpack(spool[number]), place - starts[number]
        holder = np.searchsorted(arrays["firsts"], arrays["places"][at], side="right") - 1
        return {
            "place": place,
            "band": band,
            "sentence_id": arrays["ids"][at].tobytes().hex(),
            "revision_key": header["keys"][holder],
            "index": int(arrays["places"][at] - arrays["firsts"][holder]),
            "score": float(arrays["scores"][at]),
        }

    samples = [sample(band, place) for band, places in enumerate(drawn) for place in places.tolist()]
    with versions.lock(runtime, model.concept), run.commit() as commit:
        row.model_id = versions.get(commit.session, model.name).id
        last = commit.session.scalar(sa.select(sa.func.max(Audit.number)).filter_by(model_id=model.id))
        row.number = (last or 0) + 1
        commit.session.add(row)
        commit.session.flush()
        insert_missing(commit.session, AuditSample, [sample | {"audit_id": row.id} for sample in samples])
        commit.then(Step("training.end_audit", "score", {"name": name_of(model, row)}))
        commit.mark_uncancellable()


def end(runtime: Runtime, run: Run) -> None:
    run.finish_job(get(runtime, run.arguments["name"]).message())


def name_of(model: ModelVersion, row: Audit) -> str:
    return f"{model.name}/audits/{row.number}"


def get(runtime: Runtime, name: str) -> "AuditState":
    model_name, number = names.split_audit(name)
    with runtime.database.read() as session:
        model = versions.get(session, model_name)
        row = session.scalar(sa.select(Audit).filter_by(model_id=model.id, number=number))
    if row is None:
        raise NotFound(f"Model {model.version} has no audit {number}.")
    return AuditState(runtime, model, row)


def last_finished(
    runtime: Runtime, model: ModelVersion, *, any_threshold: bool = False
) -> "AuditState | None":
    """Returns this version's newest finished audit, or with `any_threshold` that of any with its weights."""
    with runtime.database.read() as session:
        own = sa.select(ModelVersion, Audit).join(Audit).where(same_as(model, any_threshold))
        pairs = session.execute(own.order_by(Audit.id.desc())).all()
    states = (AuditState(runtime, *pair) for pair in pairs)
    return next((state for state in states if not state.open and state.has_every_band), None)


def same_as(model: ModelVersion, any_threshold: bool) -> sa.ColumnElement[bool]:
    """Returns the condition for this version, or with `any_threshold` for all that have its weights."""
    if any_threshold:
        return (ModelVersion.concept == model.concept) & (ModelVersion.file == model.file)
    return ModelVersion.id == model.id


def curve_points(curve: Curve) -> list[pb.CurvePoint]:
    points = zip(curve.thresholds, curve.precision, curve.recall, strict=True)
    return [
        pb.CurvePoint(threshold=at, precision=precision, recall=recall) for at, precision, recall in points
    ]


class AuditState:
    """An AuditState holds an audit's figures so far, and in `open` the samples still to be asked about."""

    def __init__(self, runtime: Runtime, model: ModelVersion, row: Audit) -> None:
        self._runtime, self._model, self._row = runtime, model, row
        self.name = name_of(model, row)
        self._samples = runtime.database.scalars(sa.select(AuditSample).filter_by(audit_id=row.id))
        given = runtime.labels(model.concept)
        self._concept = given.concept
        # An audit of the present definition asks again what was answered under an earlier one.
        skip_outdated = row.definition_version == given.concept.definition_version
        answers = _Answers(given, skip_outdated, self._qualified(given))
        verdicts = [(sample, answers.verdict(sample)) for sample in self._samples]
        self._answered = [(sample, verdict) for sample, verdict in verdicts if verdict is not None]
        unasked = [sample for sample in self._samples if not answers.covers(sample)]
        # One slip of the finger in a huge band would ruin the recall, so such a yes is asked again.
        again = [sample for sample, verdict in self._answered if verdict and sample.band]
        # So is an unsure one, where its band would otherwise have no answer at all.
        served = {sample.band for sample in [*unasked, *(sample for sample, _ in self._answered)]}
        again += [sample for sample in self._samples if sample.band not in served]
        doubted = [sample for sample in again if not answers.given_twice(sample)]
        self.open = [*self._to_ask(unasked), *self._to_ask(doubted)]

    @property
    def has_every_band(self) -> bool:
        return all(band.answered for band in self._bands() if band.size)

    def questions(self) -> list[Question]:
        questions = corpus_client.questions_at(
            self._runtime.peers, self._model.corpus, _places(self.open[:BATCH_SIZE])
        )
        for question in questions:
            question.origin = ORIGIN_AUDIT
        return [question for question in questions if question.occurrence.text]

    def curve(self, *, at_every_score: bool = False) -> Curve:
        band_of = np.array([sample.band for sample, _ in self._answered], np.intp)
        scores = np.array([sample.score for sample, _ in self._answered])
        truth = np.array([yes for _, yes in self._answered])
        return audit_statistics.weighted_curve(
            self._bands(), band_of, scores, truth, at_every_score=at_every_score
        )

    def message(self) -> pb.Audit:
        bands = self._bands()
        message = requests.message_of(pb.Audit, self._row, name=self.name, open_count=len(self.open))
        freshness.mark(self._runtime, message, self._row, self._concept)
        for number, band in enumerate(bands):
            drawn = sum(sample.band == number for sample in self._samples)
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

    def _qualified(self, given: GetLabelsResponse) -> set[tuple[str, int]]:
        """Returns the places of answered sentences whose heading keeps those answers from holding there."""
        answered = {*given.positives, *given.negatives, *given.undecided} - set(given.excluded)
        samples = [sample for sample in self._samples if sample.sentence_id in answered]
        shown = corpus_client.occurrences_at(self._runtime.peers, self._model.corpus, _places(samples))
        return {_key(sample) for sample, at in zip(samples, shown, strict=True) if is_qualified(at.section)}

    def _to_ask(self, samples: Sequence[AuditSample]) -> list[AuditSample]:
        """Returns a sample for each question, without those whose document has been deleted.

        One answer covers all of a sentence's places, unless its meaning depends on the place.
        """
        shown = corpus_client.occurrences_at(self._runtime.peers, self._model.corpus, _places(samples))
        distinct = {
            (sample.sentence_id, sample.place if depends_on_place(at.text, at.section) else None): sample
            for sample, at in zip(samples, shown, strict=True)
            if at.text
        }
        return _shuffled(list(distinct.values()))

    def _bands(self) -> list[audit_statistics.Band]:
        verdicts: list[list[bool]] = [[] for _ in self._row.band_sizes]
        for sample, verdict in self._answered:
            verdicts[sample.band].append(verdict)
        return [
            audit_statistics.Band(size, len(own), sum(own))
            for size, own in zip(self._row.band_sizes, verdicts, strict=True)
        ]


class _Answers:
    """This holds a concept's answers at sampled places. One at the place outweighs one on the sentence."""

    def __init__(
        self, given: GetLabelsResponse, skip_outdated: bool, qualified: set[tuple[str, int]]
    ) -> None:
        self._qualified = qualified
        skipped = set(given.outdated if skip_outdated else ())
        sentences = [(given.positives, True), (given.negatives, False), (given.undecided, None)]
        self._by_sentence = {id_: verdict for ids, verdict in sentences for id_ in ids if id_ not in skipped}
        places = [
            *((place, place.positive) for place in given.places),
            *((place, None) for place in given.undecided_places),
        ]
        self._by_place = {
            _key(place): verdict for place, verdict in places if not (skip_outdated and place.outdated)
        }
        self._sentences_twice = set(given.answered_twice)
        self._places_twice = {_key(place) for place, _ in places if place.answered_twice}

    def covers(self, sample: AuditSample) -> bool:
        return _key(sample) in self._by_place or self._sentence(sample) in self._by_sentence

    def verdict(self, sample: AuditSample) -> bool | None:
        return self._by_place.get(_key(sample), self._by_sentence.get(self._sentence(sample)))

    def given_twice(self, sample: AuditSample) -> bool:
        return _key(sample) in self._places_twice or self._sentence(sample) in self._sentences_twice

    def _sentence(self, sample: AuditSample) -> str:
        return "" if _key(sample) in self._qualified else sample.sentence_id


def _key(place: AuditSample | PlaceLabel) -> tuple[str, int]:
    return place.revision_key, place.index


def _places(samples: Sequence[AuditSample]) -> list[Place]:
    return [Place(revision_key=sample.revision_key, index=sample.index) for sample in samples]


def _shuffled(samples: Sequence[AuditSample]) -> list[AuditSample]:
    """Returns an order that hides the bands, and that differs by reviewer so that several seldom meet."""
    user = calls.current().user
    return sorted(samples, key=lambda sample: hashlib.sha256(f"{user} {sample.place}".encode()).digest())
