import random
import textwrap
from pathlib import Path

import pytest

from tests.ocr.printing import (
    STORY,
    STORY_SENTENCES,
    at,
    build,
    column,
    paragraphs,
    scanned,
    sentences,
    table,
    wrapped,
)

STAFF = ["Surgeons", "Miss R Okafor", "Mr T Lind", "Mr P Vance", "Bookings:", "Tel 555 0107"]
TICKS = [
    ["Finding", "Yes", "No"],
    ["Headache", "X", ""],
    ["Rash", "", "X"],
    ["Cough", "", ""],
    ["Falls", "", "X"],
]
TICKS_READ = ["Finding Yes No", "Headache | Yes: X", "Rash | No: X", "Cough | ☐ Yes ☐ No", "Falls | No: X"]
FORM = [
    ["Allergies:", "none that she knows of"],
    ["Diet:", "soft food with thick drinks"],
    ["Mobility:", "walks with a frame indoors"],
]


@pytest.mark.parametrize(("panel_left", "body_left"), [(40, 170), (470, 72)], ids=["left", "right"])
@pytest.mark.parametrize(("size", "pitch"), [(11, 14), (8, 10)], ids=["same print", "small print"])
def test_a_side_panel_cuts_no_sentence(
    tmp_path: Path, panel_left: int, body_left: int, size: int, pitch: int
) -> None:
    drawn = column(panel_left, 660, STAFF, size, pitch) + wrapped(body_left, 660, STORY, 60)
    random.Random(0).shuffle(drawn)
    assert paragraphs(build(drawn), tmp_path) == [STORY, " ".join(STAFF)]


def test_a_side_panel_cuts_no_sentence_that_goes_on_overleaf(tmp_path: Path) -> None:
    lines = textwrap.wrap(STORY, 45)
    pdf = build(column(470, 660, STAFF[:3]) + column(72, 660, lines[:-1]), column(72, 660, lines[-1:]))
    found = sentences(pdf, tmp_path)
    assert [found[0], found[-1]] == STORY_SENTENCES


def test_text_flows_around_a_boxed_note(tmp_path: Path) -> None:
    lines = [
        "The dressing was changed by the district nurse on the third day at home, and she found that",
        "the wound was dry and that there was no",
        "redness or swelling anywhere along the",
        "line of the stitches, so she did not ask",
        "the surgeon to see the patient again before the appointment that had been made for June.",
    ]
    note = ["Alert: she must not be", "given any penicillin."]
    drawn = [*column(72, 660, lines), "345 622 130 36 re S", *column(350, 646, note)]
    assert sentences(build(drawn), tmp_path) == [" ".join(lines), " ".join(note)]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (
            ["He was seen by the night team", "because he had not"],
            ["passed any water since the", "evening meal."],
        ),
        (["There was no sign of", "bleeding on the scan."], ["The family was told by", "Dr Marsh at noon."]),
        (
            ["Her pain is well controlled.", "She is eating and drinking."],
            ["We will stop the drip.", "She may go home."],
        ),
        (["- fever", "- night sweats", "- weight loss"], ["- nausea", "- poor sleep"]),
    ],
    ids=["one sentence", "a sentence each", "a sentence a line", "lists"],
)
def test_short_columns_are_read_down(tmp_path: Path, left: list[str], right: list[str]) -> None:
    drawn = column(330, 660, right) + column(72, 660, left)
    assert paragraphs(build(drawn), tmp_path) == [" ".join(left), " ".join(right)]


def test_a_sentence_runs_on_from_one_short_column_into_the_next(tmp_path: Path) -> None:
    left, right = (
        ["The surgeon saw no reason to keep", "her in hospital and"],
        ["asked us to send her home before", "supper."],
    )
    assert sentences(build(column(72, 660, left) + column(330, 660, right)), tmp_path) == [
        " ".join(left + right)
    ]


@pytest.mark.parametrize(
    "rows",
    [
        FORM,
        [["Drug", "Route"], ["aspirin", "oral"], ["heparin", "under the skin"], ["morphine", "into a vein"]],
        [
            ["Have you fallen in the last year?", "Yes, twice in the garden"],
            ["Do you take anything for pain?", "No, not since the spring"],
            ["Does anyone help you at home?", "My daughter comes most days"],
        ],
        [
            ["Aspirin 75 mg once daily", "Take one tablet every morning"],
            ["Warfarin 3 mg at night", "as the clinic tells you"],
            ["Digoxin 125 mcg once daily", "Stop until the next review."],
        ],
    ],
    ids=["labels", "lower case", "questions", "long cells"],
)
def test_rows_stay_rows(tmp_path: Path, rows: list[list[str]]) -> None:
    assert paragraphs(build(table([72, 300], rows, pitch=14)), tmp_path) == [" ".join(row) for row in rows]


@pytest.mark.parametrize("drop", [0, 7], ids=["at the top", "in the middle"])
def test_a_wrapped_cell_is_read_whole_in_its_row(tmp_path: Path, drop: int) -> None:
    drawn = [
        *table(
            [72, 170, 420], [["Warfarin", "", "Surgeon"], ["Insulin", "", "Ward"]], y=660 - drop, pitch=34
        ),
        *column(170, 660, ["Stop it five days before and do not", "restart until the clinic says so."]),
        *column(170, 626, ["Give half of the usual dose on the", "morning of the operation"]),
    ]
    assert paragraphs(build(drawn), tmp_path) == [
        "Warfarin Stop it five days before and do not restart until the clinic says so. Surgeon",
        "Insulin Give half of the usual dose on the morning of the operation Ward",
    ]


def test_double_spaces_make_no_columns(tmp_path: Path) -> None:
    lines = ["He came at noon.  There was no", "pain in the arm.  He had not", "fallen."]
    drawn = [at(72, 660 - 14 * number, line, font="C") for number, line in enumerate(lines)]
    assert paragraphs(build(drawn), tmp_path) == [" ".join(" ".join(lines).split())]


def test_a_tick_is_read_with_its_heading(tmp_path: Path) -> None:
    assert paragraphs(build(table([72, 300, 330], TICKS)), tmp_path) == TICKS_READ


def test_ticks_of_any_kind_among_other_cells(tmp_path: Path) -> None:
    rows = [
        ["Drug", "Stop", "Carry on", "Why"],
        ["Warfarin", "", "", "Bleeding"],
        *[[drug, "", "", ""] for drug in "AB"],
    ]
    drawn = [*table([72, 200, 270, 380], rows), at(210, 642, "4", font="Z"), at(285, 624, "\xfc", font="W")]
    drawn.append("206 610 m 209 606 l 216 615 l S")
    assert paragraphs(build(drawn), tmp_path)[1:] == [
        "Warfarin | Stop: \u2714 | Bleeding",
        "A | Carry on: \u2713",
        "B | Stop: \u2713",
    ]


def test_ticks_without_headings_still_differ(tmp_path: Path) -> None:
    found = paragraphs(build(table([72, 300, 360], TICKS[1:])), tmp_path)
    assert found == ["Headache | X", "Rash | | X", "Cough", "Falls | | X"]


def test_an_x_among_values_is_no_tick(tmp_path: Path) -> None:
    rows = [["Gene", "Chromosome", "Cases"], ["DMD", "X", "12"], ["CFTR", "7", "40"]]
    assert paragraphs(build(table([72, 200, 330], rows)), tmp_path) == [" ".join(row) for row in rows]


def test_drawn_check_boxes_are_read(tmp_path: Path) -> None:
    drawn = [
        at(72, 660, "Smoker:"),
        at(145, 660, "Yes"),
        at(205, 660, "No"),
        "130 659 10 10 re S 190 659 10 10 re S",
    ]
    drawn.append("190 659 m 200 669 l S 190 669 m 200 659 l S")
    assert paragraphs(build(drawn), tmp_path) == ["Smoker: \u2610 Yes \u2612 No"]


def test_a_scan_keeps_its_panel_apart_and_its_rows_whole(tmp_path: Path) -> None:
    drawn = column(60, 720, STAFF[:4]) + wrapped(170, 720, STORY, 60)
    drawn += [at(60, 630, "The nurse asked about these things on the morning after the operation.")]
    drawn += table([60, 300, 380], TICKS, y=600) + table([60, 300], FORM, y=480)
    found = paragraphs(scanned(build(drawn), tmp_path), tmp_path)
    assert found[0] == STORY
    assert found[2:10] == TICKS_READ + [" ".join(row) for row in FORM]
    assert " ".join(found[10:]) == " ".join(STAFF[:4])


@pytest.mark.parametrize(
    "lines",
    [
        [
            "MOOD:  She  has  no  thoughts of  harm.  Denies",
            "any    voices   or    visions   at   all   now.",
        ],
        ["Chest:  Clear,  soft,  and  not  tender.  Normal", "breath sounds."],
    ],
)
def test_the_spaces_of_justified_lines_make_no_columns(tmp_path: Path, lines: list[str]) -> None:
    drawn = [at(72, 660 - 13 * number, line, font="C") for number, line in enumerate(lines)]
    assert paragraphs(build(drawn), tmp_path) == [" ".join(" ".join(lines).split())]


def test_short_columns_of_few_words_are_read_down(tmp_path: Path) -> None:
    left, right = ["A nurse changed", "the dressing early"], ["No fresh blood", "was on it"]
    found = paragraphs(build(column(72, 660, left) + column(300, 660, right)), tmp_path)
    assert " ".join(found) == " ".join(left + right)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (
            [["Atenolol 25 MG", "Oral Tablet"], ["Twice Daily Or", "As Needed"], ["Held"]],
            ["Atenolol 25 MG Oral Tablet Twice Daily Or As Needed Held"],
        ),
        (
            [["Serum Sodium", "Serum Urea"], ["128", "7.1"], ["Low"]],
            ["Serum Sodium 128 Low", "Serum Urea 7.1"],
        ),
    ],
    ids=["wrapped cells", "rows without rules"],
)
def test_a_grid_holds_a_cell_together(tmp_path: Path, columns: list[list[str]], expected: list[str]) -> None:
    drawn = [f"{70 + 100 * n} 640 m {70 + 100 * n} 675 l S" for n in range(4)]
    drawn += [f"70 {y} m 370 {y} l S" for y in (640, 675)]
    drawn += [each for n, lines in enumerate(columns) for each in column(73 + 100 * n, 660, lines)]
    assert paragraphs(build(drawn), tmp_path) == expected


def test_a_table_in_a_narrow_top_margin_keeps_each_question_with_its_answer(tmp_path: Path) -> None:
    rows = [["Question", "Yes", "No"], ["Has he fasted?", "X", ""], ["Any loose teeth?", "", "X"]]
    found = sentences(build(table([40, 250, 320], rows, y=775) + wrapped(40, 680, STORY, 80)), tmp_path)
    assert found[-4:] == ["Has he fasted? | Yes: X", "Any loose teeth? | No: X", *STORY_SENTENCES]
