"""This module holds the client's calls on the GWAS training table."""

from collections.abc import Iterator
from pathlib import Path

from snowsift.client._base import Base, corpus_name, new_id
from snowsift.client._gwas.files import request_stream
from snowsift.client._gwas.models import GWAS_CORPUS
from snowsift.v1 import gwas_pb2 as pb


class GwasEntries(Base):
    def add_gwas_entry(
        self,
        article: str | Path,
        entry: pb.GwasEntry,
        *,
        corpus: str = GWAS_CORPUS,
        replace: bool = False,
        etag: str = "",
        exact_terms: bool = False,
    ) -> pb.GwasEntry:
        """Puts an article with its traits and samples into the training table.

        Args:
            article: The article's file.
            entry: The traits and the samples. Its `pmid`, if set, takes the place of the article's own.
            corpus: The corpus whose training table it is.
            replace: Whether to replace the entry that has this PubMed id.
            etag: The etag of the entry to replace, as it was read.
            exact_terms: Whether to store the ontology terms as given. Otherwise a trait without a term gets
                one where it is known.

        Returns:
            The stored entry.

        Raises:
            AlreadyExists: Another entry has this PubMed id, and `replace` is not set.
            Aborted: The `etag` is no longer current.

        Example:
            >>> from snowsift.client import accepted
            >>> [response] = client.extract_gwas("catalog", "article.nxml")
            >>> client.add_gwas_entry("article.nxml", accepted(response.extraction)).pmid
            '99000043'
        """
        header = pb.CreateGwasEntryRequest(
            parent=corpus_name(corpus),
            gwas_entry=entry,
            replace=replace,
            etag=etag,
            exact_terms=exact_terms,
            request_id=new_id(),
        )
        requests = request_stream(header, [(pb.GwasFilePiece.ROLE_ARTICLES, article)])
        return self._connection.attempt(lambda: self._gwas.CreateGwasEntry(requests()))

    def gwas_entry(self, pmid: str, *, corpus: str = GWAS_CORPUS) -> pb.GwasEntry:
        """Returns one entry of the training table.

        Args:
            pmid: The article's PubMed id.
            corpus: The corpus whose training table it is.

        Raises:
            NotFound: The training table has no such article.
        """
        return self._call(self._gwas.GetGwasEntry, pb.GetGwasEntryRequest(name=_entry(corpus, pmid)))

    def gwas_entries(self, *, corpus: str = GWAS_CORPUS) -> Iterator[pb.GwasEntry]:
        """Yields the entries of the training table.

        Args:
            corpus: The corpus whose training table it is.
        """
        request = pb.ListGwasEntriesRequest(parent=corpus_name(corpus), page_size=500)
        return self._pages(self._gwas.ListGwasEntries, request, "gwas_entries")

    def update_gwas_entry(
        self,
        pmid: str,
        entry: pb.GwasEntry,
        *,
        corpus: str = GWAS_CORPUS,
        new_pmid: str = "",
        exact_terms: bool = False,
    ) -> pb.GwasEntry:
        """Replaces both the traits and the samples of an entry.

        Args:
            pmid: The article's PubMed id.
            entry: The new traits and samples, with the `etag` that was read with the old ones.
            corpus: The corpus whose training table it is.
            new_pmid: The right PubMed id, if the present one is wrong.
            exact_terms: Whether to store the ontology terms as given. Otherwise a trait without a term gets
                one where it is known.

        Returns:
            The entry as it now is.

        Raises:
            Aborted: Someone has changed the entry since it was read.
            AlreadyExists: Another entry has the new PubMed id.
            NotFound: The training table has no such article.
        """
        request = pb.UpdateGwasEntryRequest(gwas_entry=entry, exact_terms=exact_terms)
        request.gwas_entry.name, request.gwas_entry.pmid = _entry(corpus, pmid), new_pmid
        request.update_mask.paths.extend(["traits", "samples", *(["pmid"] if new_pmid else [])])
        return self._call(self._gwas.UpdateGwasEntry, request)

    def delete_gwas_entry(self, pmid: str, *, corpus: str = GWAS_CORPUS, etag: str = "") -> None:
        """Deletes an entry and its article's text. Models that learned from it stay.

        Args:
            pmid: The article's PubMed id.
            corpus: The corpus whose training table it is.
            etag: The etag as it was read. Without it, a change since then goes unnoticed.

        Raises:
            Aborted: The `etag` is no longer current.
            NotFound: The training table has no such article.
        """
        request = pb.DeleteGwasEntryRequest(name=_entry(corpus, pmid), etag=etag)
        self._call(self._gwas.DeleteGwasEntry, request)

    def find_gwas_term(
        self, trait: str, previous: pb.GwasEntry.Trait | None = None, *, corpus: str = GWAS_CORPUS
    ) -> pb.GwasEntry.Trait:
        """Returns a trait with its ontology term, if the corpus's models or its training table know one.

        Args:
            trait: The trait's name.
            previous: The trait that this name corrects, whose term may be kept.
            corpus: The corpus whose models and training table to look in.
        """
        request = pb.FindGwasTermRequest(parent=corpus_name(corpus), trait=trait, previous=previous)
        return self._call(self._gwas.FindGwasTerm, request)

    def export_gwas_entries(self, *, corpus: str = GWAS_CORPUS) -> list[pb.CatalogTable]:
        """Returns the training table as the GWAS Catalog's tables of studies and of ancestries.

        Args:
            corpus: The corpus whose training table it is.
        """
        request = pb.ExportGwasEntriesRequest(parent=corpus_name(corpus))
        first, *others = self._connection.attempt(lambda: list(self._gwas.ExportGwasEntries(request)))
        for other in others:
            for table, more in zip(first.tables, other.tables, strict=True):
                table.rows.extend(more.rows)
        return list(first.tables)


def accepted(extraction: pb.GwasExtraction) -> pb.GwasEntry:
    """Returns the entry that accepts an extraction's best trait and all its samples.

    Args:
        extraction: The `extraction` of a response from `extract_gwas`.
    """
    entry = pb.GwasEntry(pmid=extraction.pmid)
    for trait in extraction.traits[:1]:
        entry.traits.add(name=trait.name, term=trait.term, uri=trait.uri)
    for sample in extraction.samples:
        entry.samples.add(
            stage=sample.stage,
            ancestry=sample.ancestry,
            individual_count=sample.individuals.count,
            countries=[country.name for country in sample.countries],
        )
    return entry


def _entry(corpus: str, pmid: str) -> str:
    return f"{corpus_name(corpus)}/gwasEntries/{pmid}"
