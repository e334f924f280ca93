"""This module draws a stratified random sample of cases, and counts cases from it with a 95% interval.

Each case has a permanent random number, and a stratum that was fixed before anyone could verify it. A
stratum's cases are asked about in the order of their numbers. So its sample is simply its first cases, as far
as all are verified. Any other verified case is known, and says nothing about the rest.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import product

import numpy as np
from scipy import special

from snowsift.learning.arrays import Array, Indices, Mask, logit

OPEN, NO, YES, UNSURE = range(4)
"""These are a case's outcomes."""
CUTS = (0.003, 0.015, 0.06, 0.2, 0.5, 0.8, 0.95)
"""The model's probabilities are cut into strata here."""
FLAGGED = len(CUTS) + 1
"""The strata of flagged cases start at this number."""
KNOWN = 2 * FLAGGED
"""This stratum holds the cases that were known before they could be drawn."""
ROUND = 20
DRAWS = 4000
# A stratum's share of the sample grows with its size to this power, and takes this much doubt for granted.
SIZE_POWER, LEAST_DOUBT = 0.8, 0.02
# Strata that are less likely than this get at most half of the sample, though a rare concept has many.
UNLIKELY = 0.06
# At least this many flagged cases are asked about for each other one, while they last.
FLAGGED_ODDS = 1 / 3
# The model's odds may be off by a shift and a slope that all strata share. These are their deviations.
SHIFT, SLOPE = 1.0, 0.4
# Beyond that, the model's word on a stratum weighs as much as this many verified cases.
TRUST = 8.0
# Each end of an interval allows for this much of an error where one case in the sample stands for the most.
UNSEEN = 0.3


@dataclass(frozen=True)
class Cases:
    """Cases holds an array for each thing that is known of some cases."""

    probability: Array
    """This is the model's probability at the time when the stratum was fixed."""
    stratum: Array
    random_number: Array
    entry_time: Array
    """A case could be drawn from this time on."""
    outcome: Array
    answered: Mask
    """Each concept of an answered case has a verdict. One of them may be enough to decide the outcome."""
    drawn: Mask
    """A drawn case was verified because its turn had come."""

    def __getitem__(self, some: Indices | Mask) -> "Cases":
        return Cases(*(getattr(self, field.name)[some] for field in fields(self)))


@dataclass(frozen=True)
class Count:
    estimate: float
    low: int
    high: int
    sampled: int


def strata(probability: Array, flagged: Mask, outcome: Array) -> Array:
    return np.where(outcome == OPEN, np.digitize(probability, CUTS) + FLAGGED * flagged, KNOWN)


def order(cases: Cases) -> Indices:
    """Returns the order in which to ask. It depends on no verdict.

    Each round takes every stratum's share: the flagged cases that are in doubt, then the unflagged ones from
    the likeliest down, and then the flagged ones that the model is sure of.
    """
    names, stratum, sizes = np.unique(cases.stratum, return_inverse=True, return_counts=True)
    means = np.bincount(stratum, cases.probability) / sizes
    rates = np.clip(means, LEAST_DOUBT, 1 - LEAST_DOUBT)
    weights = sizes**SIZE_POWER * np.sqrt(rates * (1 - rates))
    is_unlikely = (means < UNLIKELY) & (names != KNOWN)
    if 0 < (others := weights[~is_unlikely & (names != KNOWN)].sum()) < weights[is_unlikely].sum():
        weights[is_unlikely] *= others / weights[is_unlikely].sum()
    is_flagged = (names >= FLAGGED) & (names != KNOWN)
    if 0 < weights[is_flagged].sum() < (least := FLAGGED_ODDS * weights[names < FLAGGED].sum()):
        weights[is_flagged] *= least / weights[is_flagged].sum()
    by_number = np.lexsort((cases.random_number, stratum))
    place = np.empty(len(stratum))
    place[by_number] = np.arange(len(stratum)) - (np.cumsum(sizes) - sizes)[stratum[by_number]]
    due = np.where(cases.stratum == KNOWN, np.inf, (place + 0.5) / weights[stratum])
    rounds = np.argsort(np.argsort(due, kind="stable")) // ROUND
    mean = means[stratum]
    turn = np.where(cases.stratum < FLAGGED, 2 - mean, np.where(mean < CUTS[-1], mean, 3))
    return np.lexsort((due, turn, rounds))


def renumbered(cases: Cases) -> Array:
    """Returns random numbers for a new sample.

    The old sample took each stratum's lowest numbers, so the others are spread out to fill that gap.
    """
    numbers = cases.random_number.copy()
    for members, size in _cells(cases):
        if size:
            cut = numbers[members[size - 1]]
            numbers[members[size:]] = (numbers[members[size:]] - cut) / (1 - cut)
    return numbers


def combined(parts: Sequence[Cases], holds: Callable[[Sequence[bool]], bool]) -> Cases:
    """Returns the same cases for a combination of concepts. `holds` tells it from each concept's truth.

    The strata are crossed. Since a case has one random number for all concepts, their samples coincide.
    """
    size = len(parts[0].outcome)
    probability, possible = np.zeros(size), np.zeros((2, size), bool)
    for truths in product((False, True), repeat=len(parts)):
        pairs, result = list(zip(parts, truths, strict=True)), int(holds(truths))
        possible[result] |= np.all([part.outcome != (NO if true else YES) for part, true in pairs], axis=0)
        if result:
            probability += np.prod(
                [p.probability if true else 1 - p.probability for p, true in pairs], axis=0
            )
    answered = np.all([part.answered for part in parts], axis=0)
    # A case that was drawn for one concept and chosen for another was not verified by chance alone.
    by_chance = np.all([part.drawn | (part.stratum == KNOWN) for part in parts], axis=0)
    return Cases(
        probability,
        np.ravel_multi_index([part.stratum for part in parts], [KNOWN + 1] * len(parts)),
        np.max([part.random_number for part in parts], axis=0),
        np.max([part.entry_time for part in parts], axis=0),
        np.select([~possible[0], ~possible[1], answered], [YES, NO, UNSURE], OPEN),
        answered,
        by_chance & np.any([part.drawn for part in parts], axis=0),
    )


def count(cases: Cases, groups: Sequence[Indices] = ()) -> list[Count]:
    """Returns the count of all the cases, and then that of each group.

    A group's interval rests on its own sampled cases, since the model may miss more there than elsewhere.
    Without any sample, an interval holds every number that is still possible.
    """
    size = len(cases.outcome)
    cell, sampled = np.zeros(size, np.intp), np.zeros(size, bool)
    for number, (members, taken) in enumerate(_cells(cases)):
        cell[members], sampled[members[:taken]] = number, True
    whole, has_sample = _Tally.of(cases, cell, sampled), bool(sampled.any())
    expected = np.choose(cases.outcome, [whole.rates()[cell], 0, 1, cases.probability])

    def counted(some: Indices | Mask, low: int, high: int) -> Count:
        estimate = float(expected[some].sum())
        low, high = min(low, int(estimate + 0.5)), max(high, int(estimate + 0.5))
        return Count(estimate, low, high, int(sampled[some].sum()))

    counts = [total := counted(np.ones(size, bool), *whole.interval(has_sample))]
    is_yes = cases.outcome == YES
    for some in groups:
        low, high = _Tally.of(cases[some], cell[some], sampled[some]).interval(has_sample)
        counts.append(counted(some, low, min(high, total.high - int(is_yes.sum() - is_yes[some].sum()))))
    return counts


def _cells(cases: Cases) -> Iterator[tuple[Indices, int]]:
    """Yields sets of cases by their random numbers, each with how many at its start are a random sample.

    A set is a stratum. But cases that came later leave gaps in its sample until their turns are made up for,
    and meanwhile they are a set of their own.
    """
    by_number = np.lexsort((cases.random_number, cases.stratum))
    for members in np.split(by_number, np.flatnonzero(np.diff(cases.stratum[by_number])) + 1):
        while len(members):
            times, gaps = cases.entry_time[members], ~cases.answered[members]
            drawn = np.flatnonzero(cases.drawn[members])
            # The sample of the cases that came before a gap's time can go on past that gap.
            limits = np.unique(np.minimum.accumulate(np.append(np.inf, times[gaps])))[::-1]
            best, early, end = 0, np.ones(len(members), bool), 0
            for some in [early, *(times < limit for limit in limits)] if len(drawn) else ():
                reached = drawn[some[drawn] & (drawn < np.append(gaps & some, True).argmax())]
                if len(reached) > best:
                    best, early, end = len(reached), some, reached[-1] + 1
            yield members[early], int(early[:end].sum())
            members = members[~early]


@dataclass(frozen=True)
class _Tally:
    """A _Tally holds numbers for each set of cases. An outcome has a row for the sample, and one beyond."""

    probability: Array
    open: Array
    no: Array
    yes: Array
    unsure: Array

    @classmethod
    def of(cls, cases: Cases, cell: Indices, sampled: Mask) -> "_Tally":
        _, cell, sizes = np.unique(cell, return_inverse=True, return_counts=True)
        slots = (cases.outcome.astype(np.intp) * 2 + ~sampled) * len(sizes) + cell
        numbers = np.bincount(slots, minlength=8 * len(sizes)).reshape(4, 2, len(sizes))
        probability = np.clip(np.bincount(cell, cases.probability) / sizes, 1e-5, 1 - 1e-3)
        return cls(probability, numbers[OPEN, 1], numbers[NO], numbers[YES], numbers[UNSURE])

    def rates(self) -> Array:
        """Returns the best guess at the share of each set's open cases that are a yes."""
        yes, no = self.yes, self.no
        means = np.median(self._means(yes[0], no[0]), axis=0)
        rates = (TRUST * means + yes[0]) / (TRUST + yes[0] + no[0])
        return np.asarray(np.clip((rates * (self.open + yes[1] + no[1]) - yes[1]) / self.open.clip(1), 0, 1))

    def interval(self, has_sample: bool) -> tuple[int, int]:
        """Returns the interval. An unsure case is a no for its lower end, and a yes for its upper end."""
        known, unsure = int(self.yes.sum()), int(self.unsure.sum())
        if not (has_sample and self.open.any()):
            return known, known + unsure + int(self.open.sum())
        lower = self._draws(self.yes, self.no + self.unsure)
        upper = self._draws(self.yes + self.unsure, self.no) if unsure else lower
        fewest, most = np.minimum(*lower), np.maximum(*upper)
        sampled, generator = self.yes[0] + self.no[0] + self.unsure[0], np.random.default_rng(2)

        def unseen(room: Array) -> Array:
            """Returns draws of errors that no one has met, in those sets that were sampled most thinly."""
            room = room.mean(axis=0).clip(1e-9)
            thinnest = np.argsort(sampled / room)
            weight = np.max(room[thinnest].cumsum() / (sampled[thinnest].cumsum() + TRUST + 1))
            return np.asarray(generator.poisson(weight * generator.gamma(UNSEEN, size=DRAWS)))

        low = np.quantile(fewest.sum(axis=1) - unseen(fewest), 0.025, method="higher")
        high = np.quantile(most.sum(axis=1) + unseen(self.open - most), 0.975, method="lower")
        low, high = np.clip([low, high], 0, self.open.sum())
        return known + int(low), known + unsure + int(high)

    def _means(self, yes: Array, no: Array) -> Array:
        """Returns draws of the model's probability for each set, as the whole sample corrects it."""
        shift, slope = np.random.default_rng(0).normal(0, [[[SHIFT]], [[SLOPE]]], (2, DRAWS, 1))
        means = special.expit(np.clip(shift + np.exp(slope) * logit(self.probability), -14, 14))
        seen = np.flatnonzero(yes + no)
        before = TRUST * means[:, seen], TRUST * (1 - means[:, seen])
        fit = special.betaln(before[0] + yes[seen], before[1] + no[seen]) - special.betaln(*before)
        shares = np.cumsum(special.softmax(fit.sum(axis=1)))
        return np.asarray(means[np.searchsorted(shares, (np.arange(DRAWS) + 0.5) / DRAWS)])

    def _draws(self, yes: Array, no: Array) -> tuple[Array, Array]:
        """Returns draws from the posterior of how many of each set's open cases are a yes.

        The sample speaks of all the other cases, so the known ones among them are taken off. Those can be
        more than a draw allows. The first array then says that few are left, and the second keeps the excess.
        """
        generator, means = np.random.default_rng(1), self._means(yes[0], no[0])
        alpha, beta = TRUST * means + yes[0], TRUST * (1 - means) + no[0]
        rates = generator.beta(alpha, beta)
        excesses = np.zeros_like(rates)
        for at in np.flatnonzero((yes[1] + no[1]) * self.open):
            left = (rates[:, at] * (self.open[at] + yes[1, at] + no[1, at]) - yes[1, at]) / self.open[at]
            few = generator.beta(UNSEEN, alpha[:, at] + beta[:, at])
            rates[:, at] = np.select([left < 0, left > 1], [few, 1 - few], left)
            excesses[:, at] = left.clip(-1, 2) - rates[:, at]
        draws = generator.binomial(self.open, rates)
        return draws, draws + np.rint(excesses * self.open)
