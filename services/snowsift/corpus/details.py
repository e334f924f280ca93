"""This module derives a document's case, type, date and metadata.

They are what its sender gave, overlaid with its corrections, with an alias replaced by its case. These are
stored apart, so that a resend cannot undo a correction, and undoing a merge finds each document's own case.
"""

import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial

from sqlalchemy.orm import Session

from snowsift.corpus import aliases
from snowsift.corpus.orm import Document

METADATA = "metadata."
"""The name of a correction is that of a detail, or this followed by a key."""


@dataclass(frozen=True)
class Details:
    case_id: str
    type: str
    date: str
    metadata: dict[str, str]

    def value(self, name: str) -> str:
        """Returns the value that a correction of this name would overlay."""
        is_key = name.startswith(METADATA)
        return self.metadata.get(name.removeprefix(METADATA), "") if is_key else str(getattr(self, name))

    def corrected(self, corrections: Mapping[str, str]) -> "Details":
        plain, metadata = {}, dict(self.metadata)
        for name, value in corrections.items():
            if not name.startswith(METADATA):
                plain[name] = value
            elif value:
                metadata[name.removeprefix(METADATA)] = value
            else:
                metadata.pop(name.removeprefix(METADATA), None)
        return replace(self, **plain, metadata=metadata)


def current(document: Document) -> Details:
    return Details(document.case_id, document.type, document.date, document.free_metadata)


def sent(document: Document) -> Details:
    return Details(**document.sent_details) if document.sent_details else current(document)


def has_corrected_case(document: Document) -> bool:
    return "case_id" in (document.corrections or {})


def fits_case(session: Session, document: Document, case_id: str) -> bool:
    """Returns whether an id stands for the document's case, either as it was sent or as it is now."""
    if case_id in (document.case_id, sent(document).case_id):
        return True
    case = aliases.resolve(session, document.corpus_id, case_id)
    return case in (document.case_id, aliases.resolve(session, document.corpus_id, sent(document).case_id))


def store(session: Session, document: Document, given: Details) -> bool:
    """Derives the document's details from those that its sender gave. Returns whether they have changed."""
    return derive(document, given, partial(aliases.resolve, session, document.corpus_id))


def derive(document: Document, given: Details, resolve: Callable[[str], str]) -> bool:
    """Does what `store` does. `resolve` gives the case that an id stands for."""
    before, own = current(document), given.corrected(document.corrections or {})
    now = replace(own, case_id=resolve(own.case_id))
    document.case_id, document.type, document.date = now.case_id, now.type, now.date
    document.free_metadata = now.metadata
    document.sent_details = None if given == now else asdict(given)
    cases = dict.fromkeys((now.case_id, own.case_id))
    document.search_text = folded(" ".join([document.sender_id, *cases, now.type, *now.metadata.values()]))
    return now != before


def folded(text: str) -> str:
    """Returns a text without its letter case and its stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
