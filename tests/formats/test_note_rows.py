"""Epic and Cerner export a note as numbered rows."""

import random
import textwrap

import pytest

from snowsift.documents import formats
from snowsift.documents.containers.current import current
from snowsift.documents.containers.note_rows import NoteRows, Row, merged
from snowsift.documents.containers.unpacking import unpack as sources_of
from snowsift.v1.corpus_pb2 import DocumentDetails
from tests.office import separated, workbook

HEADER = ["NOTE_ID", "LINE", "NOTE_TEXT"]
PROSE = (
    "She was admitted overnight with abdominal pain, and has had no vomiting since. The ultrasound shows no "
    "evidence of cholecystitis or obstruction. We held the morning dose of 125 mg, and will repeat the test."
)
RTF = r"{\rtf1{\fonttbl{\f0 Arial;}}\pard\fs20 No caf\'e9 au lait spots.\par The skin is \b not\b0  broken.}"
HTML = '<div class="note"><p>No caf&eacute; au lait spots.</p><p>The skin is <b>not</b> broken.</p></div>'
MARKED_UP = "No café au lait spots.\n\nThe skin is not broken."


def table(rows):
    return separated([HEADER, *([7, number, text] for number, text in rows)])


def cut(text, width):
    return [text[at : at + width] for at in range(0, len(text), width)]


@pytest.fixture
def parsed(tmp_path):
    def parsed(content):
        """Returns the text of note 7, and what is not read of it."""
        (tmp_path / "a.csv").write_text(content, newline="")
        with next(each for each in sources_of(tmp_path / "a.csv") if each.document_id == "7").file() as path:
            document = formats.parse(path, formats.detect(path, path.name))
        return "\n\n".join(" ".join(each.text.split()) for each in document.blocks), document.pages[
            0
        ].unread_cause

    return parsed


def test_an_epic_export_needs_no_option(unpack):
    header = ["PAT_MRN_ID", "PAT_ID", "PAT_ENC_CSN_ID", "NOTE_ID", "LINE", "CONTACT_DATE", "NOTE_TEXT"]
    words = {"70": PROSE.split()[:12], "71": PROSE.split()[12:24]}
    rows = [
        ["M1", f"Z{note}", "900.0", note, number, "3/14/2025 12:00:00 AM", f"{word} "]
        for note in words
        for number, word in enumerate(words[note], 1)
    ]
    random.Random(0).shuffle(rows)
    read = unpack("a.csv", separated([header, ["---"] * 7, *rows, *rows[:5], [], ["(29 rows affected)"]]))
    assert (read.texts, read.faults) == ({note: " ".join(words[note]) for note in words}, {})
    kept = {"PAT_MRN_ID": "M1", "PAT_ID": "Z70", "PAT_ENC_CSN_ID": "900.0", "CONTACT_DATE": rows[0][5]}
    assert read.details["70"] == DocumentDetails(
        case_id="Z70", date="2025-03-14", metadata=kept | {"encounter": "900"}
    )


@pytest.mark.parametrize("trim", [str, str.rstrip], ids=["whole", "trimmed"])
@pytest.mark.parametrize(
    ("source", "text"), [(PROSE, PROSE), (RTF, MARKED_UP), (HTML, MARKED_UP)], ids=["text", "rtf", "html"]
)
def test_rows_of_any_fixed_width_give_the_note_back(parsed, source, text, trim):
    found = {width: parsed(table(enumerate(map(trim, cut(source, width)), 1))) for width in range(9, 32, 2)}
    assert {width: each for width, each in found.items() if each != (text, "")} == {}


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        (["The film shows no", "sign of a fracture."], "The film shows no sign of a fracture."),
        (["The film shows no", " sign of a fracture."], "The film shows no sign of a fracture."),
        (["The film shows no frac", "ture."], "The film shows no fracture."),
        (
            ["He had a", "febrile seizure, and is not", "able to walk."],
            "He had a febrile seizure, and is not able to walk.",
        ),
        (
            ["We saw him", "today with", "his sister", "and a son."],
            "We saw him today with his sister and a son.",
        ),
        (["LUNGS: clear", "HEART: enlarged"], "LUNGS: clear\nHEART: enlarged"),
        (["no fever        ", "some cough      "], "no fever\nsome cough"),
        (["Findings", "NULL", "no mass", "small cyst"], "Findings\n\nno mass\nsmall cyst"),
        (textwrap.wrap(PROSE, 45), textwrap.fill(PROSE, 45)),
        (textwrap.wrap(f"{PROSE} " * 4, 250), f"{PROSE} " * 3 + PROSE),
        (
            [r"{\rtf1 Clear.\pa", r"r There is no", r"mass.\par", "No cyst.}"],
            "Clear.\n\nThere is no mass.\n\nNo cyst.",
        ),
        (["Clear<b", "r>No mass &l", "t; 2 cm"], "Clear\nNo mass < 2 cm"),
        (["Clear\\.b", "r\\No mass"], "Clear\nNo mass"),
        ([f"0x{part.encode().hex()}" for part in cut(f"{RTF}ocf_blob", 60)], MARKED_UP),
    ],
)
def test_what_stands_between_two_rows(unpack, rows, text):
    assert unpack("a.csv", table(enumerate(rows, 1))).texts == {"7": text}


def test_a_note_can_go_on_in_the_next_sheet_and_count_from_zero(unpack):
    read = unpack("a.xlsx", workbook([HEADER, [7, 1, " of a fall."]], [HEADER, [7, 0, "No sign"]]))
    assert read.texts == {"7": "No sign of a fall."}


@pytest.mark.parametrize(
    ("content", "text", "lack"),
    [
        (table([(1, "There is no"), (3, "fever today.")]), "There is no\n\nfever today.", "row 2"),
        (table([(3, "Fever today.")]), "Fever today.", "rows 1 to 2"),
        (table([(1, r"{\rtf1{\b Clear."), (3, r"0a1b}}\par No mass.}")]), "Clear.\n\nNo mass.", "row 2"),
        (table([(2, r"ial;}}\pard\fs20 No mass.\par}")]), "No mass.", "row 1"),
        (table([(1, r"{\rtf1 Clear.\par There is no")]), "Clear.\n\nThere is no", "the last rows"),
        (table([(1, "<body><p>Clear.</p><p cl"), (3, "an>No mass.</p>")]), "Clear.\n\nNo mass.", "row 2"),
        (table([(1, "Clear.")]) + "8,1,Up.\n7,NULL,A mass.\n", "Clear.", "row 2"),
        (table([(1, "Clear.")]) + "7,2,Later, a mass.\n", "Clear.", "row 2"),
        (table([(1, "Clear.")]) + '7,2,"Later a ma', "Clear.", "row 2"),
        (table([(1, "There is no")]) + "mass today.\n8,1,Up.\n", "There is no", "the end of row 1"),
    ],
)
def test_a_note_with_a_gap_is_not_read_whole(parsed, content, text, lack):
    assert parsed(content) == (text, f"The export lacks {lack} of the note.")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[7, 1, "Private.", "A", 1], [7, 1, "Not private.", "A", 1]], "different texts as its row 1"),
        ([[7, 1, "Private.", "A", 1], [7, 2, "Private.", "B", 1]], "different cases"),
        ([[7, 1, "Private.", "A", "x"], [7, 2, "Private.", "A", "y"]], "several versions"),
    ],
)
def test_rows_that_contradict_each_other_are_never_mixed(unpack, rows, cause):
    read = unpack("a.csv", separated([[*HEADER, "PAT_ID", "NOTE_CSN_ID"], *rows, [8, 1, "Up.", "C", 1]]))
    assert read.texts == {"8": "Up."}
    assert {each.details.case_id for each in read.sources if each.fault} == {row[3] for row in rows}
    assert all(cause in each.message and "rivate" not in each.message for each in read.faults.values())


@pytest.mark.parametrize(
    ("heading", "old", "new"),
    [
        ("NOTE_CSN_ID", 99, 100),
        ("CONTACT_DATE_REAL", 66000, 66000.01),
        ("VALID_UNTIL_DT_TM", "04-MAR-25", "31-DEC-00"),
    ],
)
def test_only_the_latest_version_is_read(unpack, heading, old, new):
    rows = [[7, 1, "A mass.", old], [7, 1, "No mass.", new], [7, 2, "For biopsy.", old]]
    read = unpack("a.csv", separated([[*HEADER, heading], *rows]))
    assert read.texts == {"7": "No mass."} and "several versions of 1 note" in read.told[-1]


def test_a_note_without_rows_does_not_mark_the_one_before_it(parsed):
    assert parsed(table([(1, "Clear.")]) + "8,NULL,NULL\n") == ("Clear.", "")


def test_a_note_that_the_export_marks_as_deleted_is_left_out(unpack):
    rows = [[7, 1, "A mass.", 1, "Signed"], [7, 1, "A mass.", 2, "Deleted"], [8, 1, "Up.", 3, "Signed"]]
    read = unpack("a.csv", separated([[*HEADER, "NOTE_CSN_ID", "NOTE_STATUS_C_NAME"], *rows]))
    assert read.texts == {"8": "Up."} and "marks 1 note as deleted" in read.told[-1]
    earlier = unpack("b.csv", separated([HEADER, [7, 1, "A mass."]])).sources
    assert [each.document_id for each in current(earlier + read.sources)] == ["8"]
    assert unpack("a.csv", "text,RESULT_STATUS\nA mass.,In Error\nUp.,Auth\n").texts == {"a.csv/2": "Up."}


def test_the_narrative_and_the_impression_of_an_order_are_two_notes(unpack):
    both = "ORDER_PROC_ID|LINE|NARRATIVE|IMPRESSION\n5|2|small cyst|NULL\n5|1|no mass|Benign.\n6|1|Clear.|\n"
    assert unpack("a.csv", both).texts == {
        "5": "no mass\nsmall cyst",
        "5/impression": "Benign.",
        "6": "Clear.",
    }
    assert unpack("a.csv", "ORDER_PROC_ID,LINE,IMPRESSION\n5,1,Benign.\n").texts == {
        "5/impression": "Benign."
    }


@pytest.mark.parametrize(
    ("content", "options", "ids"),
    [
        ("id,line,text\n1,2,Up.\n2,1,Down.\n", {}, ["1", "2"]),
        ("note id,line,text\n1,PICC,Up.\n2,none,Down.\n", {}, ["1", "2"]),
        ("note id,seq,text\n1,8,Up.\n2,9,Down.\n", {}, ["1", "2"]),
        ("note id,line,text\n1,2,Up.\n2,3,Down.\n", {"line_column": "-"}, ["1", "2"]),
        ("order id,text\n1,Up.\n1,Down.\n", {}, ["a.csv/1", "a.csv/2"]),
    ],
)
def test_other_columns_of_lines_join_nothing(unpack, content, options, ids):
    read = unpack("a.csv", content, **options)
    assert list(read.texts) == ids and {each.name for each in read.sources} == {"note.txt"}


def test_numbered_rows_need_an_id(unpack):
    content = "Beleg,LINE,text\n1,1,No\n1,2,fever.\n2,1,Up.\n"
    assert "--id-column" in unpack("a.csv", content).refusal.message
    assert unpack("a.csv", content, id_column="beleg").texts == {"1": "No fever.", "2": "Up."}


def test_a_date_that_was_not_asked_for_loses_no_note(unpack):
    read = unpack("a.csv", "NOTE_ID,CONTACT_DATE,NOTE_TEXT\n7,3/4/2025,Up.\n")
    assert read.details["7"] == DocumentDetails(metadata={"CONTACT_DATE": "3/4/2025"})
    assert "could be 2025-03-04 or 2025-04-03" in read.told[-1]


def test_rows_from_separate_files_are_merged():
    def stored(rows, case="A", version="1"):
        return NoteRows(
            {number: Row(text) for number, text in rows.items()}, case, {"notecsnid": version}
        ).packed()

    first, second, both = stored({1: "No"}), stored({2: "fever."}), stored({1: "No", 2: "fever."})
    assert merged(first, second) == merged(second, first) == both
    assert merged(both, stored({1: "No "}, case="")) is both
    later = stored({1: "Fever."}, version="2")
    assert merged(both, later) == merged(later, both) == later
    assert merged(NoteRows({1: Row("N", is_whole=False)}, "A", {"notecsnid": "1"}).packed(), first) == first
    for other in (stored({1: "Some"}), stored({2: "fever."}, case="B"), b"No fever.", first[:-9]):
        assert merged(first, other) is None
