"""This module trains a table's next version in one task, which keeps no temporary file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.curation import recipes, records
from snowsift.curation.columns import FEWEST_CELLS
from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.limits import MAX_TRAINING_SENTENCES
from snowsift.runtime.jobs import subprocesses
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage.database import batched, insert_missing
from snowsift.text.plurals import count
from snowsift.training import deletions, versions
from snowsift.training.orm import AffectedModel, Example, ModelVersion
from snowsift.training.tables import catalog, matching, table_file
from snowsift.training.tables.examples import Examples
from snowsift.training.tables.orm import Contradiction, CuratedRow
from snowsift.training.versions import ConceptVersions
from snowsift.v1.table_pb2 import Table
from snowsift.v1.training_pb2 import TrainModelRequest


def start(runtime: Runtime, request: TrainModelRequest) -> Job:
    recipe = recipes.get(request.recipe or "default").name
    if request.trials or request.time_budget.ToNanoseconds():
        raise InvalidArgument("A table's recipes take no trials and no time budget.", field="trials")
    first, tidy = Step("training.learn_table", "train", {"recipe": recipe}), Step("training.tidy", "train")
    with runtime.database.write() as session:
        name = catalog.get(session, request.parent, lock=True).name
        return runtime.jobs.start(session, "train", name, first, request_id=request.request_id, clean_up=tidy)


def learn(runtime: Runtime, run: Run) -> None:
    examples = Examples(runtime, run)
    _check_size(examples)
    examples.recognize_columns()
    table, ids = examples.table, list(examples.documents)
    rows, columns = [dict[str, str]() for _ in ids], []
    for column in table.columns.values():
        for row, subject in zip(rows, map(examples.subjects.__getitem__, ids), strict=True):
            if (cell := subject.cell(column)) is not None:
                row[column.name] = cell
        # The only blanks that are left mean "none", as a correction without values does.
        has_blanks = any(row.get(column.name) == "" for row in rows)
        columns.append(replace(column, blank="none") if has_blanks else column)
    kind = Table.KeyKind.Name(table.key_kind).removeprefix("KEY_KIND_").lower()  # type: ignore[arg-type]
    layout = table_file.Layout.model_validate({"key_column": table.key_column, "key_kind": kind})
    learned = subprocesses.run(
        table_file.train,
        *(layout, columns, rows, examples.records(ids), run.arguments["recipe"]),
        cancelled=run.abandoned.is_set,
        progress=lambda done, total: run.show(done, total, "steps"),
    )
    _publish(runtime, run, examples, learned)


def _check_size(examples: Examples) -> None:
    name, usable = names.last(examples.table.name), len(examples.documents)
    if usable < FEWEST_CELLS:
        raise FailedPrecondition(
            f"The table {name} has {count(examples.row_count, 'row')}, and {usable} can be learned from. "
            f"That takes at least {FEWEST_CELLS}, and better 50, whose documents have been read and are not "
            "held out. `snowsift table unmatched` lists the rows without a document.",
            reason="TOO_FEW_ROWS",
        )
    if examples.sentence_count > MAX_TRAINING_SENTENCES:
        raise FailedPrecondition(
            f"The documents of the table {name} have {examples.sentence_count:,} sentences, and the limit is "
            f"{MAX_TRAINING_SENTENCES:,}. Train on fewer rows, or hold some documents out.",
            reason="TABLE_TOO_LARGE",
        )


def _publish(runtime: Runtime, run: Run, examples: Examples, learned: table_file.Learned) -> None:
    corpus, name, store = run.job.corpus, run.job.target, ConceptVersions(runtime)
    used = [each.document.document_id for own in examples.documents.values() for each in own]
    model = ModelVersion(
        corpus=corpus,
        concept=name,
        file=store.key(corpus, learned.data),
        recipe=run.arguments["recipe"],
        threshold=0,
        encoder={},
        example_counts={"row": len(examples.documents)},
        figures=learned.layout.stored_figures(),
    )
    with matching.lock(runtime, corpus):
        # The follower has not counted, for this model, the documents that were deleted while it learned.
        deleted = set(used)
        for some in batched(used):
            stored = corpus_client.stored_documents(runtime.peers, corpus, some, brief=True)
            deleted -= {each.document.document_id for each in stored}
        model.deleted_count = len(deleted)
        with store.storing(corpus, learned.data), versions.lock(runtime, name), run.commit() as commit:
            session = commit.session
            catalog.get(session, name, lock=True)
            store.add(session, model)
            own, keys = {"model_id": model.id}, {id_: deletions.document_key(corpus, id_) for id_ in used}
            kept = [
                own | {"sentence_id": keys[id_], "role": "document"} for id_ in used if id_ not in deleted
            ]
            insert_missing(session, Example, kept)
            insert_missing(session, AffectedModel, [own | {"document": keys[id_]} for id_ in deleted])
            for rank, each in enumerate(list(_contradictions(session, examples, learned.contradictions)), 1):
                if each.document_id not in deleted:
                    each.model_id, each.rank = model.id, rank
                    session.add(each)
            commit.then(Step("training.tidy", "train", {"model": model.name}))
            commit.mark_uncancellable()


def _contradictions(
    session: Session, examples: Examples, found: Sequence[records.Contradiction]
) -> Iterator[Contradiction]:
    """Yields those that are about the table's own cells, where no import has changed these meanwhile."""
    ids, columns = list(examples.documents), examples.table.columns
    for each in found:
        id_ = ids[each.row]
        column, subject = columns[each.column], examples.subjects[id_]
        if column.name in subject.corrections:
            continue
        row = max(subject.rows, key=lambda row: bool(row.cells.get(column.name)))
        now = session.scalar(
            sa.select(CuratedRow.cells).filter_by(id=row.id, table_id=row.table_id, subject=id_)
        )
        if now is None or now.get(column.name) != row.cells.get(column.name):
            continue
        values = [value.text for value in each.cell.values]
        stored = Contradiction(
            row_id=row.id, column=column.name, values=values, confidence=each.cell.confidence
        )
        if place := next((value.place for value in each.cell.values if value.place), None):
            document = examples.documents[id_][place.document]
            stored.document_id, stored.revision_key = document.document.document_id, document.revision_key
            stored.index = place.sentence
        yield stored
