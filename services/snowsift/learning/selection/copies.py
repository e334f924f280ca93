"""Decides which near-copies an answer reaches, for the services and the simulation alike."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from snowsift.learning.pool import Pick
from snowsift.learning.selection.copy_keys import copy_key
from snowsift.text import places

Label = TypeVar("Label")


class CopyGroups:
    """CopyGroups holds the statements that are near-copies of one another, by id.

    A reply, a field or a heading is in no group, since an answer on one holds for its place alone.

    Example:
        >>> groups = CopyGroups([["a", "b", "c"]])
        >>> groups.inherited({"a": False}), groups.inherited({"a": False, "b": True})
        ({'b': False, 'c': False}, {})
    """

    def __init__(self, groups: Iterable[Sequence[str]]) -> None:
        self._groups = {id_: group for group in groups if len(group) > 1 for id_ in group}

    @classmethod
    def of(cls, texts: Mapping[str, str]) -> "CopyGroups":
        by_key = defaultdict(list)
        for id_, text in texts.items():
            by_key[copy_key(text)].append(id_)
        shared = (ids for ids in by_key.values() if len(ids) > 1)
        return cls([id_ for id_ in ids if places.kind_of(texts[id_]) == "statement"] for ids in shared)

    def group(self, sentence_id: str) -> Sequence[str]:
        """Returns the sentence and its near-copies."""
        return self._groups.get(sentence_id, (sentence_id,))

    def holding(self, sentence_ids: Iterable[str]) -> list[Sequence[str]]:
        """Returns the groups of these sentences, each once."""
        return list({group[0]: group for group in map(self.group, sentence_ids)}.values())

    def inherited(self, labels: Mapping[str, Label]) -> dict[str, Label]:
        """Returns the labels of the near-copies that have none of their own.

        Where a group's labels differ, the small differences evidently matter, and none is passed on.
        """
        given: dict[str, set[Label]] = defaultdict(set)
        for id_, label in labels.items():
            if id_ in self._groups:
                given[self._groups[id_][0]].add(label)
        return {
            id_: label
            for first, (label, *others) in given.items()
            for id_ in (() if others else self._groups[first])
            if id_ not in labels
        }

    def distinct(self, picks: Sequence[Pick]) -> list[Pick]:
        """Returns the first pick of each group."""
        firsts: dict[str, Pick] = {}
        for pick in picks:
            firsts.setdefault(self.group(pick.sentence_id)[0], pick)
        return list(firsts.values())
