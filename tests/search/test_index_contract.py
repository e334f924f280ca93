"""What every back end must do. SNOWSIFT_TEST_ELASTICSEARCH_URL adds a real Elasticsearch to them."""

import os
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.search import queries, sqlite
from snowsift.search.backends import open_index
from snowsift.search.index import MAX_WINDOW
from snowsift.search.phrases import PhraseMatch, find, longer_words
from tests.search.elasticsearch_stand_in import StandIn

REAL_ELASTICSEARCH = os.environ.get("SNOWSIFT_TEST_ELASTICSEARCH_URL")
BACK_ENDS = ["sqlite", "elasticsearch-stand-in", pytest.param("opensearch", marks=pytest.mark.slow)]
if REAL_ELASTICSEARCH:
    BACK_ENDS.append("elasticsearch")

SENTENCES = {
    "long": "On the second night the nurse on the ward failed to document the dose that was given.",
    "short": "He fails to document.",
    "twice": "Failure to document, failure to document.",
    "apart": "He failed at first to document it.",
    "order": "The document failed to arrive.",
    "accent": "Ménière\u2019s disease was NOT noted near the follow-up.",
    "empty": "* * *",
}


@pytest.fixture(scope="module", params=BACK_ENDS)
def index(request, tmp_path_factory):
    with ExitStack() as stack:
        url = {
            "sqlite": lambda: f"sqlite:///{tmp_path_factory.mktemp('a folder?')}",
            "elasticsearch-stand-in": lambda: stack.enter_context(StandIn()).url,
            # A server's first requests are slow on a busy machine.
            "opensearch": lambda: request.getfixturevalue("opensearch").url + "?timeout=60",
            "elasticsearch": lambda: REAL_ELASTICSEARCH,
        }[request.param]()
        yield stack.enter_context(closing(open_index(url)))


@pytest.fixture
def corpus(index):
    key = secrets.token_hex(8)
    yield key
    index.drop(key)


@pytest.fixture(scope="module")
def filled(index):
    key = secrets.token_hex(8)
    index.rebuild(key, [SENTENCES])
    yield key
    index.drop(key)


def ids(index, corpus, phrase, offset=0, limit=100):
    return [hit.id for hit in index.match(corpus, phrase, offset=offset, limit=limit).hits]


def test_a_phrase_matches_in_any_form_and_is_ranked_by_bm25(index, filled):
    found = index.match(filled, "failure to document", offset=0, limit=10)
    assert found.total == 3
    assert [(hit.id, hit.text) for hit in found.hits] == [
        (i, SENTENCES[i]) for i in ("twice", "short", "long")
    ]
    assert found.hits[0].score > found.hits[1].score > found.hits[2].score > 0


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("MENIERE disease", ["accent"]),
        ("follow up", ["accent"]),
        ("NOT noted NEAR", ["accent"]),
        ('"the" (document*', ["order"]),
        ("nurse OR disease", []),
        ("nur*", []),
        ("terms: nurse", []),
        ("ward\x00failed", ["long"]),
    ],
)
def test_no_word_or_character_is_query_syntax(index, filled, phrase, expected):
    assert ids(index, filled, phrase) == expected


@pytest.mark.parametrize("phrase", ["", ' "*" - ', "word " * 101])
def test_a_phrase_without_words_or_too_long_is_refused(index, filled, phrase):
    with pytest.raises(InvalidArgument) as refusal:
        ids(index, filled, phrase)
    assert refusal.value.field == "phrase"


def test_pages_break_ties_by_id_and_end_at_the_window(index, corpus):
    names = [f"{n:05}" for n in range(MAX_WINDOW + 5)]
    index.rebuild(corpus, [dict.fromkeys(names[1::2], "fall"), dict.fromkeys(names[::2], "fall")])
    assert ids(index, corpus, "fall", 0, 3) + ids(index, corpus, "fall", 3, 3) == names[:6]
    assert ids(index, corpus, "fall", MAX_WINDOW - 2, 10) == names[MAX_WINDOW - 2 : MAX_WINDOW]
    beyond = index.match(corpus, "fall", offset=MAX_WINDOW + 1, limit=10)
    assert (beyond.total, list(beyond.hits)) == (len(names), [])
    assert (
        find(index, corpus, "fall", affirmed_only=False, offset=MAX_WINDOW - 2, limit=2).next_offset is None
    )


def test_long_sentences_rank_by_their_exact_length(index, corpus):
    index.rebuild(corpus, [{f"{999 - n}": "fall" + " word" * n for n in range(100, 106)}])
    assert ids(index, corpus, "fall") == ["899", "898", "897", "896", "895", "894"]


def test_corpora_share_neither_sentences_nor_statistics(index, filled, corpus):
    before = index.match(filled, "nurse", offset=0, limit=10)
    index.rebuild(corpus, [{str(n): "A nurse." for n in range(20)}])
    assert index.match(filled, "nurse", offset=0, limit=10) == before


def test_an_index_is_current_from_its_rebuild_until_it_is_dropped(index, corpus):
    with pytest.raises(FailedPrecondition) as refusal:
        index.apply(corpus, {"a": "A fall."}, [])
    assert refusal.value.reason == "INDEX_NOT_CURRENT"
    assert not index.is_current(corpus)
    index.rebuild(corpus, [])
    assert index.is_current(corpus)
    assert ids(index, corpus, "fall") == []
    index.drop(corpus)
    assert not index.is_current(corpus)
    with pytest.raises(FailedPrecondition):
        ids(index, corpus, "fall")


def test_an_index_of_another_version_is_not_current(index, corpus, monkeypatch):
    index.rebuild(corpus, [{"old": "A fall."}])
    monkeypatch.setattr(sqlite, "VERSION", "next")
    monkeypatch.setattr(queries, "VERSION", "next")
    assert not index.is_current(corpus) and index.is_outdated(corpus)
    index.rebuild(corpus, [{"new": "A fall."}])
    assert not index.is_outdated(corpus)
    assert ids(index, corpus, "fall") == ["new"]


def test_apply_can_be_repeated(index, corpus):
    index.rebuild(corpus, [{"a": "A fall.", "b": "A fall.", "c": "A fall.", "d": "A fall."}, {}])
    for _ in range(2):
        index.apply(corpus, {"b": "A fall.", "c": "A rash.", "e": "A fall."}, iter(["a", "b", "unknown"]))
        assert ids(index, corpus, "fall") == ["b", "d", "e"]
        assert ids(index, corpus, "rash") == ["c"]
    index.apply(corpus, {}, [])


def test_the_old_index_stands_during_a_rebuild_and_after_one_that_fails(index, corpus):
    def failing(check):
        yield {"new": "A fall."}
        check()
        raise KeyError

    def old_stands():
        assert ids(index, corpus, "fall") == ["old"]

    with pytest.raises(KeyError):
        index.rebuild(corpus, failing(lambda: None))
    assert not index.is_current(corpus)
    index.rebuild(corpus, [{"old": "A fall."}])
    with pytest.raises(KeyError):
        index.rebuild(corpus, failing(old_stands))
    old_stands()
    index.rebuild(corpus, [{"new": "A fall."}])
    assert ids(index, corpus, "fall") == ["new"]


def test_threads_write_and_read_at_once(index, corpus):
    def write(name):
        index.apply(corpus, {name: "A fall."}, [])
        return name in ids(index, corpus, "fall")

    index.rebuild(corpus, [])
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(write, "abcdefgh"))
    assert ids(index, corpus, "fall") == list("abcdefgh")


def test_a_key_cannot_name_another_place(index):
    with pytest.raises(ValueError, match="hexadecimal"):
        index.drop("../*")


def test_find_reads_on_past_negated_sentences(index, corpus):
    negated = {f"n{n:03}": "No rash." for n in range(120)}
    affirmed = {
        "a": "A rash was on the arm.",
        "b": "A rash was on the leg.",
        "c": "No rash was seen on the first day of the stay, but later there were many new red rashes.",
    }
    index.rebuild(corpus, [negated, affirmed, {"z": "No " + "very " * 40 + "rash."}])

    first = find(index, corpus, "rash", affirmed_only=True, limit=2)
    assert ([hit.sentence_id for hit in first.hits], first.total) == (["a", "b"], 124)
    last = find(index, corpus, "rash", affirmed_only=True, offset=first.next_offset, limit=1)
    assert ([hit.sentence_id for hit in last.hits], last.next_offset) == (["c"], None)
    assert last.hits[0].mentions == [PhraseMatch(start=3, end=7, negated=True), PhraseMatch(start=81, end=87)]

    everything = find(index, corpus, "rash", affirmed_only=False, limit=2)
    assert ([hit.sentence_id for hit in everything.hits], everything.next_offset) == (["n000", "n001"], 2)


def test_a_category_finds_the_stages_that_hold_it_and_other_words_are_only_named(index, corpus):
    texts = [
        "Stage pT3a pN1.",
        "ypT3",
        "cT3N1M0",
        "PT3BNOMX",
        "T30",
        "A CT3000 scanner",
        "PTX",
        "Pyelonephritis",
    ]
    index.rebuild(corpus, [{text: text for text in texts}])

    def found(phrase):
        results = find(index, corpus, phrase, affirmed_only=False, limit=10)
        assert results.total == len(results.hits)
        return sorted(hit.text[each.start : each.end] for hit in results.hits for each in hit.mentions)

    assert found("T3") == ["PT3B", "cT3", "pT3a", "ypT3"]
    assert found("pt3") == ["PT3B", "pT3a", "ypT3"]
    assert found("T3 N1") == ["cT3N1", "pT3a pN1"]
    assert [found(phrase) for phrase in ("T3a", "stage T3", "N0", "Tx")] == [
        ["pT3a"],
        ["Stage pT3a"],
        ["NO"],
        [],
    ]
    assert longer_words(index, corpus, "T3") == ["CT3000", "T30"]
    assert (found("nephritis"), longer_words(index, corpus, "nephritis")) == ([], ["Pyelonephritis"])


def test_a_shortlist_has_the_sentences_whose_terms_weigh_most(index, filled):
    terms = {"failed": 1, "failing": 0.9, "to document": 2, "nurse": 0.5, "arrive": 0.25, '"': 9, "noted": -1}
    best = index.heaviest(filled, terms, limit=10)
    assert (best[0], set(best[1:4]), best[4:]) == ("long", {"short", "twice", "apart"}, ["order"])
    assert index.heaviest(filled, terms, limit=1) == ["long"]
    assert index.heaviest(filled, {"absent": 1}, limit=10) == index.heaviest(filled, {}, limit=10) == []
