"""Simulated reviewers verify cases whose truth is known, and the intervals must hold it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from snowsift.learning import counting
from snowsift.learning.counting import NO, OPEN, UNSURE, YES

RUNS = 50


@pytest.fixture(autouse=True)
def _fewer_draws(monkeypatch):
    monkeypatch.setattr(counting, "DRAWS", 400)


class Study:
    """The model's odds are off by `shift`, and it overlooks a share `missed` of all cases."""

    def __init__(self, seed, size=200, centre=-3.0, shift=0.0, missed=0.0):
        self.random = np.random.default_rng(seed)
        margins = self.random.normal(centre, 3, size)
        self.truth = self.random.random(size) < special.expit(margins + shift) + missed
        probability, outcome = special.expit(margins), np.full(size, OPEN)
        strata = counting.strata(probability, margins > 0, outcome)
        blank = np.zeros((2, size), bool)
        self.cases = counting.Cases(
            probability, strata, self.random.random(size), np.zeros(size), outcome, *blank
        )

    def verify(self, some, drawn=False):
        self.cases.outcome[some] = np.where(self.truth[some], YES, NO)
        self.cases.answered[some], self.cases.drawn[some] = True, drawn
        return self

    def draw(self, size):
        order = counting.order(self.cases)
        return self.verify(order[~self.cases.answered[order]][:size], drawn=True)

    @property
    def count(self):
        return counting.count(self.cases)[0]

    @property
    def holds(self):
        return holds(self.count, self.truth)


def holds(count, truth):
    return count.low <= truth.sum() <= count.high


def mostly(results):
    return np.mean(list(results)) >= 0.9


@pytest.mark.parametrize(
    ("verified", "options"),
    [
        (3, {}),
        (60, {}),
        (60, {"shift": 2}),
        (60, {"shift": -2}),
        (60, {"missed": 0.1}),
        (20, {"size": 48, "centre": 0}),
    ],
)
def test_the_interval_holds_however_wrong_the_model_is(verified, options):
    assert mostly(Study(seed, **options).draw(verified).holds for seed in range(RUNS))


def test_the_interval_narrows_and_closes():
    study = Study(0)
    widths = [(count := study.draw(size).count).high - count.low for size in (10, 50, 80, 60)]
    assert widths == sorted(widths, reverse=True)
    assert study.count == counting.Count(*[study.truth.sum()] * 3, 200)


def test_the_interval_holds_for_one_who_stops_when_it_is_narrow():
    def stopped(study):
        while (count := study.draw(20).count).high - count.low > 16:
            pass
        return study

    assert mostly(stopped(Study(seed)).holds for seed in range(RUNS))


def test_each_round_asks_about_doubtful_flagged_cases_and_then_the_likeliest_misses():
    cases = Study(0).cases
    strata = cases.stratum[counting.order(cases)[: counting.ROUND]]
    unflagged = strata[strata < counting.FLAGGED].tolist()
    assert strata[0] == strata[strata >= counting.FLAGGED].min()
    assert unflagged == sorted(unflagged, reverse=True) and unflagged[-1] == 0


def test_cases_that_were_hunted_down_do_not_pass_for_a_sample():
    studies = [Study(seed, missed=0.05).draw(40) for seed in range(RUNS)]
    for study in studies:
        study.verify(study.truth & ~study.cases.answered)
    assert mostly(study.holds for study in studies)
    chosen = Study(0)
    assert chosen.verify(chosen.truth).count.sampled == 0


def test_later_cases_are_not_taken_to_be_like_the_sampled_ones():
    def grown(seed):
        study, late = Study(seed, size=300), np.arange(300) >= 200
        study.truth[late] |= study.random.random(100) < 0.15
        study.cases.entry_time[late] = 1
        return study.verify(counting.order(study.cases[~late])[:80], drawn=True)

    studies = [grown(seed) for seed in range(RUNS)]
    assert min(study.count.sampled for study in studies) == 80
    assert mostly(study.holds for study in studies)
    assert mostly(study.draw(15).holds for study in studies)
    assert studies[0].draw(80).count.sampled == 175


def test_the_interval_holds_after_cases_are_deleted():
    studies, kept = [Study(seed).draw(80) for seed in range(RUNS)], np.arange(120)
    assert mostly(holds(counting.count(each.cases[kept])[0], each.truth[kept]) for each in studies)


def test_a_new_sample_starts_from_even_chances():
    cases = Study(0, size=4000, centre=0).draw(2000).cases
    numbers = counting.renumbered(cases)[~cases.answered]
    assert np.histogram(numbers, 4, (0, 1))[0] == pytest.approx([500] * 4, rel=0.15)


def test_the_interval_allows_for_both_sides_of_an_unsure():
    study = Study(0, size=48).draw(48)
    study.cases.outcome[np.flatnonzero(study.truth)[:3]] = UNSURE
    assert (study.count.low, study.count.high) == (study.truth.sum() - 3, study.truth.sum())


def test_a_rare_concept_among_many_cases_keeps_a_wide_interval():
    study = Study(0, size=100_000, centre=-11, missed=0.02).draw(60)
    assert study.holds and study.count.high > 10 * study.cases.probability.sum()
    assert np.sum(study.cases.drawn & (study.cases.probability > 0.5)) >= 14


def test_a_group_in_which_the_model_misses_more_keeps_a_true_interval():
    groups, results = np.split(np.arange(200), [2, 50]), []
    for seed in range(RUNS):
        study = Study(seed)
        study.truth[groups[1]] |= study.random.random(48) < 0.15
        total, *counts = counting.count(study.draw(40).cases, groups)
        assert sum(count.estimate for count in counts) == pytest.approx(total.estimate)
        results.append([holds(count, study.truth[some]) for count, some in zip(counts, groups, strict=True)])
    assert all(map(mostly, np.transpose(results)))


@pytest.mark.parametrize("rule", [all, any, lambda truths: truths[0] and not truths[1]])
def test_a_combination_holds_where_two_concepts_go_together(rule):
    def combination(seed):
        first, second = Study(seed), Study(seed)
        second.truth = second.truth ^ (second.random.random(200) < 0.03)
        blurred = special.expit(special.logit(first.cases.probability) + second.random.normal(0, 1, 200))
        strata = counting.strata(blurred, blurred > 0.5, second.cases.outcome)
        second.cases = replace(second.cases, probability=blurred, stratum=strata)
        (count,) = counting.count(counting.combined([first.draw(70).cases, second.draw(50).cases], rule))
        assert count.sampled > 20
        return holds(count, np.array([rule(pair) for pair in zip(first.truth, second.truth, strict=True)]))

    assert mostly(map(combination, range(RUNS)))
