"""The phrases that ConText reacts to. Each list is separated by commas, and `a|b` stands for either word."""

from enum import Enum
from typing import NamedTuple


class Kind(Enum):
    NEGATED = "negated"
    HISTORICAL = "historical"
    HYPOTHETICAL = "hypothetical"
    OTHER_EXPERIENCER = "other_experiencer"


class Triggers(NamedTuple):
    forward: str
    """These apply to what follows them."""
    backward: str
    """These apply to what comes before them."""
    pseudo: str
    """These hold a trigger's words without its meaning."""
    stops: str
    """These end a trigger's reach."""


_NEW_CLAUSE = "; , but, however, although, though, nevertheless, whereas, except, aside|apart from"
_RELATIVES = (
    "mother|father|parent|parents|sister|sisters|brother|brothers|sibling|siblings|aunt|uncle|cousin|niece|"
    "nephew|grandmother|grandfather|grandparent|grandparents|son|daughter|wife|husband|spouse|mom|dad|"
    "relative|relatives|roommate|friend|coworker"
)

TRIGGERS = {
    Kind.NEGATED: Triggers(
        forward="""no, not, without, never, neither, nor, deny|denies|denied|denying, negative|neg for,
            free|absence|resolution of, lack|lacks|lacked|lacking of, lacks|lacked|lacking, ruled|rules out for,
            unremarkable for, fails|failed to reveal|show|demonstrate""",
        backward="""is|are|was|were|been|remains|remained negative|absent|denied|excluded, ruled out, resolved,
            not seen|present|identified|noted|found|detected|observed|visualized|appreciated|evident,
            : no|none|negative|absent|denied|denies, unlikely""",
        pseudo="""no change|changes|increase|decrease, not only|necessarily|certain, gram negative,
            without difficulty, not ruled|rule out, not be|been ruled out, not be|been excluded,
            whether or not, not limited to, without limitation|limiting, no|not later|less|more|fewer than""",
        stops=f"""{_NEW_CLAUSE}, which, who, because, secondary|due to, positive for, cause|source|etiology of|for""",
    ),
    Kind.HISTORICAL: Triggers(
        forward="history, hx, h o, pmh, past medical|surgical, previous, previously, status post, s p, remote",
        backward="years|year|months ago, in the past",
        pseudo="history of present|presenting, history and physical, social history, day|week|hour history",
        stops=f"{_NEW_CLAUSE}, presents|presented|presenting, now, today, currently, admitted, complains",
    ),
    Kind.HYPOTHETICAL: Triggers(
        forward="if, unless, in case, in the event, return|call|watch|monitor for, as needed for, should he|she|you",
        backward="",
        pseudo="as|even if",
        stops=f"{_NEW_CLAUSE}, because",
    ),
    Kind.OTHER_EXPERIENCER: Triggers(
        forward=f"family history|hx, fh, {_RELATIVES}",
        backward=f"in his|her|the {_RELATIVES}",
        pseudo=f"per|by|with his|her|the {_RELATIVES}",
        stops=f"{_NEW_CLAUSE}, patient, he, she",
    ),
}
