"""These functions list a concept's answers and its disagreements, a page at a time."""

from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.runtime.rpc import requests
from snowsift.snowball import blinding, concepts, paging, places, reach
from snowsift.snowball.answer_log import DISPUTED, having
from snowsift.snowball.answers import answer_rows, filtering, messages
from snowsift.v1 import snowball_pb2 as pb


def answers_page(runtime: Runtime, request: pb.ListAnswersRequest) -> pb.ListAnswersResponse:
    if len(request.sentence_ids) > requests.MAX_PAGE:
        raise InvalidArgument(f"A call takes up to {requests.MAX_PAGE} sentences.", field="sentence_ids")
    only = {answer_rows.checked_sentence_id(id_, "sentence_ids") for id_ in request.sentence_ids}
    if request.sentence_id:
        only.add(answer_rows.checked_sentence_id(request.sentence_id))
    concept = concepts.read(runtime, request.parent)
    holds = places.holding_at(runtime.peers, concept.corpus, request.sentence_id, request.shown)
    visible = blinding.visible_log(runtime, concept, show_hidden=request.show_hidden)
    log = visible.where(lambda event: not only or event.sentence in only)
    events = filter(holds, log.standing if request.standing_only else log.events)
    matching = filtering.matching(runtime, concept, request, list(events))
    numbers = sorted((event.number for event in matching), reverse=request.newest_first)
    wanted = paging.page(numbers, request, 0, newest_first=request.newest_first)
    with runtime.database.read() as session:
        rows = answer_rows.numbered(session, concept, numbers[wanted.rows])
    described = messages.of_rows(runtime, concept, log, rows)
    general = [each for each in described if each.standing and not (each.place_only or each.term)]
    ids = {each.occurrence.sentence_id for each in general}
    covered = reach.coverage(runtime, concept.corpus, visible, ids)
    for answer in general:
        answer.coverage.CopyFrom(covered[answer.occurrence.sentence_id])
    page, token = requests.shortened(described, [row.number for row in rows], wanted.next_token)
    return pb.ListAnswersResponse(
        answers=page,
        next_page_token=token,
        previous_page_token=wanted.previous_token,
        total_size=len(numbers),
    )


def disagreements_page(
    runtime: Runtime, request: pb.ListDisagreementsRequest
) -> pb.ListDisagreementsResponse:
    size, (last,) = requests.page_size(request.page_size), requests.page_start(request.page_token, 0)
    concept = concepts.read(runtime, request.parent)
    log = blinding.visible_log(runtime, concept)
    disputed = having(log.labels, DISPUTED)
    listed = log.settleable if request.show_settled else disputed
    # Undone rows count here, so that an undo does not move a sentence to another page.
    first = {event.subject: event for event in reversed(log.events) if event.subject in listed}
    heads = sorted(event for event in first.values() if event.number > last)[: size + 1]
    disagreements = {head.subject: pb.Disagreement(settled=head.subject not in disputed) for head in heads}
    standing = {event.number: event for event in log.standing if event.subject in disagreements}
    with runtime.database.read() as session:
        rows = answer_rows.numbered(session, concept, list(standing))
    for row, answer in zip(rows, messages.of_rows(runtime, concept, log, rows), strict=True):
        disagreement = disagreements[standing[row.number].subject]
        disagreement.etag, answer.etag = answer.etag, ""
        (disagreement.settlement if row.settles else disagreement.answers.add()).CopyFrom(answer)
    shown = places.of_answers(runtime.peers, concept.corpus, heads)
    for head, question in zip(
        heads, places.with_neighbours(runtime.peers, concept.corpus, shown), strict=True
    ):
        question.origin = messages.origin_of(head.origin)
        disagreements[head.subject].question.CopyFrom(question)
    fit = requests.fitting(list(disagreements.values()), size)
    page, token = requests.page(heads, fit, lambda head: head.number)
    return pb.ListDisagreementsResponse(
        disagreements=[disagreements[head.subject] for head in page],
        next_page_token=token,
        total_size=len(listed),
    )
