import datetime

import openpyxl
import pytest

from snowsift.cli import files
from snowsift.documents.containers.notes import TableOptions
from snowsift.errors import InvalidArgument
from snowsift.v1.corpus_pb2 import DocumentDetails
from tests.support import write_files

WANTED = {
    "007/é.txt": DocumentDetails(
        case_id="007", type="note, nursing", date="2026-03-25", metadata={"Ward": "3"}
    ),
    "b.txt": DocumentDetails(case_id="8"),
}


@pytest.fixture
def folder(tmp_path):
    return write_files(
        tmp_path / "in", {"007/e\u0301.txt": "A.", "b.txt": "B.", "Thumbs.db": "", ".git/x": ""}
    )


def collect(folder, table=None, **options):
    failures = files.Failures()
    path = table and write_files(folder, {"list.csv": table}) / "list.csv"
    sources = files.collect([folder], failures, path, **options)
    return {source.document_id: source.details for source in sources}, failures.count


@pytest.mark.parametrize(
    "table",
    [
        'file,case,type,date,Ward\n007/é.txt,007,"note, nursing",2026-03-25,3\nb.txt,8,,,\n',
        "\ufeffsep=;\r\nClaims, March;;\r\n\r\nFile Name;Case ID;TYPE;Date;Ward;\r\n"
        "007\\é.txt ;007;note, nursing;25.03.2026;3;\r\n;;;\r\nb.txt;8\r\n",
        "case\tpath\tdate\ttype\tWard\n007\té.txt\t3/25/2026\tnote, nursing\t3\n8\t./b.txt\n",
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(folder, table):
    assert collect(folder, table) == (WANTED, 0)


def test_a_manifest_can_be_a_workbook(folder, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet()
    for row in (
        ["Claims"],
        [],
        ["File", "Case", "Type", "Date", "Ward"],
        ["007/é.txt", "007", "note, nursing", datetime.date(2026, 3, 25), 3],
        ["b.txt", 8],
    ):
        sheet.append(row)
    book.save(tmp_path / "list.xlsx")
    assert {
        s.document_id: s.details for s in files.collect([folder], files.Failures(), tmp_path / "list.xlsx")
    } == WANTED


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,date\nb.txt,01/02/2026\n", "line 2: The date '01/02/2026' could be 2026-01-02 or 2026-02-01"),
        ("name,case\nb.txt,8\n", "needs a column `file`"),
        ("file,case\nb.txt,8\nb.txt,9\n", "line 2 and list.csv line 3 say different things"),
        ("file,type\nb.txt,note, nursing\n", "line 2 has more cells"),
        ("file,case\né.txt,8\n".encode() + b"\xe9.txt,9\n", "not UTF-8"),
        ("file,case\nb.txt,4.10233E+12\n", "line 2: The case '4.10233E\\+12' was rounded"),
    ],
)
def test_an_ambiguous_manifest_is_refused_with_its_cause(folder, table, message):
    with pytest.raises(InvalidArgument, match=message):
        collect(folder, table)


@pytest.mark.parametrize("header", ["file,case,date", "NOTE_ID,PAT_ID,CONTACT_DATE"])
def test_a_manifest_names_the_rows_of_a_table(tmp_path, header):
    (tmp_path / "notes.csv").write_text("note id,text\n31,Awake.\n32,Asleep.\n33,Away.\n")
    (tmp_path / "list.csv").write_text(f"{header}\n31.0,88.0,2/1/2026\n32,NULL,2/14/2026\n33,\\N,2025\n")
    found = files.collect([tmp_path / "notes.csv"], files.Failures(), tmp_path / "list.csv")
    assert [(each.details.case_id, each.details.date) for each in found] == [
        ("88", "2026-02-01"),
        ("", "2026-02-14"),
        ("", "2025"),
    ]


def test_a_date_format_settles_the_order_and_a_row_without_a_file_is_a_failure(folder, capsys):
    found, failures = collect(
        folder, "file,date\nb.txt,01/02/2026\ngone.txt,\n", options=TableOptions(date_format="%d/%m/%Y")
    )
    assert (found["b.txt"].date, failures) == ("2026-02-01", 1)
    assert "gone.txt: list.csv line 3 names it" in capsys.readouterr().err


def test_a_pattern_takes_details_from_paths(tmp_path):
    folder = write_files(tmp_path, {"c1/note_20260325_w3.txt": ""})
    found, _ = collect(folder, pattern="{case}/{type}_{date}_{ward}.*")
    assert list(found.values()) == [
        DocumentDetails(case_id="c1", type="note", date="2026-03-25", metadata={"ward": "w3"})
    ]
    with pytest.raises(InvalidArgument, match="fits no file"):
        collect(folder, pattern="{case}.pdf")


def test_two_files_never_share_an_id_and_a_loop_of_links_ends(tmp_path):
    write_files(tmp_path, {"a/x.txt": "", "b/x.txt": ""})
    (tmp_path / "a" / "again").symlink_to(tmp_path / "a")
    failures = files.Failures()
    sources = files.collect([tmp_path / "a", tmp_path / "a" / "x.txt", tmp_path / "b"], failures)
    assert ([source.path for source in sources], failures.count) == ([tmp_path / "a" / "x.txt"], 1)
