"""A curated table is read as people save it, and its keys find their documents."""

import datetime

import openpyxl
import pytest

from snowsift import limits
from snowsift.corpus_access.keys import KeyIndex, key_of, kind_of
from snowsift.documents.tabular import curated
from snowsift.errors import InvalidArgument

HEADINGS, ROWS = ["doc", "size", "site"], [("r1", "1,5", "côlon; rein"), ("r2", "2,5", "lung; liver")]
CLEAN = 'doc,size,site\nr1,"1,5",côlon; rein\nr2,"2,5",lung; liver\n'
SEMICOLONS = 'doc;size;site\nr1;1,5;"côlon; rein"\nr2;2,5;"lung; liver"\n'


def read(tmp_path, content, key=""):
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return curated.read(tmp_path / "t.csv", "t.csv", key)[0]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        SEMICOLONS.encode("cp1252"),
        "sep=;\n" + SEMICOLONS,
        "doc\tsize\tsite\nr1\t1,5\tcôlon; rein\nr2\t2,5\tlung; liver".encode("utf-16"),
        CLEAN.replace("\n", ",,\n") + ",,,,\n,,,,\n",
        "Registry,,\nExported:,2024-01-31,\n" + CLEAN,
        "Registry, second quarter\n\n" + CLEAN,
        "Report,Findings,\n" + CLEAN,
        CLEAN.replace("r2", "doc,size,site\nr2"),
    ],
)
def test_every_way_to_save_a_table_gives_the_same_rows(tmp_path, content):
    grid = read(tmp_path, content)
    assert (grid.headings, grid.rows, grid.notes) == (HEADINGS, ROWS, [])


def test_empty_and_repeated_headings_lose_no_column(tmp_path):
    grid = read(tmp_path, ",doc,stage,stage,,\n0,r1,T1,T2,,late\n1,r2,T3,NULL,,\n")
    assert grid.headings == ["column 1", "doc", "stage", "stage (4)", "column 6"]
    assert grid.rows == [("0", "r1", "T1", "T2", "late"), ("1", "r2", "T3", "", "")]
    assert len(grid.notes) == 3


def test_a_workbook_gives_its_dates_and_zeros_and_joins_sheets_with_the_same_headings(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for number in (7, 8):
        sheet = book.create_sheet(f"Part {number}")
        sheet.append(["case", "seen"])
        sheet.append([number, datetime.date(2020, 3, number)])
        sheet["A2"].number_format = "0000"
    book.save(tmp_path / "t.xlsx")
    (grid,) = curated.read(tmp_path / "t.xlsx", "t.xlsx")
    assert grid.rows == [("0007", "2020-03-07"), ("0008", "2020-03-08")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("doc,site\n", "rows under it"),
        ("doc\nr1\n", "two headings"),
        ("doc,site\nr1,lung\nr2,lung,secret\n", "line 3 has more cells"),
        ('doc,site\nr1,lung\nr2,"secret\n', "line 3 opens a quote"),
        ("doc,site\n" + "r1,lung\n" * 11, "limit of 10 rows"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(limits, "MAX_CURATED_ROWS", 10)
    with pytest.raises(InvalidArgument, match=cause) as refusal:
        read(tmp_path, content)
    assert "secret" not in refusal.value.message


@pytest.mark.parametrize(
    ("keys", "found"),
    [
        (["a/x.pdf", "y.pdf", "Z", "a\\x"], [["a/x.pdf"], ["a/y.pdf"], ["z.txt"], ["a/x.pdf"]]),
        (["x", "w", ""], [["a/x.pdf", "b/x.pdf"], [], []]),
        (["42", "C:\\scans\\a\\y.pdf"], [["0042.pdf"], ["a/y.pdf"]]),
        (["0042", "42"], [["0042.pdf"], []]),
        (["042", "42"], [[], []]),
    ],
)
def test_a_key_finds_its_document_and_is_never_guessed(keys, found):
    ids = ["a/x.pdf", "b/x.pdf", "a/y.pdf", "z.txt", "0042.pdf"]
    matches = KeyIndex({id_: id_ for id_ in ids}, is_by_case=False).match(keys)
    assert [list(matches[key]) for key in keys] == found


@pytest.mark.parametrize(
    ("keys", "found"),
    [
        (["4 711", "47 11"], [["4711"], []]),
        (["\uff14\uff17\uff11\uff11", "1 234"], [["4711"], ["1 234"]]),
        (["4711", "4,711", "01234"], [["4711"], [], ["1 234", "1234"]]),
    ],
)
def test_a_number_finds_its_case_however_it_is_typed_and_joins_no_two(keys, found):
    matches = KeyIndex({id_: id_ for id_ in ("4711", "1 234", "1234")}, is_by_case=True).match(keys)
    assert [list(matches[key]) for key in keys] == found


@pytest.mark.parametrize(
    ("key", "its_document", "new_keys"),
    [
        ("a", "x/a.txt", {"y/b.PDF": "b", "b.dat": "b", "EX-10.2 Lease": "EX-10.2 Lease", "S24.A": "S24.A"}),
        ("a", "a", {"b.txt": "b", "H/24/7": "H/24/7", "1.2.840": "1.2.840"}),
        ("x/a", "x/a.txt", {"y/b.pdf": "y/b"}),
        ("a.txt", "x/a.txt", {"y/b.pdf": "b.pdf"}),
        ("a.txt", "a.txt", {"y/b.pdf": "y/b.pdf"}),
    ],
)
def test_a_new_document_gets_a_key_like_those_of_the_table(key, its_document, new_keys):
    assert {id_: key_of(kind_of(key, its_document), id_) for id_ in new_keys} == new_keys
