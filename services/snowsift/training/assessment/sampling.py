"""This job scores a corpus and draws an audit's sample."""

import time

import numpy as np
import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.learning.arrays import offsets_of
from snowsift.learning.features.featurization import hexadecimal
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage.database import insert_missing
from snowsift.training import versions
from snowsift.training.assessment import audit_statistics, audits, freshness
from snowsift.training.orm import Audit, AuditSample
from snowsift.training.scoring import CorpusScorer
from snowsift.v1.assessment_pb2 import CreateAuditRequest

DEFAULT_SIZE, SMALLEST, LARGEST = 300, 30, 5000


def start(runtime: Runtime, request: CreateAuditRequest) -> Job:
    size = request.size or DEFAULT_SIZE
    if not SMALLEST <= size <= LARGEST:
        raise InvalidArgument(f"An audit draws from {SMALLEST} to {LARGEST:,} sentences.", field="size")
    step = Step("training.draw_audit", "score", {"size": size, "held_out_only": request.held_out_only})
    with runtime.database.write() as session:
        model = versions.get(session, request.parent, "parent")
        return runtime.jobs.start(
            session, model.corpus, "audit", model.name, step, request_id=request.request_id
        )


def draw(runtime: Runtime, run: Run) -> None:
    basis = freshness.basis(runtime, names.split_model(run.job.target)[0])
    scoring, held_out_only = CorpusScorer(runtime, run.job.target), run.arguments["held_out_only"]
    documents = [
        stored
        for stored in scoring.documents.values()
        if stored.document.occurrence_count and (stored.document.held_out or not held_out_only)
    ]
    if not documents:
        lacking = (
            "No document with sentences is held out" if held_out_only else "The corpus holds no sentences"
        )
        raise FailedPrecondition(f"{lacking}, so there is nothing to audit.", reason="NO_SENTENCES")
    parts = [
        (features.ids, scores) for features, scores in map(scoring.stored, run.each(documents, "documents"))
    ]
    ids, scores = (np.concatenate(column) for column in zip(*parts, strict=True))
    starts, model = offsets_of(np.array([len(own) for own, _ in parts])), scoring.version
    sizes, drawn = audit_statistics.draw(
        scores, model.threshold, run.arguments["size"], np.random.default_rng()
    )
    row = Audit(
        document_count=len(documents),
        **basis._asdict(),
        held_out_only=held_out_only,
        band_sizes=sizes,
        learned_count=sum(id_ in scoring.learned for id_ in hexadecimal(ids[scores >= model.threshold])),
        creator=run.job.creator,
        create_time=time.time(),
    )
    samples = [
        {
            "place": int(place),
            "band": band,
            "sentence_id": ids[place].tobytes().hex(),
            "revision_key": documents[holder].revision_key,
            "index": int(place - starts[holder]),
            "score": float(scores[place]),
        }
        for band, places in enumerate(drawn)
        for place, holder in zip(places, np.searchsorted(starts, places, side="right") - 1, strict=True)
    ]
    with versions.lock(runtime, model.concept), run.commit() as commit:
        row.model_id = versions.get(commit.session, model.name).id
        last = commit.session.scalar(sa.select(sa.func.max(Audit.number)).filter_by(model_id=model.id))
        row.number = (last or 0) + 1
        commit.session.add(row)
        commit.session.flush()
        insert_missing(commit.session, AuditSample, [sample | {"audit_id": row.id} for sample in samples])
        commit.then(Step("training.end_audit", "score", {"name": audits.name_of(model, row)}))
        commit.mark_uncancellable()


def end(runtime: Runtime, run: Run) -> None:
    run.finish_job(audits.get(runtime, run.arguments["name"]).message())
