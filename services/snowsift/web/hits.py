"""This module pairs each search hit with the answers that already hold at its place, and offers sections."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from snowsift.text.places import depends_on_place, is_qualified
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.search_pb2 import Hit
from snowsift.v1.snowball_pb2 import Answer
from snowsift.web.context import RequestContext

_MOST_ANSWERS = 500
_MOST_SECTIONS = 200


@dataclass(frozen=True)
class AnsweredHit:
    hit: Hit
    shown: Occurrence
    """This is where the visitor answered it, if they have, so that a change keeps the place and the note."""
    own: Answer | None
    others: list[Answer]
    is_place_only: bool
    elsewhere_count: int
    """This counts the answers that hold for other places of the sentence alone."""


def with_answers(context: RequestContext, hits: Sequence[Hit]) -> list[AnsweredHit]:
    ids = [hit.occurrence.sentence_id for hit in hits]
    listed = context.client.answers(context.concept, sentence_ids=ids, standing_only=True) if ids else ()
    standing = [answer for answer in listed if not answer.hidden]
    return [
        _answered(context, hit, [answer for answer in standing if answer.occurrence.sentence_id == id_])
        for hit, id_ in zip(hits, ids, strict=True)
    ]


def _answered(context: RequestContext, hit: Hit, everywhere: list[Answer]) -> AnsweredHit:
    here = everywhere
    if any(answer.place_only or is_qualified(hit.occurrence.section) for answer in everywhere):
        page = context.client.answers_page(
            context.concept, shown=hit.occurrence, standing_only=True, size=_MOST_ANSWERS
        )
        here = [answer for answer in page.answers if not answer.hidden]
    own = [answer for answer in here if answer.own and not answer.settles]
    last = max(own, key=lambda answer: answer.place_only, default=None)
    return AnsweredHit(
        hit=hit,
        shown=last.occurrence if last and not last.place_only else hit.occurrence,
        own=last,
        others=[answer for answer in here if answer not in own],
        is_place_only=last.place_only
        if last
        else depends_on_place(hit.occurrence.text, hit.occurrence.section),
        elsewhere_count=len(everywhere) - len(here),
    )


def offered_sections(context: RequestContext) -> list[str]:
    """Returns the commonest headings, to offer in a filter that also takes any other."""
    return [section.heading for section in islice(context.client.sections(context.corpus), _MOST_SECTIONS)]
