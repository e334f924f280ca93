"""This module starts a concept from a table's yes/no column, whose rows each give one weak example."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from google.protobuf import json_format

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.curation.columns import values_of
from snowsift.curation.kinds import keys_of
from snowsift.curation.model import TableModel
from snowsift.curation.records import Place, Record
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.internal.v1.snowball_pb2 import StartConceptRequest, WeakExample
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.rpc import statuses
from snowsift.runtime.storage.database import batched
from snowsift.text.identity import sentence_id
from snowsift.text.places import kind_of
from snowsift.training import versions
from snowsift.training.tables import catalog
from snowsift.training.tables.examples import Examples
from snowsift.training.trainer import Trainer
from snowsift.training.versions import ConceptVersions
from snowsift.v1.snowball_pb2 import Concept
from snowsift.v1.training_pb2 import CreateConceptFromColumnRequest, TrainModelRequest

KIND = "train from column"
MOST_ROWS = 500
"""Only this many "Yes" rows are read, and as many "No" rows, since each batch refits on them."""
_FILLED_AT_ONCE = 100


def start(runtime: Runtime, request: CreateConceptFromColumnRequest) -> Job:
    corpus, table, heading = names.corpus(request.parent, "parent"), request.table, request.column
    if names.corpus_of(names.table(table, "table")) != corpus:
        raise InvalidArgument("The table must be in the concept's corpus.", field="table")
    with runtime.database.read() as session:
        if job := runtime.jobs.find(session, corpus, KIND, request.request_id):
            return job
        if catalog.column(catalog.get(session, table), heading, "column").kind != "yes_no":
            raise InvalidArgument(
                f"Only a yes/no column can start a concept, and {heading!r} is none. "
                "`snowsift table columns` shows and changes each column's kind.",
                field="column",
            )
        try:
            model = versions.get(session, table)
        except NotFound as error:
            raise FailedPrecondition(error.message, reason=error.reason) from None
    _column_model(runtime, model.name, heading)
    concept = request.concept
    concept.name = names.concept(f"{corpus}/concepts/{request.concept_id}", "concept_id")
    runtime.peers.labels.StartConcept(StartConceptRequest(concept=concept, validate_only=True))
    plan = {"model": model.name, "column": heading, "concept": json_format.MessageToDict(concept)}
    step = Step("training.read_column", "train", plan)
    return runtime.jobs.submit(KIND, table, step, request_id=request.request_id)


def read(runtime: Runtime, run: Run) -> None:
    """Creates the concept with its examples. Its training is a job of its own, which this one waits for."""
    model = _column_model(runtime, run.arguments["model"], run.arguments["column"])
    examples = list(_examples(model, Examples(runtime, run)))
    if not any(example.positive for example in examples):
        raise FailedPrecondition(
            'The model of the table finds no passage for any "Yes" row of this column. The rows need '
            "documents that have been read, and are not held out.",
            reason="NO_POSITIVES",
        )
    run.check()
    concept = json_format.ParseDict(run.arguments["concept"], Concept())
    request = StartConceptRequest(concept=concept, examples=examples, request_id=run.job.id)
    runtime.peers.labels.StartConcept(request)
    training = Trainer(runtime).start(TrainModelRequest(parent=concept.name, request_id=run.job.id))
    with run.commit() as commit:
        commit.then_await(training.id, Step("training.end_start", "train", {"training": training.id}))


def end(run: Run) -> None:
    with run.commit() as commit:
        training = commit.session.get_one(Job, run.arguments["training"])
        if training.error:
            raise statuses.from_stored(training.error)
        commit.job.response = training.response
        commit.finish_job()


def passages(
    model: TableModel, records: Sequence[Record], verdicts: Sequence[bool]
) -> Iterator[Place | None]:
    """Yields the passage of each record that speaks most for "yes", by a model of one column.

    A record gives none if the model disagrees with its row, since either may be wrong. Nor does a bare reply
    stand for a yes, which would teach a model to flag every such reply.
    """
    (column,) = model.columns
    for record, is_yes, cells in zip(records, verdicts, model.fill(records), strict=True):
        cell = cells[column.name]
        values = (*cell.values, *cell.alternatives)
        place = next((value.place for value in values if keys_of(column, [value.text])), None)
        if not place or cell.abstains or cell.is_negative == is_yes:
            yield None
        else:
            is_reply = kind_of(record[place.document][place.sentence].text) == "reply"
            yield None if is_yes and is_reply else place


def _column_model(runtime: Runtime, name: str, heading: str) -> TableModel:
    version = versions.read(runtime, name)
    model = TableModel.from_bytes(ConceptVersions(runtime).read(name, version.file))
    if own := [each for each in model.learned if (each.column.name, each.column.kind) == (heading, "yes_no")]:
        return replace(model, learned=own)
    why = next((each["skip_reason"] for each in version.figures if each["column"] == heading), "")
    raise FailedPrecondition(
        f"Model {version.version} of the table, which is in use, has not learned {heading!r} as a yes/no "
        f"column. {why or 'Train the table again, and put that version in use.'}",
        reason="COLUMN_NOT_LEARNED",
    )


def _examples(model: TableModel, rows: Examples) -> Iterator[WeakExample]:
    column = catalog.column(rows.table, model.columns[0].name, "column")
    sides: dict[bool, list[str]] = {True: [], False: []}
    for id_ in rows.documents:
        cell = rows.subjects[id_].cell(column)
        if cell is not None and (values := values_of(column, cell)) is not None:
            sides[bool(keys_of(column, values))].append(id_)
    for is_yes, ids in sides.items():
        for some in batched(random.Random(0).sample(ids, min(len(ids), MOST_ROWS)), _FILLED_AT_ONCE):
            records = rows.records(some)
            places = passages(model, records, [is_yes] * len(some))
            for id_, record, place in zip(some, records, places, strict=True):
                if place:
                    yield WeakExample(
                        sentence_id=sentence_id(record[place.document][place.sentence].text),
                        document_id=rows.documents[id_][place.document].document.document_id,
                        index=place.sentence,
                        positive=is_yes,
                    )
