"""This module tells which sentences depend on where they stand, and finds a place again in a new revision."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, TypeAlias

from snowsift.text import context_sections, words

Kind: TypeAlias = Literal["statement", "reply", "fragment", "heading"]
"""A statement can be judged alone. A reply or a fragment needs what stands before it, and a heading also
what follows."""

FEWEST_WORDS = 5
"""A statement has at least this many words."""
_LONGEST_HEADING = 12
_REPLY_WORDS = """
    yes no y n a na none nil never nothing not true false unknown unsure applicable available known
    normal abnormal negative positive neg pos present absent denied denies done ok okay x
    same as see above below before previous ditto correct incorrect"""
_SMALL_WORDS = """
    i he she it we they you that this these those there him her them me my his their the of to at in on for
    and or but so all any either neither both am is are was were be been do does did has have had can could
    will would should know knowledge aware recall remember think believe time point"""
_VERBS = "am is are was were been has have had do does did can could will would shall should must may"
_REPLIES = frozenset(_REPLY_WORDS.split())
_EMPTY = _REPLIES | frozenset(_SMALL_WORDS.split())
_AUXILIARIES = frozenset(_VERBS.split())
_CLOSERS = " \"')]\u2019\u201d"
_STARTS_AS_REPLY = re.compile(
    r"(?i)\W*((a|ans|answer)[.:]\s*)?"
    r"((yes|yeah|yep|nope)\b|no\s*([,;]|[-\u2013\u2014]\s)|no\s+(i|he|she|it|we|they|there|not|never)\b)"
)
_POINTS_BACK = frozenset(("it", "that", "both", "neither", "same", "so", "only", "about", "sometimes"))
_LONGEST_POINTER = 8
_BEFORE_VALUE = re.compile(r"[:?](?:\s|(?=[^\W\d]))|[=|\t\uff1a]")
_CHECK_BOX = re.compile(r"[\u2610-\u2612\u2713\u2714]|\[[ xX]?\]|\([ xX]\)")


def depends_on_place(text: str, section: str = "") -> bool:
    """Returns whether the text is a short answer, a field or a heading, or its section changes what it says.

    In doubt it says yes, since an answer that holds for one place can never reach the wrong patient.
    """
    return is_qualified(section) or kind_of(text) != "statement"


def is_qualified(section: str) -> bool:
    """Returns whether the heading changes what its sentences say, as "Family history" does."""
    return bool(section and context_sections.flags(section))


def kind_of(text: str) -> Kind:
    """Returns what the sentence needs beside itself to be understood."""
    tokens, end = _words(text), text.rstrip(_CLOSERS)[-1:]
    if end in (":", "?", "\uff1a", "\uff1f"):
        return "heading"
    if _EMPTY.issuperset(tokens):
        return "reply"
    *label, value = _BEFORE_VALUE.split(text)
    if _CHECK_BOX.search(text) or _STARTS_AS_REPLY.match(text) or (label and _is_brief(_words(value))):
        return "fragment"
    if end not in (".", "!", "\u3002") and len(tokens) <= _LONGEST_HEADING and not _has_verb(tokens):
        return "heading"
    points_back = tokens[0] in _POINTS_BACK and len(tokens) <= _LONGEST_POINTER
    return "fragment" if _is_brief(tokens) or points_back else "statement"


def anchors(kind: Kind, neighbours: Sequence[tuple[str, str]]) -> list[str]:
    """Returns a name for each copy of one sentence in a document, given the ids before and after each copy.

    A statement's copies are numbered, as in a finding's id. Any other copy is named by its neighbours, so an
    answer on it is never taken for one on a copy that follows another question. Copies with the same
    neighbours are told apart only while there are as many of them.
    """
    if kind == "statement":
        return [f"n{repeat}" for repeat in range(len(neighbours))]
    contexts = [(before, after if kind == "heading" else "") for before, after in neighbours]
    totals, passed = Counter(contexts), Counter[tuple[str, str]]()
    names = []
    for context in contexts:
        digest = hashlib.sha256(f"{' '.join(context)} {passed[context]} {totals[context]}".encode())
        names.append(("h" if kind == "heading" else "f") + digest.hexdigest()[:16])
        passed[context] += 1
    return names


def under(anchor: str, section: str) -> str:
    """Returns the anchor with what its heading says, so that an answer does not follow it to another kind."""
    return "-".join([anchor, *(flag[:3] for flag in context_sections.flags(section))])


def without_heading(anchor: str) -> str:
    return anchor.partition("-")[0]


def anchored(ids: Sequence[bytes], indices: Sequence[int], wanted: Collection[str]) -> dict[str, int]:
    """Returns the index of each wanted anchor that a document still has, whatever its heading there.

    `ids` are the document's sentences in order, and `indices` are the copies of one of them.
    """
    neighbours = [
        (ids[at - 1].hex() if at else "", ids[at + 1].hex() if at + 1 < len(ids) else "") for at in indices
    ]
    present = {
        anchor: at
        for kind in {kind_of_anchor(anchor) for anchor in wanted}
        for anchor, at in zip(anchors(kind, neighbours), indices, strict=True)
    }
    return {anchor: present[plain] for anchor in wanted if (plain := without_heading(anchor)) in present}


def kind_of_anchor(anchor: str) -> Kind:
    """Returns a kind of sentence whose copies get anchors of this form."""
    kinds: Mapping[str, Kind] = {"n": "statement", "h": "heading"}
    return kinds.get(anchor[:1], "fragment")


def teachable(labels: Mapping[str, bool], replies: Collection[str]) -> dict[str, bool]:
    """Returns the labels to train on. `replies` are the ids of the sentences of that kind.

    A yes on "No." would teach a model to flag every "No.", so it trains only while there is no other yes.
    """
    kept = {id_: yes for id_, yes in labels.items() if not (yes and id_ in replies)}
    return kept if any(kept.values()) else dict(labels)


def _words(text: str) -> list[str]:
    return [word for word, _, _ in words.words(text)]


def _is_brief(tokens: Sequence[str]) -> bool:
    return len(tokens) < FEWEST_WORDS or _EMPTY.issuperset(tokens)


def _has_verb(tokens: Sequence[str]) -> bool:
    """Returns whether the words look like a sentence that has only lost its full stop."""
    return len(tokens) >= FEWEST_WORDS and any(word in _AUXILIARIES or word.endswith("ed") for word in tokens)
