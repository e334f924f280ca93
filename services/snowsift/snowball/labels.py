"""The one place where the log of answers becomes labels."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.common.learning import metrics
from snowsift.common.text import words
from snowsift.snowball.tables import Answer, Concept

SENTENCE, TERM = "sentence", "term"
_OUTSIDE_THE_BUDGET = ("audit", "finding", "import")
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
    settles: bool = False
    importer: str | None = None
    time: float = 0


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


def read_log(session: Session, concept: Concept, subjects: Collection[str] | None = None) -> list[Entry]:
    columns = sa.select(*(getattr(Answer, name) for name in Entry._fields))
    query = columns.filter_by(concept_id=concept.id).order_by(Answer.number)
    if subjects is not None:
        query = query.where(Answer.subject.in_(subjects))
    return [Entry(*row) for row in session.execute(query)]


def not_undone(log: Sequence[Entry]) -> list[Entry]:
    undone = {entry.undoes for entry in log}
    return [entry for entry in log if entry.verdict and entry.number not in undone]


def standing(log: Sequence[Entry], kind: str = SENTENCE) -> dict[str, dict[str, Entry]]:
    """Each reviewer's own last answer that is not undone, by subject in the order first answered."""
    entries: dict[str, dict[str, Entry]] = defaultdict(dict)
    for entry in not_undone(log):
        if entry.subject_kind == kind and not entry.settles:
            entries[entry.subject][entry.reviewer] = entry
    return dict(entries)


def settlements(log: Sequence[Entry]) -> dict[str, Entry]:
    """Each sentence's last that is not undone."""
    return {entry.subject: entry for entry in not_undone(log) if entry.settles}


def all_standing(log: Sequence[Entry]) -> list[Entry]:
    """The answers and the settlements that stand, oldest first."""
    return sorted({voice(entry): entry for entry in not_undone(log)}.values())


def voice(row: Entry | Answer) -> tuple[str, str | None]:
    """Equal for the rows that take each other's place. A settlement is not its reviewer's own answer."""
    return row.subject, None if row.settles else row.reviewer


def labels(log: Sequence[Entry], kind: str = SENTENCE) -> Labels:
    """A yes or a no outweighs another reviewer's unsure, and a settlement every answer before it."""
    verdicts: dict[str, list[str | None]] = defaultdict(list)
    for entry in all_standing(log):
        if entry.subject_kind == kind:
            if entry.settles:
                verdicts[entry.subject].clear()
            verdicts[entry.subject].append(entry.verdict)
    result = Labels()
    for subject, given in verdicts.items():
        _set_for(result, given).add(subject)
    return result


def paid_for(log: Sequence[Entry]) -> list[str]:
    """The subjects that the budget went on, in order. The first answer decides, so a correction is free."""
    origins: dict[str, str] = {}
    for entry in not_undone(log):
        origins.setdefault(entry.subject, entry.origin)
    return [subject for subject, origin in origins.items() if origin not in _OUTSIDE_THE_BUDGET]


def spent(log: Sequence[Entry]) -> int:
    return len(paid_for(log))


def term_forms(log: Sequence[Entry]) -> dict[tuple[str, ...], str]:
    """The answered terms by their stems. An answer on another form of one is an answer on that term."""
    return {tuple(words.terms(entry.subject)): entry.subject for entry in log if entry.subject_kind == TERM}


def reviewed(log: Sequence[Entry], kind: str = SENTENCE) -> dict[str, bool]:
    """The decided subjects that the recipe asked about, in order. They show the review's yield."""
    decided = labels(log, kind).decided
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
    """The verdicts, by name, of the first two reviewers who said yes or no on the same sentence.

    They are taken as the second is given. What either says after seeing the other's is no sign of agreement.
    """
    verdicts: dict[str, dict[str, bool]] = defaultdict(dict)
    for entry in not_undone(log):
        if entry.subject_kind == SENTENCE and not entry.settles and len(given := verdicts[entry.subject]) < 2:
            given[entry.reviewer] = entry.verdict == "yes"
            if entry.verdict == "unsure":
                del given[entry.reviewer]
    return [[given[name] for name in sorted(given)] for given in verdicts.values() if len(given) == 2]


def kappa(twice: Sequence[Sequence[bool]]) -> float | None:
    return metrics.cohens_kappa(*np.transpose(twice)) if twice else None


def _set_for(result: Labels, verdicts: Iterable[str | None]) -> set[str]:
    given = set(verdicts)
    if "yes" in given:
        return result.disputed if "no" in given else result.yes
    return result.no if "no" in given else result.unsure
