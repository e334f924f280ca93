"""This module holds the review of the `rules` recipe, and the job that learns a corpus's vocabulary."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, NotFound
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.learning.selection import vocabulary
from snowsift.learning.selection.vocabulary import Vocabulary
from snowsift.runtime.jobs import subprocesses
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import LeaseLost, Run
from snowsift.runtime.storage.blobs import Blobs
from snowsift.snowball import concepts
from snowsift.snowball.answer_log import TERM, YES, AnswerLog, decided
from snowsift.snowball.orm import Answer, Concept
from snowsift.v1.corpus_pb2 import GetCorpusRequest
from snowsift.v1.search_pb2 import SearchRequest
from snowsift.v1.snowball_pb2 import TermQuestion

KIND = "vocabulary"


def questions(
    runtime: Runtime, concept: Concept, log: AnswerLog, most: int
) -> tuple[list[TermQuestion], str]:
    """Returns the next terms with their examples, or none and why."""
    labels = decided(log.term_labels)
    verdicts = {event.subject: labels.get(event.subject) for event in log.live if event.subject_kind == TERM}
    terms, stop = vocabulary.next_terms(_vocabulary(runtime, concept.corpus), concept.seeds, verdicts)
    return [question(runtime, concept.corpus, term) for term in terms[:most]], stop


def question(runtime: Runtime, corpus: str, term: str) -> TermQuestion:
    request = SearchRequest(parent=corpus, phrase=term, page_size=vocabulary.EXAMPLES)
    hits = runtime.peers.search.Search(request).hits
    return TermQuestion(term=term, examples=[hit.occurrence for hit in hits])


def learn(runtime: Runtime, run: Run) -> None:
    texts, words = [], 0
    for _, text in chain.from_iterable(
        sorted(some.items()) for some in corpus_client.sentences_in_use(runtime.peers, run.job.corpus)
    ):
        texts.append(text)
        # Twice what is read, since numbers do not count as words there.
        if (words := words + text.count(" ") + 1) > 2 * vocabulary.MOST_WORDS:
            break
    data = subprocesses.run(vocabulary.learn, texts, cancelled=run.abandoned.is_set).to_bytes()
    key = f"{_folder(run.job.corpus)}/{run.arguments['edition']}/{run.job.id}"
    runtime.blobs.delete_folder(_folder(run.job.corpus))
    runtime.blobs.put(key, data)
    try:
        run.finish_job()
    except LeaseLost:
        runtime.blobs.delete([key])
        raise


def forget(runtime: Runtime, corpus: str, changes: Sequence[Change]) -> None:
    """Removes the vocabulary when a document is deleted or held out, since it holds the documents' words."""
    if corpus_client.changed_sentences(changes, Change.KIND_DELETED, Change.KIND_UPDATED):
        runtime.jobs.cancel(Job.corpus == corpus, Job.kind == KIND)
        runtime.blobs.delete_folder(_folder(corpus))
    if corpus_client.changed_sentences(changes, Change.KIND_DELETED):
        _forget_answers(runtime, corpus)


def _forget_answers(runtime: Runtime, corpus: str) -> None:
    """Removes the answers on terms that no sentence holds any more, since a term may be a name.

    A seed stays, and so does a term that had a yes.
    """
    with runtime.database.read() as session:
        query = (
            sa.select(Concept, Answer)
            .join(Answer)
            .where(Concept.corpus == corpus, Answer.subject_kind == TERM)
        )
        rows = session.execute(query).all()
    kept = {
        (concept.id, row.subject)
        for concept, row in rows
        if row.verdict == YES or row.subject in concept.seeds
    }
    for concept_id, term in {(concept.id, row.subject) for concept, row in rows} - kept:
        results = runtime.peers.search.Search(SearchRequest(parent=corpus, phrase=term))
        if not results.hits and not results.next_page_token:
            runtime.database.execute(
                sa.delete(Answer).filter_by(concept_id=concept_id, subject_kind=TERM, subject=term)
            )


def _vocabulary(runtime: Runtime, corpus: str) -> Vocabulary:
    """Returns the corpus's vocabulary, which is learned anew when the corpus doubles.

    If there is none, it starts the job and names that in the error.
    """
    size = runtime.peers.corpus.GetCorpus(GetCorpusRequest(name=corpus)).occurrence_count
    if not size:
        raise concepts.no_sentences()
    edition = f"{vocabulary.VERSION}-{size.bit_length()}"
    for key in runtime.blobs.keys(f"{_folder(corpus)}/{edition}"):
        with suppress(NotFound, ValueError):
            return _loaded(runtime.blobs, key)
    step = Step("snowball.learn_vocabulary", "train", {"edition": edition})
    job = runtime.jobs.submit(KIND, corpus, step, key=f"{KIND} of {corpus}")
    message = f"The corpus's vocabulary is being learned. Wait for {job.name}."
    raise FailedPrecondition(message, reason="REBUILDING", operation=job.name)


@lru_cache(2)
def _loaded(blobs: Blobs, key: str) -> Vocabulary:
    return Vocabulary.from_bytes(blobs.get(key))


def _folder(corpus: str) -> str:
    return f"corpora/{names.storage_key(corpus)}/vocabulary"
