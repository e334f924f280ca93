"""Takes in answers that were given elsewhere."""

from collections import Counter

from snowsift.common import names
from snowsift.common.errors import InvalidArgument
from snowsift.common.runtime import calls, requests, shards
from snowsift.common.runtime.context import Runtime
from snowsift.common.text import words
from snowsift.common.text.identity import sentence_id
from snowsift.snowball import answers, concepts
from snowsift.snowball.labels import TERM, not_undone, read_log, term_forms, voice
from snowsift.snowball.tables import Answer
from snowsift.v1 import snowball_pb2 as pb

MAX_ANSWERS = 1000


def import_answers(runtime: Runtime, request: pb.ImportAnswersRequest) -> pb.ImportAnswersResponse:
    rows, unknown = _rows(runtime, request)
    with runtime.database.write() as session:
        concept = concepts.get(session, request.parent, lock=True)
        log = read_log(session, concept)
        forms, entries = term_forms(log), not_undone(log)
        last = {voice(each): each for each in entries}
        # So that the same file does not take back a correction which was made here since.
        imported = {voice(each): each for each in entries if each.origin == "import"}
        added: Counter[str] = Counter()
        for row in rows:
            if row.subject_kind == TERM:
                row.subject = forms.setdefault(tuple(words.terms(row.subject)), row.subject)
            earlier = (known.get(voice(row)) for known in (last, imported))
            said = [(each.verdict, each.negated) for each in earlier if each]
            # A settlement is repeated after a new answer that it outweighed where it was made.
            if (row.verdict, row.negated) not in said or (row.settles and added[row.subject]):
                answers.append(session, concept, row, "")
                added[row.subject] += 1
    return pb.ImportAnswersResponse(added_count=added.total(), unknown=unknown)


def _rows(runtime: Runtime, request: pb.ImportAnswersRequest) -> tuple[list[Answer], list[int]]:
    """The last answer of each reviewer on each subject, and the positions of the sentences not found."""
    if len(request.answers) > MAX_ANSWERS:
        raise InvalidArgument(f"A call takes at most {MAX_ANSWERS:,} answers.", field="answers")
    ids = [
        [requests.checked_text(given.sentence_id, f"answers[{at}].sentence_id", 100), sentence_id(given.text)]
        for at, given in enumerate(request.answers)
    ]
    corpus = names.corpus_of(request.parent)
    located = shards.locate(runtime.peers, corpus, [id_ for pair in ids for id_ in pair])
    rows: dict[tuple[str, str | None], Answer] = {}
    unknown, user = [], calls.current().user
    for at, given in enumerate(request.answers):
        row = answers.new_row(given, "import", f"answers[{at}].")
        reviewer = requests.checked_text(given.reviewer.strip(), f"answers[{at}].reviewer", 200)
        row.reviewer, row.importer = reviewer or user, user
        if found := next((located[id_] for id_ in ids[at] if id_ in located and not given.term), None):
            row.subject, row.revision_key, row.index = (
                found.sentence_id,
                found.place.revision_key,
                found.place.index,
            )
        if found or given.term:
            # The order says which answers a settlement outweighs.
            rows.pop(voice(row), None)
            rows[voice(row)] = row
        else:
            unknown.append(at)
    return list(rows.values()), unknown
