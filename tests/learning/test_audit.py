import numpy as np
import pytest

from snowsift.learning.arrays import sigmoid
from snowsift.training.assessment import audit_statistics
from snowsift.training.assessment.audit_statistics import Band


def population(size=40_000, prevalence=0.005):
    generator = np.random.default_rng(0)
    truth = generator.random(size) < prevalence
    return truth, sigmoid(generator.normal(size=size) + 3.2 * truth)


def audited(truth, scores, threshold, seed):
    sizes, drawn = audit_statistics.draw([scores], threshold, 300, np.random.default_rng(seed))
    return [Band(size, len(own), truth[own].sum()) for size, own in zip(sizes, drawn, strict=True)]


@pytest.mark.parametrize(
    ("flagged", "total", "sizes", "counts"),
    [
        (60, 1000, [60, 60, 120, 240, 480, 40], [60, 50, 50, 50, 50, 40]),
        (200, 1600, [200, 200, 400, 800], [80, 73, 73, 74]),
        (0, 400, [0, 50, 100, 200, 50], [0, 50, 100, 100, 50]),
        (3, 20, [3, 17], [3, 17]),
        (500, 510, [500, 10], [290, 10]),
    ],
)
def test_bands_double_and_share_the_answers(flagged, total, sizes, counts):
    assert audit_statistics.band_sizes(flagged, total) == sizes
    assert audit_statistics.allocation(sizes, 300) == counts


def test_every_band_gets_an_answer_however_small_the_audit():
    assert min(audit_statistics.allocation(audit_statistics.band_sizes(1, 10**9), 30)) == 1


def test_point_estimates_are_the_raw_rates():
    found = audit_statistics.estimate([Band(100, 80, 60), Band(100, 50, 10), Band(800, 160, 1)])
    # 75 + 20 + 5 positives.
    assert [found.precision.value, found.recall.value, found.prevalence.value] == [0.75, 0.75, 0.1]


def test_a_census_leaves_no_doubt():
    found = audit_statistics.estimate([Band(10, 10, 8), Band(50, 50, 2)])
    assert (found.recall.low, found.recall.high, found.precision.low, found.precision.high) == (0.8,) * 4


def test_what_is_undefined_is_not_estimated():
    nothing = audit_statistics.estimate([Band(0, 0, 0), Band(5000, 300, 0)])
    assert (nothing.precision, nothing.recall, nothing.prevalence.value) == (None, None, 0)
    assert 0 < nothing.prevalence.high < 0.02


def test_the_intervals_hold_the_truth():
    truth, scores = population()
    flagged = scores >= 0.948
    true = {"precision": truth[flagged].mean(), "recall": flagged[truth].mean(), "prevalence": truth.mean()}
    found = [audit_statistics.estimate(audited(truth, scores, 0.948, seed)) for seed in range(60)]
    for name, value in true.items():
        assert (
            np.mean([getattr(each, name).low <= value <= getattr(each, name).high for each in found]) >= 0.9
        )
    assert np.mean([each.precision.high - each.precision.low for each in found]) < 0.2


def test_tied_scores_are_drawn_at_random_and_not_from_the_first_documents():
    _, drawn = audit_statistics.draw([np.zeros(10_000)], 0.5, 300, np.random.default_rng(0))
    assert not len(drawn[0]) and drawn[1].mean() == pytest.approx(5000, abs=1500)


def test_the_curve_weighs_each_answer_by_its_band():
    bands = [Band(4, 2, 1), Band(20, 2, 1)]
    curve = audit_statistics.weighted_curve(
        bands, np.array([0, 0, 1, 1]), np.array([9, 8, 3, 2]), np.array([1, 0, 1, 0])
    )
    assert curve.thresholds.tolist() == [9, 3]
    assert [*curve.precision, *curve.recall] == pytest.approx([1, 12 / 14, 2 / 12, 1])
    assert [curve.reaching_precision(each) for each in (0.8, 0.9, 1.1)] == [1, 0, None]
    assert [curve.reaching_recall(each) for each in (0.1, 0.5)] == [0, 1]
