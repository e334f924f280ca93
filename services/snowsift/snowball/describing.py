"""Turns rows of the log of answers into messages."""

from collections import defaultdict
from collections.abc import Sequence

from snowsift.corpus_access.context import Runtime
from snowsift.runtime.rpc import requests
from snowsift.snowball import concepts, labels, places
from snowsift.snowball.labels import HIDDEN, SENTENCE, TERM, AnswerEvent
from snowsift.snowball.orm import Answer, Concept
from snowsift.v1 import snowball_pb2 as pb


def origin_of(stored: str) -> pb.Origin.ValueType:
    return pb.Origin.Value(f"ORIGIN_{stored.upper()}")


def verdict_of(stored: str | None) -> pb.Verdict.ValueType:
    return (
        pb.Verdict.Value(f"VERDICT_{stored.upper()}")
        if stored and stored != HIDDEN
        else pb.VERDICT_UNSPECIFIED
    )


def message(runtime: Runtime, name: str, row: Answer) -> pb.Answer:
    """Returns the message for a row that the caller has just written."""
    with runtime.database.read() as session:
        concept = concepts.get(session, name)
        log = labels.read_log(session, concept, [row.subject])
    return messages(runtime, concept, log, [row])[0]


def messages(
    runtime: Runtime, concept: Concept, log: Sequence[AnswerEvent], rows: Sequence[Answer]
) -> list[pb.Answer]:
    """Returns a message for each row. A verdict that `log` hides is left out, with its note."""
    entries = {entry.number: entry for entry in log}
    by_subject: dict[str, list[AnswerEvent]] = defaultdict(list)
    for entry in log:
        by_subject[entry.subject].append(entry)
    standing = {entry.number for entry in labels.all_standing(log)}
    on_sentences = [row for row in rows if row.subject_kind == SENTENCE]
    shown = dict(zip(on_sentences, places.show(runtime.peers, concept.corpus, on_sentences), strict=True))
    found = []
    for row in rows:
        entry = entries.get(row.number) or labels.entry_of(row, row.number)
        occurrence, is_there = shown.get(row, (None, True))
        same = by_subject[entry.subject]
        found.append(
            pb.Answer(
                name=f"{concept.name}/answers/{row.number}",
                occurrence=occurrence,
                term=row.subject if row.subject_kind == TERM else "",
                negated=row.negated,
                settles=row.settles,
                standing=row.number in standing,
                importer=row.importer or "",
                verdict=verdict_of(entry.verdict),
                # The deletion of its document may not have been followed yet.
                note=row.note if is_there and entry.verdict != HIDDEN else "",
                origin=origin_of(row.origin),
                undoes=f"{concept.name}/answers/{row.undoes}" if row.undoes else "",
                reviewer=row.reviewer,
                definition_version=row.definition_version,
                create_time=requests.timestamp(row.time),
                place_only=row.place_only,
                anchor=(row.anchor or "") if is_there else "",
                earlier_verdict=verdict_of(_earlier_verdict(same, entry)),
                hidden=entry.verdict == HIDDEN,
                own=entry.reviewer == labels.caller(),
                etag=labels.etag(concept.name, same),
            )
        )
    return found


def _earlier_verdict(log: Sequence[AnswerEvent], entry: AnswerEvent) -> str | None:
    """Returns the verdict that an answer took the place of, or the one that an undo left standing."""
    answer = next((each for each in log if each.number == entry.undoes), entry)
    until = entry.number if entry.undoes else entry.number - 1
    earlier = labels.not_undone([each for each in log if each.number <= until])
    return next(
        (
            each.verdict
            for each in reversed(earlier)
            if labels.supersession_key(each) == labels.supersession_key(answer)
        ),
        None,
    )
