import numpy as np
import pytest
from sklearn import metrics as reference

from snowsift.learning import metrics
from snowsift.training.assessment.evaluation_statistics import MISSED, evaluate


def values(truth, scores, threshold):
    found = evaluate(np.array(truth, bool), np.array(scores), np.arange(len(truth)), threshold)
    return {name: each.value for name, each in found.items()}


@pytest.mark.parametrize("decimals", [1, 6])
def test_the_measures_are_scikit_learns_with_and_without_ties(decimals):
    generator = np.random.default_rng(0)
    truth = generator.random(600) < 0.1
    scores = (generator.normal(size=600) + 2 * truth).round(decimals)
    precision, recall, _ = reference.precision_recall_curve(truth, scores)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-9)
    assert values(truth, scores, 1.3) == pytest.approx(
        {
            "pr_auc": reference.average_precision_score(truth, scores),
            "roc_auc": reference.roc_auc_score(truth, scores),
            "best_f1": f1.max(),
            "best_precision": precision[f1.argmax()],
            "best_recall": recall[f1.argmax()],
            "f1": reference.f1_score(truth, scores >= 1.3),
            "precision": reference.precision_score(truth, scores >= 1.3),
            "recall": reference.recall_score(truth, scores >= 1.3),
        }
    )


def test_a_lost_positive_is_a_miss_at_every_threshold():
    found = values([1, 0, 1], [0.9, 0.1, MISSED], 0)
    assert [found[name] for name in ("recall", "best_recall", "pr_auc", "roc_auc")] == [0.5] * 4
    assert metrics.curve(np.array([1, 0, 1]), np.array([0.9, 0.1, MISSED])).recall.tolist() == [0.5]


def test_what_is_undefined_is_left_out():
    assert {"precision", "roc_auc"}.isdisjoint(values([1, 1], [0.1, 0.2], 0.5))


def test_the_interval_is_the_binomial_one_and_widens_when_documents_are_alike_within():
    truth, scores = np.ones(400, bool), np.repeat([1.0, 0.0], 200)
    alone, clustered = (evaluate(truth, scores, np.arange(400) // n, 0.5)["recall"] for n in (1, 20))
    assert (alone.low, alone.high) == pytest.approx((0.451, 0.549), abs=0.008)
    assert (clustered.low, clustered.high) == pytest.approx((0.28, 0.72), abs=0.04)


def test_kappa_by_hand():
    # They agree on 35 of 50, and would by chance on half.
    first, second = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [20, 5, 10, 15], axis=0).T
    assert metrics.cohens_kappa(first, second) == pytest.approx(0.4)
    assert metrics.cohens_kappa(np.ones(3), np.ones(3)) is None
