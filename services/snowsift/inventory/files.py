"""This module lists the lasting files that the database names, and checks them against their recorded hashes.

A backup can come before an upgrade, so this reads only columns that every release has.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import PurePosixPath

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus.orm import Corpus, Document, Revision
from snowsift.errors import FailedPrecondition, NotFound
from snowsift.gwas.orm import Version as GwasModel
from snowsift.runtime.storage import naming
from snowsift.runtime.storage.blobs import Blobs
from snowsift.segmentation.trained.store import filter_key
from snowsift.training.orm import ModelVersion

ORIGINAL, MODEL, FILTER = "originals", "models", "paragraph filters"
MISSING, DAMAGED = "missing", "damaged"


@dataclass(frozen=True)
class LastingFile:
    kind: str
    key: str
    sha256: str
    """The hash is empty for a paragraph filter, which has no row. Its ZIP's own checksums stand in."""
    title: str
    """The title is what users know the file by, as the subject of a sentence."""
    mend: str

    def fault(self, blobs: Blobs) -> str:
        """Reads the file, and returns MISSING, DAMAGED or nothing."""
        if self.kind == FILTER:
            data = blobs.find(self.key)
            return DAMAGED if data is not None and _is_damaged_filter(data) else ""
        try:
            return "" if blobs.sha256(self.key) == self.sha256 else DAMAGED
        except NotFound:
            return MISSING

    def describe(self, fault: str) -> str:
        return f"{self.title} is {fault}."


def lasting_files(connection: sa.Connection) -> list[LastingFile]:
    """Returns the originals, the models, and the paragraph filter that each corpus may have."""
    name = namer(connection)
    return [*_originals(connection, name), *_models(connection, name), *_filters(connection, name)]


def namer(connection: sa.Connection) -> Callable[[str], str]:
    """Returns the function that gives a corpus's or a concept's present name."""
    if sa.inspect(connection).has_table(naming.ResourceName.__tablename__):
        return cache(partial(naming.name_of, Session(connection)))
    return names.last


def _originals(connection: sa.Connection, name: Callable[[str], str]) -> list[LastingFile]:
    by_key: dict[str, LastingFile] = {}
    again = "Import the same file again, or restore a backup."
    documents = sa.select(Corpus.name, Document.sender_id).select_from(Corpus).join(Document)
    revisions = documents.join(Revision).add_columns(
        Revision.original, Revision.sha256, Revision.number, Revision.current
    )
    for corpus, id_, key, sha256, number, current in connection.execute(
        revisions.order_by(Revision.id)
    ).all():
        title, mend = f"The original of {id_} in {name(corpus)}", again
        if not current:
            title = f"The original of revision {number} of {id_} in {name(corpus)}"
            mend = f"Copy that file or a backup's copy to {key} in the blob store, or delete the document."
        by_key[key] = LastingFile(ORIGINAL, key, sha256, title, mend)
    # A file that is waiting or could not be read has no revision.
    for corpus, id_, upload in connection.execute(documents.add_columns(Document.upload)).all():
        if upload["sha256"] and upload["original"] not in by_key:
            title = f"The unread file of {id_} in {name(corpus)}"
            by_key[upload["original"]] = LastingFile(
                ORIGINAL, upload["original"], upload["sha256"], title, again
            )
    return list(by_key.values())


def _models(connection: sa.Connection, name: Callable[[str], str]) -> list[LastingFile]:
    files = []
    models = sa.select(
        ModelVersion.corpus, ModelVersion.concept, ModelVersion.version, ModelVersion.file
    ).order_by(ModelVersion.id)
    for corpus, concept, version, key in connection.execute(models).all():
        title = f"Model {version} of {name(corpus)}/{name(concept)}"
        files.append(_model(key, title, "train and promote again"))
    gwas = sa.select(GwasModel.corpus, GwasModel.model, GwasModel.version, GwasModel.file)
    for corpus, model, version, key in connection.execute(gwas.order_by(GwasModel.id)).all():
        title = f"Version {version} of the gwas model {name(corpus)}/{names.last(model)}"
        files.append(_model(key, title, "train again"))
    return files


def _model(key: str, title: str, renewal: str) -> LastingFile:
    """Describes a model's file, whose name is its hash."""
    mend = (
        f"Import an exported copy, or copy {key} from a backup's blobs into the blob store. "
        f"Or {renewal}, and delete this version."
    )
    return LastingFile(MODEL, key, PurePosixPath(key).stem, title, mend)


def _filters(connection: sa.Connection, name: Callable[[str], str]) -> list[LastingFile]:
    mend = "Train it again with `snowsift filter train`, or remove it with `snowsift filter delete`."
    return [
        LastingFile(FILTER, filter_key(corpus), "", f"The paragraph filter of {name(corpus)}", mend)
        for corpus in connection.scalars(sa.select(Corpus.name)).all()
    ]


def _is_damaged_filter(data: bytes) -> bool:
    from snowsift.segmentation.trained.classifier import ParagraphClassifier

    try:
        ParagraphClassifier.from_bytes(data)
    except FailedPrecondition as error:
        return error.reason == "FILTER_DAMAGED"
    return False
