import pytest

from snowsift.text.passages import Locator

SENTENCES = [
    "The patient was seen on Monday.",
    "There is no docu-mentation of the blood pressure.",
    "***",
    "The nurse did not write down the call.",
    "The patient was seen on Monday.",
]


@pytest.mark.parametrize(
    ("passage", "pieces"),
    [
        ("NO DOCUMENTATION of\nthe blood", [[[1]]]),
        ("mentation of the blood pressure. The nurse did not write down", [[[1, 3]]]),
        ("day. There is no documentation of the blood pressure. Th", [[[1]]]),
        ("seen on Monday", [[[0], [4]]]),
        ("no", [[[1]]]),
        ("The nurse dld not wrlte down the ca11.", [[[3]]]),
        ("The nurse did not write Page 2 down the call.", [[[3]]]),
        ("The nurse did not write down the call. Nobody kept the paging log that night.", [[[3]], []]),
        ("Confidential and privileged, for counsel only. Nobody kept the paging log.", [[], []]),
        ("nurze", [[]]),
        ("...", [[]]),
    ],
)
def test_a_passage_is_found_or_lost(passage, pieces):
    assert Locator(SENTENCES).pieces(passage) == pieces


@pytest.mark.parametrize("sentences", [[], ["The."]])
def test_a_scrap_of_a_document_holds_no_long_passage(sentences):
    assert Locator(sentences).pieces("The nurse did not write down the call.") == [[]]
