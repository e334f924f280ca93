"""This module counts and describes what an import did, in the same words in the terminal and on the page."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from google.longrunning.operations_pb2 import Operation

from snowsift import names
from snowsift.documents.containers.sources import Source
from snowsift.documents.refusals import NO_DOCUMENT
from snowsift.errors import AlreadyExists, InvalidArgument, NotFound
from snowsift.text.plurals import count
from snowsift.v1.common_pb2 import OperationMetadata
from snowsift.v1.corpus_pb2 import Corpus, Document, ImportDocumentResponse, ImportProblem

Refusal = InvalidArgument | AlreadyExists
DOCUMENT_EXISTS, DOCUMENT_DELETED = "DOCUMENT_EXISTS", "DOCUMENT_DELETED"
REFUSED, UNREADABLE, SKIPPED = "refused", "unreadable", "skipped"
ALWAYS_COUNTED = ("added", "unchanged", "replaced", REFUSED)
_WORDS = {
    ImportDocumentResponse.OUTCOME_ADDED: "added",
    ImportDocumentResponse.OUTCOME_REPLACED: "replaced",
    ImportDocumentResponse.OUTCOME_UPDATED: "updated",
    ImportDocumentResponse.OUTCOME_WITHDRAWN: "withdrawn",
    ImportDocumentResponse.OUTCOME_SKIPPED: SKIPPED,
}
_LINKS = {
    Document.Link.KIND_REPLACES: "replaces",
    Document.Link.KIND_REPLACED_BY: "replaced by",
    Document.Link.KIND_ADDENDUM_TO: "addendum to",
    Document.Link.KIND_HAS_ADDENDUM: "addendum",
}


@dataclass(frozen=True)
class Outcome:
    """An Outcome says what one document's import did."""

    word: str
    """The word names the count that the import adds to."""
    remarks: list[str] = field(default_factory=list)
    response: ImportDocumentResponse = field(default_factory=ImportDocumentResponse)


def of_operation(
    operation: Operation, asked_id: str, stored: Callable[[str], Document] = lambda _: Document()
) -> Outcome:
    """Describes an import that has ended. `asked_id` is the id under which its file was sent.

    `stored` gets a document by its id, to tell whether an earlier copy outlasts a failure.
    """
    if operation.HasField("error"):
        has_earlier = False
        with suppress(NotFound, InvalidArgument):
            has_earlier = bool(stored(target_of(operation)).revision)
        return Outcome(
            UNREADABLE, [operation.error.message + " The earlier copy is still in use." * has_earlier]
        )
    response = ImportDocumentResponse.FromString(operation.response.value)
    document, remarks = response.document, []
    if response.outcome == response.OUTCOME_REPLACED:
        remarks.append(f"It replaced {document.document_id}, as revision {document.revision}.")
    elif response.outcome == response.OUTCOME_WITHDRAWN:
        remarks.append(f"It withdrew {document.document_id}.")
    elif response.outcome == response.OUTCOME_SUPERSEDED and document.state == document.STATE_WITHDRAWN:
        remarks.append(f"The sender has withdrawn or replaced {document.document_id}, so it counts nowhere.")
    elif response.outcome == response.OUTCOME_SUPERSEDED and document.name:
        remarks.append("A newer copy has taken its place, and stays.")
    elif response.outcome == response.OUTCOME_SUPERSEDED:
        return Outcome(REFUSED, ["The document was deleted meanwhile."])
    elif response.outcome == response.OUTCOME_ADDED and target_of(operation) != asked_id:
        remarks.append(f"Both are kept. This one has the id {target_of(operation)}.")
    if response.original_restored:
        remarks.append("Its stored file was missing or damaged, and is restored.")
    return Outcome(_WORDS.get(response.outcome, "unchanged"), remarks, response)


def of_refusal(source: Source, error: Refusal) -> str:
    """Returns the count that a document which was not sent adds to."""
    if error.reason == NO_DOCUMENT:
        return SKIPPED
    return UNREADABLE if source.record_if_unreadable and isinstance(error, InvalidArgument) else REFUSED


def is_unlisted(source: Source, error: Refusal) -> bool:
    """Returns whether a refusal leaves a document out of the corpus, with no entry there to say so."""
    return of_refusal(source, error) == REFUSED and error.reason != DOCUMENT_DELETED


def target_of(operation: Operation) -> str:
    """Returns the id of the document that an import writes to."""
    return names.last(OperationMetadata.FromString(operation.metadata.value).target)


def links(document: Document) -> list[tuple[str, Document.Link]]:
    """Returns each of a document's links after the words that lead up to the other's id."""
    return [(_LINKS[link.kind], link) for link in document.links]


def summary(counts: Mapping[str, int]) -> str:
    """Returns the counts as text.

    >>> summary({"added": 1200, "unreadable": 1})
    '1,200 added, 0 unchanged, 0 replaced, 0 refused, 1 unreadable'
    """
    words = [
        *ALWAYS_COUNTED,
        *(word for word in sorted(counts) if counts[word] and word not in ALWAYS_COUNTED),
    ]
    return ", ".join(f"{counts.get(word, 0):,} {word}" for word in words)


def read_count(corpus: Corpus) -> int:
    """Returns how many of a corpus's documents have a text that is in use."""
    return corpus.document_count - corpus.unreadable_count - corpus.pending_count - corpus.withdrawn_count


def holdings(corpus: Corpus) -> str:
    """Says what a corpus holds, and keeps the documents that have no text apart from the others.

    >>> holdings(Corpus(document_count=11, unreadable_count=8, occurrence_count=40))
    '3 documents with 40 sentences, and 8 that could not be read'
    """
    others = {
        "that could not be read": corpus.unreadable_count,
        "waiting to be read": corpus.pending_count,
        "withdrawn": corpus.withdrawn_count,
    }
    parts = [f"{count(read_count(corpus), 'document')} with {count(corpus.occurrence_count, 'sentence')}"]
    *first, last = parts + [f"{number:,} {words}" for words, number in others.items() if number]
    return ", ".join([*first, f"and {last}" if first else last])


def describe(problem: ImportProblem) -> str:
    """Returns what is wrong with a problem's source, as sentences."""
    sent = f"{problem.sent_count:,} of {count(problem.total_count, 'document')}"
    if problem.state == problem.STATE_SENDING:
        return f"Its import has not finished. It has sent {sent}."
    if problem.state == problem.STATE_CUT_OFF:
        return f"Its import was cut off after {sent}."
    if not problem.total_count:
        return f"It was refused. {problem.cause}"
    left = problem.total_count - problem.sent_count
    return f"{left:,} of {count(problem.total_count, 'document')} could not be added. {problem.cause}"
