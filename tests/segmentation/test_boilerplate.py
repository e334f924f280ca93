import pytest

from snowsift.v1.ocr_pb2 import Page
from tests.segmentation.samples import FINDINGS, boxed, dropped, paged, plain, sentences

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
def test_boilerplate_in_text_with_pages(page: str, reasons: list[str]) -> None:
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
        assert sentences(pages) == ["Q. Did you write down the dose that you gave? A. No."] * 8
        assert dropped(pages) == [("\n".join(map(str, range(1, 25))), "line_number")]


def test_boilerplate_in_text_that_lost_its_pages() -> None:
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


WHOLE = [
    "The patient came in with a fever and was given fluids.",
    "She slept until the morning and went home.",
]
LETTERHEADS = [
    "Marlow & Finch Surgical Associates\n410 Harbor Street, Suite 12\nDayton, OH 45402\nTel (555) 010-0142",
    "MarIow & Finch Surgicai Assoclates\n41O Harbor Street. Suite l2\nDayton, OH 454O2\nTel (555) O10-0142",
    "Marlow 8 Finch Surgical Associates\n410 Harbcr Street, Sulte 12\nDayion, OH 45402\nTel (555) 010-0742",
]


@pytest.mark.parametrize("with_boxes", [True, False])
@pytest.mark.parametrize("letter_pages", [1, 4])
def test_a_letterhead_is_matched_despite_ocr_errors(with_boxes, letter_pages):
    bodies = FINDINGS[: 3 * letter_pages]
    heads = [LETTERHEADS[n // letter_pages] if n % letter_pages == 0 else "" for n in range(len(bodies))]
    if with_boxes:
        pages = paged(*([boxed(h, 0.06), boxed(b, 0.4)] for h, b in zip(heads, bodies, strict=True)))
    else:
        pages = plain("\f".join(f"{h}\n\n{b}" for h, b in zip(heads, bodies, strict=True)))
    assert dropped(pages) == [(head, "header") for head in LETTERHEADS]
    assert sentences(pages) == bodies


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ("Patient: DOE, PAT   MRN: 0048213   DOB: 01/02/1960\n\n{body}", "header"),
        ("Pat Doe\nMarch 3, 2021\nPage {n}\n\n{body}", "header page_number"),
        ("Mar. 4. 2021 10:1{n}AM RIVERSIDE CLINIC No. 0412 P. {n}/3\n{body}", "fax_banner"),
        ("From: Riverside Clinic To: 5550100199 Page: {n} of 3 2021-03-04 10:1{n}\n{body}", "fax_banner"),
        ("Case 2:21-cv-00412 Document 7 Filed 03/04/21 Page {n} of 3\n{body}", "stamp"),
        ("{body}\n\nRIVERSIDE 00041{n}", "stamp"),
        ("{body}\n\nCONFIDENTIAL - SUBJECT TO PROTECTIVE ORDER", "stamp"),
        ("{body}\n\nPrinted on 03/04/2021 10:12 by jdoe", "footer"),
        ("{body}\n\nPrinted on 03/04/2021 10:1{n} by jdoe", "footer"),
        ("{body}\n\nThis fax is confidential and is meant only for the\nperson named above.", "footer"),
        ("{body}\n\n{n}/3", "page_number"),
        ("{body}\n\nPage {n} 0f 3", "page_number"),
    ],
)
def test_text_that_was_recognized_elsewhere(page, reason):
    pages = plain("\f".join(page.format(n=n, body=body) for n, body in enumerate(BODIES, 1)))
    assert sentences(pages) == WHOLE
    assert [each for _, each in dropped(pages)] == reason.split() * 3


@pytest.mark.parametrize("stamp", ["RECEIVED\nMAR 04 2021\nMEDICAL RECORDS", "COPY", "FILED 03/04/2021"])
def test_a_stamp_is_taken_out_of_the_sentence_that_it_lies_on(stamp):
    blocks = ["The patient came in with a fever and", stamp, "was given fluids."]
    for pages in (plain("\n\n".join(blocks)), paged([boxed(b, 0.3 + n / 10) for n, b in enumerate(blocks)])):
        assert sentences(pages) == WHOLE[:1]
        assert dropped(pages) == [(stamp, "stamp")]


def test_a_watermark_may_have_any_wording():
    page = "{}\n\nShe was taken down to the\n\nNOT FOR RELEASE\n\nward at {} in the morning."
    pages = plain("\f".join(page.format(FINDINGS[n], hour) for n, hour in enumerate(["one", "seven", "ten"])))
    assert dropped(pages) == [("NOT FOR RELEASE", "stamp")] * 3


@pytest.mark.parametrize(
    "first",
    [
        "Allergies: penicillin",
        "ALLERGIC TO PENICILLIN",
        "No acute distress",
        "Warfarin 5 mg daily",
        "Weight 7{n} kg",
        "Post-op day {n}",
        "March {n}, 2021",
        "Exhibit {n}",
        "Date of service: 03/0{n}/2021",
        "The patient is resting in bed.",
        "ASSESSMENT:",
    ],
)
def test_what_a_template_repeats_at_the_top_of_each_note_is_kept(first):
    notes = [(first.format(n=n), FINDINGS[n]) for n in range(1, 5)]
    assert dropped(plain("\f".join(map("\n\n".join, notes)))) == []
    assert dropped(paged(*([boxed(top, 0.11), boxed(body, 0.3)] for top, body in notes))) == []


@pytest.mark.parametrize(
    "text",
    [
        "Consent form:\n\nRECEIVED\n\nShe is well.",
        "She is well.\n\nWas the report sent?\n\nFAXED",
        "She is well.\n\nRECEIVED 2 UNITS OF BLOOD\n\nShe went home.",
        "She is well.\n\nRECEIVED: March 4, 2021\n\nShe went home.",
        "She is well.\n\nThe fax of 03/04/2021 went to 555-010-0199 at 10:15 with page 2 missing.",
    ],
)
def test_the_words_of_a_stamp_or_a_banner_may_be_the_text(text):
    assert dropped(plain(text)) == []


@pytest.mark.parametrize("heading", ["EXHIBIT {n}", "Allergies: penicillin"])
def test_a_heading_after_each_lost_page_break_is_kept(heading):
    body = "The parties agree to these terms. " * 20
    pages = plain("\n\n".join(f"{body}\n\n{n}\n\n{heading.format(n=n)}" for n in (1, 2, 3)))
    assert [reason for _, reason in dropped(pages)] == ["page_number"] * 3


@pytest.mark.parametrize(("left", "expected"), [(0.28, [("26", "page_number")]), (0.1, [])])
def test_a_number_that_ends_the_last_paragraph_is_the_page_s_if_it_is_centred(left, expected):
    block = boxed("Her pulse that night was as low as", 0.88)
    block.lines.extend(boxed("26", 0.9, left).lines)
    assert dropped(paged([boxed(FINDINGS[0], 0.4), block])) == expected


def test_a_finding_in_a_running_header_is_kept_once():
    pages = paged(*([boxed("Allergies: penicillin", 0.03), boxed(body, 0.4)] for body in BODIES))
    assert sentences(pages) == ["Allergies: penicillin", *WHOLE]


def test_text_is_kept_however_many_documents_hold_it():
    for finding in FINDINGS * 5:
        blocks = ["Consent was not obtained", finding, "Discussed with the family"]
        assert sentences(plain("\n\n".join(blocks))) == blocks
        assert sentences(paged([boxed(b, 0.1 + 0.38 * n) for n, b in enumerate(blocks)])) == blocks


SPOKEN = ["Q. Did you write down the", "dose that you gave?", "A. No."] * 2
WRAPPED = ["The nurse said that she had gone to the", "ward at noon, and that she stayed in", "the room."] * 2
FILED = "Case 2:21-cv-00412 Document 7 Filed 03/04/21 Page 4 of 9"


def numbered(rows):
    return [f"{number} {row}" for number, row in enumerate(rows, 1)]


@pytest.mark.parametrize(
    ("lines", "body"),
    [
        (["Pat Doe - March 4, 2021", *numbered(SPOKEN)], SPOKEN),
        (["Roe Clinic", "12", *numbered(WRAPPED * 4), "Able Reporting", "555.010.0199"], WRAPPED * 4),
        ([*map(str, range(1, 26)), *WRAPPED], WRAPPED),
        ([FILED, *WRAPPED, "4"], WRAPPED),
        ([FILED, "4 Opinion of the Court 21-412", *WRAPPED, "ROE 000412"], WRAPPED),
        (["ROE v. DOE 7", "Opinion of the Court", *WRAPPED, "- 7 -"], WRAPPED),
    ],
)
def test_a_single_legal_page_loses_its_margins(lines, body):
    assert sentences(plain("\n".join(lines))) == sentences(plain("\n".join(body)))


@pytest.mark.parametrize(
    "lines",
    [
        ["ROE v. DOE", "Deposition of Pat Doe", *WRAPPED],
        ["Diabetes Type 2", "well controlled on tablets for now", "Pulse", "72"],
        ["Problems", *numbered(["gout", "asthma", "pain in the hip", "Rash", "A. fib", "anaemia"])],
    ],
)
def test_a_single_page_keeps_its_title_and_its_lists(lines):
    assert dropped(plain("\n".join(lines))) == []
