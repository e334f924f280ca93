"""This module says why a file cannot be read, in the same words for every format."""

from snowsift.errors import UnreadableFile
from snowsift.limits import (
    FREE_EXPANSION_BYTES,
    MAX_BUNDLED_DOCUMENTS,
    MAX_EXPANSION,
    MAX_PAGES,
    MAX_TEXT_BYTES,
)

MERGE_SKIPPED = "It merges two patients, which is followed only over MLLP."
NO_DOCUMENT = "NO_DOCUMENT"


def empty() -> UnreadableFile:
    return UnreadableFile("The file is empty.", reason="FILE_EMPTY")


def only_pictures() -> UnreadableFile:
    return UnreadableFile(
        "The file has pictures and no text. Save it as PDF, and they are read as scans.", reason="FILE_EMPTY"
    )


def holds_many(noun: str) -> UnreadableFile:
    return UnreadableFile(
        f"The file is {noun}, which holds many documents, but it was sent as one. Send only one of its "
        "documents, or import it with unpacking, as the Documents page and `snowsift ingest` do.",
        reason="FILE_HOLDS_MANY",
    )


def no_document(cause: str = "") -> UnreadableFile:
    cause = cause or "It holds no note, report or attachment, so it is passed over."
    return UnreadableFile(cause, reason=NO_DOCUMENT)


def withdrawn() -> UnreadableFile:
    return UnreadableFile(
        "The sender has cancelled the document, or entered it in error, so it is not read.",
        reason="DOCUMENT_WITHDRAWN",
    )


def truncated(kind: str) -> UnreadableFile:
    return UnreadableFile(
        f"The {kind} is truncated: its end is missing. Copy or download it again.", reason="FILE_TRUNCATED"
    )


def damaged(kind: str) -> UnreadableFile:
    return UnreadableFile(
        f"The {kind} is damaged and cannot be opened. Make a new copy from its source.", reason="FILE_DAMAGED"
    )


def encrypted(
    kind: str, fix: str = "Open it with its password, and save a copy without one."
) -> UnreadableFile:
    return UnreadableFile(f"The {kind} is encrypted. {fix}", reason="FILE_ENCRYPTED")


def misnamed(promised: str, found: str = "") -> UnreadableFile:
    return UnreadableFile(
        f"The file is named as {promised}, but it is {found or 'something else'}. "
        "Give it its true extension, or export it again.",
        reason="FILE_MISNAMED",
    )


def too_many_pages() -> UnreadableFile:
    return too_many("pages", MAX_PAGES)


def too_many(things: str, limit: int) -> UnreadableFile:
    """Returns a refusal whose reason is named for `things`, as TOO_MANY_LINES is for "lines"."""
    return UnreadableFile(
        f"The file has more than the limit of {limit:,} {things}. Split it into smaller files.",
        reason=f"TOO_MANY_{things.upper()}",
    )


def too_much_text() -> UnreadableFile:
    return UnreadableFile(
        f"The file's text is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB. Split the file.",
        reason="FILE_TOO_LARGE",
    )


def too_many_documents() -> UnreadableFile:
    return UnreadableFile(
        f"The file holds more than the limit of {MAX_BUNDLED_DOCUMENTS:,} documents. Split it.",
        reason="ARCHIVE_TOO_LARGE",
    )


def expands_too_far() -> UnreadableFile:
    return UnreadableFile(
        f"Unpacked, the file is more than the limit of {MAX_EXPANSION} times its size "
        f"and {FREE_EXPANSION_BYTES >> 20} MiB. If you trust it, unpack it and import what it holds.",
        reason="ARCHIVE_TOO_LARGE",
    )
