"""This module stores receipts and parked messages, and builds their messages and outbox files."""

import time

import sqlalchemy as sa
from google.protobuf import json_format
from google.protobuf.message import Message
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus.orm import ParkedMessage, Receipt
from snowsift.runtime.jobs.ledger import first_id_at
from snowsift.runtime.jobs.operations import operation
from snowsift.runtime.jobs.orm import Job, Task
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage import retention
from snowsift.runtime.storage.database import Database, insert_missing
from snowsift.v1 import intake_pb2 as pb
from snowsift.v1.corpus_pb2 import ImportDocumentResponse

NEEDS_JOB = sa.exists().where(Receipt.job_id == Job.id)
"""A receipt's state is that of its job, which therefore stays as long."""


def find(session: Session, corpus: str, document_id: str, sender_revision: int) -> Receipt | None:
    """Returns the receipt of a sender's revision. Zero means the highest one."""
    query = sa.select(Receipt).filter_by(corpus=corpus, document_id=document_id)
    query = query.filter_by(sender_revision=sender_revision) if sender_revision else query
    return session.scalar(query.order_by(Receipt.sender_revision.desc()).limit(1))


def receipt_message(session: Session, receipt: Receipt) -> pb.Receipt:
    job = session.get_one(Job, receipt.job_id)
    imported, response, stored_id = operation(job), ImportDocumentResponse(), names.last(job.target)
    imported.response.Unpack(response)
    ended = pb.Receipt.STATE_FAILED if imported.HasField("error") else pb.Receipt.STATE_IMPORTED
    return pb.Receipt(
        name=names.document(receipt.corpus, receipt.document_id),
        document_id=receipt.document_id,
        sender_revision=receipt.sender_revision,
        state=ended if imported.done else pb.Receipt.STATE_ACCEPTED,
        outcome=response.outcome,
        error=imported.error.message,
        operation=imported.name,
        accept_time=requests.timestamp(receipt.time),
        stored_id="" if stored_id == receipt.document_id else stored_id,
    )


def remove_old(database: Database, before: float) -> None:
    """Removes the receipts of imports that ended before a time, and the messages that were parked by then.

    A resend is then judged by its document.
    """
    retention.remove_rows(database, ParkedMessage.key, ParkedMessage.time < before)
    retention.remove_rows(
        database,
        Receipt.job_id,
        Receipt.job_id < first_id_at(before),
        sa.exists().where(Job.id == Receipt.job_id, Job.end_time < before),
        ~sa.exists().where(Task.awaited_job_id == Receipt.job_id),
    )


def park(session: Session, key: str, parked: pb.ParkedMessage, corpus: str) -> None:
    """Records a refused message under the key of its corpus, which may be empty."""
    fields = ("message_id", "inbox", "document_id", "cause")
    values = {field: getattr(parked, field) for field in fields} | {"corpus": corpus, "time": time.time()}
    insert_missing(session, ParkedMessage, [{"key": key, **values}])
    session.execute(sa.update(ParkedMessage).filter_by(key=key).values(values))


def parked_message(row: ParkedMessage) -> pb.ParkedMessage:
    return pb.ParkedMessage(
        message_id=row.message_id,
        inbox=row.inbox,
        corpus=row.corpus,
        document_id=row.document_id,
        cause=row.cause,
        park_time=requests.timestamp(row.time),
    )


def as_file(message: Message) -> bytes:
    return json_format.MessageToJson(message, preserving_proto_field_name=True).encode() + b"\n"
