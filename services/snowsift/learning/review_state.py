"""This module holds what a review knows about a concept: by sentence id, and then by a pool's rows."""

from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from snowsift import errors
from snowsift.learning.arrays import Indices, Mask
from snowsift.learning.features.featurization import Features
from snowsift.learning.pool import Aim, Pick, Pool, Subset
from snowsift.text import context_sections

DEFAULT_PRIOR = 0.005
"""A recipe that needs a prior takes this share of sentences to be positive, unless the user gives one."""


@dataclass(frozen=True)
class ReviewState:
    labels: Mapping[str, bool]
    """The labels are yes or no by sentence id. Ids that the pool lacks are ignored."""
    passed: Set[str]
    """These sentences are not asked about either, because they are unsure or out with another reviewer."""
    seeds: Features
    prior: float | None
    random_seed: int = 0
    aim: Aim = "sentences"
    yes_in: Mapping[str, Set[str]] = field(default_factory=dict)
    """For a sentence that is answered place by place, this lists the documents in which a yes holds."""
    seen: Mapping[Pick, bool] = field(default_factory=dict)
    """These are the verdicts at the places that people saw."""
    weak: Mapping[Pick, bool] = field(default_factory=dict)
    """These passages stand for the rows of a yes/no column. They train, and are no answers."""

    def __post_init__(self) -> None:
        if self.prior is not None and not 0 < self.prior < 1:
            raise errors.InvalidArgument(
                f"The prior is a share of sentences, above 0 and below 1, not {self.prior}.", field="prior"
            )


class LabelledRows:
    """LabelledRows holds a review's state as sorted rows of a pool, so the order of answers cannot matter."""

    def __init__(self, pool: Pool, state: ReviewState) -> None:
        self._pool, self._state = pool, state
        rows = pool.rows(list(state.labels))
        verdicts = np.array(list(state.labels.values()), bool)
        self.positives: Indices = np.sort(rows[verdicts & (rows >= 0)])
        self.negatives: Indices = np.sort(rows[~verdicts & (rows >= 0)])
        self.answered: Indices = np.concatenate([self.positives, self.negatives])
        passed = pool.rows(list(state.passed))
        self.answered_or_passed: Indices = np.union1d(self.answered, passed[passed >= 0])
        self.aim, self.seeds = state.aim, state.seeds
        self.prior = state.prior or DEFAULT_PRIOR
        self.random_seed = state.random_seed % 2**32

    @cached_property
    def askable(self) -> Subset:
        """Returns the rows to ask about. Where documents or cases are sought, each can confirm a new one."""
        pool, aim = self._pool, self.aim
        confirmed = None if aim == "sentences" else pool.confirmed(aim, self.positives, self._state.yes_in)
        return pool.subset(self.answered_or_passed, aim, confirmed)

    def places(self) -> tuple[Indices, Indices]:
        """Returns the places at which to learn yes, and those at which to learn no.

        A sentence is learned once for each kind of section in which it was seen, since a yes in an
        assessment and a no in a family history do not contradict each other.
        """
        pool, seen = self._pool, self._verdicts_by_section()
        chosen = {row: own for row, own in seen.items() if len(set(own.values())) > 1}
        firsts = pool.first_places(self.answered)
        for at, (row, section) in enumerate(zip(self.answered.tolist(), pool.sections(firsts), strict=True)):
            own, verdict = seen.get(row, {}), at < len(self.positives)
            if verdict not in own.values():
                place = self._plain_place(row) if context_sections.flags(section) else int(firsts[at])
                own = own | {place: verdict}
            chosen[row] = own
        verdicts = [pair for row in sorted(chosen) for pair in sorted(chosen[row].items())]
        yes, no = (np.array([at for at, said in verdicts if said == side], np.intp) for side in (True, False))
        return yes, no

    @cached_property
    def curated_places(self) -> tuple[Indices, Indices]:
        """Returns the places that stand for a column's "Yes" rows, and those for its "No" rows."""
        verdicts = sorted(self._placed(self._state.weak).items())
        yes, no = (np.array([at for at, said in verdicts if said == side], np.intp) for side in (True, False))
        return yes, no

    @cached_property
    def weak_places(self) -> tuple[Indices, Indices]:
        """Returns the `curated_places` to learn from, whose sentences are neither answered nor passed."""
        rows_at, taken = self._pool.rows_at, self.answered_or_passed
        yes, no = (places[~np.isin(rows_at(places), taken)] for places in self.curated_places)
        return yes, no

    @property
    def has_lead(self) -> bool:
        """Returns whether the linear learner has anything that speaks for the concept."""
        return bool(len(self.positives) or len(self.seeds) or len(self.weak_places[0]))

    def holds_yes(self, places: Indices) -> Mask:
        """Marks the places at which a yes was given, and the copies for which it holds too."""
        pool, seen = self._pool, self._seen
        holds = np.isin(
            pool.rows_at(places), np.setdiff1d(self.positives, pool.rows(list(self._state.yes_in)))
        )
        holds[holds] = [not context_sections.flags(name) for name in pool.sections(places[holds])]
        given = np.isin(places, list(seen))
        holds[given] = [seen[place] for place in places[given].tolist()]
        return holds

    @cached_property
    def _seen(self) -> dict[int, bool]:
        return self._placed(self._state.seen)

    def _placed(self, verdicts: Mapping[Pick, bool]) -> dict[int, bool]:
        places = ((self._pool.place_of(pick), yes) for pick, yes in verdicts.items())
        return {place: yes for place, yes in places if place is not None}

    def _verdicts_by_section(self) -> dict[int, dict[int, bool]]:
        """Returns, by row and place, the first verdict in each kind of section whose verdicts agree."""
        pool, verdicts = self._pool, self._seen
        places = np.array(sorted(verdicts), np.intp)
        groups = defaultdict(list)
        for at, row, section in zip(
            places.tolist(), pool.rows_at(places), pool.sections(places), strict=True
        ):
            groups[int(row), context_sections.flags(section)].append(at)
        agreed: dict[int, dict[int, bool]] = {}
        for (row, _), group in groups.items():
            if len({verdicts[at] for at in group}) == 1:
                agreed.setdefault(row, {})[group[0]] = verdicts[group[0]]
        return agreed

    def _plain_place(self, row: int) -> int:
        """Returns the row's first place under a heading that does not change what it says, if it has one."""
        places = self._pool.all_places(row)
        is_qualified = [bool(context_sections.flags(name)) for name in self._pool.sections(places)]
        return int(places[np.argmin(is_qualified)])

    def sample(self, among: Subset, count: int) -> Indices:
        """Returns up to `count` rows in random order. Only a new answer changes the draw."""
        return among.sample(count, np.random.default_rng([self.random_seed, len(self.answered)]))
