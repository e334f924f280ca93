"""This module reads a table of answers that were given elsewhere."""

import re
from collections.abc import Iterable

from snowsift.client import InvalidArgument
from snowsift.presentation.rows import Row
from snowsift.runtime.access import users
from snowsift.text.identity import normalize
from snowsift.text.places import depends_on_place
from snowsift.v1 import snowball_pb2 as pb

COLUMNS = {
    "text": ("text", "sentence"),
    "verdict": ("verdict", "label"),
    "sentence_id": ("sentenceid",),
    "reviewer": ("reviewer", "annotator", "rater"),
    **{name: (name,) for name in ("note", "term", "negated", "answer", "undoes", "settles", "standing")},
    **{name: (name,) for name in ("document", "page", "anchor", "origin")},
    "place_only": ("placeonly",),
}
VERDICTS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0", "positive"), pb.VERDICT_YES),
    **dict.fromkeys(("no", "n", "false", "0", "0.0", "negative"), pb.VERDICT_NO),
    **dict.fromkeys(("unsure", "u", "?"), pb.VERDICT_UNSURE),
}


def verdict_in(cell: str, where: str) -> pb.Verdict.ValueType:
    if cell.casefold() not in VERDICTS:
        raise InvalidArgument(f"{where}: {cell[:30]!r} is not yes, no or unsure, nor 1, 0, true or false.")
    return VERDICTS[cell.casefold()]


def latest_rows(log: Iterable[Row]) -> list[Row]:
    """Returns each reviewer's last row on each subject, and its last settlement. It skips undone rows."""
    rows = list(log)
    undone = {row["undoes"] for row in rows if row.get("undoes")}
    kept = (
        row
        for row in rows
        if row.get("verdict") and row.get("answer") not in undone and _is_set(row, "standing", "yes")
    )
    last: dict[tuple[object, ...], Row] = {}
    for row in kept:
        # Taken out, since the order says which answers a settlement outweighs.
        key = _subject(row), _place(row), _is_set(row, "settles") or users.key(row.get("reviewer", ""))
        earlier = last.pop(key, None)
        # Only in a log of ours does a later row mean a change of mind.
        if (
            earlier
            and not row.get("definition_version")
            and imported_answer(earlier).verdict != imported_answer(row).verdict
        ):
            raise InvalidArgument(
                f"{earlier['where']} and {row['where']} disagree. Remove one, or add a column `reviewer`."
            )
        last[key] = row
    return list(last.values())


def _is_set(row: Row, column: str, default: str = "no") -> bool:
    return verdict_in(str(row.get(column, default)), row.get("where", "")) == pb.VERDICT_YES


def _is_place_only(row: Row) -> bool:
    return _is_set(row, "place_only", "yes" if row.get("origin") == "finding" else "no")


def _place(row: Row) -> tuple[str, ...]:
    """Returns what tells apart two rows on one sentence that each hold for a place alone."""
    if _is_place_only(row) or ("text" in row and depends_on_place(row["text"])):
        return tuple(row.get(column, "") for column in ("document", "page", "anchor"))
    return ()


def _subject(row: Row) -> str:
    """Returns the sentence or term that a row is about. Another program's ids mean nothing here."""
    own_id = re.fullmatch("[0-9a-f]{32}", row.get("sentence_id", ""))
    return (
        own_id[0] if own_id else normalize(row.get("text") or row.get("term") or row.get("sentence_id", ""))
    )


def imported_answer(row: Row) -> pb.ImportedAnswer:
    if not _subject(row):
        raise InvalidArgument(f"{row['where']} has a verdict, and names no sentence or term.")
    if row.get("term") and row.get("text"):
        raise InvalidArgument(
            f"{row['where']} has a text and a term. If the answer is on the text, rename `term`."
        )
    return pb.ImportedAnswer(
        **{name: row.get(name, "") for name in ("sentence_id", "text", "term", "note", "reviewer", "anchor")},
        verdict=verdict_in(row["verdict"], row["where"]),
        negated=_is_set(row, "negated"),
        settles=_is_set(row, "settles"),
        document_id=row.get("document", ""),
        page=int(page[1]) if (page := re.fullmatch(r"([0-9]{1,6})(\.0)?", row.get("page", ""))) else 0,
        place_only=_is_place_only(row),
    )
