"""This module turns messages into rows of plain values, for the terminal, the web page and spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp

from snowsift import names
from snowsift.text.cleaning import flat
from snowsift.text.plurals import count
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2 import DocumentDetails
from snowsift.v1.search_pb2 import Hit

Row = Mapping[str, Any]
PLACE = ("document", "page", "start", "end", "text")
_SCORED = (
    *PLACE,
    "score",
    "status",
    "case",
    "pages",
    "revision",
    "id",
    "sentence_id",
    "model_version",
    "model",
)
FINDING = (*_SCORED, "copy_of_confirmed", "index")
SUMMARY = (*_SCORED, "findings", "documents", "unread", "copy_of_confirmed", "index")
CALL = ("probability", "verified")
FOUND = (pb.STATUS_CONFIRMED, pb.STATUS_FLAGGED)
DETAILS = ("type", "date", "metadata")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_QUANTITY = r"[+-]?\.?\d[\d.,]*(?:[eE][+-]?\d+)?(?: ?%| [^\W\d_][^\W_]*(?:/[^\W_]+)?)?"
_HARMLESS = re.compile(f"[+/-]+|{_QUANTITY}(?:; {_QUANTITY})*")
"""This matches signs and signed quantities, such as "+/-" and "-1.5 cm", which call nothing."""


class By(StrEnum):
    """A By says what one row of a list of findings stands for."""

    SENTENCE = "sentence"
    DOCUMENT = "document"
    CASE = "case"


def plain(text: str) -> str:
    """Returns the text without the characters that would command a terminal."""
    return _CONTROL.sub("\ufffd", text)


def found_among(positives: int, total: int, noun: str) -> str:
    """Returns a heading such as "6 of 48 cases are confirmed or flagged"."""
    return f"{positives:,} of {count(total, noun)} {'is' if positives == 1 else 'are'} confirmed or flagged"


def case_key(case_id: str, document_id: str) -> tuple[str, str]:
    """Returns a key that the documents of one case share. A document without a case has its own."""
    return case_id, "" if case_id else document_id


def word(enumeration: Any, value: int) -> str:
    """Returns an enum's value in words, such as "not fully read" for STATUS_NOT_FULLY_READ."""
    return str(enumeration.Name(value)).partition("_")[2].replace("_", " ").lower() if value else ""


def moment(stamp: Timestamp) -> str:
    return stamp.ToDatetime().strftime("%Y-%m-%dT%H:%M:%SZ") if stamp.seconds else ""


def for_spreadsheet(value: Any) -> Any:
    """Returns a cell's value. Text that a spreadsheet would run as a formula gets an apostrophe first."""
    if isinstance(value, int | float):
        return value
    text = plain(flat(value))
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith("\t")
    return f"'{text}" if is_formula and not _HARMLESS.fullmatch(text) else text


def delimited(table: Iterable[Sequence[Any]], delimiter: str) -> str:
    """Returns a table as the text of a CSV or TSV file, in which no cell is a formula."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerows(map(for_spreadsheet, row) for row in table)
    return text.getvalue()


def place(occurrence: Occurrence) -> Row:
    is_set = bool(occurrence.text)
    return {
        "document": occurrence.document_id,
        **{name: getattr(occurrence, name) if is_set else None for name in ("page", "start", "end", "index")},
        "pages": [region.page for region in occurrence.regions],
        "revision": occurrence.revision or None,
        "text": occurrence.text,
        "sentence_id": occurrence.sentence_id,
        "section": occurrence.section,
    }


def context_flags(hit: Hit) -> list[str]:
    """Returns the flags that ConText gives any of a hit's mentions."""
    flags = ("negated", "historical", "hypothetical", "other_experiencer")
    return [flag for flag in flags if any(getattr(mention, flag) for mention in hit.mentions)]


def details_row(details: DocumentDetails) -> Row:
    return {"type": details.type, "date": details.date, "metadata": dict(sorted(details.metadata.items()))}


def finding_row(finding: pb.Finding) -> Row:
    return {
        **place(finding.occurrence),
        "score": round(finding.score, 6) if finding.status or finding.finding_id else None,
        "status": word(pb.Status, finding.status),
        "case": finding.case_id,
        "id": finding.finding_id,
        "model_version": finding.model_version,
        "model": finding.model,
        "copy_of_confirmed": finding.copy_of_confirmed,
        "remark": "copy of a confirmed sentence" if finding.copy_of_confirmed else "",
        **details_row(finding.details),
    }


def remark(summary: pb.Summary) -> str:
    """Explains a status that does not follow from the row's findings alone."""
    if summary.verified:
        return "by a reviewer's verdict on the case"
    if summary.status not in FOUND and summary.finding_count:
        return "its findings are too weak to flag the whole"
    return "copy of a confirmed sentence" if summary.best.copy_of_confirmed else ""


def summary_row(summary: pb.Summary) -> Row:
    return {
        **finding_row(summary.best),
        **details_row(summary.details),
        "document": summary.document_id or summary.best.occurrence.document_id,
        "case": summary.case_id,
        "status": word(pb.Status, summary.status),
        "findings": summary.finding_count,
        "documents": summary.document_count,
        "unread": summary.unread,
        "probability": summary.probability if summary.HasField("probability") else None,
        "verified": summary.verified,
        "remark": remark(summary),
        "model": summary.model,
        "model_version": int(names.last(summary.model)),
    }
