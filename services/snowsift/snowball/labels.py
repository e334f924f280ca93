"""The one place where the log of answers becomes labels."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.learning import metrics
from snowsift.runtime.access import users
from snowsift.runtime.rpc import calls, etags
from snowsift.snowball.orm import Answer, Concept
from snowsift.text import words

SENTENCE, TERM = "sentence", "term"
HIDDEN = "hidden"
"""Stands in a log for a verdict that its reader may not see."""
_OUTSIDE_THE_BUDGET = ("audit", "finding", "import", "recheck")
_ASKED_BY_THE_RECIPE = ("seed", "batch")


class AnswerEvent(NamedTuple):
    """A row of the log, without its note."""

    number: int
    subject: str
    """What it gives a verdict on: a term, a sentence wherever it stands, or a sentence at one place."""
    sentence: str
    """The sentence's id, or the term."""
    reviewer: str
    """The key of the reviewer's name, which is the same for every spelling."""
    reviewer_name: str
    verdict: str | None
    undoes: int | None
    subject_kind: str
    origin: str
    negated: bool
    settles: bool
    importer: str | None
    time: float
    definition_version: int
    kind: str | None
    place_only: bool
    document_id: str | None
    anchor: str | None
    repeat: int | None
    revision_key: str | None
    index: int | None  # type: ignore[assignment]

    @property
    def place(self) -> tuple[str | None, str] | None:
        """The document and the anchor of the place that the reviewer saw."""
        return (self.document_id, self.anchor) if self.anchor else None


_COLUMNS = AnswerEvent._fields[AnswerEvent._fields.index("verdict") :]


@dataclass
class Labels:
    """Subjects of one kind. Each answered one is in exactly one set, and only `yes` and `no` train."""

    yes: set[str] = field(default_factory=set)
    no: set[str] = field(default_factory=set)
    unsure: set[str] = field(default_factory=set)
    disputed: set[str] = field(default_factory=set)
    hidden: set[str] = field(default_factory=set)

    @property
    def answered(self) -> set[str]:
        return self.yes | self.no | self.undecided

    @property
    def undecided(self) -> set[str]:
        return self.unsure | self.disputed | self.hidden

    @property
    def decided(self) -> dict[str, bool]:
        return dict.fromkeys(self.yes, True) | dict.fromkeys(self.no, False)


def caller() -> str:
    """Returns the caller as `Entry.reviewer` has them."""
    return users.key(calls.current().user)


def read_log(
    session: Session, concept: Concept, sentences: Collection[str] | None = None
) -> list[AnswerEvent]:
    columns = [getattr(Answer, name) for name in ("number", "subject", "reviewer", *_COLUMNS)]
    query = sa.select(*columns).filter_by(concept_id=concept.id).order_by(Answer.number)
    if sentences is not None:
        query = query.where(Answer.subject.in_(sentences))
    rows = session.execute(query).all()
    keys = {name: users.key(name) for name in {row.reviewer for row in rows}}
    return with_subjects(
        [AnswerEvent(number, id_, id_, keys[name], name, *rest) for number, id_, name, *rest in rows]
    )


def entry_of(row: Answer, number: int = 0) -> AnswerEvent:
    """Returns the entry for a row that need not be stored yet. `with_subjects` gives it its subject."""
    name = row.reviewer or calls.current().user
    return AnswerEvent(
        number, row.subject, row.subject, users.key(name), name, *(getattr(row, each) for each in _COLUMNS)
    )


def with_subjects(log: Sequence[AnswerEvent]) -> list[AnswerEvent]:
    """Returns the log in which each answer for one place has that place as its subject.

    A mark on a finding shares the subject of its sentence instead, where the answers for every copy were all
    given at the mark's place, or one was given there later. They then replace or dispute one another.
    """
    general: dict[str, dict[object, int]] = defaultdict(dict)
    for entry in not_undone(log):
        if not entry.place_only:
            general[entry.sentence][entry.place] = entry.number
    found = []
    for entry in log:
        subject = entry.sentence
        if entry.place_only:
            last_at = general[entry.sentence]
            if list(last_at) != [entry.place] and last_at.get(entry.place, 0) < (
                entry.undoes or entry.number
            ):
                subject = f"{entry.sentence} {entry.anchor} {entry.document_id}"
        found.append(entry if entry.subject == subject else entry._replace(subject=subject))
    return found


def not_undone(log: Sequence[AnswerEvent]) -> list[AnswerEvent]:
    undone = {entry.undoes for entry in log}
    return [entry for entry in log if entry.verdict and entry.number not in undone]


def latest_answers(log: Sequence[AnswerEvent], kind: str = SENTENCE) -> dict[str, dict[str, AnswerEvent]]:
    """Each reviewer's own last answer that is not undone, by subject in the order first answered."""
    entries: dict[str, dict[str, AnswerEvent]] = defaultdict(dict)
    for entry in not_undone(log):
        if entry.subject_kind == kind and not entry.settles:
            entries[entry.subject][entry.reviewer] = entry
    return dict(entries)


def settlements(log: Sequence[AnswerEvent]) -> dict[str, AnswerEvent]:
    """Each sentence's last that is not undone."""
    return {entry.subject: entry for entry in not_undone(log) if entry.settles}


def all_standing(log: Sequence[AnswerEvent]) -> list[AnswerEvent]:
    """Returns the answers and the settlements that stand, oldest first.

    One that was asked again under a new definition ends those under earlier ones.
    """
    live = not_undone(log)
    rechecked = dict(
        sorted((each.subject, each.definition_version) for each in live if each.origin == "recheck")
    )
    current = (entry for entry in live if entry.definition_version >= rechecked.get(entry.subject, 0))
    return sorted({supersession_key(entry): entry for entry in current}.values())


def supersession_key(entry: AnswerEvent) -> tuple[str, str | None]:
    """Answers with the same key replace one another. A settlement is not its reviewer's own answer."""
    return entry.subject, None if entry.settles else entry.reviewer


def counting(log: Sequence[AnswerEvent], kind: str = SENTENCE) -> dict[str, list[AnswerEvent]]:
    """Returns the entries that decide each subject. A settlement outweighs every answer before it."""
    entries: dict[str, list[AnswerEvent]] = defaultdict(list)
    for entry in all_standing(log):
        if entry.subject_kind == kind:
            if entry.settles:
                entries[entry.subject].clear()
            entries[entry.subject].append(entry)
    return dict(entries)


def labels(log: Sequence[AnswerEvent], kind: str = SENTENCE) -> Labels:
    """Returns each subject's label. A yes or a no outweighs another reviewer's unsure."""
    result = Labels()
    for subject, entries in counting(log, kind).items():
        _set_for(result, (entry.verdict for entry in entries)).add(subject)
    return result


def outdated(log: Sequence[AnswerEvent], definition_version: int) -> dict[str, AnswerEvent]:
    """Returns the last visible answer on each subject that has none under the present definition."""
    entries = all_standing(log)
    current = {entry.subject for entry in entries if entry.definition_version == definition_version}
    return {each.subject: each for each in entries if each.subject not in current and each.verdict != HIDDEN}


def etag(concept: str, entries: Sequence[AnswerEvent]) -> str:
    """Returns the etag of one subject, given its entries."""
    return etags.of(concept, [entry.number for entry in all_standing(entries)])


def budgeted_subjects(log: Sequence[AnswerEvent]) -> list[str]:
    """The subjects that the budget went on, in order. The first answer decides, so a correction is free."""
    origins: dict[str, str] = {}
    for entry in not_undone(log):
        origins.setdefault(entry.subject, entry.origin)
    return [subject for subject, origin in origins.items() if origin not in _OUTSIDE_THE_BUDGET]


def spent(log: Sequence[AnswerEvent]) -> int:
    return len(budgeted_subjects(log))


def term_forms(log: Sequence[AnswerEvent]) -> dict[tuple[str, ...], str]:
    """The answered terms by their stems. An answer on another form of one is an answer on that term."""
    return {tuple(words.terms(entry.subject)): entry.subject for entry in log if entry.subject_kind == TERM}


def reviewed(log: Sequence[AnswerEvent], kind: str = SENTENCE) -> dict[str, bool]:
    """The decided subjects that the recipe asked about, in order. They show the review's yield."""
    decided = labels(log, kind).decided
    asked = (entry.subject for entry in not_undone(log) if entry.origin in _ASKED_BY_THE_RECIPE)
    return {subject: decided[subject] for subject in asked if subject in decided}


def polarities(log: Sequence[AnswerEvent]) -> dict[str, bool]:
    """For each accepted term, whether the last yes on it says that it counts when negated."""
    accepted = labels(log, TERM).yes
    said = (entry for entry in not_undone(log) if entry.subject_kind == TERM and entry.verdict == "yes")
    return {entry.subject: entry.negated for entry in said if entry.subject in accepted}


def double_answers(log: Sequence[AnswerEvent]) -> list[list[bool]]:
    """The verdicts, by name, of the first two reviewers who said yes or no on the same sentence.

    They are taken as the second is given. What either says after seeing the other's is no sign of agreement.
    """
    verdicts: dict[str, dict[str, bool]] = defaultdict(dict)
    for entry in not_undone(log):
        is_independent = entry.subject_kind == SENTENCE and not entry.settles and entry.origin != "recheck"
        if is_independent and len(given := verdicts[entry.subject]) < 2:
            given[entry.reviewer] = entry.verdict == "yes"
            if entry.verdict not in ("yes", "no"):
                del given[entry.reviewer]
    return [[given[name] for name in sorted(given)] for given in verdicts.values() if len(given) == 2]


def kappa(twice: Sequence[Sequence[bool]]) -> float | None:
    return metrics.cohens_kappa(*np.transpose(twice)) if twice else None


def _set_for(result: Labels, verdicts: Iterable[str | None]) -> set[str]:
    given = set(verdicts)
    if "yes" in given:
        return result.disputed if "no" in given else result.yes
    if "no" in given:
        return result.no
    return result.unsure if "unsure" in given else result.hidden
