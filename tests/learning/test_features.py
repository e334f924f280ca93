import math
import subprocess
import sys
import zlib

import numpy as np
import pytest

from snowsift import errors
from snowsift.learning import metrics
from snowsift.learning.features import featurization, terms
from snowsift.learning.features.featurization import Features, featurize
from snowsift.learning.pool import Pick, Pool, PoolDocument
from snowsift.text.identity import sentence_id
from tests.learning.synthetic import features_of, pool_of, shard_of


def test_stored_vectors_featurize_to_the_same_bytes():
    generator = np.random.default_rng(0)
    vectors = (generator.normal(size=(2000, 16)) * 10 ** generator.uniform(-6, 6, (2000, 1))).astype("f4")
    vectors[0] = 0
    texts = [f"sentence {number}" for number in range(2000)]
    first = featurize(texts, vectors)
    assert shard_of(featurize(texts, first.vectors())) == shard_of(first)
    assert (np.abs(first.vectors() - vectors).max(axis=1) <= np.abs(vectors).max(axis=1) / 250).all()


@pytest.mark.parametrize("texts", [[], ["..."], ["One.", "", "Two  words", "One."]])
def test_a_shard_round_trips(texts):
    shard = shard_of(features_of(texts))
    loaded = Features.from_bytes(shard)
    assert loaded.sentence_ids() == [sentence_id(text) for text in texts]
    assert len(loaded) == len(texts)
    assert shard_of(loaded) == shard


def test_a_damaged_or_outdated_shard_is_refused(monkeypatch):
    shard = shard_of(features_of(["One."]))
    with pytest.raises(errors.FailedPrecondition, match="damaged"):
        Features.from_bytes(shard[:-3])
    monkeypatch.setattr(featurization, "VERSION", "next")
    with pytest.raises(errors.FailedPrecondition, match="version"):
        Features.from_bytes(shard)


@pytest.mark.parametrize("vectors", [np.ones((2, 4)), np.ones(1), np.full((1, 4), np.nan)])
def test_bad_vectors_are_refused(vectors):
    with pytest.raises(ValueError, match="vector"):
        featurize(["One."], vectors)


def test_terms_are_cut_words_and_their_pairs():
    def bucket(key):
        return key * 0x9E3779B97F4A7C15 % 2**64 >> 44

    no, document = zlib.crc32(b"no"), zlib.crc32(b"docume")
    counted = terms.count_terms(["No documentation, no DOCUMENTS", "no"])
    assert counted.offsets.tolist() == [0, 4, 5]
    assert dict(zip(counted.buckets[:4].tolist(), counted.counts[:4].tolist(), strict=True)) == {
        bucket(no): 2,
        bucket(document): 2,
        bucket(no << 32 | document): 2,
        bucket(document << 32 | no): 1,
    }


def test_idf_counts_distinct_sentences_and_drops_terms_seen_once():
    pool = pool_of(a=["red fox", "red hen", "red fox"], b=["blue", "red fox"])
    assert pool.idf[pool.idf > 0] == pytest.approx([1 + math.log(4 / 3)])


def test_a_pool_shows_a_sentence_at_its_first_place_by_key():
    pool = pool_of(b=["two", "three", "four"], empty=[], a=["one", "two"])
    rows = pool.rows([sentence_id("two"), sentence_id("three"), sentence_id("five"), "not an id"])
    assert (len(pool), rows.tolist()) == (4, [1, 2, -1, -1])
    assert pool.picks(rows[:2]) == [
        Pick(sentence_id("two"), "a", 1),
        Pick(sentence_id("three"), "b", 1),
    ]
    assert pool.neighbours(pool.first_places(rows[:2]), -1).tolist() == [0, 1]
    assert pool.neighbours(pool.first_places(rows[:2]), 1).tolist() == [-1, 3]


def test_ids_that_end_in_a_zero_byte_are_found():
    text = next(f"n{n}" for n in range(10_000) if sentence_id(f"n{n}").endswith("00"))
    pool = pool_of(a=["other", text])
    assert pool.picks(pool.rows([sentence_id(text)]))[0].sentence_id == sentence_id(text)


def test_a_pool_refuses_a_repeated_key():
    with pytest.raises(ValueError, match="same key"):
        Pool.of([PoolDocument("a", "", features_of(["x"]))] * 2)


def test_metrics_by_hand():
    truth, scores = np.array([True, False, True, False]), np.array([0.9, 0.8, 0.7, 0.1])
    assert metrics.average_precision(truth, scores) == pytest.approx((1 + 2 / 3) / 2)
    assert metrics.best_f1(truth, scores) == pytest.approx(0.8)
    assert metrics.f1_at(truth, scores, 0.8) == pytest.approx(0.5)
    assert metrics.average_precision(truth, np.zeros(4)) == 0.5
    assert metrics.average_precision(truth & False, scores) == metrics.f1_at(truth & False, scores, 1) == 0


def test_average_precision_agrees_with_scikit_learn_on_ties():
    from sklearn.metrics import average_precision_score

    generator = np.random.default_rng(0)
    truth, scores = generator.random(500) < 0.2, generator.integers(20, size=500)
    assert metrics.average_precision(truth, scores) == pytest.approx(average_precision_score(truth, scores))


def test_importing_loads_no_learning_library():
    script = (
        "import sys, snowsift.simulation;"
        "print(*{'sklearn', 'optuna', 'tensorflow', 'keras', 'grpc'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
