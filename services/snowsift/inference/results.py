"""Turns scores and answers into findings, and into the probability and the status of a document or a case."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from snowsift.inference.extractors import Extractor, SentenceScores
from snowsift.inference.passages import SPARE_CANDIDATES, Candidate, rank
from snowsift.learning.models.calibration import Evidence
from snowsift.presentation.rows import FOUND
from snowsift.text import places
from snowsift.text.identity import ID_BYTES
from snowsift.text.outline import Outline
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence

_WHOLE_ID = np.dtype(f"V{ID_BYTES}")
# A heading's stand-in is one of the two best among this many sentences after it.
_UNDER_HEADING = 8


class Support(NamedTuple):
    """Support is all that decides the status of a document or a case."""

    evidence: Evidence
    finding_count: int
    is_confirmed: bool
    has_copy: bool
    """A copy of a confirmed sentence flags its document and its case, whatever the model says."""

    @classmethod
    def merged(cls, parts: Sequence["Support"]) -> "Support":
        return cls(
            Evidence.merged(part.evidence for part in parts),
            sum(part.finding_count for part in parts),
            any(part.is_confirmed for part in parts),
            any(part.has_copy for part in parts),
        )


class Decision(NamedTuple):
    status: pb.Status.ValueType
    probability: float
    """The probability and the call are the model's, on the sentences that were not answered no."""
    call: bool
    finding_count: int


def decide(extractor: Extractor, support: Support, unread: str) -> Decision:
    probability, call = 0.0, False
    if support.evidence.sentences:
        model = extractor.model()
        probability, call = round(model.probability(support.evidence), 4), model.call(support.evidence)
    if support.is_confirmed or support.has_copy or call:
        status = pb.STATUS_CONFIRMED if support.is_confirmed else pb.STATUS_FLAGGED
        return Decision(status, probability, call, max(1, support.finding_count))
    return Decision(without_finding(unread), probability, call, support.finding_count)


def without_finding(unread: str) -> pb.Status.ValueType:
    return pb.STATUS_NOT_FULLY_READ if unread else pb.STATUS_NOTHING_FOUND


def shown_probability(status: int, probability: float, unread: str, verified: bool = False) -> float | None:
    """Returns 1 or 0 where a person has decided, and None where nothing could be read."""
    if status == pb.STATUS_CONFIRMED:
        return 1.0
    if unread and (verified or not probability):
        return None
    return 0.0 if verified else probability


@dataclass(frozen=True)
class DocumentResult:
    """A DocumentResult is what an extractor says of one document. Its occurrences hold only an index."""

    extractor: Extractor
    scored: SentenceScores
    outline: Outline
    document_id: str
    case_id: str = ""
    unread: str = ""
    revision_key: str = ""
    """A document without a key is not stored, so nobody has seen a place of it, whatever its id."""
    within: Sequence[range] | None = None
    """If these are given, only the sentences at these indices count."""
    near_copies: Mapping[int, bool] = field(default_factory=dict)
    """These verdicts reach a document that is not stored. A stored one's come by its sentences' ids."""

    @cached_property
    def support(self) -> Support:
        decided = self._decided
        refused = [index for index, yes in decided.items() if not yes]
        evidence = Evidence.of(np.delete(self.scored.scores, refused) if refused else self.scored.scores)
        is_confirmed = any(decided[index] for index in self._seen)
        has_copy = any(yes and index not in self._seen for index, yes in decided.items())
        return Support(evidence, len(self._passing), is_confirmed, has_copy)

    @cached_property
    def decision(self) -> Decision:
        return decide(self.extractor, self.support, self.unread)

    @cached_property
    def findings(self) -> list[pb.Finding]:
        """A flagged document has a finding even if no sentence reaches the threshold: its best one."""
        indices = sorted(self._flagged)
        counters = {self._ids[index]: count() for index in indices}
        ids = self._ids if indices else ()
        repeats = {index: next(counters[id_]) for index, id_ in enumerate(ids) if id_ in counters}
        return [self._finding(index, repeats[index]) for index in indices]

    def summary(self) -> pb.Summary:
        """Returns the document's row, without a best passage."""
        status, probability, _, finding_count = self.decision
        return pb.Summary(
            document_id=self.document_id,
            case_id=self.case_id,
            status=status,
            probability=shown_probability(status, probability, self.unread),
            finding_count=finding_count,
            document_count=1,
            unread=self.unread,
            model=self.extractor.info.name,
        )

    def prediction(self) -> pb.Prediction:
        return pb.Prediction(summary=self.summary(), findings=self.findings)

    def top_rank(self) -> tuple[int, float] | None:
        """Returns the `passages.rank` of the first candidate, if there is one."""
        first = self._ranked(1)
        return (self._status(first[0]), -float(self.scored.scores[first[0]])) if first else None

    def candidates(self, most: int) -> list[Candidate]:
        """Returns the best sentences that were not answered no."""
        return [
            Candidate(self.revision_key, self._finding(index), list(map(self._finding, self._under(index))))
            for index in self._ranked(most)
        ]

    @cached_property
    def _ids(self) -> list[bytes]:
        ids: list[bytes] = self.scored.ids.view(_WHOLE_ID).ravel().tolist()
        return ids

    @cached_property
    def _seen(self) -> dict[int, bool]:
        answers = self.extractor.answers
        return answers.seen_in(self.document_id, self._ids, self.outline) if self.revision_key else {}

    @cached_property
    def _decided(self) -> dict[int, bool]:
        """The verdicts are by index. A sentence outside `within` counts as answered no."""
        ids, verdicts, decided = self._ids, self.extractor.answers.verdicts, self._seen
        excluded = self.extractor.answers.excluded
        if not verdicts.keys().isdisjoint(ids):
            copies = (index for index, id_ in enumerate(ids) if id_ in verdicts)
            decided = {
                at: verdicts[ids[at]]
                for at in copies
                if ids[at] in excluded or not places.is_qualified(self.outline.at(at))
            } | decided
        decided = {**self.near_copies, **decided}
        if self.within is not None:
            decided = decided | dict.fromkeys(set(range(len(ids))).difference(*self.within), False)
        return decided

    @cached_property
    def _passing(self) -> set[int]:
        passes = self.scored.scores >= self.extractor.info.threshold
        if self._decided:
            passes[list(self._decided)] = list(self._decided.values())
        return set(passes.nonzero()[0].tolist())

    @cached_property
    def _flagged(self) -> set[int]:
        return self._passing or set(self._by_score(1) if self.decision.call else ())

    def _by_score(self, most: int) -> list[int]:
        ranks = self.scored.scores.copy()
        ranks[[index for index, yes in self._decided.items() if not yes]] = -1
        order = np.argsort(-ranks, kind="stable")[:most] if most > 1 or not len(ranks) else [ranks.argmax()]
        return [int(index) for index in order if ranks[index] >= 0]

    def _ranked(self, most: int) -> list[int]:
        indices = sorted(self._flagged.union(self._by_score(most)))
        return sorted(indices, key=lambda index: (self._status(index), -self.scored.scores[index]))[:most]

    def _under(self, index: int) -> list[int]:
        """Returns the best sentences in what follows. After a no among them, a heading speaks for itself."""
        starts = self.outline.starts
        # A subheading may come between a heading and its text.
        next_section = starts[bisect_right(starts, index + 1) :][:1]
        following = range(index + 1, min(index + 1 + _UNDER_HEADING, len(self._ids), *next_section))
        if not all(self._decided.get(at, True) for at in following):
            return []
        return sorted(following, key=lambda at: -self.scored.scores[at])[:2]

    def _status(self, index: int) -> pb.Status.ValueType:
        if index not in self._flagged:
            return pb.STATUS_NOTHING_FOUND
        return pb.STATUS_CONFIRMED if self._seen.get(index) else pb.STATUS_FLAGGED

    def _finding(self, index: int, repeat: int | None = None) -> pb.Finding:
        id_, info = self._ids[index], self.extractor.info
        repeat = self._ids[:index].count(id_) if repeat is None else repeat
        return pb.Finding(
            finding_id=finding_id(self.extractor.concept, self.document_id, id_.hex(), repeat),
            occurrence=Occurrence(index=index),
            case_id=self.case_id,
            score=float(self.scored.scores[index]),
            status=self._status(index),
            copy_of_confirmed=index not in self._seen and self._decided.get(index, False),
            model=info.name,
            model_version=info.version,
        )


def candidates_of(documents: Iterable[DocumentResult], most: int, *, is_found: bool) -> list[Candidate]:
    """Returns what `passages.choose` needs to find the `most` best passages of some documents.

    For a row that is confirmed or flagged, they are its findings, or else its one best sentence.
    """
    most += SPARE_CANDIDATES
    ranked = [(top, document) for document in documents if (top := document.top_rank())]
    best = [document for _, document in sorted(ranked, key=lambda pair: pair[0])[:most]]
    candidates = [each for document in best for each in document.candidates(most)]
    candidates = sorted(candidates, key=lambda each: rank(each.finding))[:most]
    if not (is_found and candidates):
        return candidates
    candidates[0].finding.status = min(candidates[0].finding.status, pb.STATUS_FLAGGED)
    return [each for each in candidates if each.finding.status in FOUND]


def finding_id(concept: str, document_id: str, sentence_id: str, repeat: int) -> str:
    """Returns a finding's id. Other systems store it, so the formula never changes."""
    return hashlib.sha256(f"{concept}\n{document_id}\n{sentence_id}\n{repeat}".encode()).hexdigest()[:32]
