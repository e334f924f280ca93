"""This module turns an intake message into a job that ends in a receipt, or else parks the message."""

import hashlib
import json
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import catalog
from snowsift.corpus.imports import access_entries, batches, bundles
from snowsift.corpus.imports.admission import DocumentHistory
from snowsift.corpus.intake import inboxes, receipts
from snowsift.corpus.intake.message import IntakeMessage, parse
from snowsift.corpus.orm import ParkedMessage, Receipt
from snowsift.corpus_access.context import Runtime
from snowsift.documents.containers import importing
from snowsift.errors import (
    AlreadyExists,
    Cancelled,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    SnowsiftError,
)
from snowsift.limits import check_file_size
from snowsift.presentation.outcomes import DOCUMENT_DELETED, DOCUMENT_EXISTS
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.rpc import calls
from snowsift.runtime.server.translation import Translation
from snowsift.runtime.settings import Inbox
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.storage.database import batched_by_size, insert_missing
from snowsift.v1 import intake_pb2 as pb
from snowsift.v1.corpus_pb2 import ImportDocumentRequest

WORTH_SHARING = 4


class IntakeHandler:
    def __init__(self, runtime: Runtime, configured: Mapping[str, Inbox]) -> None:
        self._runtime, self._database, self._inboxes = runtime, runtime.database, configured
        self._store = cache(partial(Blobs, shared=True))

    def take(self, message_id: str, body: Any, fault: str = "") -> None:
        """Records a job for the message, or parks it. `fault` says why it could not even be decoded."""
        self.take_all([(message_id, body, fault)])

    def take_all(self, taken: Iterable[tuple[str, Any, str]]) -> None:
        """Does what `take` does for each. Several messages from one inbox for one corpus share a job."""
        groups, keys = defaultdict(list), dict[tuple[str, str], str]()
        for given_id, body, fault in taken:
            digest = names.storage_key(json.dumps(body, sort_keys=True, default=repr) + fault)
            message_id = given_id if re.fullmatch("[A-Za-z0-9_-]{1,128}", given_id) else digest
            try:
                if fault:
                    raise InvalidArgument(fault)
                message = parse(body, self._inboxes)
                if (address := (message.inbox, message.corpus)) not in keys:
                    keys[address] = self._corpus_key(message)
            except (InvalidArgument, AlreadyExists, NotFound) as error:
                self._park(digest, message_id, body, error)
                continue
            groups[address].append(
                {"message": message.model_dump(), "message_id": message_id, "digest": digest}
            )
        for address, group in groups.items():
            with calls.serving(calls.Call(f"inbox {address[0]}")), self._database.write() as session:
                if len(group) < WORTH_SHARING:
                    self._start_each(session, keys[address], group)
                    continue
                first, last = (
                    Step(f"corpus.{kind}", "ingest", {"messages": group}) for kind in ("fetch_all", "part")
                )
                self._runtime.jobs.start(session, "intake", keys[address], first, clean_up=last)

    def fetch_all(self, run: Run) -> None:
        """Imports the new small texts together, and gives each other message a job of its own."""
        corpus, jobs, rows, together = run.job.corpus, list[Job](), [], []
        requests = (
            (each, self._whole_request(corpus, IntakeMessage(**each["message"])))
            for each in run.arguments["messages"]
        )
        small = ((each, request) for each, request in requests if request)
        for some in batched_by_size(small, lambda pair: len(pair[1].chunk), importing.BATCH_BYTES):
            for (each, request), job in zip(
                some, batches.import_new(self._runtime, [request for _, request in some]), strict=True
            ):
                if job:
                    jobs.append(job)
                    together.append(each)
                    rows.append(
                        _receipt_row(
                            corpus,
                            IntakeMessage(**each["message"]),
                            job,
                            hashlib.sha256(request.chunk).hexdigest(),
                        )
                    )
        with run.commit() as commit:
            insert_missing(commit.session, Receipt, rows)
            for each in together:
                body = each["message"]
                access_entries.add_queued(
                    commit.session, corpus, body["inbox"], body["id"], each["message_id"]
                )
            parked = [IntakeMessage(**each["message"]).key for each in together]
            commit.session.execute(sa.delete(ParkedMessage).where(ParkedMessage.key.in_(parked)))
            self._start_each(
                commit.session, corpus, [each for each in run.arguments["messages"] if each not in together]
            )
            commit.job.clean_up = None
            commit.mark_uncancellable()
            if jobs:
                commit.then_await(jobs[-1].id, Step("corpus.conclude_all", "ingest", {"messages": together}))
            else:
                commit.finish_job()

    def conclude_all(self, run: Run) -> None:
        for each in run.arguments["messages"]:
            self._write_receipt(run.job.corpus, IntakeMessage(**each["message"]))
        run.finish_job()

    def part(self, run: Run) -> None:
        """Gives each message of a job that failed a job of its own, so that a bad file stops no other."""
        messages, error = run.arguments["messages"], run.job_error
        for each in messages if isinstance(error, Cancelled) else ():
            self._park(IntakeMessage(**each["message"]).key, each["message_id"], each["message"], error)
        with run.commit() as commit:
            self._start_each(commit.session, run.job.corpus, [] if isinstance(error, Cancelled) else messages)
            commit.finish_job()

    def fetch(self, run: Run) -> None:
        """Copies the file and starts its import, unless this revision has been accepted before."""
        message, corpus = IntakeMessage(**run.arguments["message"]), run.job.corpus
        with self._database.read() as session:
            receipt = receipts.find(session, corpus, message.id, message.revision)
        if receipt:
            self._check_resend(message, receipt)
        job_id = receipt.job_id if receipt else self._accept(corpus, message, run.arguments["message_id"])
        self._write_receipt(corpus, message)
        with run.commit() as commit:
            commit.then_await(job_id, Step("corpus.conclude", "ingest", run.arguments))
            commit.job.clean_up = None
            commit.mark_uncancellable()

    def conclude(self, run: Run) -> None:
        """Writes the final receipt, once the import has ended."""
        run.finish_job(self._write_receipt(run.job.corpus, IntakeMessage(**run.arguments["message"])))

    def refuse(self, run: Run) -> None:
        """Parks the message of a job that failed before its file was accepted."""
        body = run.arguments["message"]
        self._park(IntakeMessage(**body).key, run.arguments["message_id"], body, run.job_error)
        run.finish_job()

    def _start_each(self, session: Session, corpus: str, messages: Iterable[dict[str, Any]]) -> None:
        for each in messages:
            first, last = (Step(f"corpus.{kind}", "ingest", each) for kind in ("fetch", "refuse"))
            target = names.document(corpus, each["message"]["id"])
            self._runtime.jobs.start(
                session, "intake", target, first, key=f"intake {each['digest']}", clean_up=last
            )

    def _whole_request(self, corpus: str, message: IntakeMessage) -> ImportDocumentRequest | None:
        """Returns the request for a small file that has no receipt yet. Its own job reports any fault."""
        with suppress(SnowsiftError):
            with self._database.read() as session:
                if receipts.find(session, corpus, message.id, message.revision):
                    return None
            size, chunks = inboxes.open_file(self._store(self._inbox(message).url), message)
            if size <= importing.SMALL_BYTES:
                request = message.header(corpus, size)
                request.chunk = b"".join(chunks)
                return request
        return None

    def _corpus_key(self, message: IntakeMessage) -> str:
        """Returns the key of the corpus that the message names, and makes the corpus if that name is free."""
        key = Translation(self._database).key(message.corpus_name)
        with calls.serving(calls.Call(f"inbox {message.inbox}")), self._database.write() as session:
            try:
                catalog.get_corpus(session, key)
            except NotFound:
                if "~" in message.corpus:
                    raise NotFound(f"There is no corpus {message.corpus}.") from None
                catalog.create_corpus(session, key, "", exist_ok=True)
        return key

    def _check_resend(self, message: IntakeMessage, receipt: Receipt) -> None:
        """Refuses another file or case under a revision that was accepted, whose receipt is not theirs."""
        if self._differs_from_accepted(message, receipt):
            raise AlreadyExists(
                f"Revision {message.revision} of {message.id} was accepted with another file or case. "
                "Raise the revision to replace it, or give this document another id to keep both.",
                reason=DOCUMENT_EXISTS,
            )

    def _differs_from_accepted(self, message: IntakeMessage, receipt: Receipt) -> bool:
        corpus = receipt.corpus
        if (header := message.header(corpus)).HasField("unpack"):
            sha256 = self._sha256(message)
            with self._database.read() as session:
                return bool(sha256) and not bundles.find(self._runtime, session, header, sha256)
        with self._database.read() as session:
            history = DocumentHistory(session, catalog.get_corpus(session, corpus), message.id)
            accepted, case = history.find_numbered(message.revision), (message.case or "").strip()
            is_other_case = bool(
                accepted and accepted.case_id and history.is_other_case(case, accepted.case_id)
            )
        if accepted is None and receipt.sha256 and not (history.newest and history.newest.sender_revision):
            # A hospital's message is stored under ids of its own.
            return self._sha256(message) not in ("", receipt.sha256)
        if accepted is None or not accepted.sha256:
            return False
        return is_other_case or self._sha256(message) not in ("", accepted.sha256)

    def _sha256(self, message: IntakeMessage) -> str:
        """Returns the file's SHA-256, or nothing if its sender has removed it, as it may after a receipt."""
        if message.sha256:
            return message.sha256.lower()
        digest = hashlib.sha256()
        try:
            for chunk in inboxes.open_file(self._store(self._inbox(message).url), message)[1]:
                digest.update(chunk)
        except (InvalidArgument, NotFound):
            return ""
        return digest.hexdigest()

    def _accept(self, corpus: str, message: IntakeMessage, message_id: str) -> str:
        size, chunks = inboxes.open_file(self._store(self._inbox(message).url), message)
        check_file_size(size)
        header, digest = message.header(corpus, size), hashlib.sha256()

        def hashed() -> Iterator[bytes]:
            for chunk in chunks:
                digest.update(chunk)
                yield chunk

        try:
            job = bundles.accept(self._runtime, header, hashed())
        except AlreadyExists as error:
            if error.field != "document_id":
                raise
            cause = f"The corpus has another document {message.id}. Give this one another id to keep both."
            if error.reason == DOCUMENT_DELETED:
                cause = f"{message.id} was deleted, and stays deleted. Raise the revision to bring it back."
            raise AlreadyExists(cause, reason=error.reason) from None
        with self._database.write() as session:
            insert_missing(session, Receipt, [_receipt_row(corpus, message, job, digest.hexdigest())])
            session.execute(sa.delete(ParkedMessage).filter_by(key=message.key))
            access_entries.add_queued(session, corpus, message.inbox, message.id, message_id)
        return job.id

    def _write_receipt(self, corpus: str, message: IntakeMessage) -> pb.Receipt:
        with self._database.read() as session:
            row = session.get_one(Receipt, (corpus, message.id, message.revision))
            receipt = receipts.receipt_message(session, row)
        named = Translation(self._database).response(receipt)
        self._store(self._inbox(message).outbox).put(message.receipt_path, receipts.as_file(named))
        return receipt

    def _park(self, key: str, message_id: str, body: Any, error: SnowsiftError) -> None:
        """Records a refused message, and tells its sender if the inbox is known.

        Only the fields that are known to be names are kept.
        """
        given = (
            {name: value for name, value in body.items() if isinstance(value, str)}
            if isinstance(body, dict)
            else {}
        )
        parked = pb.ParkedMessage(message_id=message_id, cause=error.message)
        with suppress(InvalidArgument):
            parked.document_id = names.checked_document_id(given.get("id", ""))
        if inbox := self._inboxes.get(given.get("inbox", "")):
            parked.inbox = given["inbox"]
            parked.corpus = f"corpora/{given['corpus']}" if given.get("corpus") in inbox.corpora else ""
        corpus = Translation(self._database).key(parked.corpus)
        with self._database.write() as session:
            receipts.park(session, key, parked, corpus)
            if inbox:
                access_entries.add_queued(
                    session, corpus, parked.inbox, parked.document_id, message_id, error.code
                )
        if inbox:
            # An outbox that is down must not hold up the queue. The row is there, and the sender resends.
            with suppress(SnowsiftError):
                self._store(inbox.outbox).put(f"_refused/{key}.json", receipts.as_file(parked))

    def _inbox(self, message: IntakeMessage) -> Inbox:
        if message.inbox not in self._inboxes:
            raise FailedPrecondition(f"This worker's SNOWSIFT_INBOXES has no inbox {message.inbox}.")
        return self._inboxes[message.inbox]


def _receipt_row(corpus: str, message: IntakeMessage, job: Job, sha256: str) -> dict[str, object]:
    row = {"corpus": corpus, "document_id": message.id, "sender_revision": message.revision}
    return row | {"inbox": message.inbox, "job_id": job.id, "sha256": sha256, "time": time.time()}
