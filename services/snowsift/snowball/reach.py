"""Works out which sentences an answer or an exclusion reaches without anybody having seen them."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import sqlalchemy as sa

from snowsift.corpus_access import copies
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.places_pb2 import Copy
from snowsift.learning.selection.copies import CopyGroups
from snowsift.snowball.answer_log import DISPUTED, NO, UNSURE, YES, AnswerLog
from snowsift.snowball.orm import Exclusion
from snowsift.text.places import depends_on_place
from snowsift.v1.snowball_pb2 import Coverage, Question


class Reach:
    """A Reach holds some sentences' near-copies, and what a concept's answers and exclusions say of them."""

    def __init__(
        self, runtime: Runtime, corpus: str, log: AnswerLog, ids: Collection[str], *, whole: bool = False
    ) -> None:
        """Looks up these sentences. With `whole`, it adds all that are answered or excluded."""
        self._own = log.general_labels
        keys = excluded_keys(runtime, corpus) if ids or whole else []
        self._found = copies.find(runtime, corpus, {*ids, *(self._own if whole else ())}, keys * whole)
        self._excluded_keys, self.groups = keys, groups_of(self._found)

    @cached_property
    def inherited(self) -> dict[str, str]:
        """Returns the labels of the sentences that have none but a near-copy's."""
        return _inherited(self.groups, self._own)

    @cached_property
    def excluded(self) -> set[str]:
        """Returns the sentences that are boilerplate. One on which a person's yes stands is not."""
        labels = self.inherited | self._own
        ids = (copy.sentence_id for key in self._excluded_keys for copy in self._found.get(key, ()))
        return {id_ for id_ in ids if labels.get(id_) not in (YES, DISPUTED)}

    @cached_property
    def labels(self) -> dict[str, str]:
        """Returns the labels that come from a near-copy or from an exclusion."""
        return self.inherited | dict.fromkeys(self.excluded, NO)

    def by_key(self) -> tuple[dict[int, bool], list[int]]:
        """Returns the verdicts and the exclusions for near-copies that the corpus does not hold."""
        verdicts, kept = {}, set()
        for key, group in self._found.items():
            said = {self._own.get(copy.sentence_id, UNSURE) for copy in group} - {UNSURE}
            if said in ({YES}, {NO}):
                verdicts[key] = YES in said
            if said in ({YES}, {DISPUTED}):
                kept.add(key)
        return verdicts, [key for key in self._excluded_keys if key not in kept]


def excluded_keys(runtime: Runtime, corpus: str) -> list[int]:
    return sorted(runtime.database.scalars(sa.select(Exclusion.copy_key).filter_by(corpus=corpus)))


def groups_of(found: Mapping[int, Sequence[Copy]]) -> CopyGroups:
    return CopyGroups(
        [copy.sentence_id for copy in group if copy.kind == "statement"] for group in found.values()
    )


def coverage(runtime: Runtime, corpus: str, log: AnswerLog, ids: Collection[str]) -> dict[str, Coverage]:
    """Returns what the answer on each of these statements covers, or would cover."""
    found = copies.find(runtime, corpus, ids, counted=True)
    groups, own = groups_of(found), log.general_labels
    places = {copy.sentence_id: copy.plain_count for group in found.values() for copy in group}
    covered = {}
    for id_ in ids:
        labels = {id_: "asked"} | {other: own[other] for other in groups.group(id_) if other in own}
        reached = [other for other, label in _inherited(groups, labels).items() if label == labels[id_]]
        counts = [places[other] for other in (id_, *reached) if places.get(other)]
        covered[id_] = Coverage(sentence_count=len(counts), place_count=sum(counts))
    return covered


def add_coverage(runtime: Runtime, corpus: str, log: AnswerLog, questions: Sequence[Question]) -> None:
    general = [
        each for each in questions if not depends_on_place(each.occurrence.text, each.occurrence.section)
    ]
    covered = coverage(runtime, corpus, log, {each.occurrence.sentence_id for each in general})
    for question in general:
        question.coverage.CopyFrom(covered[question.occurrence.sentence_id])


def _inherited(groups: CopyGroups, labels: Mapping[str, str]) -> dict[str, str]:
    """Returns the near-copies' labels. An unsure gives way to any other label in its group."""
    others = groups.inherited({id_: label for id_, label in labels.items() if label != UNSURE})
    return groups.inherited(labels) | {id_: label for id_, label in others.items() if id_ not in labels}
