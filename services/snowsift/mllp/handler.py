"""This module stores one message's documents, or merges its patients, and says how to acknowledge it."""

import hashlib
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice

from google.longrunning.operations_pb2 import Operation

from snowsift import names
from snowsift.client import Client
from snowsift.documents.containers.sources import Source
from snowsift.documents.containers.unpacking import Unpacker
from snowsift.documents.readers.hl7v2 import merges, segments
from snowsift.documents.readers.hl7v2.documents import documents
from snowsift.errors import AlreadyExists, FailedPrecondition, InvalidArgument, NotFound, SnowsiftError
from snowsift.mllp import senders
from snowsift.mllp.acknowledgements import ACCEPTED, Condition, Result
from snowsift.presentation.outcomes import Refusal
from snowsift.runtime.rpc import calls, statuses
from snowsift.runtime.telemetry import metrics
from snowsift.system.scratch import scratch_folder
from snowsift.v1.corpus_pb2 import Case

_NOT_ONE_MESSAGE = Result(
    "AR", "A frame must hold one HL7 v2 message, which begins with MSH.", Condition.SEGMENT_SEQUENCE_ERROR
)
_SEVERAL_MESSAGES = Result(
    "AE",
    "The frame has a second MSH. Send each message by itself, and escape the delimiters of a quoted one.",
    Condition.SEGMENT_SEQUENCE_ERROR,
)
_NO_TYPE = Result("AR", "The message has no type in MSH-9.", Condition.REQUIRED_FIELD_MISSING)
_OTHER_FACILITY = Result(
    "AR", "This connection may not send with that MSH-3, MSH-4 and MSH-11.", Condition.TABLE_VALUE_NOT_FOUND
)
_NO_PATIENTS = Result(
    "AE",
    "A merge needs the patient's number in PID-3, and the prior one in MRG-1.",
    Condition.REQUIRED_FIELD_MISSING,
)
_START = re.compile(rb"(\xef\xbb\xbf)?\s*MSH")
_MERGE_REFUSALS = ("ALREADY_MERGED", "CASE_DELETED")


class MessageHandler:
    def __init__(self, connect: Callable[[str], Client]) -> None:
        """`connect` returns a client whose calls the access log records under the given user."""
        self._client = cache(lambda sender: connect(f"mllp {sender}"))

    def take(self, frame: bytes, allowed: senders.Senders) -> Result:
        """Returns AA only once all that the message says is stored. It never raises."""
        try:
            # The frame has ended, so its last segment is whole.
            data = frame if frame.endswith((b"\r", b"\n")) else frame + b"\r"
            found = list(islice(segments.messages(data, ""), 2))
            # The reader would pass over whatever stands before the header.
            if not _START.match(data) or not (found and found[0].segments):
                return _NOT_ONE_MESSAGE
            header = found[0].segments[0]
            if not header.value(9):
                return _NO_TYPE
            if not (name := senders.of_message(allowed, header)):
                return _OTHER_FACILITY
            if len(found) > 1:
                return _SEVERAL_MESSAGES
            call = calls.Call("", None, *calls.lineage({calls.REQUEST_HEADER: header.value(10)}))
            with metrics.MESSAGES.observed(name, call, logging.INFO) as span:
                result = self._store(name, allowed, found[0], data)
                span.outcome = result.code
            return result
        except Exception as error:
            return _failure(error)

    def _store(self, name: str, allowed: senders.Senders, message: segments.Message, data: bytes) -> Result:
        sender, client = allowed[name], self._client(name)

        def store() -> Result:
            if sender.merges and merges.is_merge(message):
                return _merge(client, sender.corpus, message)
            if (
                sender.merges
                and merges.is_move(message)
                and (refusal := _move(client, sender.corpus, message))
            ):
                return refusal
            result = _import(client, sender.corpus, _file_id(name, message), data)
            # A damaged document is stored too, and listed as unreadable, so that its case shows the gap.
            faults = (message.fault or each.fault for each in documents(message))
            fault = next(filter(None, faults), "")
            return Result("AE", fault, Condition.DATA_TYPE_ERROR) if fault and result is ACCEPTED else result

        try:
            try:
                return store()
            except NotFound:
                _create_corpus(client, sender.corpus)
                return store()
        except Exception as error:
            return _failure(error)


def _create_corpus(client: Client, name: str) -> None:
    """Makes a sender's corpus, unless that would split its feed from a corpus that was renamed."""
    if "~" in name:
        raise NotFound(f"There is no corpus {name}.")
    with suppress(NotFound):
        if names.last(client.corpus(permanent := names.permanent_id(name)).name) != name:
            raise FailedPrecondition(
                f"The corpus {name} was renamed. Give this sender the corpus {permanent}."
            )
    client.create_corpus(name)


def _import(client: Client, corpus: str, file_id: str, data: bytes) -> Result:
    """Sends each document by itself, since only then is its refusal known before it has been read."""
    with scratch_folder() as folder:
        (folder / "message.hl7").write_bytes(data)
        sources = [
            replace(source, origin=file_id)
            for source in Unpacker().sources(folder / "message.hl7", file_id)
            if not source.is_skipped
        ]
        sent = [(source, _refusal(client, corpus, source)) for source in sources]
    client.update_import_problems(corpus, sent)
    return _partly([_failure(refusal) for _, refusal in sent if refusal], len(sent), "documents are stored")


def _refusal(client: Client, corpus: str, source: Source) -> Refusal | None:
    try:
        operation: Operation = client.start_source(corpus, source)
        if operation.HasField("error"):
            raise statuses.from_status(operation.error)
    except (InvalidArgument, AlreadyExists) as error:
        return error
    return None


def _merge(client: Client, corpus: str, message: segments.Message) -> Result:
    """Makes every merge that it can, and names the first that is refused."""
    if message.fault:
        return Result("AE", message.fault, Condition.DATA_TYPE_ERROR)
    pairs, refusals = merges.pairs(message), []
    for prior, kept in pairs:
        if not prior:
            refusals.append(_NO_PATIENTS)
            continue
        # With this id, a resend does not repeat a merge that someone has undone since.
        request_id = f"mllp-{_digest(message, prior, kept)}"
        try:
            client.start_merge(corpus, prior, kept, force=True, allow_missing=True, request_id=request_id)
        except SnowsiftError as error:
            if (refusal := _failure(error)).code != "AE":
                raise
            refusals.append(refusal)
    return _partly(refusals, len(pairs), "merges are made")


def _move(client: Client, corpus: str, message: segments.Message) -> Result | None:
    """Refuses to move a visit from a patient who has documents, since some may then be another's."""
    for prior, kept in merges.pairs(message):
        with suppress(NotFound):
            case = client.case(corpus, prior) if prior else Case()
            if case.document_count and kept not in (case.case_id, *(each.case_id for each in case.aliases)):
                cause = f"Snowsift moves no visit. If it has documents under {prior}, correct them to {kept}."
                return Result("AE", cause, Condition.TABLE_VALUE_NOT_FOUND)
    return None


def _partly(refusals: Sequence[Result], total: int, done: str) -> Result:
    """Returns the first refusal, if there is one, with how much was done all the same."""
    if not refusals:
        return ACCEPTED
    start = f"{total - len(refusals)} of {total} {done}. " if total > 1 else ""
    return replace(refusals[0], cause=start + refusals[0].cause)


def _file_id(sender: str, message: segments.Message) -> str:
    """Returns the id under which a message is listed if it is unreadable. A resend gets the same."""
    control_id = re.sub("[^A-Za-z0-9_.-]", "_", message.segments[0].value(10)[:64])
    return f"mllp/{sender}/{control_id}-{_digest(message)[:8]}.hl7"


def _digest(message: segments.Message, *more: str) -> str:
    """Returns a hash of all but the header, in which a resend has another control id and time."""
    lines = (*(each.line for each in message.segments[1:]), *more)
    return hashlib.sha256("\r".join(lines).encode(errors="replace")).hexdigest()


def _failure(error: Exception) -> Result:
    """Returns AE where sending the same again cannot help, and otherwise AR."""
    known = statuses.expected(error)
    if isinstance(known, InvalidArgument):
        return Result("AE", known.message, Condition.DATA_TYPE_ERROR)
    if isinstance(known, AlreadyExists) or known.reason in _MERGE_REFUSALS:
        return Result("AE", known.message, Condition.DUPLICATE_KEY_IDENTIFIER)
    return Result("AR", f"Not stored. Send it again. {known.message}")
