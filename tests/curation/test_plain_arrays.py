"""Models that a library fits, and that are then applied without it."""

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier

from snowsift.curation.weak.crf import Crf
from snowsift.curation.weak.sparse_linear import CandidateFeatures, FeatureIndex
from snowsift.curation.weak.trees import Trees
from snowsift.learning.models import serialization


def test_trees_give_scikit_learns_own_probabilities_also_after_storage(monkeypatch):
    fitted, fit = [], GradientBoostingClassifier.fit
    monkeypatch.setattr(
        GradientBoostingClassifier, "fit", lambda *given: fitted.append(fit(*given)) or given[0]
    )
    table = np.random.default_rng(0).normal(size=(300, 3))
    rows = [dict(zip("abc", row, strict=True)) for row in table]
    trees = serialization.load(
        Trees, *serialization.dump(Trees.fit(rows[:200], list(table[:200].prod(axis=1) > 0.1), count=30))
    )
    assert trees.probabilities(rows[200:]) == pytest.approx(fitted[0].predict_proba(table[200:])[:, 1])
    assert not len(trees.probabilities([]))


def test_trees_without_both_classes_give_the_smoothed_share():
    assert Trees.fit([{"a": 1}] * 4, [True] * 4).probabilities([{"a": 0}]) == pytest.approx([0.9])


def test_the_crf_marks_unseen_words_by_their_surroundings():
    def features(text):
        words = ["", *text.split(), ""]
        return [
            [f"word {b}", f"before {a}", f"after {c}"]
            for a, b, c in zip(words, words[1:], words[2:], strict=False)
        ]

    taught = [(features(f"loci for a{n} b{n} in adults"), [(2, 4)]) for n in range(20)]
    crf = Crf.fit([*taught, *((features(f"we thank c{n} d{n}"), []) for n in range(20))])
    assert crf.spans(features("loci for hip shape in adults")) == [(2, 4)]
    assert crf.spans(features("we thank the nurses")) == crf.spans([]) == []


def test_each_bag_has_length_one_and_unknown_words_count_for_nothing():
    known = CandidateFeatures({"left": ["a", "b"], "right": ["a"]}, {"place": 0.5})
    vocabulary, matrix = FeatureIndex.learn([known, known])
    assert sorted(matrix[0].data) == pytest.approx([0.5, 0.5**0.5, 0.5**0.5, 1])
    assert vocabulary.matrix([CandidateFeatures({"left": ["new", "b"], "right": []})]).sum() == pytest.approx(
        1
    )
