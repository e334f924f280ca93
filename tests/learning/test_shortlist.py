from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from snowsift.learning import training
from snowsift.learning.features import excerpts
from snowsift.learning.learners import headed, keywords, linear
from snowsift.learning.models.model import score_with_each
from snowsift.learning.models.scorers import texts_in
from snowsift.learning.pool import Pool, PoolDocument
from snowsift.learning.review_state import LabelledRows
from snowsift.learning.selection import shortlist
from snowsift.simulation import Plan, reviewing
from snowsift.simulation.shortlisting import source_of
from snowsift.text.outline import Outline
from tests.learning import synthetic
from tests.learning.synthetic import evidence, features_of, first_trial


@pytest.fixture(scope="module")
def documents():
    """Every seventh sentence is a heading, and each document has two sections."""
    texts = synthetic.corpus(0, documents=12, length=40).texts
    return {
        key: [
            f"Part {key} {n}" if n % 7 == 0 else f"{text} and so on and so forth"
            for n, text in enumerate(own)
        ]
        for key, own in texts.items()
    }


def whole(documents):
    outline = Outline([3, 20], ["Family history", "Plan"])
    return {key: features_of(texts).under(outline) for key, texts in documents.items()}


def test_a_centre_has_the_same_score_and_surroundings_as_in_its_whole_document(documents):
    features, centres = whole(documents), [0, 2, 13, 26, 39]
    full = Pool.of(PoolDocument(key, "", own) for key, own in features.items())
    part = Pool.of(PoolDocument(key, "", *excerpts.cut(own, centres, [13])) for key, own in features.items())
    picks = part.picks(part.subset()._rows)
    assert len(part) < len(full) and [pick.index for pick in picks] == centres * len(documents)
    ids = [pick.sentence_id for pick in picks]
    drawn = part.picks(part.subset().sample(99, np.random.default_rng(0)))
    assert [pick.index for pick in drawn] == [13] * len(documents)

    part.idf, part._inverse_word_lengths = (
        full.idf,
        full._inverse_word_lengths[full.rows([p.sentence_id for p in part.picks(np.arange(len(part)))])],
    )
    state = replace(evidence(), labels={id_: at % 3 == 0 for at, id_ in enumerate(ids)})
    scorer, weights, _ = keywords.fit(linear.select(full, LabelledRows(full, state)))
    margins = [pool.rank(scorer, weights).margins(pool.rows(ids)) for pool in (full, part)]
    np.testing.assert_allclose(*margins, atol=1e-5)
    ours, theirs = (
        headed.HeadedLearner().select(pool, LabelledRows(pool, state)).arrays for pool in (part, full)
    )
    for name in ("windows", "position", "reliance", "flags", "length"):
        np.testing.assert_allclose(ours[name][: len(ids)], theirs[name][: len(ids)], atol=1e-6)


def test_a_review_finds_what_the_sample_lacks_in_a_pool_that_stays_small(monkeypatch):
    monkeypatch.setattr(shortlist, "SAMPLE", 60)
    monkeypatch.setattr(shortlist, "HITS", 40)
    monkeypatch.setattr(shortlist, "CALIBRATION_SENTENCES", 500)
    corpus = synthetic.corpus(1, documents=300, prevalence=0.005)
    benchmark, plan = corpus.benchmark(), Plan(budget=80)
    with source_of(benchmark) as source:
        benchmark = replace(benchmark, source=source)
        given = reviewing.review_sentences(benchmark, "cued", partial(benchmark.gold, "cued"), plan)
        state = replace(evidence(), labels=given.labels)
        assert len(benchmark.pool_for("cued", "default", state)) < len(benchmark.pool) / 3
        model = reviewing.train(benchmark, "cued", given, plan)
    assert sum(given.labels.values()) >= 0.9 * corpus.truth().sum()
    unseen = synthetic.corpus(2, prevalence=0.02)
    flagged = unseen.scores(model) >= model.threshold
    assert model.calibration and unseen.truth()[flagged].all() and flagged[unseen.truth()].mean() > 0.7


def test_compact_models_in_one_pass_give_the_same_scores_to_the_bit(documents):
    features = whole(documents)
    pool, models = Pool.of(PoolDocument(key, "", own) for key, own in features.items()), []
    for step in (3, 4, 5):
        labels = {text: at % step == 0 for texts in documents.values() for at, text in enumerate(texts[:9])}
        models.append(first_trial("default", training.training_set("default", pool, evidence(labels)))[1])
    scored = [*features.values(), features_of(["Unknown words alone."]), features_of([])]
    texts = [texts_in([""] * len(own)) for own in scored]
    compact = [replace(model, scorer=model.scorer.compact()) for model in models]
    for model, together in zip(
        [*models, models[0]], score_with_each([*compact, models[0]], scored, texts), strict=True
    ):
        for scores, own, text in zip(together, scored, texts, strict=True):
            np.testing.assert_array_equal(scores, model.score(own, text))
