"""What a cell means, after databases, spreadsheets and interface engines have had their way with it."""

import base64
import datetime
import zlib

import pytest

from snowsift.documents.tabular.cells import identifier
from snowsift.documents.tabular.dates import DateReader
from tests.office import old_workbook, separated, workbook

PACKED = zlib.compress(rb"{\rtf1 Private words of the chart, which go on for a while, and then end.}")


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("Calm<BR/>Ate half<br />Na &gt; 150 &amp; rising", "Calm\nAte half\nNa > 150 & rising"),
        ("<b>Labs</b> K <lower limit. Patient fell.", "Labs K <lower limit. Patient fell."),
        (
            "Plan:\nhold <i>all</i> doses\nif P<60 or a<b and c>d",
            "Plan:\nhold all doses\nif P<60 or a<b and c>d",
        ),
        (
            "Seen.<p>Signed <name>, <title>.</p><p>Copy sent.",
            "Seen.\n\nSigned <name>, <title>.\n\nCopy sent.",
        ),
        ("Up<br>\nand about <!-- to check", "Up\nand about <!-- to check"),
        ("<div>Wrapped\nsource<o:p></o:p></div>", "Wrapped source"),
        ("Hb &lt; 8, seen&noted; I&D done", "Hb < 8, seen&noted; I&D done"),
        (r"Clear\.br\No mass\.sp 1\\H\Plan\N\: I\T\D", "Clear\nNo mass\n\nPlan: I&D"),
        (r"Clear\X0D\\X0A\No mass\X0A\Caf\XE9\ ", "Clear\nNo mass\nCafé"),
        (r"{\E\rtf1\E\ansi Clear.\E\par No mass.}", "Clear.\n\nNo mass."),
        (r"Clear.\r\nNo mass\nStable", "Clear.\nNo mass\nStable"),
        ("Clear_x000D_\nNo mass_x000d__x000a_Stable", "Clear\nNo mass\nStable"),
        ("Discharged.ocf_blob", "Discharged."),
        *(
            (same, same)
            for same in (
                "K <lower limit, Na >upper limit",
                "<p 0.05 and the patient fell. Dose > 5 mg.",
                "Mail <kim@example.org> or see <a note>",
                r"Saved as H:\T\scan, pos\neg",
                r"Saved in C:\notes\new",
                r"Result pos\neg",
                "Null cell adenoma",
            )
        ),
    ],
)
def test_the_text_of_a_cell(unpack, cell, text):
    assert list(unpack("a.csv", separated([["text"], [cell]])).texts.values()) == [text]


@pytest.mark.parametrize(
    "cell",
    [
        PACKED.decode("latin-1").replace("\0", ""),
        f"0x{PACKED.hex()}",
        base64.b64encode(PACKED).decode(),
        "(BLOB)",
    ],
    ids=["raw", "hexadecimal", "base64", "placeholder"],
)
@pytest.mark.parametrize("numbered", [False, True])
def test_a_compressed_blob_is_never_prose(unpack, cell, numbered):
    rows = [["BLOB_SEQ_NUM", "EVENT_ID", "BLOB_CONTENTS"], [1, "5.00", cell], [1, "6.00", "Awake."]]
    read = unpack("a.csv", separated([row[not numbered :] for row in rows]))
    assert read.texts == {"6": "Awake."} and "compressed or binary" in read.faults["line 2"].message


@pytest.mark.parametrize("separator", "\t|")
def test_quote_marks_are_text_in_a_table_without_quoting(unpack, separator):
    texts = ['"It burns," he says.', '"Never closed', "Asleep.", 'Wound 2"', '"Ow" and "ow"', '"Last']
    lines = [f"N{at}{separator}{text}\n" for at, text in enumerate(texts)]
    read = unpack("a.tsv", f"id{separator}text\n" + "".join(lines))
    assert (list(read.texts.values()), read.faults) == (texts, {})


def test_a_quoted_note_keeps_its_tabs_and_lines(unpack):
    rows = [
        ["id", "ward", "text"],
        [1, 3, "Labs:\nNa\t140\tmmol\nK\t4\tmmol"],
        [2, 3, 'Said "no".\nLeft\tat 9'],
    ]
    table = separated(rows, "\t")
    assert unpack("a.tsv", table).texts == {"1": "Labs:\nNa 140 mmol\nK 4 mmol", "2": 'Said "no".\nLeft at 9'}
    assert "truncated" in unpack("a.tsv", table[:-8]).faults["line 5"].message


def test_ids_and_cases_as_programs_write_them(unpack):
    cases = {"902.0": "902", "81234.00": "81234", "nan": "", "\\N": "", "1.20034E5": "120034"}
    cases |= {same: same for same in ("007", "12.5", "1.10", "12.000", "3E12")}
    read = unpack(
        "a.csv",
        separated([["id", "MRN", "text"], *([f"{at}.0", case, "Up."] for at, case in enumerate(cases))]),
    )
    assert {key: each.case_id for key, each in read.details.items()} == dict(
        zip("0123456789", cases.values(), strict=True)
    )


@pytest.mark.parametrize("row", [["8.00123E+11", 1], [2, "8,00123E+11"], [2, 80012345678901200], [2, 8.1e22]])
def test_a_rounded_id_or_case_is_refused(unpack, row):
    read = unpack("a.xlsx", workbook([["id", "case", "text"], [*row, "Up."], [3, 800123456789, "Down."]]))
    assert "was rounded by a spreadsheet" in read.faults["line 2"].message
    assert [each.case_id for each in read.details.values()] == ["800123456789"]


@pytest.mark.parametrize(("name", "write"), [("a.xlsx", workbook), ("a.xls", old_workbook)])
def test_a_cell_is_read_as_the_workbook_shows_it(unpack, name, write):
    march = datetime.date(2024, 3, 1)
    rows = [
        [(512, "00000000"), (march, "mmm-yy")],
        [(1234567, r"000\-00\-0000"), (march, "d mmmm yyyy")],
        [(42, '"MR"0000'), 2019],
        [(1234567, "00000"), datetime.datetime.fromisoformat("2024-03-09 14:30")],
        [(4711, "#,##0.00"), None],
    ]
    read = unpack(name, write([["case", "date", "text"], *([*row, "Up."] for row in rows)]))
    assert [(each.case_id, each.date) for each in read.details.values()] == [
        ("00000512", "2024-03"),
        ("001-23-4567", "2024-03-01"),
        ("MR0042", "2019"),
        ("1234567", "2024-03-09"),
        ("4711", ""),
    ]


def test_a_cell_of_a_web_page_can_span_others(unpack):
    page = "<table><tr><td colspan=3>Ward 3<tr><th>case<th>id<th>text"
    page += "<tr><td rowspan=2>7<td>a<td>Up.<tr><td>b<td>Down."
    assert unpack("a.xls", f"{page}</table>").texts == {"a": "Up.", "b": "Down."}


@pytest.mark.parametrize(
    ("cells", "dates"),
    [
        ("03/04/2025;NULL;3/17/2025 9:05 AM", "2025-03-04;;2025-03-17"),
        ("03/04/2025;17/03/2025", "2025-04-03;2025-03-17"),
        ("2019;2019.0;2019-07;July 2019;7/2019", "2019;2019;2019-07;2019-07;2019-07"),
        (
            "04MAR2025:10:22:31;04-MAR-2025 10:22;202503041022;Mar 4 2025 10:22AM",
            ";".join(["2025-03-04"] * 4),
        ),
    ],
)
def test_the_dates_of_a_column(unpack, cells, dates):
    read = unpack("a.csv", separated([["date", "text"], *([cell, "Up."] for cell in cells.split(";"))]))
    assert ";".join(each.date for each in read.details.values()) == dates


def test_dates_in_both_orders_settle_nothing(unpack):
    table = "date,text\n17/03/2025,Up.\n03/17/2025,Up.\n03/04/2025,Up.\n"
    assert unpack("a.csv", table).refusal.reason == "DATE_AMBIGUOUS"


def test_a_format_without_a_day_invents_none(unpack):
    assert unpack("a.csv", "date,text\n07.19,Up.\n", date_format="%m.%y").details["a.csv/1"].date == "2019-07"


def test_a_zero_date_is_none_and_a_formula_of_text_is_that_text():
    assert (DateReader().read("0000-00-00 00:00:00"), identifier('="00123"', "case")) == ("", "00123")
