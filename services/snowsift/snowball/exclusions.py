"""Excludes text as boilerplate for all concepts of a corpus, lists such text, and takes it back."""

import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import copies, corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import AlreadyExists, InvalidArgument, NotFound
from snowsift.internal.v1.places_pb2 import Copy
from snowsift.learning.selection.copy_keys import copy_key
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.rpc import calls, etags, requests
from snowsift.runtime.storage import naming
from snowsift.runtime.storage.database import batched, insert_missing
from snowsift.snowball import blinding, paging, reach
from snowsift.snowball.answer_log import DISPUTED, YES, having
from snowsift.snowball.answers import answer_rows
from snowsift.snowball.orm import Concept, Exclusion
from snowsift.text.identity import normalize
from snowsift.v1 import snowball_pb2 as pb

MAX_TEXT = 20_000
Groups = Mapping[int, Sequence[Copy]]


def create(runtime: Runtime, request: pb.CreateExclusionRequest) -> pb.Exclusion:
    corpus = names.corpus(request.parent, "parent")
    found = _find(runtime, corpus, request)
    ((key, message),) = _described(runtime, corpus, found, request.sentence_id).items()
    stored = sa.select(Exclusion).filter_by(corpus=corpus, copy_key=key)
    if request.validate_only:
        return _with_row(message, runtime.database.scalar(stored))
    with runtime.database.write() as session:
        naming.check_live(session, corpus)
        if requests.is_repeat(session, corpus, request.request_id):
            return _with_row(message, session.scalar(stored))
        etags.check(request.etag, message.etag, "The yeses on this text have changed since you looked.")
        _change_labels(session, corpus)
        values = {"id": new_id(), "creator": calls.current().user, "create_time": time.time()}
        insert_missing(session, Exclusion, [values | {"corpus": corpus, "copy_key": key}])
        row = session.scalars(stored).one()
        if row.id != values["id"]:
            raise AlreadyExists(f"{row.creator} has already excluded this text.")
    # Its last document may have been deleted since it was found.
    forget_unused(runtime, corpus, [key])
    return _with_row(message, row)


def page(runtime: Runtime, request: pb.ListExclusionsRequest) -> pb.ListExclusionsResponse:
    corpus = names.corpus(request.parent, "parent")
    corpus_client.log_position(runtime.peers, corpus)
    rows = runtime.database.scalars(
        sa.select(Exclusion).filter_by(corpus=corpus).order_by(Exclusion.id.desc())
    )
    wanted = paging.page([row.id for row in rows], request, "", newest_first=True)
    found = copies.find(runtime, corpus, keys=[row.copy_key for row in rows[wanted.rows]], counted=True)
    described = _described(runtime, corpus, found)
    listed = [row for row in rows[wanted.rows] if row.copy_key in described]
    messages = [_with_row(described[row.copy_key], row) for row in listed]
    fit, token = requests.shortened(messages, [row.id for row in listed], wanted.next_token)
    return pb.ListExclusionsResponse(
        exclusions=fit, next_page_token=token, previous_page_token=wanted.previous_token, total_size=len(rows)
    )


def delete(runtime: Runtime, request: pb.DeleteExclusionRequest) -> None:
    corpus = names.corpus_of(request.name)
    if not re.fullmatch(r"/exclusions/[\w-]{1,100}", request.name.removeprefix(corpus), re.ASCII):
        raise InvalidArgument("The name must be corpora/{corpus}/exclusions/{exclusion}.", field="name")
    with runtime.database.write() as session:
        if requests.is_repeat(session, corpus, request.request_id):
            return
        _change_labels(session, corpus)
        row = session.scalar(sa.select(Exclusion).filter_by(corpus=corpus, id=names.last(request.name)))
        if row is None:
            raise NotFound("There is no such exclusion. Someone may have taken it back.")
        session.delete(row)


def forget_unused(runtime: Runtime, corpus: str, keys: Sequence[int] = ()) -> None:
    """Removes those of these exclusions, or else of all, whose text no document holds any more."""
    keys = keys or reach.excluded_keys(runtime, corpus)
    for some in batched(sorted(set(keys) - copies.find(runtime, corpus, keys=keys).keys())):
        with runtime.database.write() as session:
            _change_labels(session, corpus)
            session.execute(sa.delete(Exclusion).filter_by(corpus=corpus).where(Exclusion.copy_key.in_(some)))


def _find(runtime: Runtime, corpus: str, request: pb.CreateExclusionRequest) -> Groups:
    """Returns the one group of near-copies that a request names."""
    text = normalize(requests.checked_text(request.text, "text", MAX_TEXT))
    if bool(text) == bool(request.sentence_id):
        raise InvalidArgument("Give a sentence's id or its text, and not both.", field="text")
    ids = [] if text else [answer_rows.checked_sentence_id(request.sentence_id)]
    found = copies.find(runtime, corpus, ids, [copy_key(text)] if text else [], counted=True)
    if not found:
        hint = "Give one whole sentence, as a search shows it." if text else "It may have been deleted."
        raise NotFound(f"The corpus holds no such sentence. {hint}", field="text" if text else "sentence_id")
    if any(copy.kind == "reply" for group in found.values() for copy in group):
        raise InvalidArgument(
            "A bare reply means something else under each question, so it cannot be boilerplate.",
            field="text" if text else "sentence_id",
            reason="NOT_BOILERPLATE",
        )
    return found


def _described(runtime: Runtime, corpus: str, found: Groups, named: str = "") -> dict[int, pb.Exclusion]:
    """Returns what an exclusion of each group covers, and the yeses that it leaves standing."""
    commonest = {
        key: max(group, key=lambda copy: (copy.sentence_id == named, copy.place_count)).sentence_id
        for key, group in found.items()
    }
    located = corpus_client.locate(runtime.peers, corpus, list(commonest.values()))
    places = [sentence.place for sentence in located.values()]
    shown = dict(zip(located, corpus_client.occurrences_at(runtime.peers, corpus, places), strict=True))
    messages = {}
    for key, group in found.items():
        counts = [copy.place_count for copy in group if copy.place_count]
        coverage = pb.Coverage(sentence_count=len(counts), place_count=sum(counts))
        messages[key] = pb.Exclusion(occurrence=shown.get(commonest[key]), coverage=coverage)
    key_of = {copy.sentence_id: key for key, group in found.items() for copy in group}
    ours = sa.select(Concept).filter_by(corpus=corpus).order_by(Concept.name)
    for concept in runtime.database.scalars(ours) if found else ():
        log = blinding.visible_log(runtime, concept).where(lambda event: event.sentence in key_of)
        sentence_of = {event.subject: event.sentence for event in log.events}
        yeses = Counter(key_of[sentence_of[subject]] for subject in having(log.labels, YES, DISPUTED))
        for key, count in yeses.items():
            messages[key].standing_yeses.add(concept=concept.name, answer_count=count)
    for key, message in messages.items():
        message.etag = etags.of(key, [(yes.concept, yes.answer_count) for yes in message.standing_yeses])
    return messages


def _with_row(message: pb.Exclusion, row: Exclusion | None) -> pb.Exclusion:
    if row:
        message.MergeFrom(requests.message_of(pb.Exclusion, row, name=f"{row.corpus}/exclusions/{row.id}"))
    return message


def _change_labels(session: Session, corpus: str) -> None:
    """Has training and inference fetch every concept's labels again. A review may have more to ask, too."""
    ours = sa.update(Concept).filter_by(corpus=corpus)
    session.execute(ours.values(version=Concept.version + 1, ran_out=False))
