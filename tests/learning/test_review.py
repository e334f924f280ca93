from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

import numpy as np
import pytest

from snowsift import errors
from snowsift.learning import liblinear
from snowsift.learning.pool import Pool, PoolDocument
from snowsift.learning.review_state import LabelledRows
from snowsift.learning.selection import active, snowball
from snowsift.learning.selection.review import SEED_HITS, SelectedBatch, next_batch, seed_batch, yield_is_high
from snowsift.simulation import Plan, reviewing
from snowsift.text.identity import sentence_id
from tests.learning.synthetic import Corpus, corpus, evidence, features_of, pool_of

CORPUS = corpus(0)
POOL = CORPUS.pool()
LABELS = {text: "cue" in text for text in CORPUS.sentences()[:150]}
every_recipe = pytest.mark.parametrize("recipe", ["default", "paper"])


def ids(*texts):
    return [sentence_id(text) for text in texts]


def asked(batch):
    return [pick.sentence_id for pick in batch.picks]


def test_seeds_take_turns_without_repeats_answers_or_passes():
    pool = pool_of(a=list("abcdef"))
    known = evidence({"e": True}, passed=["f"], seeds=["x", "y"])
    batch = seed_batch(pool, known, [ids("a", "b", "c", "e"), ids("d", "gone", "a", "f")])
    assert (asked(batch), batch.by_meaning) == (ids("a", "d", "b", "c"), [])


def test_a_seed_without_a_match_falls_back_to_meaning_and_is_not_refilled():
    batch = seed_batch(POOL, evidence(), [[]])
    assert (len(batch.picks), batch.by_meaning) == (SEED_HITS, [0])
    assert sum(map(CORPUS.answer, batch.picks)) >= 7
    resumed = replace(evidence(), labels=dict.fromkeys(asked(batch)[:4], True))
    assert seed_batch(POOL, resumed, [[]]).picks == batch.picks[4:]


@every_recipe
def test_a_batch_depends_on_no_order_and_no_other_thread(recipe):
    def batch(reverse):
        pool = pool_of(**dict(sorted(CORPUS.texts.items(), reverse=reverse)))
        labels = dict(sorted({**LABELS, f"not in the pool {reverse}": True}.items(), reverse=reverse))
        return next_batch(recipe, pool, evidence(labels), size=20, last_batch=None)

    with ThreadPoolExecutor(4) as threads:
        first, *others = threads.map(batch, [False, True, False, True])
    assert others == [first] * 3
    assert len(set(asked(first)) - set(ids(*LABELS))) == 20


@every_recipe
@pytest.mark.parametrize("labels", [{}, {text: False for text in LABELS if not LABELS[text]}, LABELS])
def test_a_batch_is_rich_in_positives_with_or_without_answers(recipe, labels):
    batch = next_batch(recipe, POOL, evidence(labels), size=20, last_batch=None)
    assert sum(map(CORPUS.answer, batch.picks)) >= 10


@every_recipe
@pytest.mark.parametrize("seeds", [[], ["cue0"]])
def test_a_small_pool_is_asked_to_its_end(recipe, seeds):
    pool = pool_of(a=["a", "b", "a", "c", "d"])
    batch = next_batch(
        recipe, pool, evidence({"a": False}, passed=["b"], seeds=seeds), size=20, last_batch=None
    )
    assert sorted(asked(batch)) == sorted(ids("c", "d"))
    done = evidence(dict.fromkeys("acd", False), passed=["b"], seeds=seeds)
    assert next_batch(recipe, pool, done, size=20, last_batch=None) == SelectedBatch([], "exhausted")


@every_recipe
def test_an_empty_pool_has_no_questions(recipe):
    assert seed_batch(Pool.of([]), evidence(), [[]]).picks == []
    assert next_batch(recipe, Pool.of([]), evidence(), size=20, last_batch=None) == SelectedBatch(
        [], "exhausted"
    )


@pytest.mark.parametrize(
    ("recipe", "last_batch", "stop"),
    [
        ("paper", [False, False], "all_negative"),
        ("paper", [False, True], ""),
        ("paper", [], ""),
        ("default", [False, False], ""),
    ],
)
def test_only_the_paper_stops_after_a_negative_batch(recipe, last_batch, stop):
    batch = next_batch(recipe, POOL, evidence(LABELS), size=5, last_batch=last_batch)
    assert (batch.stop, len(batch.picks)) == (stop, 0 if stop else 5)


def test_bad_settings_are_named():
    with pytest.raises(errors.InvalidArgument, match="default, deep, paper"):
        next_batch("best", POOL, evidence(), size=1, last_batch=None)
    with pytest.raises(errors.InvalidArgument, match="prior"):
        evidence(prior=1.0)


def test_near_copies_wait_for_other_sentences():
    formula = "the cue0 cue1 form was left blank on the day of the visit"
    copies = {f"copy{number}": [f"{formula} n{number}"] for number in range(30)}
    labels = {**LABELS, f"{formula} n0": True}
    batch = next_batch(
        "default", pool_of(**CORPUS.texts, **copies), evidence(labels), size=10, last_batch=None
    )
    # The copies score highest, so with no penalty they would take five of the ten places.
    assert sum(pick.document in copies for pick in batch.picks) <= 1


def test_equal_candidates_are_spread_over_cases():
    cases = {"a": "one", "b": "one", "c": "two", "d": ""}
    pool = Pool.of(
        PoolDocument(key, case, features_of([f"{key}1", f"{key}2"])) for key, case in cases.items()
    )
    rows = active.spread(pool, np.arange(8), np.zeros((1, 8), np.float32), LabelledRows(pool, evidence()), 3)
    assert [pick.document for pick in pool.picks(rows)] == ["a", "c", "d"]


def test_a_review_waits_for_any_other_fit_with_liblinear():
    with ThreadPoolExecutor(1) as threads:
        with liblinear.LOCK:
            batch = threads.submit(next_batch, "default", POOL, evidence(LABELS), size=5, last_batch=None)
            assert not wait([batch], timeout=0.5).done
        assert len(batch.result().picks) == 5


def test_the_snowball_sample_has_the_papers_size():
    assert snowball.sample_size(20, 0.005) == 8000


def test_decorrelation_drops_the_most_correlated_probe_until_the_mean_is_low():
    correlations = np.array([[0, 0.9, 0.3], [0.9, 0, 0.1], [0.3, 0.1, 0]])
    assert snowball.decorrelated(correlations).tolist() == [1, 2]
    # The mean over k (k - 1) pairs is 0.26.
    assert snowball.decorrelated(correlations * 0.6).tolist() == [0, 1, 2]


def test_correlations_are_absolute_and_survive_a_constant_column():
    columns = np.array([[1, -1, 5], [2, -2, 5], [3, -3, 5]], np.float32)
    assert snowball.absolute_correlations(columns) == pytest.approx(
        np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]])
    )


@pytest.mark.parametrize("recipe", ["default", "paper", "supervised"])
@pytest.mark.parametrize(("aim", "left"), [("documents", {"b", "d"}), ("cases", {"d"})])
def test_an_aim_asks_only_where_nothing_is_confirmed(recipe, aim, left):
    # The yes stands in a and c. "cue1 both" is first met in a, and must be shown where it can confirm.
    texts = {"a": ["cue0", "cue1 both"], "b": ["cue2"], "c": ["cue0", "cue3"], "d": ["w1", "cue1 both"]}
    cases = {"a": "one", "b": "one", "c": "two", "d": ""}
    pool = Pool.of(PoolDocument(key, cases[key], features_of(own)) for key, own in texts.items())
    picks = next_batch(
        recipe, pool, replace(evidence({"cue0": True}), aim=aim), size=20, last_batch=None
    ).picks
    assert {(pick.document, pick.index) for pick in picks} == {
        (key, index) for key in left for index in range(len(texts[key]))
    }
    done = replace(evidence({"cue0": True, "cue2": True, "w1": True}), aim=aim)
    assert next_batch(recipe, pool, done, size=20, last_batch=None) == SelectedBatch([], "all_confirmed")


def test_the_supervised_recipe_asks_at_random():
    picks = next_batch("supervised", POOL, evidence(LABELS), size=400, last_batch=None).picks
    assert np.mean([CORPUS.answer(pick) for pick in picks]) == pytest.approx(0.04, abs=0.025)


def test_the_yield_is_judged_by_the_last_answers():
    assert yield_is_high([False] * 296 + [True] * 4)
    assert not yield_is_high([True] * 263 + [False] * 37)
    assert not yield_is_high([])


def test_an_aim_confirms_more_documents_where_one_holds_most_positives():
    source = Corpus(
        corpus(1, prevalence=0.03).texts | {"rich": corpus(2, length=200, prevalence=1).texts["d0"]}
    )

    def confirmed(aim):
        given = reviewing.review_sentences(
            source.benchmark(), "cued", source.answer, Plan(budget=50, aim=aim)
        )
        return len({pick.document for pick in given.questions if source.answer(pick)})

    assert confirmed("documents") > confirmed("sentences")
