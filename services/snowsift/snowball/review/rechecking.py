"""Asks again what was answered only under an earlier definition."""

from collections.abc import Set

from snowsift.corpus_access.context import Runtime
from snowsift.learning.selection.review import BATCH_SIZE
from snowsift.snowball import concepts, places, reach
from snowsift.snowball.answer_log import SENTENCE, TERM, YES
from snowsift.snowball.answers import messages
from snowsift.snowball.blinding import BlindView
from snowsift.snowball.review import terms
from snowsift.snowball.sharing import Assignments
from snowsift.v1 import snowball_pb2 as pb


def next_batch(runtime: Runtime, name: str, held: Set[str]) -> pb.Batch:
    """Returns the next questions. The yeses come first, since a wrong one costs a model the most."""
    concept = concepts.read(runtime, name)
    view = BlindView(Assignments(runtime, concept))
    earlier = view.log.labels
    outdated = view.log.outdated(concept.definition_version).values()
    events = sorted(
        (event for event in outdated if event.sentence not in held),
        key=lambda event: earlier.get(event.subject) != YES,
    )[:BATCH_SIZE]
    batch = pb.Batch(concept=view.concept())
    sentences = [event for event in events if event.subject_kind == SENTENCE]
    shown = places.of_answers(runtime.peers, concept.corpus, sentences)
    questions = places.with_neighbours(runtime.peers, concept.corpus, shown)
    for event, question in zip(sentences, questions, strict=True):
        if question.occurrence.text:
            question.origin = pb.ORIGIN_RECHECK
            question.earlier_verdict = messages.verdict_of(earlier.get(event.subject))
            batch.questions.append(question)
    general = {event.sentence for event in sentences if not event.place_only}
    asked = [question for question in batch.questions if question.occurrence.sentence_id in general]
    reach.add_coverage(runtime, concept.corpus, view.log, asked)
    for event in events:
        if event.subject_kind == TERM:
            batch.terms.append(terms.question(runtime, concept.corpus, event.subject))
            batch.terms[-1].origin = pb.ORIGIN_RECHECK
    if not (batch.questions or batch.terms):
        batch.stop = pb.Batch.STOP_RECHECKED
    return batch
