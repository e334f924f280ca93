"""These routes show a case, correct cases and documents, and merge and delete cases."""

from collections.abc import Mapping
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import BaseModel

from snowsift import names
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.presentation import case_changes, case_table, filled
from snowsift.v1.corpus_pb2 import CaseDeletionReceipt, DocumentCriteria
from snowsift.v1.inference_pb2 import CaseRowCriteria
from snowsift.web import uploads
from snowsift.web.context import Context, RequestContext
from snowsift.web.disputes import Disputes
from snowsift.web.fields import Text
from snowsift.web.routes.documents import DocumentId, Etag, for_page
from snowsift.web.urls import CORPUS

router = APIRouter(prefix=CORPUS)
CaseId = Annotated[str, Query(alias="id")]
_MOST_DOCUMENTS = 500
_MOST_FAILURES = 200


class DetailsForm(BaseModel):
    case: str = ""
    type: str = ""
    date: str = ""
    name: list[str] = []
    value: list[str] = []
    revert: bool = False

    def changed_fields(self, shown: Mapping[str, str]) -> dict[str, str]:
        if len(self.name) != len(self.value):
            raise InvalidArgument("Each field needs a name and a value.")
        given = [(name, value) for name, value in zip(self.name, self.value, strict=True) if name or value]
        return {name: value for name, value in given if _changed(value, shown.get(name, "")) is not None}


@router.get("/case")
def case(context: Context, case_id: CaseId) -> Response:
    return _case_screen(context, case_id)


def _case_screen(context: RequestContext, case_id: str, into: str = "", refusal: str = "") -> Response:
    """Shows a case. `refusal` says why it cannot be merged into the case that was typed."""
    client, corpus = context.client, context.corpus
    stored = client.case(corpus, case_id)
    criteria = DocumentCriteria(case_id=stored.case_id)
    listed = client.documents_page(corpus, criteria=criteria, order_by="date", size=_MOST_DOCUMENTS)
    may_read = context.may(f"{corpus}/cases")
    learned = client.case_rows_page(corpus, CaseRowCriteria(case_id=stored.case_id)) if may_read else None
    return context.show(
        "case.html",
        learned=learned,
        layout=case_table,
        disputes=Disputes(context),
        filled=filled,
        case=stored,
        asked=case_id.strip(),
        total=listed.total_size,
        documents=sorted(listed.documents, key=lambda document: not document.details.date),
        dates={document.document_id: document.details.date for document in listed.documents},
        results=client.case_results(corpus, stored.case_id) if may_read else [],
        effects=case_changes.deletion_effects(stored),
        refused=[each for each in client.import_problems(corpus) if stored.case_id in each.case_ids],
        into=into,
        refusal=refusal,
    )


@router.post("/case/details")
def update_case(
    context: Context, case_id: CaseId, etag: Etag, form: Annotated[DetailsForm, Form()]
) -> Response:
    stored = context.client.case(context.corpus, case_id)
    date = _changed(form.date, stored.date if stored.has_own_date else "")
    context.client.update_case(
        context.corpus, case_id, date=date, fields=form.changed_fields(stored.fields), etag=etag
    )
    return context.go(f"{context.corpus}/case", id=case_id)


@router.post("/document/details")
def update_document(
    context: Context, document_id: DocumentId, etag: Etag, form: Annotated[DetailsForm, Form()]
) -> Response:
    client, corpus = context.client, context.corpus
    if form.revert:
        client.update_document(corpus, document_id, revert=True, etag=etag)
    else:
        shown = client.document(corpus, document_id).details
        client.update_document(
            corpus,
            document_id,
            case=_changed(form.case, shown.case_id),
            document_type=_changed(form.type, shown.type),
            date=_changed(form.date, shown.date),
            metadata=form.changed_fields(shown.metadata),
            etag=etag,
        )
    return context.go(f"{corpus}/document", id=document_id)


@router.post("/-/details")
def load(
    context: Context,
    file: UploadFile,
    rows: Annotated[Literal["cases", "documents"], Form()],
    id_column: Text = "",
    case_column: Text = "",
    type_column: Text = "",
    date_column: Text = "",
    date_format: Text = "",
) -> Response:
    client = context.client
    columns = {"id": id_column, "case": case_column, "type": type_column, "date": date_column}
    if rows == "cases":
        columns = {"case": case_column or id_column, "date": date_column}
    load_table = client.load_case_details if rows == "cases" else client.load_document_details
    try:
        with uploads.saving() as save:
            report = load_table(context.corpus, save(file), columns=columns, date_format=date_format)
    except InvalidArgument as error:
        raise InvalidArgument(for_page(error.message)) from None
    return context.show("_loaded.html", report=report, failures=report.failures[:_MOST_FAILURES])


@router.get("/case/merge")
def preview_merge(context: Context, case_id: CaseId, into: str = "") -> Response:
    stored = context.client.case(context.corpus, case_id)
    if into.strip() in ("", case_id.strip()):
        return _case_screen(context, case_id, into, "Type the id of another case, which is to stay.")
    try:
        other = context.client.case(context.corpus, into)
        case_changes.check_mergeable(case_id.strip(), stored, other)
    except NotFound as error:
        return _case_screen(context, case_id, into, f"{error.message} Letter case counts here.")
    except (FailedPrecondition, InvalidArgument) as error:
        return _case_screen(context, case_id, into, error.message)
    return context.show(
        "case_merge.html", case=stored, into=other, conflicts=case_changes.conflicts(stored, other)
    )


@router.post("/case/merge")
def merge(
    context: Context, case_id: CaseId, etag: Etag, into: str, into_etag: Annotated[str, Query(min_length=1)]
) -> Response:
    merged = context.client.merge_cases(
        context.corpus, case_id, into, force=True, etag=etag, into_etag=into_etag
    )
    return context.go(f"{context.corpus}/case", id=merged.case_id)


@router.post("/case/unmerge")
def unmerge(context: Context, case_id: CaseId, etag: Etag) -> Response:
    context.client.undo_case_merge(context.corpus, case_id, etag=etag)
    try:
        return context.go(f"{context.corpus}/case", id=context.client.case(context.corpus, case_id).case_id)
    except NotFound:
        # All its documents have been moved or deleted since the merge.
        return context.go(f"{context.corpus}/documents")


@router.post("/case/delete")
def delete(context: Context, case_id: CaseId, etag: Etag, name: Text = "") -> Response:
    if name.split() != case_id.split():
        raise InvalidArgument(f"Nothing was deleted. Type {case_id} to confirm.")
    receipt = context.client.delete_case(context.corpus, case_id, force=True, etag=etag)
    return context.go(f"{context.corpus}/case/deleted", operation=names.last(receipt.operation))


@router.get("/case/deleted")
def deleted(context: Context, operation: str) -> Response:
    job, receipt = context.client.poll(f"{context.corpus}/operations/{operation}"), CaseDeletionReceipt()
    if not job.response.Unpack(receipt):
        raise NotFound("There is no such receipt.")
    return context.show(
        "case_deleted.html", receipt=receipt, models=context.client.case_affected_models(receipt)
    )


def _changed(typed: str, shown: str) -> str | None:
    """Returns what was typed, or None if the field was left alone. A browser drops its line breaks."""
    return None if typed == shown.replace("\r", "").replace("\n", "") else typed
