"""This module reads a concept's log of answers, and is the one place where that becomes labels.

A verdict is the same word in a row, in an event and in a label: `YES`, `NO` or `UNSURE`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.learning import metrics
from snowsift.runtime.access import users
from snowsift.runtime.rpc import calls, etags
from snowsift.snowball.orm import Answer, Concept
from snowsift.text import words

SENTENCE, TERM = "sentence", "term"
YES, NO, UNSURE = "yes", "no", "unsure"
DISPUTED = "disputed"
"""A subject has this label while one reviewer's yes stands against another's no."""
HIDDEN = "hidden"
"""This takes the place of a verdict that the log's reader may not see."""
_OUTSIDE_THE_BUDGET = ("audit", "finding", "import", "recheck")
_ASKED_BY_THE_RECIPE = ("seed", "batch")


class AnswerEvent(NamedTuple):
    """An AnswerEvent is a row of the log, without its note."""

    number: int
    subject: str
    """The verdict is on this: a term, a sentence wherever it stands, or a sentence at one place."""
    sentence: str
    """This is the sentence's id, or the term."""
    reviewer: str
    """This is the key of the reviewer's name, which is the same for every spelling."""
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
    headed: bool = False

    @property
    def place(self) -> tuple[str | None, str] | None:
        """Returns the document and the anchor of the place that the reviewer saw."""
        return (self.document_id, self.anchor) if self.anchor else None

    @property
    def supersession_key(self) -> tuple[str, str | None]:
        """Answers with the same key replace one another. A settlement is not its reviewer's own answer."""
        return self.subject, None if self.settles else self.reviewer

    @classmethod
    def of(cls, row: Answer, number: int = 0) -> "AnswerEvent":
        """Returns the event for a row that need not be stored yet. `AnswerLog.of` gives it its subject."""
        name = row.reviewer or calls.current().user
        rest = (getattr(row, column) for column in _COLUMNS)
        return cls(number, row.subject, row.subject, users.key(name), name, *rest)


_COLUMNS = AnswerEvent._fields[AnswerEvent._fields.index("verdict") :]


class AnswerLog:
    """An AnswerLog holds events, oldest first. It never changes, so each view of it is worked out once."""

    def __init__(self, events: Iterable[AnswerEvent]) -> None:
        self.events = list(events)
        undone = {event.undoes for event in self.events}
        self.live = [event for event in self.events if event.verdict and event.number not in undone]
        """The live events are the answers and settlements that have not been undone."""

    @classmethod
    def read(
        cls, session: Session, concept: Concept, sentences: Collection[str] | None = None
    ) -> "AnswerLog":
        columns = [getattr(Answer, name) for name in ("number", "subject", "reviewer", *_COLUMNS)]
        query = sa.select(*columns).filter_by(concept_id=concept.id).order_by(Answer.number)
        if sentences is not None:
            query = query.where(Answer.subject.in_(sentences))
        rows = session.execute(query).all()
        keys = {name: users.key(name) for name in {row.reviewer for row in rows}}
        return cls.of(
            [AnswerEvent(number, id_, id_, keys[name], name, *rest) for number, id_, name, *rest in rows]
        )

    @classmethod
    def of(cls, events: Sequence[AnswerEvent]) -> "AnswerLog":
        """Returns the log in which each answer for one place has that place as its subject.

        A mark on a finding shares the subject of its sentence instead, where the answers for every copy were
        all given at the mark's place, or one was given there later. They then replace or dispute one another.
        """
        general: dict[str, dict[object, int]] = defaultdict(dict)
        for event in cls(events).live:
            if not event.place_only:
                general[event.sentence][event.place] = event.number

        def with_subject(event: AnswerEvent) -> AnswerEvent:
            subject = event.sentence
            if event.place_only:
                last_at, given = general[event.sentence], event.undoes or event.number
                if list(last_at) != [event.place] and last_at.get(event.place, 0) < given:
                    subject = f"{event.sentence} {event.anchor} {event.document_id}"
            return event if event.subject == subject else event._replace(subject=subject)

        return cls(map(with_subject, events))

    def where(self, is_wanted: Callable[[AnswerEvent], bool]) -> "AnswerLog":
        return AnswerLog(filter(is_wanted, self.events))

    @cached_property
    def standing(self) -> list[AnswerEvent]:
        """Returns the answers and the settlements that no later one has replaced, oldest first.

        One that was asked again under a new definition ends those under earlier definitions.
        """
        rechecks = (event for event in self.live if event.origin == "recheck")
        oldest = dict(sorted((event.subject, event.definition_version) for event in rechecks))
        current = (event for event in self.live if event.definition_version >= oldest.get(event.subject, 0))
        return sorted({event.supersession_key: event for event in current}.values())

    def deciding(self, kind: str = SENTENCE) -> dict[str, list[AnswerEvent]]:
        """Returns the events that decide each subject. A settlement outweighs every answer before it."""
        events: dict[str, list[AnswerEvent]] = defaultdict(list)
        for event in self.standing:
            if event.subject_kind == kind:
                if event.settles:
                    events[event.subject].clear()
                events[event.subject].append(event)
        return dict(events)

    @cached_property
    def labels(self) -> dict[str, str]:
        """Returns the label of each answered sentence or place: a verdict, `DISPUTED` or `HIDDEN`."""
        return {subject: _label(events) for subject, events in self.deciding().items()}

    @cached_property
    def general_labels(self) -> dict[str, str]:
        """Returns the labels that hold for every copy of their sentence."""
        labels = {}
        for subject, events in self.deciding().items():
            label, general = self.labels[subject], {event.verdict for event in events if not event.place_only}
            if label in general if label in (YES, NO) else general:
                labels[subject] = label
        return labels

    @cached_property
    def term_labels(self) -> dict[str, str]:
        return {term: _label(events) for term, events in self.deciding(TERM).items()}

    @cached_property
    def sentences(self) -> set[str]:
        """Returns the ids of the sentences that have a live answer at any place."""
        return {event.sentence for event in self.live if event.subject_kind == SENTENCE}

    @cached_property
    def settleable(self) -> set[str]:
        """Returns the subjects that are disputed, or that have been settled before."""
        return having(self.labels, DISPUTED) | {event.subject for event in self.live if event.settles}

    @cached_property
    def budgeted_subjects(self) -> list[str]:
        """Returns the subjects that the budget went on, in order. Correcting an answer is free."""
        origins: dict[str, str] = {}
        for event in self.live:
            origins.setdefault(event.subject, event.origin)
        return [subject for subject, origin in origins.items() if origin not in _OUTSIDE_THE_BUDGET]

    def outdated(self, definition_version: int) -> dict[str, AnswerEvent]:
        """Returns the last visible answer on each subject that has none under the present definition."""
        current = {event.subject for event in self.standing if event.definition_version == definition_version}
        visible = (event for event in self.standing if event.verdict != HIDDEN)
        return {event.subject: event for event in visible if event.subject not in current}

    def etag(self, concept: str) -> str:
        """Returns a subject's etag, when the log holds that subject alone."""
        return etags.of(concept, [event.number for event in self.standing])

    def term_forms(self) -> dict[tuple[str, ...], str]:
        """Returns the answered terms by their stems. An answer on another form of one is on that term."""
        terms = (event.subject for event in self.events if event.subject_kind == TERM)
        return {tuple(words.terms(term)): term for term in terms}

    def reviewed(self, kind: str = SENTENCE) -> dict[str, bool]:
        """Returns the decided subjects that the recipe asked about, in order. They show a review's yield."""
        verdicts = decided(self.term_labels if kind == TERM else self.labels)
        asked = (event.subject for event in self.live if event.origin in _ASKED_BY_THE_RECIPE)
        return {subject: verdicts[subject] for subject in asked if subject in verdicts}

    def polarities(self) -> dict[str, bool]:
        """Tells for each accepted term whether the last yes on it says that it counts when negated."""
        said = (event for event in self.live if event.subject_kind == TERM and event.verdict == YES)
        return {event.subject: event.negated for event in said if self.term_labels.get(event.subject) == YES}

    @cached_property
    def double_answers(self) -> list[list[bool]]:
        """Returns the verdicts, by name, of the first two reviewers who said yes or no on the same sentence.

        They are taken as the second is given. What either says after seeing the other's shows no agreement.
        """
        verdicts: dict[str, dict[str, bool]] = defaultdict(dict)
        for event in self.live:
            independent = event.subject_kind == SENTENCE and not event.settles and event.origin != "recheck"
            if independent and len(given := verdicts[event.subject]) < 2:
                given[event.reviewer] = event.verdict == YES
                if event.verdict not in (YES, NO):
                    del given[event.reviewer]
        return [[given[name] for name in sorted(given)] for given in verdicts.values() if len(given) == 2]

    def kappa(self) -> float | None:
        return metrics.cohens_kappa(*zip(*self.double_answers, strict=True)) if self.double_answers else None


def caller() -> str:
    """Returns the caller in the form of `AnswerEvent.reviewer`."""
    return users.key(calls.current().user)


def having(labels: Mapping[str, str], *wanted: str) -> set[str]:
    """Returns the subjects that have one of these labels."""
    return {subject for subject, label in labels.items() if label in wanted}


def decided(labels: Mapping[str, str]) -> dict[str, bool]:
    """Returns the subjects whose label is yes or no, which are the only ones that train."""
    return {subject: label == YES for subject, label in labels.items() if label in (YES, NO)}


def _label(events: Iterable[AnswerEvent]) -> str:
    """Returns the label that these events give their subject. A yes or a no outweighs another's unsure."""
    given = {event.verdict for event in events}
    if given >= {YES, NO}:
        return DISPUTED
    return next((verdict for verdict in (YES, NO, UNSURE) if verdict in given), HIDDEN)
