import pytest

from snowsift.segmentation.segmenter import SegmentedDocument, split_text
from tests.segmentation.samples import boxed, dropped, paged, plain, sentences

BEFORE, AFTER = "The board met in March.", "It took no action."
ABOVE, BELOW = "The board found that the doctor did not read the", "chart before he operated."
LETTERHEAD = "Harbor Medical Board\n410 Quay Street, Suite 12\nDayton, OH 45402\n(555) 010-0142"


@pytest.mark.parametrize(
    "scrap",
    [
        *("\xe8.", "i", "ee ~ oe", "| ; a", "20f9", "Page3 0f 9", "17", "(b)", "9 10 11 12 13 l4 15 16"),
        *(
            "4\n5\n6\n7",
            "3 0f 9",
            "NY DN WwW BP",
            "\u2018 ; \xa2 4",
            "/s/ Pat Doe, M.D.",
            "By: ________",
            "Signature ______ Date __/__/____",
            "________",
        ),
    ],
)
def test_a_scrap_stays_in_the_text_and_is_no_sentence(scrap):
    text = f"{BEFORE}\n\n{scrap}\n\n{AFTER}"
    assert sentences(plain(text)) == [each.text for each in split_text(text)] == [BEFORE, AFTER]
    if not scrap.startswith("Page"):
        assert SegmentedDocument(plain(text)).text.split() == text.split()
    kept = "".join(sentences(plain(text), keep_all=True))
    assert all(word in kept for word in scrap.split() if word.isalnum())


@pytest.mark.parametrize(
    "text",
    [
        *(
            "No rash.",
            "pN1b",
            "90/60",
            "NKA",
            "Pos.",
            "Na 128",
            "3/14",
            "2 of 14",
            "+",
            "++",
            "MI",
            "A+",
            "G2",
        ),
        *(
            "ok",
            "pt ok",
            "NAD RRR CTA NT",
            "5 mg",
            "37.9",
            "98",
            "12%",
            "III",
            "98 99 100 101",
            "2 4 8 16",
            "Allergies: ______",
        ),
        *("\u65e0\u53d1\u70ed\u3002", "\u0434\u0430", "\u03b1", "S\xed.", "il y a", "\u0663"),
    ],
)
def test_a_short_statement_is_no_scrap(text):
    assert text in " ".join(sentences(plain(f"{BEFORE}\n\n{text}\n\n{AFTER}")))
    assert [each.text for each in split_text(text)] == [text]


def test_a_small_number_is_kept_as_a_value_or_in_a_column():
    assert sentences(plain("Pain score\n7\n\nIt fell.\n\n6\n\n4\n\n4")) == [
        "Pain score 7",
        "It fell.",
        "6",
        "4",
        "4",
    ]


def test_a_document_of_scraps_has_its_text_and_no_sentences():
    document = SegmentedDocument(plain("\xe8.\n\n~ ee"))
    assert (document.text, list(document.sentences())) == ("\xe8.\n\n~ ee", [])


@pytest.mark.parametrize("scrap", ["\xe8.", "1 2 3 4 5 6", "ee\n\n20f9"])
def test_a_scrap_is_moved_out_of_a_sentence(scrap):
    assert sentences(plain(f"{ABOVE}\n\n{scrap}\n\n{BELOW}")) == [f"{ABOVE} {BELOW}"]


@pytest.mark.parametrize(
    "foot",
    [
        "\n\n' The chart was later lost.",
        "\n\nThe chart was later lost.",
        "\n2 The chart was later lost.",
        "\n\n! The chart was later lost.\n\nPage 1 of 2",
    ],
)
def test_a_footnote_with_a_misread_mark_is_not_spliced_in(foot):
    first, note = sentences(plain(f"{ABOVE}{foot}\f{BELOW}"))
    assert (first, note[-25:]) == (f"{ABOVE} {BELOW}", "The chart was later lost.")


@pytest.mark.parametrize(
    "text",
    [
        f"{ABOVE}\n\n{LETTERHEAD}\f{BELOW}",
        f"{ABOVE}\f{LETTERHEAD}\n\n{BELOW}",
        f"{ABOVE}\nTel 555-010-0142 \u2022 Fax 555-010-0143 \u2022 www.example.org\f{BELOW}",
        f"Harbor Medical Board | 410 Quay Street | Phone: (555) 010-0142\n\n{ABOVE} {BELOW}",
    ],
)
def test_a_letterhead_on_one_page_is_in_no_sentence(text):
    assert sentences(plain(text)) == [f"{ABOVE} {BELOW}"]


def test_a_letterhead_in_text_that_lost_its_pages():
    misread = LETTERHEAD.replace("010-0142", "O10 -0142").replace("Harbor", "Harbcr")
    text = f"{LETTERHEAD}\n\n{BEFORE} {ABOVE}\n\n{misread}\n\n{BELOW} {AFTER}"
    assert sentences(plain(text)) == ["Harbor Medical Board", BEFORE, f"{ABOVE} {BELOW}", AFTER]


def test_a_scanned_letterhead_on_the_only_page():
    pages = paged(
        [boxed(LETTERHEAD, 0.1), boxed(BEFORE, 0.4), boxed("Tel 555-010-0199", 0.6), boxed(AFTER, 0.7)]
    )
    assert sentences(pages) == ["Harbor Medical Board", BEFORE, "Tel 555-010-0199", AFTER]


@pytest.mark.parametrize(
    "text",
    [
        f"{BEFORE}\n\nCALL 555-010-0142 IF THE WOUND OPENS",
        f"{BEFORE}\n\nPharmacy:\n555-010-0142",
        f"Patient: Pat Doe\nPhone: 555-010-0142\n\n{BEFORE}",
        f"Each notice must be sent by post to\n{LETTERHEAD}\nor else handed over. {AFTER}",
        f"2 MM ST DEPRESSION\n\n{BEFORE}",
        "Tel 555-010-0142",
    ],
)
def test_an_address_that_is_part_of_the_text_is_kept(text):
    assert dropped(plain(text)) == []
