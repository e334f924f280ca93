"""This module reads the table of cases as Observations, and implements FhirService."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial

import grpc
import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, InvalidArgument, Unavailable
from snowsift.inference.cases import columns, queries, rows, waiting
from snowsift.inference.cases.orm import CaseDocument, CaseRow
from snowsift.inference.cases.table import CATCHING_UP, CaseTable, View
from snowsift.inference.outbound.observations import CaseObservations
from snowsift.runtime.rpc import requests
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.server.translation import Translation
from snowsift.v1 import fhir_pb2 as pb
from snowsift.v1.fhir_pb2_grpc import FhirServiceServicer
from snowsift.v1.inference_pb2 import ListCaseRowsRequest

_SETTLING_SECONDS = 10


class FhirServicer(FhirServiceServicer):
    def __init__(self, runtime: Runtime, table: CaseTable) -> None:
        self._runtime, self._table = runtime, table

    def ListObservations(
        self, request: pb.ListObservationsRequest, context: grpc.ServicerContext
    ) -> pb.ListObservationsResponse:
        corpus, size = names.corpus(request.parent, "parent"), requests.page_size(request.page_size)
        listing = ListCaseRowsRequest(
            page_size=size, page_token=request.page_token, criteria=request.criteria
        )
        if case_id := listing.criteria.case_id:
            case_id = names.checked_case_id(case_id, "criteria.case_id")
            listing.criteria.case_id = rows.resolve_alias(self._runtime.peers, corpus, case_id)
        end = time.monotonic() + _SETTLING_SECONDS
        while True:
            try:
                cases, token = page(
                    self._runtime, self._table.view(corpus), listing, request.include_passages
                )
            except Unavailable as error:
                if error.reason != CATCHING_UP or time.monotonic() > end:
                    raise
                continue
            observations = [each for case in cases for each in case]
            response = pb.ListObservationsResponse(
                observations=[each.line for each in observations],
                document_ids=sorted({id_ for each in observations for id_ in each.document_ids}),
                next_page_token=token,
            )
            if len(cases) <= 1 or response.ByteSize() <= requests.MESSAGE_BYTES:
                return response
            listing.page_size = len(cases) // 2


def page(
    runtime: Runtime,
    view: View,
    listing: ListCaseRowsRequest,
    include_passages: bool,
    among: Sequence[queries.Condition] = (),
) -> tuple[list[CaseObservations], str]:
    """Returns a page of cases and the next one's token. It fails rather than leave a result out."""
    view.require_current()
    # The passages name the documents behind a result, also where their text is not wanted.
    listing.passage_count = columns.MOST_PASSAGES
    listed = queries.rows_page(runtime, view, listing, among)
    table = listed.table
    problems = {each.model: each.problem for each in table.columns}
    for model, problem in (problems | {each.model: each.problem for each in table.tables}).items():
        if problem:
            owner = names.last(Translation(runtime.database).name(names.split_model(model)[0]))
            raise FailedPrecondition(f"{owner}: {problem}")
    ids = _document_ids(runtime, view.corpus, [(row.case_id, row.document_id) for row in listed.rows])
    documents = corpus_client.described_documents(
        runtime.peers, view.corpus, [id_ for own in ids.values() for id_ in own]
    )
    name_of, cases = Translation(runtime.database).name, []
    patient_of = cache(partial(_present_patient, runtime.peers, view.corpus))
    for row in listed.rows:
        own = [documents[id_] for id_ in ids[row.case_id, row.document_id] if id_ in documents]
        is_waiting = any(
            column.model and not cell.status for column, cell in zip(table.columns, row.cells, strict=True)
        )
        if is_waiting or len(own) != row.document_count or not all(cell.state for cell in row.filled_cells):
            raise unsettled()
        patients = [patient_of(each.details.metadata.get("patient", "")) for each in own]
        cases.append(CaseObservations(row, own, patients, table, name_of, include_passages))
    return cases, listed.next_page_token


def unsettled() -> Unavailable:
    return Unavailable("The cases changed while they were read. Try again.", reason=CATCHING_UP)


def _present_patient(peers: Peers, corpus: str, patient: str) -> str:
    """Follows merges for an id with an authority. A bare number may as well be that of a merged claim."""
    if "|" in patient:
        with suppress(InvalidArgument):
            return rows.exact_case(peers, corpus, patient) or patient
    return patient


def _document_ids(runtime: Runtime, corpus: str, keys: Sequence[rows.Key]) -> dict[rows.Key, list[str]]:
    query = sa.select(CaseRow.case_id, CaseRow.document_id, CaseDocument.document_id).join(CaseDocument)
    ids = defaultdict(list)
    with runtime.database.read() as session:
        for condition in waiting.among((CaseRow.case_id, CaseRow.document_id), keys):
            for case_id, lone_id, id_ in session.execute(query.where(CaseRow.corpus == corpus, condition)):
                ids[case_id, lone_id].append(id_)
    return ids
