"""This job measures a model on a labelled set. The set lies in the blob store until the job ends."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.learning import metrics, thresholds
from snowsift.runtime.jobs.ledger import Step, new_id
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.rpc import requests
from snowsift.training import versions
from snowsift.training.assessment import audits, evaluation_statistics, freshness
from snowsift.training.assessment.labelled import Matcher
from snowsift.training.orm import Evaluation, ModelVersion
from snowsift.training.scoring import CorpusScorer
from snowsift.v1 import assessment_pb2 as pb

KIND = "evaluate"
MAX_BYTES = 256 << 20
MAX_TEXT = 100_000
_CURVE_POINTS = 200
_LISTED_ROWS = 1000


def start(runtime: Runtime, pieces: Iterator[pb.EvaluateModelRequest]) -> Job:
    request = next(pieces)
    model = versions.read(runtime, names.of_concept(request.name))
    size = request.ByteSize()
    for piece in pieces:
        request.sentences.extend(piece.sentences)
        request.highlights.extend(piece.highlights)
        if (size := size + piece.ByteSize()) > MAX_BYTES:
            raise InvalidArgument(
                f"A labelled set may have up to {MAX_BYTES >> 20} MiB.", reason="FILE_TOO_LARGE"
            )
    _check(request)
    arguments = {"set": f"corpora/{names.storage_key(model.corpus)}/work/{new_id()}"}
    runtime.blobs.put(arguments["set"], request.SerializeToString())
    first = Step("training.evaluate", "score", arguments)
    clean_up = Step("training.end_evaluation", "score", arguments)
    job = None
    try:
        job = runtime.jobs.submit(KIND, model.name, first, request_id=request.request_id, clean_up=clean_up)
        return job
    finally:
        if job is None or job.clean_up != asdict(clean_up):
            runtime.blobs.delete([arguments["set"]])


def evaluate(runtime: Runtime, run: Run) -> None:
    request = pb.EvaluateModelRequest.FromString(runtime.blobs.get(run.arguments["set"]))
    concept, _ = names.split_model(run.job.target)
    basis = freshness.basis(runtime, concept)
    scoring = CorpusScorer(runtime, run.job.target)
    matcher = Matcher(runtime, scoring, run)
    if request.sentences:
        matcher.add_sentences(request.sentences)
    else:
        matcher.add_highlights(request.highlights, request.all_held_out)
    result = _measured(scoring, matcher)
    result.set_digest = _digest(request)
    result.MergeFrom(pb.Evaluation(creator=run.job.creator, create_time=requests.timestamp(time.time())))
    with versions.lock(runtime, concept), run.commit() as commit:
        model = versions.get(commit.session, run.job.target)
        row = Evaluation(model_id=model.id, result=result.SerializeToString(), **basis._asdict())
        commit.session.add(row)
        commit.session.flush()
        commit.then(Step("training.end_evaluation", "score", run.arguments | {"id": row.id}))
        commit.mark_uncancellable()


def end(runtime: Runtime, run: Run) -> None:
    """Ends the job, whether or not it made a result."""
    runtime.blobs.delete([run.arguments["set"]])
    result = None
    if "id" in run.arguments:
        model = versions.read(runtime, run.job.target)
        result = last(runtime, model, Evaluation.id == run.arguments["id"])
    run.finish_job(result)


def last(
    runtime: Runtime, model: ModelVersion, *conditions: sa.ColumnElement[bool], any_threshold: bool = False
) -> pb.Evaluation | None:
    own = sa.select(Evaluation).join(ModelVersion).where(audits.same_as(model, any_threshold), *conditions)
    row = runtime.database.scalar(own.order_by(Evaluation.id.desc()).limit(1))
    if row is None:
        return None
    result = pb.Evaluation.FromString(row.result)
    given = runtime.labels(model.concept)
    freshness.mark(runtime, result, row, given.concept)
    return result


def _check(request: pb.EvaluateModelRequest) -> None:
    if bool(request.sentences) == bool(request.highlights):
        raise InvalidArgument(
            "A labelled set holds sentences or highlights, and not both.", field="sentences"
        )
    field, rows = (
        ("sentences", request.sentences) if request.sentences else ("highlights", request.highlights)
    )
    if len(rows) != request.row_count:
        raise InvalidArgument(f"{len(rows):,} rows came, and not {request.row_count:,}.", field="row_count")
    if request.sentences and all(sentence.positive for sentence in request.sentences):
        raise InvalidArgument(
            "Every sentence is labelled positive, so precision cannot be measured. Add negative ones, or "
            "give these as highlighted passages, with a document and without a label.",
            field="sentences",
        )
    if request.all_held_out and request.sentences:
        raise InvalidArgument("Only highlights can speak for every held-out document.", field="all_held_out")
    for at in range(len(rows)):
        row, path = rows[at], f"{field}[{at}]"
        if not requests.checked_text(row.text, f"{path}.text", MAX_TEXT).strip() and request.sentences:
            raise InvalidArgument(f"{path} has no text.", field=f"{path}.text")
        if row.document_id or request.highlights:
            names.checked_document_id(row.document_id, f"{path}.document_id")


def _digest(request: pb.EvaluateModelRequest) -> str:
    """Returns a hash of the whole set, in which the order of the rows plays no part."""
    rows = request.sentences or request.highlights
    hashes = sorted(hashlib.sha256(row.SerializeToString(deterministic=True)).digest() for row in rows)
    return hashlib.sha256(bytes([request.all_held_out]) + b"".join(hashes)).hexdigest()[:32]


def _measured(scoring: CorpusScorer, matcher: Matcher) -> pb.Evaluation:
    items = matcher.items
    truth, scores = np.array([item.positive for item in items]), np.array([item.score for item in items])
    if not truth.any():
        raise FailedPrecondition(
            "The set holds no positive, so there is nothing to measure.", reason="NO_POSITIVES"
        )
    documents = {item.document for item in items if item.document}
    by_document = len(documents) >= evaluation_statistics.LEAST_GROUPS
    # A tab cannot stand in a document's id.
    groups = np.array(
        [item.document if by_document and item.document else f"\t{at}" for at, item in enumerate(items)]
    )
    estimates = evaluation_statistics.evaluate(truth, scores, groups, scoring.version.threshold)
    points = audits.curve_points(metrics.curve(truth, scores))
    kept = np.linspace(0, len(points) - 1, min(len(points), _CURVE_POINTS)).astype(int)
    rounded = thresholds.rounded_down(scores, thresholds.grid([scoring.version.threshold]))
    measures: dict[str, Any] = {name: asdict(estimate) for name, estimate in estimates.items()}
    return pb.Evaluation(
        model=scoring.version.name,
        curve=[points[at] for at in kept],
        steps=audits.curve_points(thresholds.steps(truth, rounded)),
        sentence_count=len(items),
        positive_count=int(truth.sum()),
        document_count=len(documents),
        by_document=by_document,
        lost_count=len(matcher.lost_rows),
        lost_rows=sorted(set(matcher.lost_rows))[:_LISTED_ROWS],
        learned_count=sum(item.positive and item.sentence_id in scoring.learned for item in items),
        unheld_document_count=sum(
            not matcher.documents[name].document.held_out for name in documents & matcher.documents.keys()
        ),
        unstored_count=sum(not item.stored for item in items),
        **measures,
    )
