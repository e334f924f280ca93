"""Turns rows of the log of answers into messages."""

from collections import defaultdict
from collections.abc import Sequence

from snowsift.corpus_access.context import Runtime
from snowsift.runtime.rpc import requests
from snowsift.snowball import concepts, places
from snowsift.snowball.answer_log import (
    HIDDEN,
    SENTENCE,
    TERM,
    AnswerEvent,
    AnswerLog,
    caller,
)
from snowsift.snowball.answers.answer_rows import VERDICTS
from snowsift.snowball.orm import Answer, Concept
from snowsift.v1 import snowball_pb2 as pb


def origin_of(stored: str) -> pb.Origin.ValueType:
    return pb.Origin.Value(f"ORIGIN_{stored.upper()}")


def verdict_of(verdict: str | None) -> pb.Verdict.ValueType:
    """Returns the API's value for a verdict. A dispute or a hidden verdict has none."""
    return next((value for value, word in VERDICTS.items() if word == verdict), pb.VERDICT_UNSPECIFIED)


def written(runtime: Runtime, name: str, row: Answer) -> pb.Answer:
    """Returns the message for a row that the caller has just written."""
    with runtime.database.read() as session:
        concept = concepts.get(session, name)
        log = AnswerLog.read(session, concept, [row.subject])
    return of_rows(runtime, concept, log, [row])[0]


def of_rows(runtime: Runtime, concept: Concept, log: AnswerLog, rows: Sequence[Answer]) -> list[pb.Answer]:
    """Returns a message for each row. A verdict that `log` hides is left out, with its note."""
    numbered = {event.number: event for event in log.events}
    by_subject: dict[str, list[AnswerEvent]] = defaultdict(list)
    for event in log.events:
        by_subject[event.subject].append(event)
    standing = {event.number for event in log.standing}
    events = [numbered.get(row.number) or AnswerEvent.of(row, row.number) for row in rows]
    on_sentences = [event for event in events if event.subject_kind == SENTENCE]
    shown = dict(
        zip(on_sentences, places.of_answers(runtime.peers, concept.corpus, on_sentences), strict=True)
    )
    answers = []
    for row, event in zip(rows, events, strict=True):
        _, occurrence, is_there = shown.get(event, (None, None, True))
        same = AnswerLog(by_subject[event.subject])
        answers.append(
            requests.message_of(
                pb.Answer,
                row,
                name=f"{concept.name}/answers/{row.number}",
                occurrence=occurrence,
                term=row.subject if row.subject_kind == TERM else "",
                standing=row.number in standing,
                verdict=verdict_of(event.verdict),
                # The deletion of its document may not have been followed yet.
                note=row.note if is_there and event.verdict != HIDDEN else "",
                origin=origin_of(row.origin),
                undoes=f"{concept.name}/answers/{row.undoes}" if row.undoes else "",
                create_time=requests.timestamp(row.time),
                anchor=(row.anchor or "") if is_there else "",
                earlier_verdict=verdict_of(_earlier_verdict(same, event)),
                hidden=event.verdict == HIDDEN,
                own=event.reviewer == caller(),
                etag=same.etag(concept.name),
            )
        )
    return answers


def _earlier_verdict(log: AnswerLog, event: AnswerEvent) -> str | None:
    """Returns the verdict that an answer took the place of, or the one that an undo left standing."""
    key = next((other for other in log.events if other.number == event.undoes), event).supersession_key
    until = event.number if event.undoes else event.number - 1
    earlier = log.where(lambda other: other.number <= until).live
    return next((other.verdict for other in reversed(earlier) if other.supersession_key == key), None)
