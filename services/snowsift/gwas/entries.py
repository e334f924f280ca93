"""A corpus's training table: articles with the traits and samples that a curator accepted or corrected."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import PureWindowsPath

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from snowsift.common import names
from snowsift.common.errors import InvalidArgument, NotFound, UnreadableFile
from snowsift.common.runtime import calls, requests
from snowsift.common.runtime.context import Runtime
from snowsift.gwas import entry_rows, uploads
from snowsift.gwas.article import Article
from snowsift.gwas.reading import ids
from snowsift.gwas.tables import Entry
from snowsift.v1 import gwas_pb2 as pb

EDITABLE = ("traits", "samples")
MAX_TITLE = 1000
_AT_ONCE = 50


def create(
    runtime: Runtime, header: pb.CreateGwasEntryRequest, pieces: Iterable[pb.GwasFilePiece]
) -> pb.GwasEntry:
    corpus, given = names.corpus(header.parent, "parent"), header.gwas_entry
    pmid = ids.first([given.pmid])
    if given.pmid and not pmid:
        raise InvalidArgument("A PubMed id is a number of up to nine digits.", field="gwas_entry.pmid")
    traits, samples = entry_rows.checked_traits(given.traits), entry_rows.checked_samples(given.samples)
    with uploads.received(pieces, 1) as upload:
        file, article = _chosen(upload.articles(runtime.peers.ocr), pmid)
    entry = pb.GwasEntry(
        name=f"{corpus}/gwasEntries/{article.pmid}",
        pmid=article.pmid,
        title=article.title[:MAX_TITLE],
        # A Windows path parts at either kind of slash.
        file=PureWindowsPath(file).name,
        traits=traits,
        samples=samples,
    )
    data = _article_json().dump_json(article)
    with _writing(runtime, entry.name, header.request_id) as (session, repeat):
        if not repeat:
            session.merge(Entry(corpus=corpus, pmid=entry.pmid, entry=_stamped(entry), article=data))
        return pb.GwasEntry.FromString(_row(session, entry.name).entry)


def get(runtime: Runtime, name: str) -> pb.GwasEntry:
    with runtime.database.read() as session:
        return pb.GwasEntry.FromString(_row(session, name).entry)


def update(runtime: Runtime, request: pb.UpdateGwasEntryRequest) -> pb.GwasEntry:
    given = request.gwas_entry
    paths = request.update_mask.paths or [field for field in EDITABLE if getattr(given, field)]
    if unknown := set(paths) - set(EDITABLE):
        message = f"{', '.join(sorted(unknown))} cannot be changed. These can: {', '.join(EDITABLE)}."
        raise InvalidArgument(message, field="update_mask")
    changes = pb.GwasEntry(
        traits=entry_rows.checked_traits(given.traits) if "traits" in paths else (),
        samples=entry_rows.checked_samples(given.samples) if "samples" in paths else (),
    )
    with _writing(runtime, given.name, request.request_id) as (session, repeat):
        row = _row(session, given.name)
        entry = pb.GwasEntry.FromString(row.entry)
        if not repeat:
            for field in paths:
                del getattr(entry, field)[:]
            entry.MergeFrom(changes)
            row.entry = _stamped(entry)
    return entry


def delete(runtime: Runtime, request: pb.DeleteGwasEntryRequest) -> None:
    with _writing(runtime, request.name, request.request_id) as (session, repeat):
        if not repeat:
            session.delete(_row(session, request.name))


def count(runtime: Runtime, corpus: str) -> int:
    with runtime.database.read() as session:
        return session.scalar(sa.select(sa.func.count(Entry.pmid)).filter_by(corpus=corpus)) or 0


def listed(runtime: Runtime, corpus: str, after: str, limit: int) -> list[pb.GwasEntry]:
    query = sa.select(Entry.entry).where(Entry.corpus == corpus, Entry.pmid > after).order_by(Entry.pmid)
    with runtime.database.read() as session:
        return [pb.GwasEntry.FromString(row) for row in session.scalars(query.limit(limit))]


def exported(runtime: Runtime, corpus: str) -> Iterator[pb.ExportGwasEntriesResponse]:
    """An entry to a message, since its rows repeat its title and its samples."""
    yield pb.ExportGwasEntriesResponse(tables=entry_rows.tables([]))
    after = ""
    while some := listed(runtime, corpus, after, _AT_ONCE):
        yield from (pb.ExportGwasEntriesResponse(tables=entry_rows.tables([entry])) for entry in some)
        after = some[-1].pmid


def with_articles(runtime: Runtime, corpus: str) -> Iterator[tuple[pb.GwasEntry, Article]]:
    query = sa.select(Entry.pmid, Entry.entry, Entry.article).filter_by(corpus=corpus).order_by(Entry.pmid)
    after = ""
    while True:
        with runtime.database.read() as session:
            rows = session.execute(query.where(Entry.pmid > after).limit(_AT_ONCE)).all()
        if not rows:
            return
        for _, entry, article in rows:
            yield pb.GwasEntry.FromString(entry), _article_json().validate_json(article)
        after = rows[-1].pmid


def _chosen(found: Iterable[tuple[pb.GwasArticle, Article | None]], pmid: str) -> tuple[str, Article]:
    """The article with the id, or else the file's only one."""
    first, number = None, 0
    for report, article in found:
        if article and pmid and article.pmid == pmid:
            return report.file, article
        first, number = first or (report, article), number + 1
    if first is None or number > 1:
        wanted = f"none that can be read has the PubMed id {pmid}" if pmid else "no PubMed id says which"
        raise InvalidArgument(f"The file holds {number:,} articles, and {wanted}.", field="gwas_entry.pmid")
    report, article = first
    if article is None:
        raise UnreadableFile(report.cause, reason=report.reason)
    if not (pmid or article.pmid):
        raise InvalidArgument("The article states no PubMed id. Give one.", field="gwas_entry.pmid")
    return report.file, Article(pmid or article.pmid, article.blocks)


@contextmanager
def _writing(runtime: Runtime, name: str, request_id: str) -> Iterator[tuple[Session, bool]]:
    """A transaction, and whether the request is a repeat. A new entry has no row to lock."""
    corpus, _ = names.split_gwas_entry(name)
    with runtime.database.exclusive(f"gwas entries of {corpus}"), runtime.database.write() as session:
        yield session, requests.is_repeat(session, name, request_id, calls.current().user, time.time())


def _row(session: Session, name: str) -> Entry:
    corpus, pmid = names.split_gwas_entry(name)
    row = session.get(Entry, (corpus, pmid))
    if row is None:
        raise NotFound(f"The training table of {names.last(corpus)} has no article {pmid}.")
    return row


def _stamped(entry: pb.GwasEntry) -> bytes:
    entry.updater = calls.current().user
    entry.update_time.GetCurrentTime()
    return entry.SerializeToString()


@cache
def _article_json() -> TypeAdapter[Article]:
    return TypeAdapter(Article)
