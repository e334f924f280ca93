"""This module joins the rows of a case's documents, for stored corpora and for files scored one by one."""

from collections.abc import Sequence

from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.corpus_pb2 import DocumentDetails

_PRECEDENCE = [pb.STATUS_CONFIRMED, pb.STATUS_FLAGGED, pb.STATUS_NOT_FULLY_READ, pb.STATUS_NOTHING_FOUND]
_UNREAD_SHOWN = 5


def case_key(summary: pb.Summary) -> tuple[str, str]:
    """Returns a key that the documents of one case share. A document without a case has its own."""
    return summary.case_id, "" if summary.case_id else summary.document_id


def of_case(documents: Sequence[pb.Summary]) -> pb.Summary:
    first = documents[0]
    if not first.case_id:
        return first
    best = max((row for row in documents if row.HasField("best")), key=_rank, default=None)
    unread = [f"{row.document_id}: {row.unread}" for row in documents if row.unread]
    if len(unread) > _UNREAD_SHOWN:
        unread[_UNREAD_SHOWN:] = [f"And {len(unread) - _UNREAD_SHOWN} more documents."]
    return pb.Summary(
        case_id=first.case_id,
        status=min((row.status for row in documents), key=_PRECEDENCE.index),
        best=best.best if best else None,
        finding_count=sum(row.finding_count for row in documents),
        document_count=len(documents),
        unread=" ".join(unread),
        model=first.model,
        details=_details([best] if best else documents),
    )


def _rank(summary: pb.Summary) -> tuple[int, float]:
    """Ranks by status first, since a copy of a confirmed sentence is a finding whatever its score."""
    return -_PRECEDENCE.index(summary.best.status), summary.best.score


def _details(documents: Sequence[pb.Summary]) -> DocumentDetails | None:
    """Returns the details on which all these documents agree."""
    if not documents[0].HasField("details"):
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
