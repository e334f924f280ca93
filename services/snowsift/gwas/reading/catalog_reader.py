"""This module reads the Catalog's tables, in any of their layouts."""

import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from snowsift.documents import refusals, zip_files
from snowsift.documents.tabular import columns
from snowsift.documents.tabular.columns import Row
from snowsift.errors import InvalidArgument
from snowsift.gwas.catalog import Catalog, CuratedSample, Study, Term
from snowsift.gwas.reading import cells
from snowsift.limits import check_file_size, most_unpacked
from snowsift.system.scratch import scratch_folder

T = TypeVar("T")

PMID, TITLE, TRAIT, ACCESSION = "PUBMEDID", "STUDY", "DISEASE/TRAIT", "STUDY ACCESSION"
LABEL, URI, SYNONYM = "MAPPED_TRAIT", "MAPPED_TRAIT_URI", "SYNONYM"
STAGE, INDIVIDUALS = "STAGE", "NUMBER OF INDIVIDUALS"
ANCESTRY, COUNTRIES = "BROAD ANCESTRAL CATEGORY", "COUNTRY OF RECRUITMENT"

_COLUMNS = {
    PMID: ("pubmedid", "pmid"),
    TITLE: ("study",),
    TRAIT: ("disease/trait", "diseasetrait", "reportedtrait"),
    ACCESSION: ("studyaccession", "studyacccession"),
    LABEL: ("mappedtrait", "efotrait", "efoterm"),
    URI: ("mappedtraituri", "efouri"),
    SYNONYM: ("synonym",),
    STAGE: ("stage",),
    INDIVIDUALS: ("numberofindividuals", "numberofindivduals"),
    ANCESTRY: ("broadancestralcategory",),
    COUNTRIES: ("countryofrecruitment",),
}
_IN_MAPPINGS = {LABEL: "EFO term", URI: "EFO URI"}
_TOTAL = re.compile(r"(?:grand )?(?:total|sum):?", re.I)
_TABLE_NAME = re.compile(
    r"(?!__MACOSX/)(.*/)?(?!readme|licen[cs]e)[^./][^/]*\.(tsv|csv|txt|xlsx?)(\.gz)?", re.I
)
_ASSOCIATIONS = "If this is the Catalog's download of associations, give its far smaller download of studies."
_NEEDED = {
    "studies": (PMID, TRAIT),
    "ancestry": (PMID, STAGE, ANCESTRY),
    "trait_mappings": (TRAIT, LABEL, URI),
    "synonyms": (URI, SYNONYM),
}


def read_catalog(files: Mapping[str, Sequence[tuple[Path, str]]], *, needs_studies: bool = True) -> Catalog:
    """Reads the tables into a Catalog. Only the studies table can be required.

    `files` lists the paths of each table, with the user's name for each path.
    """
    if unknown := sorted(files.keys() - _NEEDED.keys()):
        raise InvalidArgument(f"{unknown[0]!r} is not a table. The tables are {', '.join(_NEEDED)}.")
    if needs_studies and not files.get("studies"):
        raise InvalidArgument("The studies table is required.", field="studies")
    read = {kind: [_rows(kind, *file) for file in files.get(kind, ())] for kind in _NEEDED}
    rows = {kind: [row for file in read[kind] for row in file] for kind in _NEEDED}
    labels = {
        _optional(row, URI): _optional(row, LABEL)
        for kind in ("synonyms", "trait_mappings", "studies")
        for row in rows[kind]
        if URI in row.values and LABEL in row.values
    }
    studies = _studies(rows["studies"], labels)
    if files.get("studies") and not studies:
        raise InvalidArgument(f"{files['studies'][0][1]} has no row with a trait.", field="studies")
    mappings = (
        (_value(row, TRAIT, cells.trait), term)
        for row in rows["trait_mappings"]
        for term in _terms(row, labels)
    )
    synonyms = ((_value(row, URI, _filled), _value(row, SYNONYM, _filled)) for row in rows["synonyms"])
    return Catalog(studies, _samples(read["ancestry"]), _grouped(mappings), _grouped(synonyms))


def _rows(kind: str, path: Path, name: str) -> list[Row]:
    try:
        with ExitStack() as stack:
            return [row for table in _unzipped(path, name, stack) for row in _table_rows(kind, *table)]
    except InvalidArgument as error:
        message = error.message if name in error.message else f"{name}: {error.message}"
        advice = f" {_ASSOCIATIONS}" if error.reason == "FILE_TOO_LARGE" and kind == "studies" else ""
        raise InvalidArgument(message + advice, reason=error.reason, field=error.field) from None


def _unzipped(path: Path, name: str, stack: ExitStack) -> list[tuple[Path, str]]:
    """Returns the tables in a ZIP archive, as the Catalog's downloads come, or else the file itself."""
    if not zipfile.is_zipfile(path):
        return [(path, name)]
    archive = zip_files.opened(stack.enter_context(path.open("rb")), "archive")
    members = {zip_files.member_name(member): member for member in archive.infolist()}
    # A workbook is a ZIP archive too.
    if not members.keys().isdisjoint(("[Content_Types].xml", "mimetype")):
        return [(path, name)]
    tables = {inner: member for inner, member in members.items() if _TABLE_NAME.fullmatch(inner)}
    if not tables:
        raise InvalidArgument("The archive holds no TSV, CSV or Excel file.", reason="FILE_UNSUPPORTED")
    size = sum(member.file_size for member in tables.values())
    check_file_size(size, columns.MAX_TABLE_BYTES)
    if size > most_unpacked(path.stat().st_size):
        raise refusals.expands_too_far()
    folder, unpacked = stack.enter_context(scratch_folder()), []
    for number, (inner, member) in enumerate(tables.items()):
        with (folder / str(number)).open("wb") as file:
            file.writelines(zip_files.chunks(archive, member))
        unpacked.append((folder / str(number), f"{name}/{inner}"))
    return unpacked


def _table_rows(kind: str, path: Path, name: str) -> list[Row]:
    needed = set(_NEEDED[kind])
    nearest: set[str] = set()

    def is_header(headings: set[str]) -> bool:
        nonlocal nearest
        nearest = max(nearest, headings & needed, key=len)
        return needed <= headings

    try:
        rows = columns.read(path, _COLUMNS, is_header, "", name=name, only_known=True, keeps_nulls=True)
    except columns.NoHeader:
        missing = [_IN_MAPPINGS.get(column, column) for column in _NEEDED[kind] if column not in nearest]
        raise InvalidArgument(
            f"{name} has no column {' or '.join(missing)}, which the {kind} table needs.",
            reason="COLUMN_MISSING",
            field=kind,
        ) from None
    # A sum of PubMed ids looks like one.
    if rows and PMID in needed and any(map(_TOTAL.fullmatch, rows[-1].values.values())):
        raise InvalidArgument(f"{rows[-1].where} is a row of totals. Delete it.", reason="BAD_CELL")
    if rows and PMID in needed and all(cells.is_unpublished(row.values.get(PMID, "")) for row in rows):
        raise InvalidArgument(
            f"No row of {name} has a PubMed id. It looks like the Catalog's download of unpublished studies, "
            "which have no article to learn from. Leave it out, and give the download of published ones.",
            reason="NO_PUBMED_IDS",
            field=kind,
        )
    return rows


def _value(row: Row, column: str, parse: Callable[[str], T]) -> T:
    cell = row.values.get(column, "")
    try:
        return parse(cell)
    except ValueError as error:
        shown = repr(cell[:40]) if cell else "an empty cell"
        raise InvalidArgument(f"{row.where}, column {column}: {shown} {error}.", reason="BAD_CELL") from None


def _filled(cell: str) -> str:
    if not cell:
        raise ValueError("is not allowed. Fill it in, or delete the row")
    return cells.text(cell)


def _optional(row: Row, column: str) -> str:
    cell = row.values.get(column, "")
    return "" if cells.is_missing(cell) else cells.text(cell)


def _studies(rows: Iterable[Row], labels: Mapping[str, str]) -> tuple[Study, ...]:
    """Returns the distinct studies. The older layouts repeat a study for each association or term."""
    studies: dict[tuple[str, str, str], Study] = {}
    for row in rows:
        pmid, trait = _value(row, PMID, cells.pmid), _value(row, TRAIT, cells.trait)
        if trait:
            key = (pmid, trait, _optional(row, ACCESSION))
            first = studies.get(key) or Study(pmid, trait, (), _optional(row, TITLE), key[2], row.where)
            studies[key] = replace(first, terms=tuple(dict.fromkeys([*first.terms, *_terms(row, labels)])))
    return tuple(studies.values())


def _terms(row: Row, known: Mapping[str, str]) -> list[Term]:
    return cells.terms(_optional(row, URI), _optional(row, LABEL), known)


def _samples(files: Iterable[Sequence[Row]]) -> tuple[CuratedSample, ...]:
    """Returns the samples. Equal rows in one file are two cohorts, but in two files they are one.

    The same table may have been downloaded twice.
    """
    samples: dict[tuple[CuratedSample, int], CuratedSample] = {}
    for rows in files:
        seen: Counter[CuratedSample] = Counter()
        for row in rows:
            sample = CuratedSample(
                _value(row, PMID, cells.pmid),
                _value(row, STAGE, cells.stage),
                _value(row, ANCESTRY, cells.ancestries),
                _value(row, INDIVIDUALS, cells.individuals),
                _value(row, COUNTRIES, cells.countries),
                _optional(row, ACCESSION),
            )
            seen[sample] += 1
            samples.setdefault((sample, seen[sample]), replace(sample, where=row.where))
    return tuple(samples.values())


def _grouped(pairs: Iterable[tuple[str, T]]) -> dict[str, tuple[T, ...]]:
    groups = defaultdict(list)
    for key, value in dict.fromkeys(pairs):
        groups[key].append(value)
    return {key: tuple(values) for key, values in groups.items() if key}
