import math
import random
from collections import Counter

import pytest

from snowsift.learning.models import lexicon
from snowsift.learning.models.lexicon import LexiconScorer
from snowsift.learning.models.model import Model
from snowsift.learning.models.scorers import texts_in
from snowsift.learning.selection import phrases, vocabulary
from snowsift.simulation import Plan, reviewing
from snowsift.simulation.benchmark import phrase_search
from tests.learning.synthetic import ENCODER, Corpus, features_of

SYNONYMS = ["cuemissing", "absent cue entry", "blankcue"]


@pytest.fixture(scope="module")
def source():
    """Three terms for one thing, known only by the company that they keep."""
    draw = random.Random(0)
    topics = [[f"{letter}{a}{b}" for a in "aeiou" for b in "klmn"] for letter in "pqrstv"]

    def sentence():
        words = draw.sample(draw.choice(topics), 5)
        if draw.random() < 0.12:
            words[1:4] = ["nurse", draw.choice(SYNONYMS), "chart"]
        return " ".join(words)

    return Corpus({f"d{number}": [sentence() for _ in range(30)] for number in range(30)})


@pytest.fixture(scope="module")
def benchmark(source):
    return source.benchmark(seeds=["cuemissing"])


def test_c_value_by_hand():
    counts = {("basal", "cell"): 10, ("basal", "cell", "carcinoma"): 6, ("adenoid", "basal", "cell"): 2}
    assert list(phrases.c_values(counts).values()) == pytest.approx(
        [10 - 4, 6 * math.log2(3), 2 * math.log2(3)]
    )


def test_nc_value_by_hand():
    a, b = ("a", "a"), ("b", "b")
    around = {a: Counter(shows=3, rare=1), b: Counter(shows=1)}
    found = phrases.nc_values({a: 10, b: 5}, around, [a, b])
    assert found == pytest.approx({a: 8 + 0.2 * (3 * 1 + 1 * 0.5), b: 4 + 0.2 * 1})


def test_a_phrase_crosses_no_punctuation_and_has_no_stop_word_at_an_end():
    corpus = [each for _ in range(5) for each in phrases.clauses("The standard of care, nurses say.")]
    assert phrases.mine(corpus, {"the", "of"}) == [("standard", "of", "care")]
    assert list(phrases.fused(corpus[0], {("standard", "of", "care")})) == ["the", "standard of care"]


def test_the_review_finds_the_synonyms_and_the_lexicon_recovers_the_truth(source, benchmark):
    plan = Plan("rules")
    with phrase_search(benchmark.texts) as search:
        given = reviewing.review_terms(benchmark, "cued", source.answer, plan, search)
    assert given.stop == "all_negative" and len(given.questions) <= 300
    assert all(word in " ".join(given.lexicon) for word in ("blankcue", "entry"))
    model = reviewing.train(benchmark, "cued", given, plan)
    assert (source.scores(model) >= model.threshold).tolist() == source.truth().tolist()


def test_the_vocabulary_is_repeatable_and_has_a_vector_for_any_word(benchmark):
    stored = vocabulary.Vocabulary.from_bytes(vocabulary.learn(benchmark.texts.values()).to_bytes())
    assert stored.to_bytes() == benchmark.vocabulary.to_bytes()
    assert "cue" in " ".join(list(stored.nearest(["cuemissed"]))[:3])


def test_seeds_come_first_and_no_form_of_a_term_is_asked_twice(benchmark):
    assert vocabulary.next_terms(benchmark.vocabulary, ["nurses", "Nurse"], {}) == (["nurses"], "")
    terms, _ = vocabulary.next_terms(benchmark.vocabulary, ["nurses"], {"nurses": True})
    assert len(terms) == 20 and "nurse" not in terms


@pytest.mark.parametrize("texts", [["One."], ["12 34"], ["the the the"]])
def test_a_corpus_with_no_term_has_nothing_to_ask(texts):
    learned = vocabulary.Vocabulary.from_bytes(vocabulary.learn(texts).to_bytes())
    assert vocabulary.next_terms(learned, ["seed"], {"seed": True}) == ([], "exhausted")


def test_each_term_counts_with_its_own_polarity():
    tagged = {
        "There is no documentation of the pulse.": 1,
        "The documentation is complete.": 0,
        "She failed to document it.": 1,
        "The nurse charted the pulse.": 0,
        "If she fails to document it, call.": 0,
    }
    scorer = LexiconScorer({"documentation": True, "failure to document": False})
    model = Model.from_bytes(Model("rules", 1, ENCODER, lexicon.THRESHOLD, scorer).to_bytes())
    assert model.score(features_of(list(tagged)), texts_in(list(tagged))).tolist() == list(tagged.values())


def test_a_seed_is_in_the_lexicon_until_some_form_of_it_is_decided():
    assert lexicon.of(["notes", "charts", "logs"], {"note": True}, ["chart"]) == {"logs": False, "note": True}
