"""Asks again what was answered only under an earlier definition."""

from collections.abc import Set

from snowsift.corpus_access.context import Runtime
from snowsift.learning.selection.review import BATCH_SIZE
from snowsift.snowball import concepts, describing, labels, places, terms
from snowsift.snowball.blinding import BlindView
from snowsift.snowball.labels import SENTENCE, TERM
from snowsift.snowball.sharing import Assignments
from snowsift.v1 import snowball_pb2 as pb


def next_batch(runtime: Runtime, name: str, held: Set[str]) -> pb.Batch:
    """Returns the next questions. The yeses come first, since a wrong one costs a model the most."""
    with runtime.database.read() as session:
        concept = concepts.get(session, name)
    view = BlindView(concept, Assignments(runtime, concept))
    given = labels.labels(view.log)
    earlier = (
        dict.fromkeys(given.unsure, "unsure")
        | dict.fromkeys(given.no, "no")
        | dict.fromkeys(given.yes, "yes")
    )
    outdated = labels.outdated(view.log, concept.definition_version).values()
    entries = sorted(
        (entry for entry in outdated if entry.sentence not in held),
        key=lambda entry: entry.subject not in given.yes,
    )[:BATCH_SIZE]
    batch = pb.Batch(concept=view.concept())
    sentences = [entry for entry in entries if entry.subject_kind == SENTENCE]
    for entry, question in zip(sentences, places.ask(runtime.peers, concept.corpus, sentences), strict=True):
        if question.occurrence.text:
            question.origin = pb.ORIGIN_RECHECK
            question.earlier_verdict = describing.verdict_of(earlier.get(entry.subject))
            batch.questions.append(question)
    for entry in entries:
        if entry.subject_kind == TERM:
            batch.terms.append(terms.question(runtime, concept.corpus, entry.subject))
            batch.terms[-1].origin = pb.ORIGIN_RECHECK
    if not (batch.questions or batch.terms):
        batch.stop = pb.Batch.STOP_RECHECKED
    return batch
