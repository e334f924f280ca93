"""Search hits, each with the answers that already hold at its place."""

from collections.abc import Sequence
from dataclasses import dataclass

from snowsift.text.places import depends_on_place
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.search_pb2 import Hit
from snowsift.v1.snowball_pb2 import Answer
from snowsift.web.context import RequestContext

_MOST_ANSWERS = 500


@dataclass(frozen=True)
class AnsweredHit:
    hit: Hit
    shown: Occurrence
    """Where the visitor answered it, if they have, so that a change keeps the place and the note."""
    own: Answer | None
    others: list[Answer]
    is_place_only: bool
    elsewhere_count: int
    """How many answers hold for other places of the sentence alone."""


def with_answers(context: RequestContext, hits: Sequence[Hit]) -> list[AnsweredHit]:
    ids = [hit.occurrence.sentence_id for hit in hits]
    listed = context.client.answers(context.concept, sentence_ids=ids, standing_only=True) if ids else ()
    standing = [each for each in listed if not each.hidden]
    return [
        _answered(context, hit, [each for each in standing if each.occurrence.sentence_id == id_])
        for hit, id_ in zip(hits, ids, strict=True)
    ]


def _answered(context: RequestContext, hit: Hit, everywhere: list[Answer]) -> AnsweredHit:
    here = everywhere
    if any(each.place_only for each in everywhere):
        page = context.client.answers_page(
            context.concept, shown=hit.occurrence, standing_only=True, size=_MOST_ANSWERS
        )
        here = [each for each in page.answers if not each.hidden]
    own = [each for each in here if each.own and not each.settles]
    last = max(own, key=lambda each: each.place_only, default=None)
    return AnsweredHit(
        hit=hit,
        shown=last.occurrence if last and not last.place_only else hit.occurrence,
        own=last,
        others=[each for each in here if each not in own],
        is_place_only=last.place_only if last else depends_on_place(hit.occurrence.text),
        elsewhere_count=len(everywhere) - len(here),
    )
