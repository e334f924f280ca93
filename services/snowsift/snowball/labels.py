"""The one place where the log of answers becomes labels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.snowball.tables import Answer, Concept

SENTENCE = "sentence"


class Entry(NamedTuple):
    number: int
    subject: str
    reviewer: str
    verdict: str | None
    undoes: int | None = None


@dataclass
class Labels:
    """Sentence ids. Each answered sentence is in exactly one set, and only `yes` and `no` train."""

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
    columns = sa.select(Answer.number, Answer.subject, Answer.reviewer, Answer.verdict, Answer.undoes)
    query = columns.filter_by(concept_id=concept.id, subject_kind=SENTENCE).order_by(Answer.number)
    return [Entry(*row) for row in session.execute(query)]


def not_undone(log: Sequence[Entry]) -> list[Entry]:
    undone = {entry.undoes for entry in log}
    return [entry for entry in log if entry.verdict and entry.number not in undone]


def labels(log: Sequence[Entry]) -> Labels:
    """Each reviewer's last answer that is not undone counts. A yes or a no outweighs another's unsure."""
    verdicts: dict[str, dict[str, str | None]] = defaultdict(dict)
    for entry in not_undone(log):
        verdicts[entry.subject][entry.reviewer] = entry.verdict
    result = Labels()
    for subject, by_reviewer in verdicts.items():
        _set_for(result, by_reviewer.values()).add(subject)
    return result


def _set_for(result: Labels, verdicts: Iterable[str | None]) -> set[str]:
    given = set(verdicts)
    if "yes" in given:
        return result.disputed if "no" in given else result.yes
    return result.no if "no" in given else result.unsure
