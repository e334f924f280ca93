import pytest

from snowsift.segmentation.segmenter import SegmentedDocument
from tests.segmentation.samples import boxed, dropped, paged, plain, sentences

ABOVE, BELOW = "The nurse{} who was on duty did not write down the", "dose that she gave. He slept."


@pytest.mark.parametrize(
    ("mark", "notes"),
    [
        ("1", ["1 See the chart of 4 March."]),
        ("", ["1 See the chart of 4 March."]),
        ("*", ["* Her name is withheld."]),
        ("\xb9", ["\xb9Her name is withheld.", "\xb2See the chart."]),
        (" [3]", ["[3] See https://example.org/chart"]),
    ],
)
@pytest.mark.parametrize("page_break", ["\f", "\n\n1\f", "\n\nPage 1 of 2\f", "\n\n"])
def test_a_footnote_comes_after_the_sentence_that_it_interrupts(mark, notes, page_break):
    above = ABOVE.format(mark)
    pages = plain("\n\n".join([above, *notes]) + page_break + BELOW)
    assert sentences(pages) == [f"{above} dose that she gave.", "He slept.", *notes]


def test_small_print_is_a_footnote_and_keeps_its_page():
    note = "Her name is withheld at the request\nof the hospital."
    pages = paged(
        [boxed(ABOVE.format(""), 0.7, letter=0.012), boxed(note, 0.8, letter=0.009)],
        [boxed(BELOW, 0.2, letter=0.012)],
    )
    found = [(each.text[:9], [r.page for r in each.regions]) for each in SegmentedDocument(pages).sentences()]
    assert found == [("The nurse", [1, 2]), ("He slept.", [2]), ("Her name ", [1])]
    assert dropped(pages) == []


def test_a_word_is_rejoined_around_a_ruled_footnote():
    text = "The nurse on duty did not docu-\n\n__________\n1. See the chart.\fment the dose."
    assert sentences(plain(text)) == ["The nurse on duty did not document the dose.", "1. See the chart."]


@pytest.mark.parametrize(
    "text",
    [
        "She was given a total of\n\n2 Tylenol tablets and\fthen went home.",
        "The steps that she took were\n\n1. Rest.\n\n2. Fluids.\fHe slept.",
        "The drugs that she takes at home include\n\n* aspirin\n\n* warfarin\fand nothing else.",
        "The nurse did not write it down.\n\n1 See the chart.\fHe slept.",
    ],
)
def test_what_only_looks_like_a_footnote_stays_in_place(text):
    assert SegmentedDocument(plain(text)).text.split() == text.split()
