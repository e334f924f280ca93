"""An entry is an article with the traits and samples that a curator accepted or corrected."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PureWindowsPath

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.orm import Session, undefer

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import AlreadyExists, InvalidArgument, NotFound, UnreadableFile
from snowsift.gwas import uploads
from snowsift.gwas.article import Article
from snowsift.gwas.orm import CuratedArticle
from snowsift.gwas.reading import ids
from snowsift.gwas.training_table import entry_rows
from snowsift.gwas.training_table.terms import TermFinder
from snowsift.runtime.rpc import calls, etags, requests
from snowsift.runtime.storage import naming
from snowsift.v1 import gwas_pb2 as pb

_ROWS = ("traits", "samples")
EDITABLE = (*_ROWS, "pmid")
MAX_TITLE = 1000
_AT_ONCE = 50
_ARTICLE_JSON = TypeAdapter(Article)


def create(
    runtime: Runtime, terms: TermFinder, header: pb.CreateGwasEntryRequest, pieces: Iterable[pb.GwasFilePiece]
) -> pb.GwasEntry:
    corpus, given = names.corpus(header.parent, "parent"), header.gwas_entry
    pmid = given.pmid and _checked_pmid(given.pmid)
    traits, samples = entry_rows.checked_traits(given.traits), entry_rows.checked_samples(given.samples)
    with uploads.received(pieces, 1) as upload:
        file, article = _chosen(upload.articles(runtime.peers.ocr), pmid)
    entry = pb.GwasEntry(
        name=_name(corpus, article.pmid),
        pmid=article.pmid,
        title=article.title[:MAX_TITLE],
        # A Windows path parts at either kind of slash.
        file=PureWindowsPath(file).name,
        traits=traits if header.exact_terms else terms.completed(corpus, traits),
        samples=samples,
    )
    data = _ARTICLE_JSON.dump_json(article)
    with _writing(runtime, entry.name, header.request_id) as (session, repeat):
        if repeat:
            return _parsed(_row(session, entry.name).entry)
        naming.register(session, corpus)
        _check_etag(session, entry.name, header.etag)
        if row := session.get(CuratedArticle, (corpus, entry.pmid)):
            stored = _parsed(row.entry)
            same_rows = stored.samples == entry.samples and list(stored.traits) in (traits, [*entry.traits])
            if not header.replace:
                if same_rows and _ARTICLE_JSON.validate_json(row.article).blocks == article.blocks:
                    return stored
                raise _taken(stored, "Check the id. To change that entry, correct it or replace it.")
            runtime.database.purge_after(session)
        row = session.merge(
            CuratedArticle(corpus=corpus, pmid=entry.pmid, entry=_stamped(entry), article=data)
        )
    return _parsed(row.entry)


def get(runtime: Runtime, name: str) -> pb.GwasEntry:
    with runtime.database.read() as session:
        return _parsed(_row(session, name).entry)


def update(runtime: Runtime, terms: TermFinder, request: pb.UpdateGwasEntryRequest) -> pb.GwasEntry:
    given = request.gwas_entry
    corpus, pmid = names.split_gwas_entry(given.name, "gwas_entry.name")
    paths = request.update_mask.paths or [field for field in _ROWS if getattr(given, field)]
    if unknown := set(paths) - set(EDITABLE):
        message = f"{', '.join(sorted(unknown))} cannot be changed. These can: {', '.join(EDITABLE)}."
        raise InvalidArgument(message, field="update_mask")
    new_pmid = _checked_pmid(given.pmid) if "pmid" in paths else pmid
    samples = entry_rows.checked_samples(given.samples) if "samples" in paths else []
    traits = entry_rows.checked_traits(given.traits) if "traits" in paths else []
    if traits and not request.exact_terms:
        # Finding a term may read a model's file, which no transaction should wait for.
        earlier = runtime.database.get(CuratedArticle, (corpus, pmid))
        traits = terms.completed(corpus, traits, _parsed(earlier.entry).traits if earlier else ())
    with _writing(runtime, given.name, request.request_id) as (session, repeat):
        if repeat:
            return _parsed(_row(session, _name(corpus, new_pmid)).entry)
        _check_etag(session, given.name, given.etag)
        row = _row(session, given.name)
        entry = pb.GwasEntry.FromString(row.entry)
        for field in set(paths) & set(_ROWS):
            del getattr(entry, field)[:]
        entry.MergeFrom(
            pb.GwasEntry(name=_name(corpus, new_pmid), pmid=new_pmid, traits=traits, samples=samples)
        )
        if new_pmid != pmid:
            _move(session, row, new_pmid)
        row.entry = _stamped(entry)
    return _parsed(row.entry)


def delete(runtime: Runtime, request: pb.DeleteGwasEntryRequest) -> None:
    with _writing(runtime, request.name, request.request_id) as (session, repeat):
        runtime.database.purge_after(session)
        if not repeat:
            row = _row(session, request.name)
            _check_etag(session, request.name, request.etag)
            session.delete(row)


def count(runtime: Runtime, corpus: str) -> int:
    counted = sa.select(sa.func.count(CuratedArticle.pmid)).filter_by(corpus=corpus)
    return runtime.database.scalar(counted) or 0


def listed(runtime: Runtime, request: pb.ListGwasEntriesRequest) -> pb.ListGwasEntriesResponse:
    corpus = names.corpus(request.parent, "parent")
    rows, token = requests.page_of_rows(runtime.database, _of(corpus), CuratedArticle.pmid, request)
    page, token = requests.shortened([_parsed(row.entry) for row in rows], [row.pmid for row in rows], token)
    total = count(runtime, corpus)
    return pb.ListGwasEntriesResponse(gwas_entries=page, next_page_token=token, total_size=total)


def exported(runtime: Runtime, corpus: str) -> Iterator[pb.ExportGwasEntriesResponse]:
    """Yields a message for each entry, since an entry's rows repeat its title and its samples."""
    yield pb.ExportGwasEntriesResponse(tables=entry_rows.tables([]))
    for row in _every_row(runtime, _of(corpus)):
        yield pb.ExportGwasEntriesResponse(tables=entry_rows.tables([_parsed(row.entry)]))


def with_articles(runtime: Runtime, corpus: str) -> Iterator[tuple[pb.GwasEntry, Article]]:
    for row in _every_row(runtime, _of(corpus).options(undefer(CuratedArticle.article))):
        yield pb.GwasEntry.FromString(row.entry), _ARTICLE_JSON.validate_json(row.article)


def _of(corpus: str) -> sa.Select[CuratedArticle]:
    return sa.select(CuratedArticle).filter_by(corpus=corpus)


def _every_row(runtime: Runtime, query: sa.Select[CuratedArticle]) -> Iterator[CuratedArticle]:
    first, after = query.order_by(CuratedArticle.pmid).limit(_AT_ONCE), ""
    while rows := runtime.database.scalars(first.where(CuratedArticle.pmid > after)):
        yield from rows
        after = rows[-1].pmid


def _chosen(articles: Iterable[tuple[pb.GwasArticle, Article | None]], pmid: str) -> tuple[str, Article]:
    """Returns the article with the id, or else the file's only one."""
    first, number = None, 0
    for report, article in articles:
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
    """Yields a transaction, and whether the request is a repeat.

    It locks the table, since a new entry has no row to lock.
    """
    corpus, _ = names.split_gwas_entry(name)
    with runtime.database.exclusive(f"gwas entries of {corpus}"), runtime.database.write() as session:
        yield session, requests.is_repeat(session, name, request_id)


def _row(session: Session, name: str) -> CuratedArticle:
    corpus, pmid = names.split_gwas_entry(name)
    row = session.get(CuratedArticle, (corpus, pmid))
    if row is None:
        raise NotFound(f"The training table of {naming.name_of(session, corpus)} has no article {pmid}.")
    return row


def _name(corpus: str, pmid: str) -> str:
    return f"{corpus}/gwasEntries/{pmid}"


def _checked_pmid(given: str) -> str:
    if pmid := ids.first([given]):
        return pmid
    raise InvalidArgument(
        "A PubMed id is a number of up to nine digits, with no zero in front.", field="gwas_entry.pmid"
    )


def _check_etag(session: Session, name: str, given: str) -> None:
    corpus, pmid = names.split_gwas_entry(name)
    if row := session.get(CuratedArticle, (corpus, pmid)):
        stored = _parsed(row.entry)
        etags.check(given, stored.etag, f"The entry {pmid} was changed by {stored.updater} meanwhile.")
    else:
        etags.check(given, "", f"The entry {pmid} was removed, or given another PubMed id, meanwhile.")


def _move(session: Session, row: CuratedArticle, pmid: str) -> None:
    """Gives the row and its article another PubMed id, since training joins the two by it."""
    if other := session.get(CuratedArticle, (row.corpus, pmid)):
        raise _taken(_parsed(other.entry), "Check the id, or correct that entry's id first.")
    article = replace(_ARTICLE_JSON.validate_json(row.article), pmid=pmid)
    row.pmid, row.article = pmid, _ARTICLE_JSON.dump_json(article)


def _taken(stored: pb.GwasEntry, advice: str) -> AlreadyExists:
    return AlreadyExists(
        f"The training table already has an entry with the PubMed id {stored.pmid}, which {stored.updater} "
        f"saved from {stored.file}. Nothing was changed. {advice}",
        reason="PMID_TAKEN",
        field="gwas_entry.pmid",
    )


def _parsed(stored: bytes) -> pb.GwasEntry:
    """Returns a stored entry with its etag. The bytes hold the time of the last write, so none recurs."""
    entry = pb.GwasEntry.FromString(stored)
    entry.etag = etags.of(stored)
    return entry


def _stamped(entry: pb.GwasEntry) -> bytes:
    entry.updater = calls.current().user
    entry.update_time.GetCurrentTime()
    return entry.SerializeToString()
