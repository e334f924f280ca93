import pytest

from snowsift.segmentation.model import MAX_SENTENCE_CHARACTERS
from snowsift.segmentation.segmenter import SegmentedDocument, split_text
from snowsift.v1.ocr_pb2 import Page
from tests.segmentation.samples import boxed, plain, sentences


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Gray gave 5 mg. b.i.d. for a week.", "It helped."],
        ["She takes 40 mg. Lasix p.o. q.d. at 8 a.m. with food.", "She is well."],
        ["He was given 10 mg.", "The pain eased."],
        ["There is pain in the chest.", "Lungs are clear.", "Recheck in one week.", "Call if worse."],
        ["The temperature was 38.5 in Room No. 4.", "Was it rechecked? No."],
        ["She has hepatitis C.", "Liver tests are raised.", "He saw Dr. X.", "She saw Dr. J. Gray."],
        ["He was brought to the OR.", "Anesthesia was begun.", "The interval was 46 ms.", "Sinus rhythm."],
        ["They give his history.", "Mr. Young is well.", "A 6 cm. incision was made."],
        ["Take one q.4-6h. p.r.n. for pain.", "It was sold by ACME INC. Europe to them."],
        ["1. Acute renal failure.", "2. Anemia."],
        ["See Smith v. Jones, e.g. The Rule, and Fig. 2 there."],
    ],
)
def test_sentence_ends(expected: list[str]) -> None:
    assert sentences(plain(" ".join(expected))) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The wound is clean.She went home.", ["The wound is clean.", "She went home."]),
        ("Recurrent UTI.,FHX: None., ,PLAN: Rest.", ["Recurrent UTI.", "FHX: None.", "PLAN: Rest."]),
        ("1. General anesthesia.,2. 9 cc of lidocaine.", ["1. General anesthesia.", "2. 9 cc of lidocaine."]),
        ("Seen by Pat Doe, M.D.,FACS at www.Example.org today.", None),
    ],
)
def test_sentences_with_no_space_between_them(text: str, expected: list[str] | None) -> None:
    assert sentences(plain(text)) == (expected or [text])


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


def test_a_long_run_is_cut_at_a_clause() -> None:
    text = "the supplier shall keep the goods dry; " * 2000
    found = sentences(plain(text))
    assert all(len(piece) <= MAX_SENTENCE_CHARACTERS and piece.endswith(";") for piece in found)
    assert " ".join(found) == text.strip()
