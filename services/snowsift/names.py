"""This module builds resource names from ids, and takes them apart."""

import hashlib
import re
from collections.abc import Iterable
from itertools import chain
from urllib.parse import quote, unquote

from snowsift.errors import InvalidArgument

MAX_DOCUMENT_ID = 500
MAX_CASE_ID = 200
EVERY_CORPUS = "corpora/-"
_ID = "[A-Za-z0-9][A-Za-z0-9_.-]{0,62}"
# A key, or a permanent id, can end in a number that tells it from others which had the same name.
_KEY = f"{_ID}(?:~[1-9][0-9]{{0,5}})?"
_CORPUS = f"corpora/{_KEY}"
_CONCEPT = f"{_CORPUS}/concepts/{_KEY}"
_TABLE = f"{_CORPUS}/tables/{_KEY}"
_CONTROL = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


def checked_id(value: str, field: str) -> str:
    """Returns the value if it can be the id of a new corpus, concept, table or gwas model."""
    if not re.fullmatch(_ID, value):
        hint = re.sub("[^A-Za-z0-9]+", "-", value).strip("-")[:63] or "my-name"
        raise InvalidArgument(
            f"{value[:80]!r} cannot be a name. Use up to 63 ASCII letters, digits, '-', '_' and '.', "
            f"starting with a letter or a digit, such as '{hint}'.",
            field=field,
        )
    return value


def checked_document_id(value: str, field: str = "document_id") -> str:
    if not value.strip() or len(value) > MAX_DOCUMENT_ID or _CONTROL.search(value):
        raise InvalidArgument(
            f"A document's id must have 1 to {MAX_DOCUMENT_ID} characters of valid Unicode, "
            "and no control character.",
            field=field,
        )
    return value


def checked_case_id(value: str, field: str = "case_id") -> str:
    """Returns the id without the spaces around it."""
    if not 0 < len(value.strip()) <= MAX_CASE_ID or "\0" in value:
        raise InvalidArgument(
            f"A case's id must have 1 to {MAX_CASE_ID} characters, and no NUL.", field=field
        )
    return value.strip()


def corpus(name: str, field: str = "name") -> str:
    return _match(_CORPUS, "corpora/{corpus}", name, field)[0]


def concept(name: str, field: str = "name") -> str:
    if re.fullmatch(_TABLE, name):
        raise InvalidArgument(
            f"The table {last(name)} is no concept. Use `snowsift table fill` for its cells, `table show` "
            "for its figures, and `table contradictions` to check its rows.",
            reason="NOT_A_CONCEPT",
            field=field,
        )
    return _match(_CONCEPT, "corpora/{corpus}/concepts/{concept}", name, field)[0]


def table(name: str, field: str = "name") -> str:
    return _match(_TABLE, "corpora/{corpus}/tables/{table}", name, field)[0]


def subscription(name: str, field: str = "name") -> str:
    form = "corpora/{corpus}/subscriptions/{subscription}"
    return _match(f"{_CORPUS}/subscriptions/{_ID}", form, name, field)[0]


def is_table(name: str) -> bool:
    """Tells whether this is a table or something of a table's, such as a model."""
    return name.split("/")[2:3] == ["tables"]


def noun(name: str) -> str:
    """Returns "corpus", "concept" or "table", for a message about one of those."""
    return "corpus" if name.count("/") == 1 else "table" if is_table(name) else "concept"


def corpus_of(name: str, field: str = "name") -> str:
    """Returns the corpus that any resource lives under."""
    return _match(f"({_CORPUS})(/.*)?", "corpora/{corpus}/...", name, field)[1]


def document(corpus_name: str, document_id: str) -> str:
    return f"{corpus_name}/documents/{quote(document_id, safe='')}"


def split_document(name: str, field: str = "name") -> tuple[str, str]:
    """Returns the corpus's name and the document's id."""
    match = _match(f"({_CORPUS})/documents/(.+)", "corpora/{corpus}/documents/{document}", name, field)
    return match[1], checked_document_id(unquote(match[2]), field)


def case(corpus_name: str, case_id: str) -> str:
    return f"{corpus_name}/cases/{quote(case_id, safe='')}"


def split_case(name: str, field: str = "name") -> tuple[str, str]:
    """Returns the corpus's name and the case's id."""
    match = _match(f"({_CORPUS})/cases/(.*)", "corpora/{corpus}/cases/{case}", name, field)
    return match[1], checked_case_id(unquote(match[2]), field)


def split_model(name: str, field: str = "name") -> tuple[str, str]:
    """Returns the concept or the table, and the version: a number, an alias such as `latest`, or empty."""
    pattern = f"({_CONCEPT}|{_TABLE})(?:/models/([0-9]{{1,9}}|latest|promoted|previous))?"
    match = _match(pattern, "corpora/{corpus}/concepts/{concept}/models/{version}", name, field)
    return match[1], match[2] or ""


def of_concept(model: str, field: str = "name") -> str:
    """Returns a model's name, unless the model is a table's."""
    concept(split_model(model, field)[0], field)
    return model


def split_correction(name: str, field: str = "name") -> tuple[str, str]:
    """Returns the table's name and the correction's id."""
    form = "corpora/{corpus}/tables/{table}/corrections/{correction}"
    match = _match(f"({_TABLE})/corrections/({_ID})", form, name, field)
    return match[1], match[2]


def split_audit(name: str, field: str = "name") -> tuple[str, int]:
    """Returns the model's name and the audit's number."""
    pattern = f"({_CONCEPT}/models/[0-9]{{1,9}})/audits/([0-9]{{1,9}})"
    match = _match(pattern, "corpora/{corpus}/concepts/{concept}/models/{version}/audits/{n}", name, field)
    return match[1], int(match[2])


def split_gwas_model(name: str, field: str = "name") -> tuple[str, int]:
    """Returns the model's name, and its version or else zero."""
    parent, marker, rest = name.partition("/gwasModels/")
    if marker and "/" not in rest:
        return f"{corpus(parent, field)}{marker}{checked_id(rest, field)}", 0
    pattern = f"({_CORPUS}/gwasModels/{_ID})/versions/([1-9][0-9]{{0,8}})"
    match = _match(pattern, "corpora/{corpus}/gwasModels/{model}/versions/{version}", name, field)
    return match[1], int(match[2])


def split_gwas_entry(name: str, field: str = "name") -> tuple[str, str]:
    """Returns the corpus's name and the PubMed id."""
    match = _match(
        f"({_CORPUS})/gwasEntries/([0-9]{{1,9}})", "corpora/{corpus}/gwasEntries/{id}", name, field
    )
    return match[1], match[2]


def split_operation(name: str, field: str = "name") -> tuple[str, str]:
    """Returns the corpus's name and the operation's id."""
    match = _match(f"({_CORPUS})/operations/({_ID})", "corpora/{corpus}/operations/{id}", name, field)
    return match[1], match[2]


def last(name: str) -> str:
    """Returns the id at the end of a name."""
    return unquote(name.rpartition("/")[2])


def content_id(chunks: Iterable[bytes], case_id: str = "") -> str:
    """Returns the id of a document that came without a name. Two cases may each have the same text."""
    digest = hashlib.sha256()
    for chunk in chain(chunks, [f"\0{case_id}".encode(errors="replace")] if case_id else []):
        digest.update(chunk)
    return digest.hexdigest()[:16]


def permanent_id(key: str) -> str:
    """Returns the id that names a corpus or a concept whatever it is renamed to, such as `claims~1`."""
    return last(key) if "~" in last(key) else f"{last(key)}~1"


def permanent_name(key: str) -> str:
    """Returns the name of a concept or a table that holds through every rename of it and of its corpus."""
    return f"corpora/{permanent_id(corpus_of(key))}/{noun(key)}s/{permanent_id(key)}"


STATIC_SUFFIX = "-static1"
"""The fingerprint of a transformer's static vectors is its own, followed by this."""


def storage_key(name: str) -> str:
    """Returns a stand-in for a name that is safe in any file system, bucket or index."""
    return hashlib.sha256(name.encode()).hexdigest()[:32]


def _match(pattern: str, form: str, name: str, field: str) -> re.Match[str]:
    match = re.fullmatch(pattern, name)
    if not match:
        raise InvalidArgument(f"{name[:200]!r} is not a name of the form {form}.", field=field)
    return match
