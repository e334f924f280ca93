"""Joins the rows of a case's documents, for the inference service and for files scored one by one."""

from collections.abc import Sequence

from snowsift.v1 import inference_pb2 as pb

_PRECEDENCE = [pb.STATUS_CONFIRMED, pb.STATUS_FLAGGED, pb.STATUS_NOT_FULLY_READ, pb.STATUS_NOTHING_FOUND]
_UNREAD_SHOWN = 5


def case_key(summary: pb.Summary) -> tuple[str, str]:
    """Equal for the documents of one case. A document without a case stands alone."""
    return summary.case_id, "" if summary.case_id else summary.document_id


def of_case(documents: Sequence[pb.Summary]) -> pb.Summary:
    first = documents[0]
    if not first.case_id:
        return first
    passages = [each.best for each in documents if each.HasField("best")]
    unread = [f"{each.document_id}: {each.unread}" for each in documents if each.unread]
    if len(unread) > _UNREAD_SHOWN:
        unread[_UNREAD_SHOWN:] = [f"And {len(unread) - _UNREAD_SHOWN} more documents."]
    return pb.Summary(
        case_id=first.case_id,
        status=min((each.status for each in documents), key=_PRECEDENCE.index),
        best=max(passages, key=lambda best: (best.status == pb.STATUS_CONFIRMED, best.score), default=None),
        finding_count=sum(each.finding_count for each in documents),
        document_count=len(documents),
        unread=" ".join(unread),
        model=first.model,
    )
