"""This module turns an intake message into a job that ends in a receipt, or else parks the message."""

import hashlib
import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus import catalog
from snowsift.corpus.imports import bundles
from snowsift.corpus.imports.admission import DocumentHistory
from snowsift.corpus.intake import inboxes, receipts
from snowsift.corpus.intake.message import IntakeMessage, parse
from snowsift.corpus.orm import ParkedMessage, Receipt
from snowsift.corpus_access.context import Runtime
from snowsift.errors import AlreadyExists, FailedPrecondition, InvalidArgument, NotFound, SnowsiftError
from snowsift.limits import check_file_size
from snowsift.presentation.outcomes import DOCUMENT_DELETED, DOCUMENT_EXISTS
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.rpc import calls
from snowsift.runtime.server.translation import Translation
from snowsift.runtime.settings import Inbox
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.storage.database import insert_missing
from snowsift.v1 import intake_pb2 as pb


class IntakeHandler:
    def __init__(self, runtime: Runtime, configured: Mapping[str, Inbox]) -> None:
        self._runtime, self._database, self._inboxes = runtime, runtime.database, configured
        self._store = cache(partial(Blobs, shared=True))

    def take(self, message_id: str, body: Any, fault: str = "") -> None:
        """Records a job for the message, or parks it. `fault` says why it could not even be decoded."""
        digest = names.storage_key(json.dumps(body, sort_keys=True, default=repr) + fault)
        message_id = message_id if re.fullmatch("[A-Za-z0-9_-]{1,128}", message_id) else digest
        try:
            if fault:
                raise InvalidArgument(fault)
            message = parse(body, self._inboxes)
            corpus = self._corpus_key(message)
        except (InvalidArgument, AlreadyExists, NotFound) as error:
            self._park(digest, message_id, body, error.message)
            return
        arguments = {"message": message.model_dump(), "message_id": message_id}
        with calls.serving(calls.Call(f"inbox {message.inbox}")), self._database.write() as session:
            self._runtime.jobs.start(
                session,
                "intake",
                names.document(corpus, message.id),
                Step("corpus.fetch", "ingest", arguments),
                key=f"intake {digest}",
                clean_up=Step("corpus.refuse", "ingest", arguments),
            )

    def fetch(self, run: Run) -> None:
        """Copies the file and starts its import, unless this revision has been accepted before."""
        message, corpus = IntakeMessage(**run.arguments["message"]), run.job.corpus
        with self._database.read() as session:
            receipt = receipts.find(session, corpus, message.id, message.revision)
        if receipt:
            self._check_resend(message, receipt)
        job_id = receipt.job_id if receipt else self._accept(corpus, message)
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
        self._park(IntakeMessage(**body).key, run.arguments["message_id"], body, run.job_error.message)
        run.finish_job()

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

    def _accept(self, corpus: str, message: IntakeMessage) -> str:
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
        row = {"corpus": header.parent, "document_id": message.id, "sender_revision": message.revision}
        row |= {"inbox": message.inbox, "job_id": job.id, "sha256": digest.hexdigest(), "time": time.time()}
        with self._database.write() as session:
            insert_missing(session, Receipt, [row])
            session.execute(sa.delete(ParkedMessage).filter_by(key=message.key))
        return job.id

    def _write_receipt(self, corpus: str, message: IntakeMessage) -> pb.Receipt:
        with self._database.read() as session:
            row = session.get_one(Receipt, (corpus, message.id, message.revision))
            receipt = receipts.receipt_message(session, row)
        named = Translation(self._database).response(receipt)
        self._store(self._inbox(message).outbox).put(message.receipt_path, receipts.as_file(named))
        return receipt

    def _park(self, key: str, message_id: str, body: Any, cause: str) -> None:
        """Records a refused message, and tells its sender if the inbox is known.

        Only the fields that are known to be names are kept.
        """
        given = (
            {name: value for name, value in body.items() if isinstance(value, str)}
            if isinstance(body, dict)
            else {}
        )
        parked = pb.ParkedMessage(message_id=message_id, cause=cause)
        with suppress(InvalidArgument):
            parked.document_id = names.checked_document_id(given.get("id", ""))
        if inbox := self._inboxes.get(given.get("inbox", "")):
            parked.inbox = given["inbox"]
            parked.corpus = f"corpora/{given['corpus']}" if given.get("corpus") in inbox.corpora else ""
        corpus = Translation(self._database).key(parked.corpus)
        with self._database.write() as session:
            receipts.park(session, key, parked, corpus)
        if inbox:
            # An outbox that is down must not hold up the queue. The row is there, and the sender resends.
            with suppress(SnowsiftError):
                self._store(inbox.outbox).put(f"_refused/{key}.json", receipts.as_file(parked))

    def _inbox(self, message: IntakeMessage) -> Inbox:
        if message.inbox not in self._inboxes:
            raise FailedPrecondition(f"This worker's SNOWSIFT_INBOXES has no inbox {message.inbox}.")
        return self._inboxes[message.inbox]
