import csv
import gzip
import io
import zipfile
from dataclasses import replace

import openpyxl
import pytest

from snowsift.cli import output
from snowsift.documents.tabular import columns
from snowsift.documents.tabular import columns as tables
from snowsift.errors import InvalidArgument
from snowsift.gwas.catalog import ANCESTRIES, CuratedSample, Study, Term
from snowsift.gwas.reading import cells
from snowsift.gwas.reading.catalog_reader import read_catalog
from snowsift.gwas.reading.export import catalog_tables
from snowsift.gwas.results import Extraction, Sample, Trait, Value

MIDDLE_EASTERN = ANCESTRIES[11]
TITLE = '"Marsh" fever; a study, of 5" reeds'
STUDIES = [
    ["PUBMEDID", "LINK", "STUDY", "DISEASE/TRAIT", "MAPPED_TRAIT", "MAPPED_TRAIT_URI", "STUDY ACCESSION"],
    ["90000001", "", TITLE, "Marsh fever", "fever, marsh, reed height", "efo:1, efo:2", "GCST1"],
    ["90000002", "", '"Reeds', "Reed height", "reed height", "efo:2", "GCST2"],
]
ANCESTRY = [
    [
        "STUDY ACCCESSION",
        "PUBMEDID",
        "STAGE",
        "NUMBER OF INDIVDUALS",
        "BROAD ANCESTRAL CATEGORY",
        "COUNTRY OF RECRUITMENT",
    ],
    ["GCST1", "90000001", "initial", "1082", f"European, {MIDDLE_EASTERN}", "U.K., China, Hong Kong SAR", ""],
    ["GCST1", "90000001", "replication", "", "NR", "NR", ""],
]


def download(rows) -> bytes:
    return "".join("\t".join(row) + "\r\n" for row in rows).encode()


def saved(rows, separator=",") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode("utf-8-sig")


def workbook(rows) -> bytes:
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append([int(cell) if cell.isdigit() else cell for cell in row])
    book.save(data)
    return data.getvalue()


def untidy(rows) -> bytes:
    header = [heading.title().replace("Pubmedid", "PubMed ID") for heading in rows[0]]
    return saved([["Our curation"], [], [*header, "Note", "Note"], rows[1], ["", ""], *rows[2:]], ";")


def nowhere(rows):
    return [replace(row, where="") for row in rows]


@pytest.fixture
def read(tmp_path):
    def read(**contents):
        files = {}
        for kind, content in contents.items():
            for number, data in enumerate(content if isinstance(content, list) else [content]):
                path = tmp_path / f"{kind}{number}"
                path.write_bytes(data)
                files.setdefault(kind, []).append((path, f"my-{kind}"))
        return read_catalog(files)

    return read


@pytest.mark.parametrize(
    "write",
    [
        download,
        lambda rows: gzip.compress(download(rows)),
        saved,
        lambda rows: saved(rows, "\t"),
        workbook,
        untidy,
    ],
)
def test_every_way_of_saving_gives_the_same_rows(read, write):
    catalog = read(studies=write(STUDIES), ancestry=write(ANCESTRY))
    height = Term("efo:2", "reed height")
    assert nowhere(catalog.studies) == [
        Study("90000001", "Marsh fever", (Term("efo:1", "fever, marsh"), height), TITLE, "GCST1"),
        Study("90000002", "Reed height", (height,), '"Reeds', "GCST2"),
    ]
    assert nowhere(catalog.samples) == [
        CuratedSample(
            "90000001",
            "initial",
            ("European", MIDDLE_EASTERN),
            1082,
            ("U.K.", "China, Hong Kong SAR"),
            "GCST1",
        ),
        CuratedSample("90000001", "replication", ("NR",), None, (), "GCST1"),
    ]


@pytest.mark.parametrize("others", [[], STUDIES[1:]], ids=["alone", "beside stray quotes"])
def test_a_quoted_tab_stays_in_its_cell(read, others):
    row = ["90000003", "", '"Sedge\tand rush"', "Sedge rash", "", "", "GCST3"]
    study = read(studies=download([STUDIES[0], *others, row])).studies[-1]
    assert (study.title, study.trait, study.accession) == ("Sedge and rush", "Sedge rash", "GCST3")


def test_the_older_layouts_collapse_their_repeats(read):
    associations = download(
        [["PUBMEDID", "Disease/Trait", "SNPs"], ["1", "Fever", "rs1"], ["1", "Fever", "rs2"]]
    )
    header = ["DISEASETRAIT", "EFOTRAIT", "EFOURI", "PUBMEDID"]
    mapped = workbook([header, ["Fever", "fever", "efo:1", "1"], ["Fever", "ague", "efo:3", "1"]])
    terms = (Term("efo:1", "fever"), Term("efo:3", "ague"))
    synonyms = download([["efo_uri", "synonym"], ["efo:1", "Fever,\u00a0marsh\0"]])
    catalog = read(studies=associations, trait_mappings=mapped, synonyms=synonyms)
    assert catalog.studies == (Study("1", "Fever", where="my-studies line 2"),)
    assert (catalog.mappings, catalog.synonyms) == ({"Fever": terms}, {"efo:1": ("Fever, marsh",)})
    assert [study.terms for study in read(studies=mapped).studies] == [terms]


def test_equal_rows_are_two_cohorts_in_one_file_and_one_in_two(read):
    twice = download([*ANCESTRY[:2], ANCESTRY[1]])
    assert len(read(studies=download(STUDIES), ancestry=[twice, twice]).samples) == 2


@pytest.mark.parametrize(
    "cell",
    [
        "18823520.0",
        "1.882352E7",
        "1,8823520E+07",
        "18,823,520.00",
        "18.823.520",
        "18\u00a0823\u00a0520",
        "PMID: 18823520",
    ],
)
def test_an_id_as_a_spreadsheet_spells_it(cell):
    assert cells.pmid(cell) == "18823520"


def test_ancestries_and_countries_keep_their_commas():
    assert cells.ancestries("east asian; Greater Middle Eastern, Sami") == (
        "East Asian",
        MIDDLE_EASTERN,
        "Sami",
    )
    assert cells.countries("Korea, Republic of, Iran (Islamic Republic of), NR, Republic of Ireland") == (
        "Korea, Republic of",
        "Iran (Islamic Republic of)",
        "Republic of Ireland",
    )


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        (1, "1.88E+07", "PUBMEDID: '1.88E+07' was rounded"),
        (1, "PMC77", "PUBMEDID: 'PMC77' is a PMC id"),
        (1, "", "PUBMEDID: an empty cell is no PubMed id"),
        (2, "third", "STAGE: 'third' is neither"),
        (3, "12.5", "NUMBER OF INDIVIDUALS: '12.5' is not a whole number"),
        (3, "12.000", "NUMBER OF INDIVIDUALS: '12.000' could mean"),
    ],
)
def test_a_bad_cell_is_named(read, column, cell, message):
    row = [cell if at == column else each for at, each in enumerate(ANCESTRY[1])]
    with pytest.raises(InvalidArgument) as refusal:
        read(studies=download(STUDIES), ancestry=download([*ANCESTRY, row]))
    assert f"my-ancestry line 4, column {message}" in refusal.value.message


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (download(ANCESTRY), "my-studies has no column DISEASE/TRAIT, which"),
        (download([*STUDIES, ["180000003", "", "", "Total"]]), "line 4 is a row of totals"),
        (download(STUDIES[:1]), "no row with a trait"),
        (gzip.compress(download(STUDIES))[:-9], "truncated"),
        (download(STUDIES).decode().encode("utf-16-le"), "not UTF-8"),
        (gzip.compress(bytes(5001)), "larger than the limit"),
    ],
    ids=["column", "totals", "rows", "gzip", "encoding", "size"],
)
def test_a_bad_table_is_refused_with_its_cause(read, monkeypatch, data, message):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 5000)
    with pytest.raises(InvalidArgument, match=message):
        read(studies=data)


def test_an_export_reads_back(read, capsys):
    countries = (Value("China, Hong Kong SAR", 0.5, ()), Value("U.K.", 0.5, ()))
    samples = (
        Sample("initial", "European", 0.9, (), Value(1082, 0.8, ())),
        Sample("initial", MIDDLE_EASTERN, 0.7, (), None, countries),
    )
    traits = (Trait("-log fever", 0.9, (), "fever, marsh", "efo:1"), Trait("ague", 0.1, ()))
    exported = catalog_tables([Extraction("1", TITLE, traits, samples), Extraction("2", "", (), samples[:1])])
    files = {}
    for table in exported:
        rows = [dict(zip(table.columns, row.cells, strict=True)) for row in table.rows]
        output.print_rows(rows, output.Format.CSV, table.columns)
        files[table.table] = capsys.readouterr().out.encode()
    catalog = read(**files)
    assert nowhere(catalog.studies) == [Study("1", "-log fever", (Term("efo:1", "fever, marsh"),), TITLE)]
    assert nowhere(catalog.samples) == [
        CuratedSample("1", "initial", ("European",), 1082),
        CuratedSample("1", "initial", (MIDDLE_EASTERN,), None, ("China, Hong Kong SAR", "U.K.")),
        CuratedSample("2", "initial", ("European",), 1082),
    ]
    second = dict(zip(exported[0].columns, exported[0].rows[1].cells, strict=True))
    assert second["INITIAL SAMPLE SIZE"] == "1,082 European ancestry individuals"


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return {"studies": [(path, path.name)]}


def test_the_tables_of_a_zipped_download_are_read(tmp_path):
    years = {f"studies_{n}.tsv": f"PUBMED ID\tDISEASE/TRAIT\n1882352{n}\tHeight\n" for n in (1, 2)}
    files = zipped(tmp_path / "catalog.zip", years | {"README.txt": "Hello", "__MACOSX/._studies_1.tsv": "x"})
    assert [(study.pmid, study.where) for study in read_catalog(files).studies] == [
        (f"1882352{n}", f"catalog.zip/studies_{n}.tsv line 2") for n in (1, 2)
    ]
    with pytest.raises(InvalidArgument, match=r"catalog\.zip: The archive holds no TSV"):
        read_catalog(zipped(tmp_path / "catalog.zip", {"a.pdf": "x"}))


def test_the_download_of_associations_is_refused_with_the_one_to_take(tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "MAX_TABLE_BYTES", 1000)
    text = "PUBMEDID\tDISEASE/TRAIT\n" + "18823527\tHeight\n" * 100
    (tmp_path / "a.tsv").write_text(text)
    for files in (zipped(tmp_path / "a.zip", {"a.tsv": text}), {"studies": [(tmp_path / "a.tsv", "a.tsv")]}):
        with pytest.raises(InvalidArgument, match="download of associations, give its far smaller"):
            read_catalog(files)


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        ("studies", "PUBMED ID\tDISEASE/TRAIT\nnot yet curated\tHeight\n", "download of unpublished studies"),
        ("ancestry", "PUBMED ID\tSTAGE\tBROAD ANCESTRAL CATEGORY\nNA\tdiscovery\tEuropean\n", "unpublished"),
        (
            "studies",
            "PUBMED ID\tDISEASE/TRAIT\n1\tHeight\nnot yet curated\tHeight\n",
            "line 3.* unpublished study",
        ),
    ],
)
def test_unpublished_studies_are_refused_as_such(tmp_path, kind, text, words):
    (tmp_path / "a.tsv").write_text(text)
    with pytest.raises(InvalidArgument, match=words):
        read_catalog({kind: [(tmp_path / "a.tsv", "a.tsv")]}, needs_studies=False)
