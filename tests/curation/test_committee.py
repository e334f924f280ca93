import numpy as np
import pytest

from snowsift.curation.weak import committee, curated, sparse_linear
from snowsift.curation.weak.sparse_linear import CandidateFeatures

FALSE_YES, FALSE_NO = np.array([0.05, 0.3, 0.15, 0.2]), np.array([0.3, 0.05, 0.2, 0.35])


def simulated(size=20_000, share=0.25):
    generator = np.random.default_rng(0)
    truth = generator.random(size) < share
    slips = generator.random((size, 4)) < np.where(truth[:, None], FALSE_NO, FALSE_YES)
    return truth, truth[:, None] != slips, generator


def log_loss(truth, probability):
    return -np.log(np.where(truth, probability, 1 - probability)).mean()


def test_dawid_skene_recovers_the_voters_errors_and_the_share_of_positives():
    truth, votes, _ = simulated()
    probability = committee.dawid_skene(votes)
    rates = committee.rates(votes, probability)
    assert rates.false_yes == pytest.approx(FALSE_YES, abs=0.015)
    assert rates.false_no == pytest.approx(FALSE_NO, abs=0.025)
    assert rates.error == pytest.approx(0.25 * FALSE_NO + 0.75 * FALSE_YES, abs=0.015)
    assert probability.mean() == pytest.approx(0.25, abs=0.015)
    assert np.mean((probability > 0.5) == truth) > np.mean(committee.majority(votes) == truth)


@pytest.mark.parametrize("estimator", committee.ESTIMATORS.values())
def test_constant_voters_change_nothing(estimator):
    _, votes, _ = simulated(500)
    padded = np.column_stack([votes, np.ones(500, bool), np.zeros((500, 2), bool)])
    assert estimator(padded) == pytest.approx(estimator(votes))


ADDED = {
    "copies": lambda truth, votes, luck: [votes[:, 1]] * 3,
    "nested": lambda truth, votes, luck: [votes[:, 1] & (luck < 0.8), votes[:, 1] | (luck < 0.1)],
    "yes only when sure": lambda truth, votes, luck: [truth & (luck < 0.1)],
    "no only when sure": lambda truth, votes, luck: [truth | (luck < 0.9)],
}


@pytest.mark.parametrize("kind", ADDED)
def test_nested_and_one_sided_voters_do_no_harm(kind):
    truth, votes, generator = simulated()
    before = committee.dawid_skene(votes)
    after = committee.dawid_skene(
        np.column_stack([votes, *ADDED[kind](truth, votes, generator.random(len(truth)))])
    )
    assert np.mean((after > 0.5) == truth) >= np.mean((before > 0.5) == truth) - 0.002
    # Overconfidence would show here first.
    assert log_loss(truth, after) <= log_loss(truth, before) + 0.002


def test_the_papers_em_ends_at_a_fixed_point_of_its_formulas():
    # By symmetry both voters have one error e, and p = (2(1 - e) + 1) / 4 and 1/4 for the two passages.
    # Then e = ((1 - p) + 1/4 + 1) / 4, which gives e = 3/7 and p = 15/28.
    votes = np.array([[1, 1], [0, 0]], bool)
    probability = committee.weighted_vote(votes)
    assert probability == pytest.approx([15 / 28, 1 / 4], abs=1e-5)
    assert committee.rates(votes, probability).error == pytest.approx([3 / 7] * 2, abs=1e-5)


def test_a_cost_is_the_labels_probability_over_its_share():
    assert committee.costs(np.array([0.9, 0.4, 0.2, 0.1])) == pytest.approx([3.6, 0.8, 0.8 / 0.75, 1.2])


def test_some_passages_are_positive_even_when_none_reaches_a_half():
    assert committee.labels(np.array([0.49, 0.3, 0.49])).tolist() == [True, False, True]
    assert not committee.labels(np.array([0.2, 0.2])).any()


@pytest.mark.parametrize("estimator", committee.ESTIMATORS.values())
@pytest.mark.parametrize(
    "votes", [np.zeros((0, 3)), np.zeros((4, 3)), np.ones((1, 3)), [[1, 0, 1], [0, 0, 1]]]
)
def test_degenerate_votes_give_finite_costs(estimator, votes):
    costs = committee.costs(estimator(np.array(votes, bool)))
    assert len(costs) == len(votes) and np.isfinite(costs).all()


def test_costs_decide_between_passages_that_look_alike():
    _, matrix = sparse_linear.FeatureIndex.learn([CandidateFeatures({"words": ["same"]})] * 3)
    truth = np.array([True, False, False])
    assert sparse_linear.margins(matrix, sparse_linear.fit(matrix, truth))[0] < 0
    assert sparse_linear.margins(matrix, sparse_linear.fit(matrix, truth, np.array([9, 1, 1])))[0] > 0


def test_a_learned_voter_overrules_its_teachers_slips():
    pairs = [(word, word == "yes") for word in ["yes", "no"] * 15]
    pairs[4] = ("yes", False)
    teacher = curated.rule(lambda _, row: row)
    task = curated.ExtractionTask(
        lambda word: CandidateFeatures({"word": [word]}),
        {"row": teacher, "learned": curated.learned(teacher)},
    )
    assert curated.VotedCandidates(task, pairs).votes[:, 1].tolist() == [True, False] * 15
