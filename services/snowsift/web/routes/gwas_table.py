"""These routes serve the training table: the articles whose values a curator accepted or corrected."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Response, UploadFile

from snowsift.errors import InvalidArgument
from snowsift.v1.gwas_pb2 import GwasEntry
from snowsift.web import uploads
from snowsift.web.context import Context
from snowsift.web.fields import Text
from snowsift.web.routes.gwas import GWAS
from snowsift.web.spreadsheets import spreadsheet

router = APIRouter(prefix=GWAS)
Column = Annotated[tuple[str, ...], Form()]
KeptRows = Annotated[tuple[int, ...], Form()]
"""KeptRows are the positions of the rows that are ticked."""


def _traits(
    context: Context,
    kept_trait: KeptRows = (),
    trait: Column = (),
    offered: Column = (),
    term: Column = (),
    uri: Column = (),
) -> list[GwasEntry.Trait]:
    """Reads the ticked traits. `offered` is the name that a row's term belongs to."""
    traits = []
    for at, (name, was, own_term, own_uri) in enumerate(zip(trait, offered, term, uri, strict=False)):
        if at in kept_trait and name.strip():
            shown = GwasEntry.Trait(name=was, term=own_term, uri=own_uri)
            traits.append(
                shown if name == was else context.client.find_gwas_term(name, shown, corpus=context.corpus)
            )
    if not traits:
        raise InvalidArgument("Tick at least one trait, or add one.")
    return traits


def _samples(
    kept_sample: KeptRows = (),
    stage: Column = (),
    ancestry: Column = (),
    individuals: Column = (),
    countries: Column = (),
) -> list[GwasEntry.Sample]:
    """Reads the ticked samples, but for rows that were added and left blank."""
    samples = []
    for at, (when, who, size, where) in enumerate(zip(stage, ancestry, individuals, countries, strict=False)):
        named = [country.strip() for country in where.split(";") if country.strip()]
        if at not in kept_sample or not (when or who or size or named):
            continue
        if not (when and who):
            raise InvalidArgument(
                f"Choose the {'ancestry' if when else 'stage'} of sample {at + 1}, or untick it."
            )
        if size and not (size.isdecimal() and len(size) < 12):
            raise InvalidArgument("The number of individuals must be a whole number, or be left empty.")
        samples.append(
            GwasEntry.Sample(stage=when, ancestry=who, individual_count=int(size or 0), countries=named)
        )
    return samples


def _entry(
    traits: Annotated[list[GwasEntry.Trait], Depends(_traits)],
    samples: Annotated[list[GwasEntry.Sample], Depends(_samples)],
    etag: Text = "",
) -> GwasEntry:
    return GwasEntry(traits=traits, samples=samples, etag=etag)


EntryForm = Annotated[GwasEntry, Depends(_entry)]


@router.get("/-/term")
def find_term(
    context: Context, trait: str = "", offered: str = "", term: str = "", uri: str = ""
) -> dict[str, str]:
    previous = GwasEntry.Trait(name=offered, term=term, uri=uri)
    match = context.client.find_gwas_term(trait, previous, corpus=context.corpus)
    return {"term": match.term, "uri": match.uri}


@router.get("/table")
def table(context: Context) -> Response:
    return context.show("gwas_table.html", entries=list(context.client.gwas_entries(corpus=context.corpus)))


@router.post("/table")
def accept(
    context: Context,
    article: UploadFile,
    entry: EntryForm,
    pmid: Text = "",
    replaces: Text = "",
    model: Text = "",
) -> Response:
    """Saves an article. It can replace only the entry that the form showed, whatever id was typed."""
    entry.pmid = pmid.strip()
    replace = bool(entry.etag) and replaces == entry.pmid
    with uploads.saving() as save:
        context.client.add_gwas_entry(
            save(article),
            entry,
            corpus=context.corpus,
            replace=replace,
            etag=entry.etag if replace else "",
            exact_terms=True,
        )
    return context.go(f"{context.corpus}/gwas", model=model)


@router.get("/{name}.tsv")
def export(context: Context, name: Literal["studies", "ancestry"]) -> Response:
    tables = context.client.export_gwas_entries(corpus=context.corpus)
    (exported,) = (candidate for candidate in tables if candidate.table == name)
    return spreadsheet(name, "tsv", [exported.columns, *(row.cells for row in exported.rows)])


@router.get("/table/{pmid}")
def show(context: Context, pmid: str) -> Response:
    entry = context.client.gwas_entry(pmid, corpus=context.corpus)
    return context.show("gwas_entry.html", entry=entry, info=context.client.gwas_info())


@router.post("/table/{pmid}")
def correct(context: Context, pmid: str, entry: EntryForm, new_pmid: Text = "") -> Response:
    context.client.update_gwas_entry(
        pmid, entry, corpus=context.corpus, new_pmid=new_pmid.strip(), exact_terms=True
    )
    return context.go(f"{context.corpus}/gwas/table")


@router.post("/table/{pmid}/delete")
def delete(context: Context, pmid: str, etag: Text = "") -> Response:
    context.client.delete_gwas_entry(pmid, corpus=context.corpus, etag=etag)
    return context.go(f"{context.corpus}/gwas/table")
