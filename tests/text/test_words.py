import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snowsift.text import phrases
from snowsift.text.words import terms, tokens


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("failure to document", "failed to document"),
        ("failure to document", "Fails to document"),
        ("failure to document", "FAILING TO DOCUMENT"),
        ("lack of documentation", "lack of documents"),
        ("non-compete", "non compete"),
        ("follow\u2011up", "follow up"),
        ("Ménière\u2019s disease", "meniere disease"),
        (unicodedata.normalize("NFD", "Sjögren"), "sjogren"),
        ("ﬁndings", "findings"),
        ("docu\u00admented", "documented"),
        ("didn't chart", "did not chart"),
        ("CAN\u2019T walk", "cannot walk"),
        ("Straße", "strasse"),
        ("diagnosis", "diagnosed"),
        ("withdrew consent", "withdrawal consent"),
    ],
)
def test_forms_of_a_phrase_have_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


def test_small_words_and_numbers_are_kept():
    assert terms("No dose of 2.5 mg") == ["no", "dose", "of", "2", "5", "mg"]


def test_spans_count_code_points():
    text = "\U0001f600 Café-owner's note"
    assert [text[token.start : token.end] for token in tokens(text)] == ["Café", "owner", "note"]


def test_scripts_with_marks_or_without_spaces():
    assert len(terms("हिन्दी भाषा")) == 2
    assert terms("无记录") == ["无", "记", "录"]


def test_phrase_spans_finds_each_place_once():
    text = "Failed to document, then fails to document; to document."
    assert phrases.spans(text, terms("failure to document")) == [(0, 18), (25, 42)]
    assert phrases.spans("no no no", ["no", "no"]) == [(0, 5)]
    assert phrases.spans(text, []) == []


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text() | st.text("n't\u2019s -é\u0301\u00ad_½ﷺ\""))
def test_terms_are_safe_to_join_with_spaces_and_to_quote(text):
    found = tokens(text)
    assert " ".join(terms(text)).split() == [token.term for token in found]
    assert all(c.isalnum() or not c.isascii() for token in found for c in token.term)
    edges = [edge for token in found for edge in (token.start, token.end)]
    assert edges == sorted(edges)
    assert all(0 <= token.start < token.end <= len(text) for token in found)
