"""Takes in answers that were given elsewhere."""

from collections import Counter
from collections.abc import Sequence

from snowsift import names
from snowsift.corpus_access import shards
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.runtime.rpc import calls, requests
from snowsift.snowball import answers, concepts, labels, places
from snowsift.snowball.labels import SENTENCE, TERM, AnswerEvent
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
        log = labels.read_log(session, concept)
        forms = labels.term_forms(log)
        for row in rows:
            if row.subject_kind == TERM:
                row.subject = forms.setdefault(tuple(words.terms(row.subject)), row.subject)
        for row in _new(log, rows, concept.last_answer):
            answers.append(session, concept, row, "")
            response.added_count += 1
    answers.forget_places(
        runtime, concept.corpus, [row.subject for row in rows if row.subject_kind == SENTENCE]
    )
    return response


def _new(log: Sequence[AnswerEvent], rows: Sequence[Answer], last_number: int) -> list[Answer]:
    """Returns the last row of each reviewer on each subject, unless the log already says the same."""
    given = [labels.entry_of(row, number) for number, row in enumerate(rows, last_number + 1)]
    together = labels.with_subjects([*log, *given])
    entries = labels.not_undone(together[: len(log)])
    last = {labels.supersession_key(each): each for each in entries}
    # So that the same file does not take back a correction which was made here since.
    imported = {labels.supersession_key(each): each for each in entries if each.origin == "import"}
    found, added = [], Counter[str]()
    for entry in sorted({labels.supersession_key(each): each for each in together[len(log) :]}.values()):
        earlier = (known.get(labels.supersession_key(entry)) for known in (last, imported))
        said = [(each.verdict, each.negated) for each in earlier if each]
        # A settlement is repeated after a new answer that it outweighed where it was made.
        if (entry.verdict, entry.negated) not in said or (entry.settles and added[entry.subject]):
            found.append(rows[entry.number - last_number - 1])
            added[entry.subject] += 1
    return found


def _rows(
    runtime: Runtime, request: pb.ImportAnswersRequest, response: pb.ImportAnswersResponse
) -> list[Answer]:
    """Returns a row for each answer that has a place here, and notes the others in the response."""
    if len(request.answers) > MAX_ANSWERS:
        raise InvalidArgument(f"A call takes at most {MAX_ANSWERS:,} answers.", field="answers")
    rows = [_row(given, f"answers[{at}].") for at, given in enumerate(request.answers)]
    ids = [[given.sentence_id, sentence_id(given.text)] for given in request.answers]
    corpus = names.corpus_of(request.parent)
    located = shards.locate(runtime.peers, corpus, [id_ for pair in ids for id_ in pair])
    queries = {
        at: _queries(given, id_)
        for at, given in enumerate(request.answers)
        if not given.term and (id_ := next((each for each in ids[at] if each in located), ""))
    }
    found = iter(places.find(runtime.peers, corpus, [query for pair in queries.values() for query in pair]))
    kept = []
    for at, (given, row) in enumerate(zip(request.answers, rows, strict=True)):
        if given.term:
            kept.append(row)
            continue
        if at not in queries:
            response.unknown.append(at)
            continue
        named, anywhere = next(found), next(found)
        place = named if named.revision_key else anywhere
        seen, row.subject = bool(named.revision_key) and not named.ambiguous, queries[at][0].sentence_id
        answers.put_at(row, place, seen=seen)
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
    row, user = answers.new_row(given, "import", path), calls.current().user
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
