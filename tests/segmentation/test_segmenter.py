import random
from collections import Counter

import pytest

from snowsift.common.text.identity import sentence_id
from snowsift.segmentation.segmenter import SegmentedDocument, split_text
from snowsift.segmentation.sentences import MAX_SENTENCE_CHARACTERS
from snowsift.v1.common_pb2 import Box
from snowsift.v1.ocr_pb2 import Line, Page, Paragraph


def plain(text: str) -> list[Page]:
    return [
        Page(
            number=number,
            paragraphs=[
                Paragraph(lines=[Line(text=t) for t in block.split("\n")]) for block in page.split("\n\n")
            ],
        )
        for number, page in enumerate(text.split("\f"), 1)
    ]


def boxed(text: str, top: float, left: float = 0.1) -> Paragraph:
    """Each word is 0.05 wide, and each line 0.02 below the last."""
    lines = []
    for row, line in enumerate(text.split("\n")):
        y = top + 0.02 * row
        xs = [left + 0.05 * n for n in range(len(line.split()))]
        lines.append(
            Line(text=line, word_boxes=[Box(left=x, top=y, right=x + 0.04, bottom=y + 0.015) for x in xs])
        )
    return Paragraph(lines=lines)


def sentences(pages: list[Page], keep_all: bool = False) -> list[str]:
    return [" ".join(sentence.text.split()) for sentence in SegmentedDocument(pages, keep_all).sentences()]


def dropped(pages: list[Page]) -> list[tuple[str, str]]:
    return [(p.text, p.drop_reason) for p in SegmentedDocument(pages).paragraphs() if p.drop_reason]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Gray gave 5 mg. b.i.d. for a week.", "It helped."],
        ["She takes 40 mg. Lasix p.o. q.d. at 8 a.m. with food.", "She is well."],
        ["He was given 10 mg.", "The pain eased."],
        ["There is pain in the chest.", "Lungs are clear.", "Recheck in one week.", "Call if worse."],
        ["The temperature was 38.5 in Room No. 4.", "Was it rechecked?", "No."],
        ["1. Acute renal failure.", "2. Anemia."],
        ["See Smith v. Jones, e.g. The Rule, and Fig. 2 there."],
    ],
)
def test_sentence_ends(expected: list[str]) -> None:
    assert sentences(plain(" ".join(expected))) == expected


def test_commas_that_stand_for_line_breaks() -> None:
    text = "DIAGNOSES:,1. Anemia.,2. Gout.,FLUIDS: , 300 mL.,PLAN: , Rest."
    assert sentences(plain(text)) == [
        "DIAGNOSES:",
        "1. Anemia.",
        "2. Gout.",
        "FLUIDS: , 300 mL.",
        "PLAN: , Rest.",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "The nurse did not\nrecord the dose.",
        "The nurse did not\n\nrecord the dose.",
        "The nurse did not\frecord the dose.",
        "The nurse did not re-\ncord the dose.",
        "The nurse did not re-\fcord the dose.",
        "The nurse did not\n\n7\n\nrecord the dose.",
        "The nurse did not\n\n- 7 -\n\nrecord the dose.",
        "The nurse did not\n\nPage 1 of 2\frecord the dose.\n\nPage 2 of 2",
    ],
)
def test_a_sentence_is_kept_whole(text: str) -> None:
    assert sentences(plain(text)) == ["The nurse did not record the dose."]


@pytest.mark.parametrize(
    "text",
    [
        "This is governed by the laws of the\n\nState of Ohio and no other.",
        "She was seen by Dr.\fGray on the ward.",
        "After a long wait in the hall the nurse finally called\fMorgan from the ward.",
        "The physician who was on duty that night ordered the drug and\nDr. Gray gave it.",
        "The dose that she was given was\n\n50\n\nmg twice a day.",
        "Written notice of a claim must be given within thirty\f(30) days of the event.",
    ],
)
def test_a_sentence_goes_on_before_a_capital_or_a_number(text: str) -> None:
    assert sentences(plain(text)) == [" ".join(text.split())]


@pytest.mark.parametrize(
    "lines",
    [
        ["Name: Pat Doe", "Date of birth: 1/2/1960", "Allergies: none known"],
        ["HISTORY OF PRESENT ILLNESS", "The patient fell at home."],
        ["Hospital Course", "She did well."],
        ["Medications:", "- aspirin daily", "- warfarin at night"],
        ["1. Rest", "2. Fluids", "3. Return in a week"],
        ["Aspirin 81 mg daily", "Lisinopril 10 mg daily"],
        ["aspirin", "warfarin", "insulin"],
        ["Dear Counsel,", "Thank you for the records."],
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_headings_lists_and_forms_stay_apart(lines: list[str], gap: str) -> None:
    assert sentences(plain(gap.join(lines))) == lines
    assert [sentence.text for sentence in split_text(gap.join(lines))] == lines


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("It is well-\ndocumented.", "It is well-documented."),
        ("A beta-blocker, then a beta-\nblocker.", "A beta-blocker, then a beta-blocker."),
        ("A 54-\nyear-old man.", "A 54-year-old man."),
        ("On the follow-\ning day.", "On the following day."),
        ("Both pre-\nand postoperative.", "Both pre- and postoperative."),
        ("A\0b\x1b c", "A b c"),
    ],
)
def test_cleaned_text(text: str, cleaned: str) -> None:
    assert SegmentedDocument(plain(text)).text == cleaned


def test_a_clean_file_keeps_its_offsets() -> None:
    text = "Title\n\nCafé \U0001f600 is open. The mean is given by\n\nwhere n is the count.\n\nThe end."
    assert SegmentedDocument(plain(text)).text == text


def test_regions_are_clipped_to_the_words() -> None:
    pages = [
        Page(number=1, paragraphs=[boxed("She slept. The nurse did not\nrecord any of the docu-", 0.7)]),
        Page(number=2, paragraphs=[boxed("ments. He left.", 0.2)]),
    ]
    _, middle, last = SegmentedDocument(pages).sentences()
    assert middle.text == "The nurse did not record any of the documents."
    edges = [(r.page, [(round(b.left, 2), round(b.right, 2)) for b in r.boxes]) for r in middle.regions]
    assert edges == [(1, [(0.2, 0.39), (0.1, 0.34)]), (2, [(0.1, 0.14)])]
    assert (middle.page, last.page, last.index) == (1, 2, 2)
    assert last.regions[0].boxes[0].left == pytest.approx(0.15)


def test_a_sentence_goes_on_in_the_next_column() -> None:
    left, right = "After a long wait in the hall the nurse finally called", "Morgan from the ward."
    assert sentences([Page(number=1, paragraphs=[boxed(left, 0.8), boxed(right, 0.2, 0.55)])]) == [
        f"{left} {right}"
    ]


BODIES = [
    "The patient came in with a fever and",
    "was given fluids. She slept until the",
    "morning and went home.",
]


def test_running_headers_with_boxes_and_ocr_slips() -> None:
    heads = ["RIVERSIDE CLINIC RECORDS", "RIVERSlDE CLINIC RECORDS", "RIVERSIDE CLINIC RECOROS"]
    pages = [
        Page(number=n, paragraphs=[boxed(head, 0.1), boxed(body, 0.4), boxed(str(n + 40), 0.9)])
        for n, (head, body) in enumerate(zip(heads, BODIES, strict=True), 1)
    ]
    assert " ".join(sentences(pages)) == " ".join(BODIES)
    assert [reason for _, reason in dropped(pages)] == ["header", "page_number"] * 3
    assert heads[0] in sentences(pages, keep_all=True)


@pytest.mark.parametrize(
    ("page", "reasons"),
    [
        ("Riverside Clinic, sheet {n}\n{body}\n{n}", ["header", "page_number"]),
        ("03/04/2021 10:1{n} FAX 555-010-0199 P.00{n}\n\n{body}", ["fax_banner"]),
        ("{body}\n\nThis message is meant only for its addressee.", ["footer"]),
    ],
)
def test_furniture_in_text_with_pages(page: str, reasons: list[str]) -> None:
    pages = plain("\f".join(page.format(n=n, body=body) for n, body in enumerate(BODIES, 1)))
    assert sentences(pages) == [
        "The patient came in with a fever and was given fluids.",
        "She slept until the morning and went home.",
    ]
    assert [reason for _, reason in dropped(pages)] == reasons * 3


def test_line_numbers_are_lifted_out_of_a_transcript() -> None:
    rows = ["Q. Did you write down the", "dose that you gave?", "A. No."] * 8
    text = "\n".join(f"{number} {row}" for number, row in enumerate(rows, 1))
    for pages in (plain(text), [Page(number=1, paragraphs=[boxed(text, 0.2)])]):
        assert sentences(pages) == ["Q. Did you write down the dose that you gave?", "A. No."] * 8
        assert dropped(pages) == [("\n".join(map(str, range(1, 25))), "line_number")]


def test_furniture_in_text_that_lost_its_pages() -> None:
    body = "The parties agree to these terms. " * 20
    pages = plain("\n\n".join(f"{body}\n\n{n}\n\nSource: EXAMPLE CORP, 10-K" for n in (1, 2, 3)))
    assert [reason for _, reason in dropped(pages)] == ["page_number", "footer"] * 3


@pytest.mark.parametrize(
    "text",
    [
        "\f".join(
            f"No consent was documented.\n\nShe was seen on day {n}.\n\nShe is well." for n in range(4)
        ),
        "\f".join(f"BP {120 + 7 * n}/80\n\nShe is well." for n in range(4)),
        "Patient is able to walk alone\n\nAll is well.\fPatient is unable to walk alone\n\nShe fell.",
        "Pulse\n\n72\n\n73\n\n74\n\nScore:\n\n3\n\nShe is well.",
        "The same page\fThe same page",
    ],
)
def test_when_in_doubt_text_is_kept(text: str) -> None:
    assert dropped(plain(text)) == []


def test_a_sentence_in_the_margin_is_kept() -> None:
    blocks = [boxed("No consent was ever documented.", 0.02), boxed("She is well.", 0.4)]
    assert dropped([Page(number=1, paragraphs=blocks)]) == []


def test_a_long_run_is_cut_at_a_clause() -> None:
    text = "the supplier shall keep the goods dry; " * 2000
    found = sentences(plain(text))
    assert all(len(piece) <= MAX_SENTENCE_CHARACTERS and piece.endswith(";") for piece in found)
    assert " ".join(found) == text.strip()


@pytest.mark.parametrize("unit", ["1", ". ", "a.", "1. ", "A ", "(", "x-\n", "7\n\n", "!?", ",A"])
def test_endless_runs_lose_nothing(unit: str) -> None:
    check_invariants(plain(unit * (45_000 // len(unit) ** 2)))


WORDS = "the The nurse Dr. b.i.d. mg. docu- well- end. End? 1. (a) 7 42 Name: PLAN: Page of .,A é \U0001f600"
TOKENS = [*WORDS.split(), *"-•,;\u201d*\0\t", "...", *["\n", "\n\n", "\f"] * 3]


@pytest.mark.parametrize("seed", range(4))
def test_random_documents_keep_the_invariants(seed: int) -> None:
    chance = random.Random(seed)
    for _ in range(150):
        text = " ".join(chance.choices(TOKENS, k=chance.randrange(120)))
        check_invariants(plain(text))
        pages = [
            Page(number=n, paragraphs=[boxed(block, chance.random()) for block in page.split("\n\n")])
            for n, page in enumerate(text.split("\f"), 1)
        ]
        check_invariants(pages)
        found = split_text(text)
        assert all(sentence.text == text[sentence.start : sentence.end] for sentence in found)
        assert alphanumeric("".join(sentence.text for sentence in found)) == alphanumeric(text)


def alphanumeric(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def visible(text: str) -> str:
    return "".join(text.replace("\0", "").split())


def check_invariants(pages: list[Page]) -> None:
    document = SegmentedDocument(pages)
    found, paragraphs = list(document.sentences()), list(document.paragraphs())
    end = 0
    for index, sentence in enumerate(found):
        assert sentence.text == document.text[sentence.start : sentence.end] == sentence.text.strip()
        assert (sentence.index, sentence.sentence_id) == (index, sentence_id(sentence.text))
        assert alphanumeric(sentence.text)
        assert len(sentence.text) <= MAX_SENTENCE_CHARACTERS
        assert sentence.start >= end
        assert sentence.page == sentence.regions[0].page >= 1
        end = sentence.end
    assert "\0" not in document.text
    assert alphanumeric("".join(sentence.text for sentence in found)) == alphanumeric(document.text)

    source = "".join(line.text for page in pages for block in page.paragraphs for line in block.lines)
    # A footnote moves to the end of the sentence that it interrupts.
    assert Counter(visible("".join(paragraph.text for paragraph in paragraphs))) == Counter(visible(source))
    kept = "\n".join(paragraph.text for paragraph in paragraphs if not paragraph.drop_reason)
    # Only a hyphen that broke a word at the end of a line may go.
    assert visible(kept).replace("-", "") == visible(document.text).replace("-", "")
    assert (Counter(kept) - Counter(document.text))["-"] <= kept.count("-\n")
