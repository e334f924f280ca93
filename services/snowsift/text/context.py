"""ConText decides whether a mention is negated, historical, hypothetical or about someone else.

The method is that of Harkema, Dowling, Thornblade and Chapman (2009): a trigger phrase applies from its place
onwards, or backwards, until a phrase that opens a new clause stops it. Here the words before a mention and
those after it are read apart, so no word of the mention can be, or be part of, a trigger. A form's answers
and the sentence's heading count too.
"""

import functools
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter, itemgetter

from snowsift.text import context_clauses, context_fields, context_sections
from snowsift.text.context_tokens import BULLET, DASH, STOP, Phrases
from snowsift.text.context_triggers import TRIGGERS

# In words and punctuation marks. The limits also make the work for a mention constant.
_FORWARD_REACH = 100
_BACKWARD_REACH = 8
_LONGEST_PHRASE = 6
_LOOKAHEAD = 25
_START, _END, _LABEL_END = itemgetter(1), itemgetter(2), attrgetter("end")


@dataclass(frozen=True)
class Context:
    negated: bool = False
    historical: bool = False
    hypothetical: bool = False
    other_experiencer: bool = False

    @property
    def affirmed(self) -> bool:
        """Returns whether the mention holds, now, for the patient."""
        return not (self.negated or self.historical or self.hypothetical or self.other_experiencer)


def context(text: str, start: int, end: int, section: str = "") -> Context:
    """Returns what a sentence under the heading `section` says of the mention `text[start:end]`."""
    return contexts(text, [(start, end)], section)[0]


def contexts(text: str, spans: Sequence[tuple[int, int]], section: str = "") -> list[Context]:
    """Returns what a sentence under the heading `section` says of each mention in it."""
    tokens, keys, fields = context_fields.read(text)
    present = set(keys)
    possible = [flag for flag, telling in _telling_keys().items() if not telling.isdisjoint(present)]
    if not (possible or fields or section):
        return [_with_flags(frozenset())] * len(spans)
    results = []
    for start, end in spans:
        first, last = bisect_right(tokens, start, key=_END), bisect_left(tokens, end, key=_START)
        reach = max(0, first - _FORWARD_REACH)
        before, mention = _without_asides(keys, reach, first), keys[first:last]
        after = keys[last : last + _BACKWARD_REACH + _LONGEST_PHRASE]
        found = set()
        for flag in possible:
            if flag != "negated" and (_scope(flag, before)[1] or _trigger_after(flag, after)):
                found.add(flag)
        answer, own = "", before
        if (at := bisect_left(fields, end, key=_LABEL_END)) < len(fields) and fields[at].start < end:
            answer, label = fields[at].answer, bisect_left(tokens, fields[at].start, key=_START)
            own = _without_asides(keys, max(reach, min(first, label)), first)
        if answer == context_fields.NO or (
            "negated" in possible
            and _is_negated(own, mention, () if answer else after, keys[first : last + _LOOKAHEAD])
        ):
            found.add("negated")
        if answer == context_fields.UNKNOWN:
            found.add("hypothetical")
        if section:
            overruled = {"negated"} if answer == context_fields.YES else set()
            found |= _from_section(section, before, mention) - overruled
        results.append(_with_flags(frozenset(found)))
    return results


@functools.cache
def _with_flags(flags: frozenset[str]) -> Context:
    return Context(**dict.fromkeys(flags, True))


def _is_negated(before: list[str], mention: Sequence[str], after: Sequence[str], rest: Sequence[str]) -> bool:
    last = mention[-1] if mention else ""
    if _phrases("negated", "suffixes").at(after, 0)[1]:
        # "Not pain-free" means that there is pain.
        return not (after[0].endswith("free") and not {"not", "never"}.isdisjoint(before[-3:]))
    if context_clauses.has_prefix(before) or context_clauses.is_result(last, after):
        return True
    previous, scope = _scope("negated", before)
    if scope and not context_clauses.ends_before(previous, scope, rest):
        return True
    at = _trigger_after("negated", after) - 1
    return at >= 0 and not context_clauses.is_about_another(last, after[:at], after[at])


def _scope(flag: str, before: list[str]) -> tuple[str, list[str]]:
    """Returns the word before the trigger that reaches the mention, and the words from that trigger on.

    A trigger that leads into a list reaches each item anew, and the other items are left out.
    """
    # The mark at the front lets a phrase ask for the start of the sentence.
    keys = [STOP, *before]
    if _phrases(flag, "forward").telling_keys.isdisjoint(keys):
        return "", []
    trigger: int | None = None
    lead: tuple[int, int] | None = None
    item = free = 0
    for start, end, role in _phrases(flag, "forward", "pseudo", "leads", "items", "stops").find(keys):
        if start < free:
            continue
        if role == "forward":
            trigger, item = start + (keys[start] == STOP), 0
            # The colon of "Denies: fever" belongs to its trigger.
            free = end + (keys[end : end + 1] == [":"])
            if ":" in keys[end - 1 : free] or keys[end : end + 1] in ([BULLET], [DASH]):
                lead = trigger, free
        elif role == "leads":
            # Another list's lead-in ends this one, unless it is an item of this one.
            if lead and keys[start] == ":" and start > item + 1:
                trigger = None
            lead = None if trigger is None else (trigger, end)
        elif role == "items":
            trigger, item = lead and lead[0], end
        elif role == "stops":
            trigger = None
            if lead and (keys[start] == ":" or BULLET not in keys[lead[1] - 1 : lead[1] + 1]):
                lead = None
    if trigger is None:
        return "", []
    if lead and item > lead[1]:
        return keys[trigger - 1], keys[trigger : lead[1]] + [STOP] * (keys[item - 1] != BULLET) + keys[item:]
    return keys[trigger - 1], keys[trigger:]


def _trigger_after(flag: str, after: Sequence[str]) -> int:
    """Returns the place, from 1, of the trigger that reaches back to the mention, or else 0."""
    if _phrases(flag, "backward").telling_keys.isdisjoint(after):
        return 0
    for start, _, role in _phrases(flag, "backward", "pseudo", "leads", "items", "stops").find(after):
        if role not in ("pseudo", "leads"):
            # A comma between them mostly means that the trigger belongs to the next item of a list.
            reaches = role == "backward" and start < _BACKWARD_REACH and STOP not in after[:start]
            return start + 1 if reaches else 0
    return 0


def _from_section(section: str, before: list[str], mention: Sequence[str]) -> set[str]:
    """Returns the heading's flags, unless the sentence overrules them or the mention holds their trigger."""
    flags = context_sections.flags(section)
    if any(next(_phrases(flag, "forward").find(mention), None) for flag in flags):
        return set()
    return {flag for flag in flags if not next(_phrases(flag, "overrules").find(before), None)}


def _without_asides(keys: Sequence[str], start: int, end: int) -> list[str]:
    some = list(keys[start:end])
    return [keys[at] for at in context_clauses.outside_brackets(keys, start, end)] if "(" in some else some


@functools.cache
def _telling_keys() -> dict[str, set[str]]:
    """Returns, for each flag, the keys without which none of its triggers is in a sentence."""
    roles = ("forward", "backward", "suffixes")
    keys = {flag: {key for role in roles for key in _phrases(flag, role).telling_keys} for flag in TRIGGERS}
    keys["negated"].update(context_clauses.PREFIXES)
    return keys


@functools.cache
def _phrases(flag: str, *roles: str) -> Phrases:
    return Phrases({role: getattr(TRIGGERS[flag], role) for role in roles})
