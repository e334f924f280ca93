"""The one place where the log of answers becomes labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.common.text import words
from snowsift.snowball.tables import Answer, Concept

SENTENCE, TERM = "sentence", "term"
_OUTSIDE_THE_BUDGET = ("audit", "import")
_ASKED_BY_THE_RECIPE = ("seed", "batch")


class Entry(NamedTuple):
    number: int
    subject: str
    reviewer: str
    verdict: str | None
    undoes: int | None = None
    subject_kind: str = SENTENCE
    origin: str = "batch"
    negated: bool = False


@dataclass
class Labels:
    """Subjects of one kind. Each answered one is in exactly one set, and only `yes` and `no` train."""

    yes: set[str] = field(default_factory=set)
    no: set[str] = field(default_factory=set)
    unsure: set[str] = field(default_factory=set)
    disputed: set[str] = field(default_factory=set)

    @property
    def answered(self) -> set[str]:
        return self.yes | self.no | self.undecided

    @property
    def undecided(self) -> set[str]:
        return self.unsure | self.disputed

    @property
    def decided(self) -> dict[str, bool]:
        return dict.fromkeys(self.yes, True) | dict.fromkeys(self.no, False)


def read_log(session: Session, concept: Concept) -> list[Entry]:
    columns = sa.select(*(getattr(Answer, name) for name in Entry._fields))
    query = columns.filter_by(concept_id=concept.id).order_by(Answer.number)
    return [Entry(*row) for row in session.execute(query)]


def not_undone(log: Sequence[Entry]) -> list[Entry]:
    undone = {entry.undoes for entry in log}
    return [entry for entry in log if entry.verdict and entry.number not in undone]


def standing(log: Sequence[Entry], kind: str = SENTENCE) -> dict[str, dict[str, Entry]]:
    """Each reviewer's last answer that is not undone, by subject in the order first answered."""
    entries: dict[str, dict[str, Entry]] = defaultdict(dict)
    for entry in not_undone(log):
        if entry.subject_kind == kind:
            entries[entry.subject][entry.reviewer] = entry
    return dict(entries)


def labels(log: Sequence[Entry], kind: str = SENTENCE) -> Labels:
    """A yes or a no outweighs another reviewer's unsure."""
    result = Labels()
    for subject, by_reviewer in standing(log, kind).items():
        _set_for(result, (entry.verdict for entry in by_reviewer.values())).add(subject)
    return result


def spent(log: Sequence[Entry]) -> int:
    """A subject's first answer decides, so a correction is free."""
    origins = {entry.subject: entry.origin for entry in reversed(not_undone(log))}
    return sum(origin not in _OUTSIDE_THE_BUDGET for origin in origins.values())


def term_forms(log: Sequence[Entry]) -> dict[tuple[str, ...], str]:
    """The answered terms by their stems. An answer on another form of one is an answer on that term."""
    return {tuple(words.terms(entry.subject)): entry.subject for entry in log if entry.subject_kind == TERM}


def reviewed(log: Sequence[Entry]) -> dict[str, bool]:
    """The decided sentences that the recipe asked about, in order. They show the review's yield."""
    decided = labels(log).decided
    asked = (entry.subject for entry in not_undone(log) if entry.origin in _ASKED_BY_THE_RECIPE)
    return {subject: decided[subject] for subject in asked if subject in decided}


def answered_twice(log: Sequence[Entry]) -> list[str]:
    counts = Counter(entry.subject for entry in not_undone(log) if entry.subject_kind == SENTENCE)
    return sorted(subject for subject, count in counts.items() if count > 1)


def polarities(log: Sequence[Entry]) -> dict[str, bool]:
    """For each accepted term, whether the last yes on it says that it counts when negated."""
    accepted = labels(log, TERM).yes
    said = (entry for entry in not_undone(log) if entry.subject_kind == TERM and entry.verdict == "yes")
    return {entry.subject: entry.negated for entry in said if entry.subject in accepted}


def double_answers(log: Sequence[Entry]) -> list[list[bool]]:
    """The verdicts of the first two reviewers, by name, who said yes or no on the same sentence."""
    verdicts = (
        [entry.verdict == "yes" for _, entry in sorted(by_reviewer.items()) if entry.verdict != "unsure"]
        for by_reviewer in standing(log).values()
    )
    return [each[:2] for each in verdicts if len(each) > 1]


def _set_for(result: Labels, verdicts: Iterable[str | None]) -> set[str]:
    given = set(verdicts)
    if "yes" in given:
        return result.disputed if "no" in given else result.yes
    return result.no if "no" in given else result.unsure
