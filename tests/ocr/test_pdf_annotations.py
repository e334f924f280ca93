import io
import textwrap
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any

import pikepdf
import pytest
from pikepdf import Dictionary, Name

from snowsift.errors import UnreadableFile
from snowsift.ocr.pdf.pdf_document import PdfDocument
from tests.ocr.printing import (
    STORY,
    STORY_SENTENCES,
    annotate,
    at,
    build,
    column,
    paragraphs,
    read,
    scanned,
    sentences,
    table,
    wrapped,
)

BOX = [170, 656, 400, 672]
REMARK = "The dose was never checked."


def text_field(pdf: pikepdf.Pdf, rect: list[int], value: Any, **entries: Any) -> Any:
    return annotate(pdf, "Widget", rect, FT=Name.Tx, V=value, **entries)


def appearance(pdf: pikepdf.Pdf, text: str) -> Dictionary:
    resources = pdf.pages[0].Resources
    content = at(2, 4, text).encode()
    return Dictionary(
        N=pdf.make_stream(content, Subtype=Name.Form, BBox=[0, 0, 230, 16], Resources=resources)
    )


def check_box(pdf: pikepdf.Pdf, x: int, y: int, state: str, **entries: Any) -> None:
    states = Dictionary({f"/{state}": pdf.make_stream(b""), "/Off": pdf.make_stream(b"")})
    annotate(pdf, "Widget", [x, y - 1, x + 10, y + 9], FT=Name.Btn, AP=Dictionary(N=states), **entries)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({"FT": Name.Tx, "V": "sore left knee, 5 \u03bcg"}, "Answer: sore left knee, 5 \u03bcg"),
        ({"FT": Name.Tx, "V": "0048812", "Ff": 1 << 24, "MaxLen": 7}, "Answer: 0048812"),
        ({"Parent": Dictionary(FT=Name.Tx, Parent=Dictionary(V="from above"))}, "Answer: from above"),
        ({"FT": Name.Tx, "RV": "<body><p>in <b>bold</b> &amp; red</p></body>"}, "Answer: in bold & red"),
        ({"FT": Name.Ch, "V": "2", "Opt": [["1", "Mild"], ["2", "Severe"]]}, "Answer: Severe"),
        ({"FT": Name.Ch, "V": ["Nuts", "Eggs"], "Opt": ["Nuts", "Milk", "Eggs"]}, "Answer: Nuts; Eggs"),
        ({"FT": Name.Ch, "V": "Select an injury", "Opt": ["Select an injury", "Burn"]}, "Answer:"),
        ({"FT": Name.Tx, "V": "unseen", "F": 2}, "Answer:"),
        ({"FT": Name.Tx, "V": "unseen", "F": 32}, "Answer:"),
        ({"FT": Name.Tx, "V": "secret", "Ff": 1 << 13}, "Answer:"),
    ],
    ids=["text", "comb", "inherited", "rich", "choice", "list", "prompt", "hidden", "for print", "password"],
)
def test_a_field_is_read_beside_its_label(tmp_path: Path, entries: dict[str, Any], expected: str) -> None:
    pdf = build([at(72, 660, "Answer:")])
    annotate(pdf, "Widget", BOX, **entries)
    assert paragraphs(pdf, tmp_path) == [expected]


def test_a_field_is_read_once_and_whole(tmp_path: Path) -> None:
    pdf = build([at(72, 660, "Events: " + "_" * 50), at(72, 640, "Ward:"), at(172, 640, "Four")])
    text_field(pdf, BOX, "He fell.\rNobody saw it.\r\nHe was not hurt.", AP=appearance(pdf, "He fell."))
    text_field(pdf, [170, 636, 400, 652], "Four")
    [page] = read(pdf, tmp_path)
    lines = [line for paragraph in page.paragraphs for line in paragraph.lines]
    assert [line.text for line in lines] == [
        "Events: He fell.",
        "Nobody saw it.",
        "He was not hurt.",
        "Ward: Four",
    ]
    assert lines[1].word_boxes[0].left == pytest.approx(170 / 612)


@pytest.mark.parametrize("label_y", [675, 646], ids=["over", "under"])
def test_fields_side_by_side_keep_their_labels(tmp_path: Path, label_y: int) -> None:
    pdf = build(
        [
            at(x, label_y - down, text, 8)
            for x, down, text in [(72, 0, "Surname"), (300, 0, "Town"), (72, 40, "Job")]
        ]
    )
    for x, down, value in [(72, 0, "Okafor"), (300, 0, "Leeds"), (72, 40, "Welder")]:
        text_field(pdf, [x, 656 - down, x + 200, 672 - down], value)
    assert " ".join(paragraphs(pdf, tmp_path)) == "Surname Okafor Town Leeds Job Welder"


def test_a_table_of_fields_is_read_row_by_row(tmp_path: Path) -> None:
    pdf = build([at(72, 676, "Drug"), at(300, 676, "Dose")])
    for y, row in [(656, ["aspirin", "75 mg"]), (638, ["warfarin", "3 mg"])]:
        for x, value in zip((72, 300), row, strict=True):
            text_field(pdf, [x, y, x + 200, y + 16], value)
    assert paragraphs(pdf, tmp_path) == ["Drug Dose", "aspirin 75 mg", "warfarin 3 mg"]


def test_check_boxes_and_radio_buttons(tmp_path: Path) -> None:
    pdf = build(table([72, 185, 255], [["Smoker:", "Yes", "No"], ["History:", "Asthma", "Gout"]]))
    group = Dictionary(Ff=1 << 15, V=Name.no)
    check_box(pdf, 170, 660, "yes", Parent=group)
    check_box(pdf, 240, 660, "no", Parent=group)
    check_box(pdf, 170, 642, "On", AS=Name.On, V=Name.On)
    check_box(pdf, 240, 642, "On", AS=Name.Off)
    assert paragraphs(pdf, tmp_path) == ["Smoker: ☐ Yes ☒ No", "History: ☒ Asthma ☐ Gout"]


def test_check_boxes_in_columns_are_read_with_their_headings(tmp_path: Path) -> None:
    pdf = build(table([72, 300, 360], [["", "Yes", "No"], ["Headache", "", ""], ["Any falls?", "", ""]]))
    for x, y, state in [(302, 642, Name.On), (362, 642, Name.Off), (302, 624, Name.Off), (362, 624, Name.On)]:
        check_box(pdf, x, y, "On", AS=state)
    assert paragraphs(pdf, tmp_path)[1:] == ["Headache | ☒ Yes ☐ No", "Any falls? | ☐ Yes ☒ No"]


def test_a_field_on_a_turned_page_of_inherited_size(tmp_path: Path) -> None:
    pdf = build(["0 1 -1 0 900 0 cm", at(900, 660, "Answer:"), at(900, 646, "Last line")])
    del pdf.pages[0].MediaBox
    pdf.Root.Pages.MediaBox, pdf.pages[0].Rotate = [0, 0, 900, 1300], 90
    text_field(pdf, [228, 960, 244, 1200], "sideways")
    annotate(pdf, "Stamp", [10, 10, 240, 26], AP=appearance(pdf, "RECEIVED"))
    assert " ".join(paragraphs(pdf, tmp_path)) == "Answer: sideways Last line RECEIVED"


def test_a_field_without_an_appearance_is_drawn(tmp_path: Path) -> None:
    with build([]) as pdf:
        text_field(pdf, BOX, "sore left knee")
        pdf.save(tmp_path / "a.pdf")
    with closing(PdfDocument(tmp_path / "a.pdf")) as document:
        field = document.draw(1, 792).convert("L").crop((170, 120, 400, 136))
    assert sum(field.histogram()[:128]) > 50


@pytest.mark.parametrize("subtype", ["Text", "FreeText", "Highlight", "Square"])
def test_a_comment_is_a_paragraph_that_cuts_no_sentence(tmp_path: Path, subtype: str) -> None:
    lines = textwrap.wrap(STORY, 60)
    pdf = build(column(72, 660, lines[:-1]), column(72, 660, lines[-1:]))
    comment = annotate(pdf, subtype, [400, 640, 590, 656], Contents=REMARK)
    if subtype == "FreeText":
        comment.AP = appearance(pdf, REMARK)
    annotate(pdf, "Popup", [400, 600, 590, 640], Parent=comment, Contents=REMARK)
    annotate(pdf, "Text", [400, 640, 420, 656], IRT=comment, RC="<body><p>It was, by me.</p></body>")
    annotate(pdf, "Text", [400, 640, 420, 656], IRT=comment, StateModel="Review", Contents="Accepted by A")
    annotate(pdf, "Link", [72, 640, 120, 656], Contents="A link's description")
    assert sentences(pdf, tmp_path) == [STORY_SENTENCES[0], REMARK, "It was, by me.", STORY_SENTENCES[1]]


@pytest.mark.parametrize("y", [765, 10], ids=["top", "foot"])
def test_a_comment_in_the_margin_is_no_header(tmp_path: Path, y: int) -> None:
    pdf = build(wrapped(72, 560, STORY, 60))
    annotate(pdf, "Text", [500, y, 520, y + 20], Contents="Seen by Dr Marsh")
    assert sentences(pdf, tmp_path) == [*STORY_SENTENCES, "Seen by Dr Marsh"]


def test_text_that_is_typed_after_a_label_stays_with_it(tmp_path: Path) -> None:
    pdf = build([at(72, 660, "Allergies:"), at(72, 646, "Diet: soft")])
    annotate(pdf, "FreeText", BOX, Contents="latex")
    assert " ".join(paragraphs(pdf, tmp_path)) == "Allergies: latex Diet: soft"


def test_fields_comments_and_strikes_on_a_scan(tmp_path: Path) -> None:
    printed = [
        *wrapped(72, 730, STORY, 80),
        at(72, 660, "Reason for visit:"),
        at(72, 620, "Give twenty tablets."),
    ]
    pdf = scanned(build(printed), tmp_path)
    text_field(pdf, BOX, f"{STORY} {STORY} {STORY}")
    annotate(pdf, "StrikeOut", [70, 616, 200, 630])
    annotate(pdf, "Text", [500, 720, 520, 740], Contents=REMARK)
    annotate(pdf, "FileAttachment", [0, 0, 9, 9])
    [page] = read(pdf, tmp_path)
    found = [" ".join(line.text for line in paragraph.lines) for paragraph in page.paragraphs]
    assert found == [STORY, f"Reason for visit: {STORY} {STORY} {STORY}", REMARK]
    assert "attached" in page.unread_cause


def test_attached_files_are_further_pages(tmp_path: Path) -> None:
    inner, pdf = build([at(72, 660, "The letter.")]), build([at(72, 660, "See the files.")])
    inner.attachments["note.txt"] = b"The note."
    inner.save(letter := io.BytesIO())
    pdf.attachments["letter.pdf"] = letter.getvalue()
    pdf.attachments["Standard.joboptions"] = b"Settings."
    pdf.attachments["packed.txt"] = b""
    pdf.attachments["packed.txt"].get_file().obj.write(
        zlib.compress(b"Cut off.")[:-6], filter=Name.FlateDecode
    )
    pages = read(pdf, tmp_path)
    assert [page.paragraphs[0].lines[0].text for page in pages] == [
        "See the files.",
        "The letter.",
        "The note.",
    ]
    assert [page.embedded_file for page in pages] == [0, 1, 2]
    assert ["damaged" in page.unread_cause for page in pages] == [False, False, True]


def xfa_form(printed: str, value: str) -> pikepdf.Pdf:
    pdf = build([at(72, 660, printed)])
    data = f"<xfa:datasets><xfa:data><form><reason>{value}</reason></form></xfa:data></xfa:datasets>"
    pdf.Root.AcroForm = Dictionary(Fields=[], XFA=["datasets", pdf.make_stream(data.encode())])
    return pdf


def test_what_only_xfa_holds_is_never_taken_for_read(tmp_path: Path) -> None:
    with pytest.raises(UnreadableFile, match="XFA"):
        read(xfa_form("Please wait...", "gout"), tmp_path)
    assert "XFA" in read(xfa_form("Reason:", "gout"), tmp_path)[0].unread_cause
    assert read(xfa_form("Reason:", ""), tmp_path)[0].unread_cause == ""
