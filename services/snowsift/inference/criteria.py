"""Criteria choose a list's findings and rows. The corpus service applies those that are on documents."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from snowsift.errors import InvalidArgument
from snowsift.inference.corpus_scoring import ScoredDocument
from snowsift.text.outline import section_filter
from snowsift.v1 import inference_pb2 as pb


def check(criteria: pb.FindingCriteria) -> None:
    for field in ("min_score", "max_score"):
        if not 0 <= getattr(criteria, field) <= 1:
            raise InvalidArgument("A score is from 0 to 1.", field=f"criteria.{field}")
    if criteria.HasField("max_score") and criteria.min_score > criteria.max_score:
        raise InvalidArgument("The lowest score is above the highest.", field="criteria.min_score")
    if not all(status and status in pb.Status.values() for status in criteria.statuses):
        raise InvalidArgument(
            "A status must be confirmed, flagged, nothing found or not fully read.", field="criteria.statuses"
        )


def admits(criteria: pb.FindingCriteria, status: pb.Status.ValueType, score: float | None) -> bool:
    """Tells whether a row meets the criteria.

    One without a passage has no score, and meets no bound on it.
    """
    if criteria.statuses and status not in criteria.statuses:
        return False
    if criteria.HasField("min_score") and (score is None or score < criteria.min_score):
        return False
    return not (criteria.HasField("max_score") and (score is None or score > criteria.max_score))


def in_sections(
    criteria: pb.FindingCriteria, documents: Iterable[ScoredDocument]
) -> Iterator[ScoredDocument]:
    """Yields the documents cut down to the wanted sections.

    One that has none is left out, unless such a section may be in a part that was not read.
    """
    is_wanted = section_filter(criteria.sections)
    for document in documents:
        if is_wanted is None:
            yield document
            continue
        sections = document.outline.sections(len(document.scored.scores))
        cut = replace(document, within=[indices for name, indices in sections if is_wanted(name)])
        if cut.within or cut.result.unread:
            yield cut
