"""Pages of a concept's answers, and of its disagreements."""

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.runtime.access import users
from snowsift.runtime.rpc import requests
from snowsift.snowball import answers, blinding, concepts, describing, labels, places
from snowsift.v1 import snowball_pb2 as pb


def answers_page(runtime: Runtime, request: pb.ListAnswersRequest) -> pb.ListAnswersResponse:
    size, (last,) = requests.page_size(request.page_size), requests.page_start(request.page_token, 0)
    if len(request.sentence_ids) > requests.MAX_PAGE:
        raise InvalidArgument(f"A call takes up to {requests.MAX_PAGE} sentences.", field="sentence_ids")
    only = {answers.checked_sentence_id(id_, "sentence_ids") for id_ in request.sentence_ids}
    if request.sentence_id:
        only.add(answers.checked_sentence_id(request.sentence_id))
    with runtime.database.read() as session:
        concept = concepts.get(session, request.parent)
    holds = places.holding_at(runtime.peers, concept.corpus, request.sentence_id, request.shown)
    visible = blinding.visible_log(runtime, concept, show_hidden=request.show_hidden)
    log = [entry for entry in visible if not only or entry.sentence in only]
    entries, reviewer = (
        labels.all_standing(log) if request.standing_only else log,
        users.key(request.reviewer),
    )
    numbers = [entry.number for entry in entries if reviewer in ("", entry.reviewer) and holds(entry)]
    if request.newest_first:
        rest = [number for number in reversed(numbers) if number < last or not last]
    else:
        rest = [number for number in numbers if number > last]
    with runtime.database.read() as session:
        rows = answers.numbered(session, concept, rest[: size + 1])
    found = describing.messages(runtime, concept, log, rows)
    page, token = requests.page(found, requests.fitting(found, size), lambda each: int(names.last(each.name)))
    return pb.ListAnswersResponse(answers=page, next_page_token=token, total_size=len(numbers))


def disagreements_page(
    runtime: Runtime, request: pb.ListDisagreementsRequest
) -> pb.ListDisagreementsResponse:
    size, (last,) = requests.page_size(request.page_size), requests.page_start(request.page_token, 0)
    with runtime.database.read() as session:
        concept = concepts.get(session, request.parent)
    log = blinding.visible_log(runtime, concept)
    disputed = labels.labels(log).disputed
    listed = disputed | (labels.settlements(log).keys() if request.show_settled else set())
    # Undone rows count here, so that an undo does not move a sentence to another page.
    first = {entry.subject: entry for entry in reversed(log) if entry.subject in listed}
    heads = sorted(entry for entry in first.values() if entry.number > last)[: size + 1]
    found = {head.subject: pb.Disagreement(settled=head.subject not in disputed) for head in heads}
    standing = {entry.number: entry for entry in labels.all_standing(log) if entry.subject in found}
    with runtime.database.read() as session:
        rows = answers.numbered(session, concept, list(standing))
    for row, answer in zip(rows, describing.messages(runtime, concept, log, rows), strict=True):
        disagreement = found[standing[row.number].subject]
        disagreement.etag, answer.etag = answer.etag, ""
        (disagreement.settlement if row.settles else disagreement.answers.add()).CopyFrom(answer)
    for head, question in zip(heads, places.ask(runtime.peers, concept.corpus, heads), strict=True):
        question.origin = describing.origin_of(head.origin)
        found[head.subject].question.CopyFrom(question)
    fit = requests.fitting(list(found.values()), size)
    page, token = requests.page(heads, fit, lambda head: head.number)
    return pb.ListDisagreementsResponse(
        disagreements=[found[head.subject] for head in page], next_page_token=token, total_size=len(listed)
    )
