"""This module says when and on what a figure was measured, for the terminal, the page and the report."""

from google.protobuf.timestamp_pb2 import Timestamp

from snowsift.text.plurals import count
from snowsift.v1.assessment_pb2 import Audit, Evaluation


def date(stamp: Timestamp) -> str:
    return stamp.ToDatetime().strftime("%Y-%m-%d %H:%M UTC")


def audit_extent(audit: Audit) -> str:
    answers = count(sum(band.answered_count for band in audit.bands), "answer")
    sentences = count(sum(band.sentence_count for band in audit.bands), "sentence")
    scope = "the held-out documents" if audit.held_out_only else "the whole corpus"
    if audit.document_count:
        scope += f" ({count(audit.document_count, 'document')})"
    drawn = f"drawn on {date(audit.create_time)} from the {sentences} of {scope}"
    return f"The audit has {answers} on a sample {drawn}."


def evaluation_extent(evaluation: Evaluation) -> str:
    size = (
        f"{count(evaluation.sentence_count, 'sentence')} with {count(evaluation.positive_count, 'positive')}"
    )
    if evaluation.document_count:
        size += f", from {count(evaluation.document_count, 'document')}"
    return f"It was measured on {date(evaluation.create_time)}, on {size}."
