"""Takes in answers that were given elsewhere."""

from collections.abc import Sequence

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.runtime.rpc import calls, requests
from snowsift.snowball import concepts, places
from snowsift.snowball.answer_log import SENTENCE, TERM, AnswerEvent, AnswerLog
from snowsift.snowball.answers import answer_rows
from snowsift.snowball.orm import Answer
from snowsift.snowball.places import Query
from snowsift.text import words
from snowsift.text.identity import sentence_id
from snowsift.v1 import snowball_pb2 as pb

MAX_ANSWERS = 1000


def import_answers(runtime: Runtime, request: pb.ImportAnswersRequest) -> pb.ImportAnswersResponse:
    response = pb.ImportAnswersResponse()
    rows = _rows(runtime, request, response)
    with runtime.database.write() as session:
        concept = concepts.get(session, request.parent, lock=True)
        log = AnswerLog.read(session, concept)
        forms = log.term_forms()
        for row in rows:
            if row.subject_kind == TERM:
                row.subject = forms.setdefault(tuple(words.terms(row.subject)), row.subject)
        for row in _new(log, rows, concept.last_answer):
            answer_rows.append(session, concept, row, "")
            response.added_count += 1
    answer_rows.forget_places(
        runtime, concept.corpus, [row.subject for row in rows if row.subject_kind == SENTENCE]
    )
    return response


def _new(log: AnswerLog, rows: Sequence[Answer], last_number: int) -> list[Answer]:
    """Returns the last row of each reviewer on each subject, unless the log already says the same."""
    given = [AnswerEvent.of(row, number) for number, row in enumerate(rows, last_number + 1)]
    together, known = AnswerLog.of([*log.events, *given]).events, len(log.events)
    live = AnswerLog(together[:known]).live
    last = {event.supersession_key: event for event in live}
    # The same file must not take back a correction that was made here since it was first imported.
    imported = {event.supersession_key: event for event in live if event.origin == "import"}
    new, added = [], set()
    for event in sorted({event.supersession_key: event for event in together[known:]}.values()):
        earlier = filter(None, (last.get(event.supersession_key), imported.get(event.supersession_key)))
        said = [(other.verdict, other.negated) for other in earlier]
        # A settlement is repeated after a new answer that it outweighed where it was made.
        if (event.verdict, event.negated) not in said or (event.settles and event.subject in added):
            new.append(rows[event.number - last_number - 1])
            added.add(event.subject)
    return new


def _rows(
    runtime: Runtime, request: pb.ImportAnswersRequest, response: pb.ImportAnswersResponse
) -> list[Answer]:
    """Returns a row for each answer that has a place here, and notes the others in the response."""
    if len(request.answers) > MAX_ANSWERS:
        raise InvalidArgument(f"A call takes at most {MAX_ANSWERS:,} answers.", field="answers")
    rows = [_row(given, f"answers[{at}].") for at, given in enumerate(request.answers)]
    ids = [[given.sentence_id, sentence_id(given.text)] for given in request.answers]
    corpus = names.corpus_of(request.parent)
    located = corpus_client.locate(runtime.peers, corpus, [id_ for pair in ids for id_ in pair])
    queries = {
        at: _queries(given, id_)
        for at, given in enumerate(request.answers)
        if not given.term and (id_ := next((candidate for candidate in ids[at] if candidate in located), ""))
    }
    matches = iter(places.find(runtime.peers, corpus, [query for pair in queries.values() for query in pair]))
    kept = []
    for at, (given, row) in enumerate(zip(request.answers, rows, strict=True)):
        if given.term:
            kept.append(row)
            continue
        if at not in queries:
            response.unknown.append(at)
            continue
        named, anywhere = next(matches), next(matches)
        place = named if named.revision_key else anywhere
        seen, row.subject = bool(named.revision_key) and not named.ambiguous, queries[at][0].sentence_id
        answer_rows.put_at(row, place, seen=seen)
        row.place_only |= given.place_only
        if not place.revision_key or (row.place_only and not seen):
            response.unknown.append(at)
            response.unplaced.append(at)
            continue
        if row.note and not named.revision_key:
            row.note = ""
            response.without_note.append(at)
        kept.append(row)
    return kept


def _row(given: pb.ImportedAnswer, path: str) -> Answer:
    row, user = answer_rows.new_row(given, "import", path), calls.current().user
    for field, limit in (("sentence_id", 100), ("document_id", names.MAX_DOCUMENT_ID), ("anchor", 100)):
        requests.checked_text(getattr(given, field), f"{path}{field}", limit)
    row.reviewer = requests.checked_text(given.reviewer.strip(), f"{path}reviewer", 200) or user
    row.importer = user
    return row


def _queries(given: pb.ImportedAnswer, id_: str) -> tuple[Query, Query]:
    """Returns a query for the place that the answer names, and one for any place of its sentence."""
    named = Query(sentence_id=id_, document_id=given.document_id)
    if given.document_id and given.anchor:
        named.anchor = given.anchor
    elif given.document_id:
        named.page = given.page
    return named, Query(sentence_id=id_)
