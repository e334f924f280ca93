"""Pages of a concept's answers, and of its disagreements."""

from snowsift.common import names
from snowsift.common.runtime import requests
from snowsift.common.runtime.context import Runtime
from snowsift.snowball import answers, concepts, labels, places
from snowsift.v1 import snowball_pb2 as pb


def answers_page(runtime: Runtime, request: pb.ListAnswersRequest) -> pb.ListAnswersResponse:
    size, (last,) = requests.page_size(request.page_size), requests.page_start(request.page_token, 0)
    only = [answers.checked_sentence_id(request.sentence_id)] if request.sentence_id else None
    with runtime.database.read() as session:
        concept = concepts.get(session, request.parent)
        log = labels.read_log(session, concept, only)
        entries = labels.all_standing(log) if request.standing_only else log
        numbers = [entry.number for entry in entries if request.reviewer in ("", entry.reviewer)]
        if request.newest_first:
            rest = [number for number in reversed(numbers) if number < last or not last]
        else:
            rest = [number for number in numbers if number > last]
        rows = answers.numbered(session, concept, rest[: size + 1])
    found = answers.messages(runtime, concept.name, rows)
    page, token = requests.page(found, requests.fitting(found, size), lambda each: int(names.last(each.name)))
    return pb.ListAnswersResponse(answers=page, next_page_token=token, total_size=len(numbers))


def disagreements_page(
    runtime: Runtime, request: pb.ListDisagreementsRequest
) -> pb.ListDisagreementsResponse:
    size, (last,) = requests.page_size(request.page_size), requests.page_start(request.page_token, 0)
    with runtime.database.read() as session:
        concept = concepts.get(session, request.parent)
        log = labels.read_log(session, concept)
        disputed = labels.labels(log).disputed
        listed = disputed | (labels.settlements(log).keys() if request.show_settled else set())
        # Undone rows count here, so that an undo does not move a sentence to another page.
        first = {entry.subject: entry.number for entry in reversed(log) if entry.subject in listed}
        numbers = sorted(number for number in first.values() if number > last)[: size + 1]
        heads = answers.numbered(session, concept, numbers)
        found = {head.subject: pb.Disagreement(settled=head.subject not in disputed) for head in heads}
        standing = [entry.number for entry in labels.all_standing(log) if entry.subject in found]
        rows = answers.numbered(session, concept, standing)
    for row, answer in zip(rows, answers.messages(runtime, concept.name, rows), strict=True):
        disagreement = found[row.subject]
        (disagreement.settlement if row.settles else disagreement.answers.add()).CopyFrom(answer)
    questions = places.ask(runtime.peers, concept.corpus, list(map(answers.shown_at, heads)))
    for head, question in zip(heads, questions, strict=True):
        question.origin = answers.origin_of(head.origin)
        found[head.subject].question.CopyFrom(question)
    fit = requests.fitting(list(found.values()), size)
    page, token = requests.page(heads, fit, lambda head: head.number)
    return pb.ListDisagreementsResponse(
        disagreements=[found[head.subject] for head in page], next_page_token=token, total_size=len(listed)
    )
