"""The training table: the articles whose traits and samples a curator accepted or corrected."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Response, UploadFile

from snowsift.common.errors import InvalidArgument
from snowsift.v1.gwas_pb2 import GwasEntry
from snowsift.web import uploads
from snowsift.web.fields import Text
from snowsift.web.routes.gwas import GWAS
from snowsift.web.spreadsheets import spreadsheet
from snowsift.web.visit import Visiting

router = APIRouter(prefix=GWAS)
Column = Annotated[tuple[str, ...], Form()]
Kept = Annotated[tuple[int, ...], Form()]
"""The positions of the rows that are ticked."""


def _corrected(
    kept_trait: Kept = (),
    trait: Column = (),
    offered: Column = (),
    term: Column = (),
    uri: Column = (),
    kept_sample: Kept = (),
    stage: Column = (),
    ancestry: Column = (),
    individuals: Column = (),
    countries: Column = (),
) -> GwasEntry:
    entry = GwasEntry()
    for at, (name, was, own_term, own_uri) in enumerate(zip(trait, offered, term, uri, strict=False)):
        if at in kept_trait and name.strip():
            # An ontology term belongs to the name that it was offered with.
            same = name.strip().casefold() == was.casefold()
            entry.traits.add(name=name.strip(), term=own_term if same else "", uri=own_uri if same else "")
    if not entry.traits:
        raise InvalidArgument("Tick at least one trait, or add one.")
    for at, (when, who, size, where) in enumerate(zip(stage, ancestry, individuals, countries, strict=False)):
        if at in kept_sample:
            if size and not (size.isdecimal() and len(size) < 12):
                raise InvalidArgument("The number of individuals must be a whole number, or be left empty.")
            named = [each.strip() for each in where.split(";") if each.strip()]
            entry.samples.add(stage=when, ancestry=who, individual_count=int(size or 0), countries=named)
    return entry


Corrected = Annotated[GwasEntry, Depends(_corrected)]


@router.get("/table")
def table(visit: Visiting) -> Response:
    return visit.show("gwas_table.html", entries=list(visit.client.gwas_entries(corpus=visit.corpus)))


@router.post("/table")
def accept(visit: Visiting, article: UploadFile, entry: Corrected, pmid: Text = "") -> Response:
    entry.pmid = pmid.strip()
    with uploads.saving() as save:
        visit.client.add_gwas_entry(save(article), entry, corpus=visit.corpus)
    return visit.go(f"{visit.corpus}/gwas")


@router.get("/{name}.tsv")
def export(visit: Visiting, name: Literal["studies", "ancestry"]) -> Response:
    (found,) = (each for each in visit.client.export_gwas_entries(corpus=visit.corpus) if each.table == name)
    return spreadsheet(name, "tsv", [found.columns, *(row.cells for row in found.rows)])


@router.get("/table/{pmid}")
def show(visit: Visiting, pmid: str) -> Response:
    entry = visit.client.gwas_entry(pmid, corpus=visit.corpus)
    return visit.show("gwas_entry.html", entry=entry, info=visit.client.gwas_info())


@router.post("/table/{pmid}")
def correct(visit: Visiting, pmid: str, entry: Corrected) -> Response:
    visit.client.update_gwas_entry(pmid, entry, corpus=visit.corpus)
    return visit.go(f"{visit.corpus}/gwas/table")


@router.post("/table/{pmid}/delete")
def delete(visit: Visiting, pmid: str) -> Response:
    visit.client.delete_gwas_entry(pmid, corpus=visit.corpus)
    return visit.go(f"{visit.corpus}/gwas/table")
