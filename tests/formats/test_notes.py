import datetime
import gzip
import json
import resource

import pytest

from snowsift.documents.containers.unpacking import Unpacker
from snowsift.errors import InvalidArgument
from snowsift.v1.corpus_pb2 import DocumentDetails
from tests.office import old_workbook, separated, workbook

TEXTS = {"N1": 'Müller\u2019s wound, "clean"; dry.\n\nHe left.', "N2": "- No fever."}
DETAILS = {
    "N1": DocumentDetails(case_id="007", type="nursing", date="2026-03-25", metadata={"Ward": "3"}),
    "N2": DocumentDetails(case_id="8"),
}
HEADER = ["Note ID", "case", "Type", "date", "Note_Text", "Ward"]
ROWS = [["N1", "007", "nursing", "2026-03-25", TEXTS["N1"], 3], ["N2", 8, None, None, TEXTS["N2"], None]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
CSV = separated([HEADER, *ROWS])
DATED = [[*ROWS[0][:3], datetime.date(2026, 3, 25), TEXTS["N1"].replace("\n", "_x000D_\n"), 3], ROWS[1]]
PAGE = "\n".join(
    "<tr>" + "".join(f"<td>{cell or '&nbsp;'}</td>".replace("\n", "<br>") for cell in row)
    for row in [HEADER, *ROWS]
)
SAVED = {
    "plain.csv": CSV,
    "excel.csv": ("sep=;\r\n" + separated([["Notes"], [], HEADER, *ROWS, [""] * 6], ";")).encode("utf-8-sig"),
    "ansi.csv": CSV.encode("cp1252"),
    "old.xls": old_workbook([["About"]], [["Notes"], [], HEADER, [*DATED[0][:4], *ROWS[0][4:]], DATED[1]]),
    "old.csv.gz": gzip.compress(old_workbook([HEADER, *ROWS])),
    "tabs.xls": separated([HEADER, *ROWS], "\t").encode("cp1252"),
    "page.xls": f"<h1>Notes</h1>\n<table border=1>{PAGE}</table>".encode("cp1252"),
    "nulls.csv": CSV.replace("8,,,", "8.0,NULL,\\N,"),
    "unicode.tsv": separated([HEADER, *ROWS], "\t").encode("utf-16"),
    "joined.csv": separated([HEADER, ROWS[0], HEADER, ROWS[1]]).rstrip(),
    "american.csv": CSV.replace("2026-03-25", "3/25/2026 2:05 PM"),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "book.xlsx": workbook([["About"]], [["Notes"], [], HEADER, DATED[0]], [HEADER, DATED[1]]),
    "book.csv": workbook([HEADER, *DATED]),
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
    "array.json": json.dumps(RECORDS, indent=2, ensure_ascii=False),
}


@pytest.mark.parametrize("name", SAVED)
def test_notes_read_the_same_however_they_were_saved(unpack, name):
    read = unpack(name, SAVED[name])
    assert (read.texts, read.details, read.faults) == (TEXTS, DETAILS, {})


def test_an_encoding_can_be_named(unpack):
    assert unpack("a.csv", "text\n Жалоб нет.".encode("cp1251"), encoding="cp1251").texts == {
        "a.csv/1": "Жалоб нет."
    }
    with pytest.raises(InvalidArgument, match="no encoding 'ansi'"):
        unpack("a.csv", CSV, encoding="ansi")


def test_columns_can_be_named_and_rows_numbered(unpack):
    table = "id,MRN,seen,Befund,notes\n1,17,01/02/2026,Clean.,none\n1,17,,Dry.,\n"
    named = {"text_column": "befund", "case_column": "mrn", "date_column": "seen", "date_format": "%d/%m/%Y"}
    assert "line 2. Name a column of unique ids" in unpack("a.csv", table, **named).faults["line 3"].message
    read = unpack("a.csv", table, id_column="-", **named)
    assert read.texts == {"a.csv/1": "Clean.", "a.csv/2": "Dry."}
    assert read.details["a.csv/1"] == DocumentDetails(
        case_id="17", date="2026-02-01", metadata={"id": "1", "notes": "none"}
    )
    assert read.told == [
        "a.csv: A note a row, with its text from 'Befund', case from 'MRN', date from 'seen'."
    ]


def test_a_cell_may_hold_rtf_or_html(unpack):
    table = separated([["text"], [r"{\rtf1 Caf\'e9 \b one.}"], ["<p>Caf&eacute; two.</p>"], ["<5 mg of b."]])
    assert list(unpack("a.csv", table).texts.values()) == ["Café one.", "Café two.", "<5 mg of b."]


@pytest.mark.parametrize(
    ("name", "row", "cause"),
    [
        ("a.csv", '2,"He said "no" twice.,', "opens a quote"),
        ("a.csv", '2,"Never closed.,', "opens a quote"),
        ("a.csv", "2,Clean, and dry.,2026-03-25", "more cells than the header"),
        pytest.param("a.csv", "2,Two." + "," * 20_000, "limit of 16,384 cells", id="wide"),
        ("a.csv", "2,,", "has no text"),
        ("a.csv", "2,Clean.,unknown", "The date 'unknown' cannot be read"),
        ("a.csv", "2,Clean.,46356", "count of days"),
        ("a.jsonl", '{"id": 2, "text": "Cut', "not a whole JSON object"),
        ("a.jsonl", '{"id": 2, "text": "\\ud83d"}', "half of a surrogate pair"),
    ],
)
def test_a_bad_row_loses_no_other(unpack, name, row, cause):
    if name == "a.csv":
        lines = ["id,text,date", "1,One.,2026-03-25", row, "3,Three.,"]
    else:
        lines = ["", '{"id": 1, "text": "One."}', row, '{"id": 3, "text": "Three."}']
    read = unpack(name, "\n".join(lines))
    assert read.texts == {"1": "One.", "3": "Three."}
    assert list(read.faults) == ["line 3"] and cause in read.faults["line 3"].message


@pytest.mark.parametrize("last", ['2,"There is no', "2,There is no"])
def test_a_cut_off_last_row_is_not_taken_for_a_note(unpack, last):
    read = unpack("a.csv", f"id,text,ward\n1,One.,3\n{last}")
    assert read.texts == {"1": "One."} and "may be truncated" in read.faults["line 3"].message


@pytest.mark.parametrize(
    ("name", "table", "cause"),
    [
        ("a.csv", "id,Befund\n1,Private.\n", "no column `text`.*It has: id, Befund"),
        ("a.csv", "note,body\nPrivate.,Private.\n", "'note' and 'body' could be the text"),
        ("a.csv", "text,date\nPrivate.,01/02/2026\n", "Line 2: .* could be 2026-01-02 or 2026-02-01"),
        ("a.csv", "text,date\nPrivate.,3/25/26\nPrivate.,3/26/26\n", "Line 2: .*give a date format"),
        ("a.csv", "1,Private.\n2,Private.\n", "no column `text`"),
        ("a.json", json.dumps({"notes": [{"text": "Private."}]}, indent=1), "neither JSON Lines"),
        ("a.json", '[\n{"text": "Private."},\n]', "damaged at line [23]"),
    ],
)
def test_what_concerns_the_whole_table_is_said_once_and_quotes_no_note(unpack, name, table, cause):
    with pytest.raises(InvalidArgument, match=cause) as caught:
        raise unpack(name, table).refusal
    assert "Private" not in caught.value.message


def test_a_note_that_fills_an_excel_cell_gets_a_warning(unpack):
    read = unpack("a.xlsx", workbook([["text"], ["a" * 32_767]]))
    assert len(read.texts) == 1 and "may have been cut" in read.told[-1]


def test_a_note_that_the_disk_has_no_room_for_is_refused_and_not_cut_short(tmp_path):
    table, text = tmp_path / "a.csv", "No fever. " * 600_000 + "No fall."
    table.write_text(f"text\n{text}\n")
    unpacker, usual = Unpacker(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(text) * 3 // 2, usual[1]))
    try:
        (first,), (second,) = (unpacker.sources(table, name) for name in ("first", "second"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert second.fault and second.fault.reason == "FILE_NOT_OPENED"
    for source in (first, *unpacker.sources(table, "third")):
        with source.file() as file:
            assert file.read_text("utf-8-sig") == text


def test_a_cell_with_attributes_and_comments_is_a_web_page(unpack):
    text = """<div class="a b" id=x><!-- c --><input type='checkbox' checked/>K < 5<br>today</div>"""
    assert list(unpack("a.csv", separated([["text"], [text]])).texts.values()) == ["☒ K < 5\ntoday"]
