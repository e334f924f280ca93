"""Joins the rows of a case's documents, for stored corpora and for files that were scored one by one."""

from collections.abc import Iterable, Sequence

from snowsift.inference.extractors import Extractor
from snowsift.inference.results import Support, decide, shown_probability, without_finding
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.corpus_pb2 import DocumentDetails

_UNREAD_SHOWN = 5


def of_case(
    extractor: Extractor, documents: Sequence[pb.Summary], supports: Sequence[Support], lacking: str = ""
) -> pb.Summary:
    """Returns a case's row, without a best passage. `lacking` says why some of its documents are missing."""
    unread = unread_in_case(((row.document_id, row.unread) for row in documents), lacking)
    status, probability, _, finding_count = decide(extractor, Support.merged(supports), unread)
    return pb.Summary(
        case_id=documents[0].case_id if documents else "",
        status=status,
        probability=shown_probability(status, probability, unread),
        finding_count=finding_count,
        document_count=len(documents),
        unread=unread,
        model=extractor.info.name,
        details=_shared_details(documents),
    )


def unread_in_case(documents: Iterable[tuple[str, str]], lacking: str) -> str:
    """Says what could not be read, given each document's id and what could not be read in it."""
    unread = [f"{document_id}: {cause}" for document_id, cause in documents if cause]
    if len(unread) > _UNREAD_SHOWN:
        unread[_UNREAD_SHOWN:] = [f"And {len(unread) - _UNREAD_SHOWN} more documents."]
    return " ".join([*unread, lacking]).strip()


def decides(is_yes: bool, is_confirmed: bool) -> bool:
    """Tells whether a verdict decides. A no answers the confirmed passages, so a later yes outweighs it."""
    return is_yes or not is_confirmed


def verified_status(is_yes: bool, unread: str) -> pb.Status.ValueType:
    return pb.STATUS_CONFIRMED if is_yes else without_finding(unread)


def set_verdict(row: pb.Summary, is_yes: bool) -> None:
    row.status, row.verified = verified_status(is_yes, row.unread), True
    row.ClearField("probability")
    row.MergeFrom(pb.Summary(probability=shown_probability(row.status, 0, row.unread, verified=True)))


def set_score(row: pb.Summary, score: float) -> None:
    """Gives a row the highest score of its sentences, and no passage that could be taken for evidence."""
    row.best.CopyFrom(pb.Finding(score=score, status=pb.STATUS_NOTHING_FOUND))


def _shared_details(documents: Sequence[pb.Summary]) -> DocumentDetails | None:
    if not documents or not documents[0].HasField("details"):
        return None
    first, *others = (row.details for row in documents)
    return DocumentDetails(
        case_id=first.case_id,
        type=first.type if all(other.type == first.type for other in others) else "",
        date=first.date if all(other.date == first.date for other in others) else "",
        metadata={
            key: value
            for key, value in first.metadata.items()
            if all(other.metadata.get(key) == value for other in others)
        },
    )
