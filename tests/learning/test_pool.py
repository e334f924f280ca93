import numpy as np
import pytest

from snowsift.learning.features import blocks
from snowsift.learning.features.featurization import directions
from snowsift.learning.features.terms import BUCKETS
from snowsift.learning.learners import linear
from snowsift.learning.models.model import Model
from snowsift.learning.models.scorers import LinearScorer, texts_in
from snowsift.learning.pool import DocumentRef, Pool
from snowsift.learning.review_state import LabelledRows
from tests.learning.synthetic import ENCODER, corpus, evidence, features_of, pool_of, shard_of

TEXTS = corpus(0, documents=12, length=9).texts | {
    "empty": [],
    "repeats": ["w1 w1 w1 w2", "w1 w1 w1 w2", "--"],
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 20)


def test_a_pool_in_blocks_gives_what_plain_matrices_give():
    pool, generator = pool_of(**TEXTS), np.random.default_rng(0)
    distinct = features_of(list(dict.fromkeys(text for key in sorted(TEXTS) for text in TEXTS[key])))
    weights, aim = generator.normal(size=BUCKETS).astype("f4"), generator.normal(size=(24, 2)).astype("f4")
    products, zeros = directions(distinct.codes) @ aim, np.zeros(2, "f4")
    # This scorer gives no weight to a sentence's surroundings.
    ranking = pool.rank(
        LinearScorer(aim * np.array([1, 0], "f4"), weights, pool.idf, zeros, zeros[None], 0, 2)
    )
    margins = products[:, 0] + distinct.terms.tfidf(pool.idf) @ weights
    np.testing.assert_allclose(ranking.margins(np.arange(len(pool))), margins, atol=1e-5)
    assert ranking.best(5, pool.subset(margins.argmax())).tolist() == np.argsort(-margins)[1:6].tolist()
    assert ranking.closest(5, pool.subset(), 1).tolist() == np.argsort(abs(margins - 1))[:5].tolist()
    np.testing.assert_array_equal(pool.nearest(aim.T, 9), np.argsort(-products, axis=0)[:9].T)
    rows = generator.integers(len(pool), size=200)
    assert shard_of(pool.features(rows)) == shard_of(distinct.take(rows))
    np.testing.assert_array_equal(pool.directions(rows), directions(distinct.codes[rows]))


def test_the_next_state_loads_only_new_shards_and_equals_a_fresh_pool():
    loaded, earlier = [], None

    def load(names):
        loaded.extend(names)
        return [features_of(TEXTS[name]) for name in names]

    everything = sorted(TEXTS, reverse=True)
    for names in (everything[:8], everything[:11], [*everything[:2], *everything[4:]]):
        earlier = blocks.FeatureBlocks(names, load, earlier)
        pool = Pool([DocumentRef(name, "", name) for name in names], earlier)
        fresh, rows = pool_of(**{name: TEXTS[name] for name in names}), np.arange(len(pool))
        assert len(earlier) == sum(len(TEXTS[name]) for name in names)
        assert shard_of(pool.features(rows)) == shard_of(fresh.features(rows))
        np.testing.assert_array_equal(pool.idf, fresh.idf)
    assert loaded == everything


def test_a_document_gets_the_same_scores_to_the_bit_alone_or_among_others():
    pool = pool_of(**TEXTS)
    scorer = linear.fit_svm(linear.select(pool, LabelledRows(pool, evidence()))).scorer
    model, texts = Model("default", 1, ENCODER, 0.5, scorer), [*TEXTS.values(), [f"w{n}" for n in range(700)]]
    documents = list(map(features_of, texts))
    together = model.score_each(documents, list(map(texts_in, texts)))
    assert [each.tobytes() for each in together] == [model.score(each).tobytes() for each in documents]
    assert len(np.unique(np.concatenate(together))) > 500
