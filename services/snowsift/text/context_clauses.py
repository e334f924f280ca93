"""This module tells a list, through which a negation runs, from a new clause, at which it ends.

There is no parser: a clause is known by a verb from a list, and a list by the "or" that closes it.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from snowsift.text.context_tokens import MARKS, STOP, ZERO, word_set
from snowsift.text.context_triggers import FIELD_END, SEEN

PREFIXES = ("non", "negative", "absent")
_AUXILIARIES = word_set("is are was were has have had does did will would shall should must can could may")
_SHOWING = word_set(
    """shows showed demonstrates demonstrated reveals revealed confirms confirmed suggests suggested indicates
    remains remain remained persists persist persisted continues continued appears appear appeared seems"""
)
# These are verbs after a comma or "and". Words that are as often a symptom, as "falls" is, are left out.
_VERBS = word_set(
    """drinks smokes uses takes chews vapes eats lives works walks sleeps feels gets needs requires reports
    states says notes describes mentions endorses admits acknowledges complains presents develops suffers
    experiences receives wears tolerates drank took ate felt got fell went came became began ran grew gave
    said underwent developed suffered sustained experienced required needed received started stopped quit
    noticed described endorsed admitted complained presented returned died vomited fainted collapsed
    tolerating feeling ambulating resting"""
)
_ADVERBS = word_set(
    "now then also still later soon again often just only all both far so thus otherwise been"
)
_OBJECTS = word_set("a an the his her their its some to with into in on at up from for him them")
_ARTICLES = word_set("a an the his her their")
_DEGREES = word_set(
    """mild mildly moderate moderately slight slightly minimal trace small tiny scant some occasional only
    just normal regular good stable unchanged persistent positive probable likely possible"""
)
_STRONG_DEGREES = word_set("large severe marked extensive")
"""A list may deny these too: "Denies fever, severe headache, blurred vision"."""
_TIME_WORDS = word_set("until since after before so")
_PREPOSITIONS = word_set("of to in into on at for from by with within or and")
_STATES = word_set(
    """present positive worse better improving improved worsening ongoing unchanged stable normal intact clean
    dry clear soft supple controlled healing equal regular good"""
)
_CONDITION = re.compile(
    r"\w+(?:cardic|pno?eic|tensive|oxic|emic|thermic)|a?febrile|pyrexial|diaphoretic|sweaty|clammy|pale"
    r"|flushed|obese|cachectic|frail|dehydrated|jaundiced|icteric|cyano(?:sed|tic)|o?edematous|confused"
    r"|disoriented|agitated|anxious|drowsy|lethargic|somnolent|alert|awake|oriented|comfortable|tender"
    r"|distended|dizzy|nauseated|nauseous|breathless|weak|tired|pregnant|diabetic|incontinent|ambulatory"
    r"|rrr|ctab?|perrla?|eomi"
)
"""Such a word says how the patient is. It needs no verb, and "no" cannot stand before it."""
_OF_ANOTHER = word_set("recurrence exacerbation flare flares worsening complications symptoms")
_SEEN = frozenset(SEEN.split("|"))
_SUBORDINATORS = word_set("that which who when while if as since because where after before unless until")
_ENDS = MARKS - {STOP} | word_set(f"{FIELD_END} no not without denies but")
_NOUN_TRIGGERS = word_set(f"no nil neither nor none without w absence lack {ZERO}")
_QUALIFIERS = word_set(
    """complication complications incident difficulty sequelae aura esophagitis exacerbation status coma
    sciatica myelopathy contrast"""
)
_DISEASE = re.compile(
    r"\w+(itis|osis|emia|oma|pathy)|diabetes|mellitus|disease|disorder|syndrome|migraines?|asthma|hernia"
    r"|dementia|epilepsy|depression|hypertension|ulcer|gerd|copd|cad|dm|t2dm|bph|hyperplasia"
)
_MARKER = re.compile(
    r"(?!x\d|h\dn)[a-z]{1,5}\d{1,3}[a-z]?|er|pr|pgr|neu|hr|triple|receptors?|nodes?|margins?|gram|rh|hiv|hpv|ebv"
    r"|alk|egfr|kras|nras|braf|brca|idh|msi|rf|ana|anca|coagulase|smear"
)
_LOOKAHEAD = 25


def is_verb(key: str) -> bool:
    return key in _AUXILIARIES or key in _SHOWING or key in _VERBS


def is_marker(key: str) -> bool:
    """Returns whether "negative" after this word names a kind of a disease, as after "HER2" or "node"."""
    return bool(_MARKER.fullmatch(key))


def is_result(mention: str, after: Sequence[str]) -> bool:
    """Returns whether a test's negative result follows it at once, as in "protein neg glucose pos"."""
    if not after or after[0] not in ("neg", "negative") or "for" in after[1:2]:
        return False
    return after[0] == "neg" or is_marker(mention) or not {"negative", "positive"}.isdisjoint(after[2:4])


def has_prefix(before: Sequence[str]) -> bool:
    """Returns whether the last word negates only the next, as in "non-smoker" and "a negative troponin"."""
    if not before or before[-1] not in PREFIXES:
        return False
    return before[-1] == "non" or len(before) == 1 or before[-2] in (STOP, ":", "a", "with", "had")


def is_in_markers(key: str) -> bool:
    """Returns whether the word can be part of a row of markers, such as "ER and HER-2"."""
    return is_marker(key) or key in ("and", "or", "her", "2", "lymph")


def outside_brackets(keys: Sequence[str], start: int, end: int) -> list[int]:
    """Returns the positions that are not in closed brackets, which say nothing about the words after them."""
    kept: list[int] = []
    opened = []
    for position in range(start, end):
        if keys[position] == "(":
            opened.append(len(kept))
        elif keys[position] == ")" and opened:
            del kept[opened.pop() :]
        else:
            kept.append(position)
    return kept


def ends_before(previous: str, scope: list[str], rest: Sequence[str]) -> bool:
    """Returns whether a negation ends before it reaches a mention.

    Args:
        previous: The word before the trigger.
        scope: The words from the trigger up to the mention.
        rest: The words from the mention on.
    """
    keys, trigger = [*scope, *rest], scope[0]
    is_without = trigger in ("without", "w")
    if _ends_in_time_phrase(scope) or (is_without and previous == STOP and _reaches_subject(scope)):
        return True
    has_verb, items = trigger not in _NOUN_TRIGGERS, 0
    if (not has_verb or trigger.startswith("den")) and _ends_in_known_thing(scope):
        return True
    for at, key in enumerate(scope[1:], 1):
        if key not in (STOP, "and"):
            # In "MRI without sedation shows a tear", the verb is that of the words before the trigger.
            if is_without and (key in _SHOWING or key in _AUXILIARIES) and _is_main_verb(scope, at):
                return True
            has_verb = has_verb or is_verb(key)
        elif keys[at + 1] != "and" and at > 1:
            items += 1
            ahead = _until(keys[at + 1 : at + _LOOKAHEAD], _ENDS)
            is_closed = "or" in ahead or "nor" in ahead
            if is_without and key == STOP and not is_closed and _is_diagnosis(previous, scope[:at]):
                return True
            item = _until(ahead, {STOP, "and"})
            if _starts_with_verb(item, key, previous, trigger, is_closed) or _has_subject(
                item, key, has_verb, items
            ):
                return True
            # "Not pale and clammy" denies both, and "denies feeling weak, dizzy, sick" denies all.
            is_long = key != STOP or items > 1 or not set(ahead[len(item) :]) <= {STOP} or "feeling" in scope
            is_row = is_long and _CONDITION.fullmatch(scope[at - 1])
            if not is_closed and (trigger == ZERO or _is_condition(item, key, trigger)) and not is_row:
                return True
            is_pair = items == 1 and not has_verb and set(ahead[len(item) :]) <= {STOP}
            if key == STOP and not is_closed and ":" not in scope and _is_finding(item, is_pair):
                return True
    return False


def _ends_in_time_phrase(scope: list[str]) -> bool:
    """Returns whether the mention only says when, as in "no fever since the surgery"."""
    tail = scope[2:][-4:]
    while tail and tail[0] not in _TIME_WORDS:
        tail = tail[1:]
    is_phrase = len(tail) == 1 or not _ARTICLES.isdisjoint(tail[1:2])
    return is_phrase and {STOP, "or", "and"}.isdisjoint(tail)


def _ends_in_known_thing(scope: list[str]) -> bool:
    """Returns whether the mention is taken as known, as in "no bleeding from the ulcer"."""
    tail = scope[-5:]
    for at in range(1, len(tail) - 1):
        is_owned = tail[at] == "of" and tail[at - 1] in _OF_ANOTHER and tail[at + 1] in ("his", "her")
        is_source = tail[at] in ("from", "around") and tail[at + 1] in _ARTICLES and tail[at - 1] not in MARKS
        if (is_owned or is_source) and {STOP, "or", "and"}.isdisjoint(tail[at:]):
            return True
    return False


def _is_condition(item: list[str], joint: str, trigger: str) -> bool:
    """Returns whether an item says how the patient is, as "tachycardic" and "on oxygen" do."""
    first, second = [*(key for key in item if key != "very" and not _is_adverb(key)), "", ""][:2]
    if first == "on" and joint == STOP and trigger in _NOUN_TRIGGERS:
        return True
    is_alone = second in ("", "since", "x") or second in _PREPOSITIONS or second[-1].isdigit()
    return is_alone and bool(_CONDITION.fullmatch(first))


def _reaches_subject(scope: list[str]) -> bool:
    """Returns whether an opening phrase is over, as it is in "Without treatment the ulcer grew"."""
    return any(
        key in ("the", "his", "her") and before not in _PREPOSITIONS and not before.endswith("ing")
        for before, key in pairwise(scope[1:])
    )


def is_about_another(mention: str, between: Sequence[str], trigger: str) -> bool:
    """Returns whether a trigger after a mention is said of something between them.

    That is so in "The carcinoma is HER2 negative", and in "A rash is present and the swab is negative".
    """
    if not between or _is_adverb(between[-1]) or is_verb(between[-1]) or between[-1] == "and":
        return False
    has_verb = any(map(is_verb, between))
    if trigger not in ("negative", "neg"):
        return has_verb and "and" in between
    is_kind = is_marker(between[-1]) or list(between[-2:]) == ["her", "2"]
    return (
        has_verb
        or not {"with", "positive", "pos"}.isdisjoint(between)
        or (is_kind and not is_marker(mention))
    )


def _starts_with_verb(item: list[str], joint: str, previous: str, trigger: str, is_closed: bool) -> bool:
    verb, following = [*(key for key in item if not _is_adverb(key)), "", ""][:2]
    if item[:1] in (["or"], ["nor"]) or (joint == STOP and is_closed and trigger in ("never", "not")):
        return False
    # After "did not", a further verb that is negated too would have no ending.
    is_past = verb.endswith("ed") and (
        following in _OBJECTS or (previous in ("did", "does") and joint != STOP)
    )
    return is_verb(verb) or (is_past and not is_closed)


def _has_subject(item: list[str], joint: str, after_verb: bool, earlier_items: int) -> bool:
    """Returns whether the item has a subject and a verb of its own, and is not the last of a list."""
    words = _until(item, _SUBORDINATORS | {"or", "nor"})
    if words and words[0] in _ARTICLES and any(map(is_verb, words[2:])):
        return True
    verb = next((at for at, key in enumerate(words) if at and (key in _AUXILIARIES or key in _SHOWING)), 0)
    if not verb and not (len(words) > 1 and words == item and words[-1] in _STATES):
        return False
    if after_verb or words[0] in _ARTICLES or words[0] in _DEGREES:
        return True
    # In "No mass, cyst and stone are seen", the verb is that of the whole list.
    is_shared = not _SEEN.isdisjoint(words[verb:])
    return not is_shared or (joint == STOP and earlier_items == 1)


def _is_finding(item: list[str], is_pair: bool) -> bool:
    """Returns whether an item after a comma is worded as nobody words what is absent: "mild", "2+", "noted".

    Less is needed if it `is_pair`, the second of only two, since a list of two would have an "or".
    """
    first, second = [*item, "", ""][:2]
    if second in ("bowel", "cell", "vessel", "intestine"):
        return False
    is_described = first in _STRONG_DEGREES or first.isdigit() or (len(item) > 2 and item[-1] in _SEEN)
    return first in _DEGREES or (is_pair and is_described)


def _is_diagnosis(previous: str, first_item: list[str]) -> bool:
    """Returns whether "without" is part of a diagnosis's name, as in "migraine without aura"."""
    is_named = _DISEASE.fullmatch(previous) or not _QUALIFIERS.isdisjoint(first_item)
    return bool(is_named) and {"such", "including", "like", "of"}.isdisjoint(first_item)


def _is_main_verb(scope: list[str], at: int) -> bool:
    return _SUBORDINATORS.isdisjoint(scope[:at]) and at > 1 + (scope[0] == "w") and scope[at - 1] != "to"


def _is_adverb(key: str) -> bool:
    return key in _ADVERBS or (key.endswith("ly") and not key.endswith(("aly", "ily")))


def _until(keys: Sequence[str], ends: frozenset[str] | set[str]) -> list[str]:
    return list(keys[: next((at for at, key in enumerate(keys) if key in ends), len(keys))])
