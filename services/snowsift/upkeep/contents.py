"""This module reads all that a store holds, and names what is damaged or missing."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import sqlalchemy as sa

from snowsift.corpus import catalog
from snowsift.corpus.orm import Corpus, Cursor, Document, Revision
from snowsift.corpus_access import shards
from snowsift.dependencies import Dependencies
from snowsift.errors import SnowsiftError
from snowsift.inventory import files, orphans
from snowsift.runtime.jobs.orm import Job, JobState
from snowsift.runtime.storage.blobs import Blobs
from snowsift.search.follower import REINDEX
from snowsift.text.plurals import count

_AT_ONCE = 8


@dataclass(frozen=True)
class StoreFault:
    found: str
    mend: str


Report = tuple[str, list[StoreFault]]
"""A Report holds what to say if there is no fault, and the faults."""


def check_files(stores: Dependencies, kind: str) -> Report:
    def recorded() -> list[files.LastingFile]:
        with stores.unmigrated.snapshot() as connection:
            return [file for file in files.lasting_files(connection) if file.kind == kind]

    listed, blobs = recorded(), stores.blobs
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        states = list(threads.map(lambda file: file.fault(blobs), listed))
    # A file that was deleted meanwhile is not missing.
    still = set(recorded()) if any(states) else set()
    faults = [
        StoreFault(file.describe(fault), file.mend)
        for file, fault in zip(listed, states, strict=True)
        if fault and file in still
    ]
    return "None is damaged." if kind == files.FILTER else f"{count(len(listed), 'file')} checked.", faults


def check_shards(stores: Dependencies) -> Report:
    """Checks the shard of each current revision. One that is only outdated is rebuilt at its first use."""
    current, blobs = _current_revisions(stores), stores.blobs
    keys = blobs.keys("corpora")
    own = [key for key in keys if orphans.shard_revision(key) in current]
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        damaged = list(threads.map(lambda key: _is_damaged_shard(blobs, key), own))
    states = dict.fromkeys(current, files.MISSING)
    for key, is_damaged in zip(own, damaged, strict=True):
        if states[revision := orphans.shard_revision(key)] != files.DAMAGED:
            states[revision] = files.DAMAGED if is_damaged else ""
    faults = [
        StoreFault(f"The shard of {id_} in {corpus} is {states[revision]}.", _reindex(corpus))
        for revision, (corpus, id_) in _current_revisions(stores).items()
        if states.get(revision)
    ]
    with stores.unmigrated.snapshot() as connection:
        unknown = orphans.unknown_shards(connection, keys)
    mend = (
        "The database is older than the blob store, or another store's. Put the right one back. Or import "
        "what is needed from the originals beside this shard, and delete the shard: those are then removed."
    )
    faults += [StoreFault(f"The database knows nothing of {key}.", mend) for key in unknown]
    return f"{count(len(own), 'file')} checked.", faults


def check_indexes(stores: Dependencies) -> Report:
    has_sentences = sa.exists().where(
        Document.corpus_id == Corpus.id, Revision.document_id == Document.id, Revision.occurrence_count > 0
    )
    rebuilding = sa.exists().where(Job.corpus == Corpus.name, Job.kind == REINDEX, Job.state != JobState.DONE)
    behind = sa.exists().where(
        Cursor.corpus_id == Corpus.id, Cursor.follower == "search", Cursor.position < Corpus.position
    )
    with stores.unmigrated.snapshot() as connection:
        name = files.namer(connection)
        # `doctor` can come before the upgrade that makes this column.
        has_salt = any(
            column["name"] == "index_salt" for column in sa.inspect(connection).get_columns("corpora")
        )
        salts = dict(connection.execute(sa.select(Corpus.name, Corpus.index_salt)).all()) if has_salt else {}
        rows = connection.execute(sa.select(Corpus.name, rebuilding, behind).where(has_sentences)).all()
        corpora = [(key, name(key), is_behind) for key, is_rebuilding, is_behind in rows if not is_rebuilding]

    def faults() -> Iterator[StoreFault]:
        for key, corpus, is_behind in corpora:
            index = catalog.index_key(key, salts.get(key, ""))
            if stores.index.is_current(index):
                if not stores.index.is_sound(index):
                    yield StoreFault(f"The search index of {corpus} is damaged.", _reindex(corpus))
                elif has_search_server(stores):
                    yield from _refusals(stores, index, corpus)
            elif not (is_behind or stores.index.is_outdated(index)):
                yield StoreFault(f"The search index of {corpus} is missing or damaged.", _reindex(corpus))

    with closing(stores.index):
        waiting = f", and {len(rows) - len(corpora)} to be rebuilt" if len(rows) > len(corpora) else ""
        return f"{len(corpora)} checked{waiting}.", list(faults())


def has_search_server(stores: Dependencies) -> bool:
    return not (stores.settings.search_url or "sqlite:").startswith("sqlite:")


def _refusals(stores: Dependencies, index: str, corpus: str) -> Iterator[StoreFault]:
    """Removes a sentence that is not there. A full disk blocks the indexes that exist, and not a new one."""
    try:
        stores.index.apply(index, {}, ["probe"])
    except SnowsiftError as error:
        yield StoreFault(f"The search index of {corpus} takes no writes.", error.message)


def _current_revisions(stores: Dependencies) -> dict[str, tuple[str, str]]:
    """Returns the corpus's name and the document's id, by the revision's key."""
    query = sa.select(Revision.key, Corpus.name, Document.sender_id).select_from(Corpus).join(Document)
    with stores.unmigrated.snapshot() as connection:
        name = files.namer(connection)
        rows = connection.execute(query.join(Revision).where(Revision.current).order_by(Revision.id)).all()
        return {key: (name(corpus), id_) for key, corpus, id_ in rows}


def _is_damaged_shard(blobs: Blobs, key: str) -> bool:
    data = blobs.find(key)
    return data is not None and shards.is_damaged(data)


def _reindex(corpus: str) -> str:
    return f"Run `snowsift corpus reindex {corpus}`."
