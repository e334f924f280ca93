"""This module serves the RPCs of IntakeService."""

import grpc
import sqlalchemy as sa

from snowsift import names
from snowsift.corpus.intake import receipts
from snowsift.corpus.orm import ParkedMessage
from snowsift.errors import NotFound
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage.database import Database
from snowsift.v1 import intake_pb2 as pb
from snowsift.v1.intake_pb2_grpc import IntakeServiceServicer


class IntakeServicer(IntakeServiceServicer):
    def __init__(self, database: Database) -> None:
        self._database = database

    def GetReceipt(self, request: pb.GetReceiptRequest, context: grpc.ServicerContext) -> pb.Receipt:
        corpus, document_id = names.split_document(request.name)
        with self._database.read() as session:
            if receipt := receipts.find(session, corpus, document_id, request.sender_revision):
                return receipts.receipt_message(session, receipt)
        raise NotFound(f"{document_id} has no such receipt. Send its message again.")

    def ListParkedMessages(
        self, request: pb.ListParkedMessagesRequest, context: grpc.ServicerContext
    ) -> pb.ListParkedMessagesResponse:
        query = sa.select(ParkedMessage)
        if request.parent != names.EVERY_CORPUS:
            query = query.filter_by(corpus=names.corpus(request.parent, "parent"))
        rows, token = requests.page_of_rows(self._database, query, ParkedMessage.id, request)
        return pb.ListParkedMessagesResponse(
            messages=map(receipts.parked_message, rows), next_page_token=token
        )
