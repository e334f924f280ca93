"""How a PDF's print is read when it is raised, struck out or hidden."""

from pathlib import Path

import pytest
from pikepdf import Dictionary, Name

from tests.ocr.printing import STORY, annotate, at, build, column, paragraphs, scanned, wrapped

# Each letter of this Courier is six points wide.
ORDER = at(72, 660, "Give 5025 mg and do not repeat it.", 10, "C")


def scripted(before: str, script: str, after: str, size: float = 7, rise: float = 4, y: float = 660) -> str:
    moved = f"/F {size} Tf {rise} Ts ({script}) Tj 0 Ts"
    return f"BT /F 11 Tf 72 {y} Td ({before}) Tj {moved} /F 11 Tf ({after}) Tj ET"


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        (scripted("It grew 10", "4", " colonies."), "It grew 10⁴ colonies."),
        (scripted("Platelets 90 x 10", "9", "/L", size=11), "Platelets 90 x 10⁹/L"),
        (scripted("Chance 10", "-12", ".", size=6, rise=6), "Chance 10⁻¹²."),
        (scripted("1.7 m", "2", ""), "1.7 m²"),
        (scripted("m", "2", " underlined") + " 81.5 662.8 4 0.4 re f", "m² underlined"),
        (scripted("Sodium 131", "2", " today"), "Sodium 131² today"),
        (scripted("On the 5", "th", " day"), "On the 5th day"),
        (scripted("Her HbA", "1c", " fell", rise=-2), "Her HbA1c fell"),
        (scripted("Mostly H", "2", "O", rise=-3), "Mostly H2O"),
        (scripted("Age: ", "45", "", size=9, rise=3), "Age: 45"),
        (f"{at(84, 664, '6', 7, 'C')} {at(72, 640, 'next')} {at(72, 660, '10', 10, 'C')}", "10⁶ next"),
        (f"{at(72, 660, '25', 10, 'C')} {at(90, 660, 'm', 10, 'S')} {at(96, 660, 'g', 10, 'C')}", "25 \xb5g"),
    ],
)
def test_raised_and_lowered_print(tmp_path: Path, drawn: str, expected: str) -> None:
    assert " ".join(paragraphs(build([drawn]), tmp_path)) == expected


def test_a_symbol_font_keeps_its_signs_whatever_its_character_map_says(tmp_path: Path) -> None:
    pdf = build([at(72, 660, "25", 10, "C"), at(90, 660, "m", 10, "S"), at(96, 660, "g", 10, "C")])
    font = pdf.pages[0].Resources.Font.S
    font.ToUnicode = pdf.make_stream(b"1 beginbfchar <6D> <F06D> endbfchar")
    assert paragraphs(pdf, tmp_path) == ["25 \u03bcg"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("102 662.5 12 0.6 re f", "Give 25 mg and do not repeat it."),
        ("192 663 m 210 663 l 102 663 m 114 663 l S", "Give 25 mg and do repeat it."),
        ("q 2 0 0 2 0 0 cm 0.3 w 76 331.5 m 138 331.5 l S Q", "Give 5025 mg"),
        ("70 662 210 0.5 re f 70 664 210 0.5 re f", ""),
    ],
    ids=["part of a word", "two in one path", "scaled", "double"],
)
def test_struck_text_is_not_read(tmp_path: Path, line: str, expected: str) -> None:
    assert " ".join(paragraphs(build([ORDER, line]), tmp_path)) == expected


@pytest.mark.parametrize(
    "line",
    ["72 658.5 204 0.6 re f", "40 663 m 560 663 l S", "70 656 210 14 re S", "72 669 m 276 669 l S"],
    ids=["underline", "rule", "frame", "overline"],
)
def test_other_lines_remove_nothing(tmp_path: Path, line: str) -> None:
    assert paragraphs(build([ORDER, line]), tmp_path) == ["Give 5025 mg and do not repeat it."]


def test_a_strike_out_annotation_removes_its_text_even_if_its_note_quotes_that(tmp_path: Path) -> None:
    pdf = build([ORDER])
    quad = [102, 668, 114, 668, 102, 657, 114, 657]
    annotate(pdf, "StrikeOut", [102, 657, 114, 668], QuadPoints=quad, Contents="50")
    annotate(pdf, "StrikeOut", [174, 657, 210, 668])
    annotate(pdf, "Caret", [207, 656, 213, 662], Contents="never")
    assert paragraphs(pdf, tmp_path) == ["Give 25 mg and never repeat it."]


@pytest.mark.parametrize(
    "hidden",
    [
        f"1 g {at(72, 640, 'Not seen')} 0 g",
        f"q 3 Tr {at(72, 640, 'Not seen')} Q",
        f"{at(72, 640, 'Not seen')} 1 g 70 636 90 14 re f 0 g",
        f"70 636 90 14 re f {at(72, 640, 'Not seen')}",
        f"/OC /Off BDC {at(72, 660, 'Not seen')} EMC",
        "/Layer Do",
        f"q 300 300 20 20 re W n {at(72, 640, 'Not seen')} Q",
        at(72, 760, "Not seen"),
    ],
    ids=["white", "invisible", "covered", "black on black", "layer", "form's layer", "clipped", "cropped"],
)
def test_text_that_no_reader_sees_is_not_read(tmp_path: Path, hidden: str) -> None:
    shown = ["/OC /On BDC", at(72, 660, "Seen."), "EMC 70 596 90 14 re f 1 g", at(72, 600, "White on black.")]
    pdf = build([hidden, *shown])
    on, off = (pdf.make_indirect(Dictionary(Type=Name.OCG, Name=name)) for name in ("Final", "Draft"))
    pdf.Root.OCProperties = Dictionary(OCGs=[on, off], D=Dictionary(OFF=[off]))
    page = pdf.pages[0]
    page.CropBox = [0, 0, 612, 740]
    form = pdf.make_stream(at(72, 640, "Not seen").encode(), Subtype=Name.Form, BBox=[0, 0, 612, 792], OC=off)
    page.Resources.Properties, page.Resources.XObject = Dictionary(On=on, Off=off), Dictionary(Layer=form)
    assert paragraphs(pdf, tmp_path) == ["Seen.", "White on black."]


def test_a_printed_field_that_overflows_is_read_whole(tmp_path: Path) -> None:
    value = ["She fell at night.", "The bell was out of reach.", "Nobody came until six."]
    drawn = ["q 72 642 300 30 re W n", *column(74, 660, value), "Q", at(72, 628, "Sign below this line.")]
    assert " ".join(paragraphs(build(drawn), tmp_path)) == " ".join([*value, "Sign below this line."])


def test_the_invisible_layer_of_a_scan_is_read(tmp_path: Path) -> None:
    pdf = scanned(build([]), tmp_path)
    page = pdf.pages[0]
    page.Resources.Font = Dictionary(F=Dictionary(Subtype=Name.Type1, BaseFont=Name.Helvetica))
    page.contents_add("\n".join(["3 Tr", *wrapped(72, 660, " ".join([STORY] * 3), 80)]).encode())
    assert paragraphs(pdf, tmp_path) == [" ".join([STORY] * 3)]


def test_a_scan_keeps_its_powers_and_loses_its_struck_words(tmp_path: Path) -> None:
    drawn = [*wrapped(72, 700, STORY, 80), scripted("The urine grew 10", "5", " colonies overnight.", y=630)]
    drawn += [at(72, 600, "She is not allergic to latex."), "105 602.7 16 0.7 re f"]
    drawn += [at(72, 570, "Underlined words stay."), "72 568 110 0.7 re f"]
    assert " ".join(paragraphs(scanned(build(drawn), tmp_path), tmp_path)) == (
        f"{STORY} The urine grew 10⁵ colonies overnight. She is allergic to latex. Underlined words stay."
    )
