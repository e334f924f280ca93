"""This module finds a sentence's fields: labels with a written answer, a check box or a sign.

"Fever: No", "Any falls? No.", "Dysuria | No", "☐ Diabetes" and "Wheeze: ☐ Yes ☒ No" are fields. An answer
applies to its own label, and is then taken out of the sentence so that it triggers nothing else.
"""

from operator import itemgetter
from typing import NamedTuple

from snowsift.text import context_clauses
from snowsift.text.context_tokens import (
    BAR,
    BULLET,
    DASH,
    EMPTY,
    MARKS,
    MINUS,
    PLUS,
    STOP,
    TICKED,
    Phrases,
    Token,
    tokens,
    word_set,
)
from snowsift.text.context_triggers import FIELD_END, SEEN

YES, NO, UNKNOWN = "=yes", "=no", "=unknown"
_ANSWERED = (YES, NO, UNKNOWN)
_ASSESSED = (
    "specified|stated|assessed|assessable|evaluated|evaluable|examined|determined|applicable|available|known|"
    "tested|done|performed|asked|answered|provided|given|mentioned|obtained|submitted|sampled|checked|sure|"
    "completed"
)
_ANSWERS = Phrases(
    {
        UNKNOWN: f"""
            not yet| {_ASSESSED}, not on file, can|could not be| {_ASSESSED}|excluded|assess|determine|recall,
            unable to be| {_ASSESSED}|assess|determine|obtain|evaluate|answer, i| do|does not know|recall,
            unknown|unk|unsure|uncertain|unclear|unspecified|undetermined|indeterminate|equivocal|unavailable,
            pending|deferred|inconclusive|tbd|na, n a, y n, yes no, no information|data|answer|response,
            declined|refused to answer""",
        NO: f"""
            no|n|nope|none|nil|never|neither|false|negative|neg|absent|denied|denies|nkda|nka|undetected,
            patient|pt|he|she denies|denied, not {SEEN}|really|currently|now|yet, not at all|present,
            non|not reactive, nonreactive, no longer, i do|did|have|am not, i have| never,
            not that i know|recall|remember of|, not to my knowledge, not taking|using,
            he|she|patient|pt|it|there did|does|has|had|is|was|are|were not|none,
            patient|pt|he|she says|said|states|answers|answered no""",
        YES: "yes|y|yeah|true|positive|pos|present|identified|detected|reactive",
    }
)
_AFTER_ANSWER = frozenset(
    f"{SEEN}|known|any|use|history|evidence|today|currently|ever|smoker|x2|x3".split("|")
)
_PREPOSITIONS = frozenset(("since", "in", "on", "at", "per", "by", "during", "due", "because", "x"))
_DETERMINERS = frozenset(("no", "nil", "never", "denies", "denied", "negative", "neg", "absent", "n", "y"))
_COMPARISONS = word_set("change worse better more different improvement relief response")
_COLUMNS = word_set("a ans answer response result value status finding present yes no y n")
_ASKING = frozenset(("any", "do", "does", "did", "have", "has", "is", "are", "was", "were"))
_JOINING = frozenset(("of", "or", "and", "no", "not", "for", "with", "without", "the", "any", "denies", "in"))
_SEPARATORS = (":", "?", BAR, DASH, BULLET, STOP)
_BOXES, _SIGNS = (EMPTY, TICKED), (MINUS, PLUS)
_NOT_WORDS = MARKS | {*_ANSWERED, FIELD_END}
_OF_FORMS = MARKS - {STOP, ";", "(", ")"}
_OF_CHOICES = frozenset((*_BOXES, BAR, "x"))
_BESIDE_LABELS = frozenset((*_ANSWERED, EMPTY, ":", "?"))
_AS_READ = {BAR: BULLET, "?": FIELD_END, MINUS: "no"} | dict.fromkeys((*_ANSWERED, *_BOXES), FIELD_END)
# In tokens. The limits keep the work for a sentence linear.
_LONGEST_QUESTION, _LONGEST_LABEL, _SHORT_LABEL = 60, 8, 3


class Field(NamedTuple):
    start: int
    end: int
    """The offsets are those of the label."""
    answer: str
    """The answer is `YES`, `NO` or `UNKNOWN`, and empty for any other value."""


def read(text: str) -> tuple[list[Token], list[str], list[Field]]:
    """Returns a sentence's tokens, their keys with `FIELD_END` for each answer and box, and its fields."""
    form = _Form(text)
    keys = form.keys
    if _OF_FORMS.isdisjoint(keys) and _ANSWERS.telling_keys.isdisjoint(keys[-7:]):
        return form.tokens, keys, []
    if not _OF_CHOICES.isdisjoint(keys):
        form.join_choices()
        form.place_signs(_BOXES)
    if MINUS in keys or PLUS in keys:
        form.place_signs(_SIGNS)
    if not _ANSWERS.telling_keys.isdisjoint(form.keys):
        form.join_answers()
    return form.tokens, list(map(_AS_READ.get, form.keys, form.keys)), form.fields()


class _Form:
    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, tokens(text)
        self.keys = list(map(itemgetter(0), self.tokens))

    def join_choices(self) -> None:
        """Makes one answer of options such as "☐ Yes ☒ No", "Yes ☐ No ☒" and a table's "No: X"."""
        keys, joined, at = self.keys, [], 0
        boxes = sum(key in _BOXES for key in keys)
        while at < len(keys):
            options, end, following = list[tuple[str, bool]](), at, at
            while len(options) < 5 and (option := self._option(following, keys[at] in _BOXES)):
                options.append(option[1:])
                end = option[0]
                following = end + (keys[end] in (BAR, STOP, ";") and end + 1 < len(keys))
            ticked = {meaning for meaning, is_ticked in options if is_ticked}
            # One option alone may be an item among others, as in "☐ No known allergies ☒ Latex".
            is_alone = len(options) == 1 and keys[end] in MARKS
            if len(options) > 1 or (
                is_alone and (boxes == 1 or (ticked and keys[at - 1] in (":", "?", BAR)))
            ):
                answer = ticked.pop() if len(ticked) == 1 else NO if options == [(YES, False)] else UNKNOWN
                joined.append((at, end, answer))
                at = end
            else:
                at += 1
        self._replace(joined)

    def _option(self, at: int, box_first: bool) -> tuple[int, str, bool] | None:
        """Returns the end and the meaning of the option that starts here, and whether it is ticked."""
        keys = self.keys
        end, meaning = _ANSWERS.at(keys, at + box_first)
        if not meaning:
            return None
        if box_first:
            return (end, meaning, keys[at] == TICKED) if keys[at] in _BOXES else None
        box = end + (keys[end] == ":")
        if keys[box] in _BOXES or (keys[box] == "x" and keys[box + 1] in MARKS):
            return box + 1, meaning, keys[box] != EMPTY
        return (box, meaning, False) if box > end and keys[box] in (BAR, STOP) else None

    def place_signs(self, kinds: tuple[str, str]) -> None:
        """Makes an answer of each box or sign that follows its label. The others stand before theirs."""
        keys = self.keys
        signs = [at for at, key in enumerate(keys) if key in kinds]
        if not signs:
            return

        def is_last(at: int) -> bool:
            return keys[at + 1] in (STOP, ";", ")") or (keys[at + 1] == BAR and at > 0 and kinds == _SIGNS)

        trailing = signs[0] > 0 and is_last(signs[-1])
        changes = []
        for at in signs:
            follows = trailing
            if kinds == _SIGNS:
                attached = self.tokens[at - 1][2] == self.tokens[at][1] or context_clauses.is_marker(
                    keys[at - 1]
                )
                follows = is_last(at) or (keys[at - 1] not in _NOT_WORDS and (trailing or attached))
            if follows:
                # A tick says no more than its label, which may stand under "Denies".
                changes.append((at, at + 1, {TICKED: FIELD_END, PLUS: YES}.get(keys[at], NO)))
        self._replace(changes)

    def join_answers(self) -> None:
        """Makes one token of each written answer and the separators before it."""
        keys = self.keys
        changes: list[tuple[int, int, str]] = []
        # A form may have nothing but spaces between its labels and their answers.
        spaced = len(keys) > 2 and keys[-2] in ("yes", "no") and keys[-3] not in _NOT_WORDS | _JOINING
        for at, end, meaning in _ANSWERS.find(keys):
            start, free = at, changes[-1][1] if changes else 0
            while start > max(at - 4, free) and keys[start - 1] in _SEPARATORS:
                start -= 1
            if start <= free or keys[start - 1] in _ANSWERED:
                continue
            if start == at and spaced and keys[at] in ("yes", "no"):
                changes.append((at, at + 1, meaning))
            elif whole := self._whole_answer(start, at, end, meaning):
                changes.append((start, whole, meaning))
            elif meaning == NO and self._answers_in_words(start, at, end):
                changes.append((start, at, meaning))
        self._replace(changes)

    def _whole_answer(self, start: int, at: int, end: int, meaning: str) -> int:
        """Returns the end of the value if the answer is all of it, as it is not in "Skin: no rash"."""
        keys, separators = self.keys, set(self.keys[start:at])
        while keys[end] in _AFTER_ANSWER:
            end += 1
        if not separators:
            is_field = at <= _SHORT_LABEL + 1 and {"of", "for", "with", "type", "site"}.isdisjoint(keys[:at])
            is_unknown = meaning == UNKNOWN and keys[at] in ("not", "can") and keys[end - 1] != "excluded"
            return end if is_field and is_unknown and keys[end] == STOP else 0
        if separators == {STOP}:
            after_comma = self._is_comma(start) and (meaning != NO or keys[at] not in ("absent", "not"))
            return end if keys[end] == STOP and len(keys[at]) > 1 and not after_comma else 0
        if BULLET in separators and len(separators) > 1:
            return end if keys[end:] in ([STOP], [STOP, STOP]) else 0
        if keys[end] in _NOT_WORDS:
            return 0 if keys[end] == ":" else end
        is_open = keys[end - 1] in ("no", "not")
        if (keys[end] in _PREPOSITIONS and not is_open) or (meaning, keys[end]) == (UNKNOWN, "for"):
            return end
        return end if self._starts_label(end, keys[end - 1] in _DETERMINERS) else 0

    def _starts_label(self, at: int, may_be_value: bool) -> bool:
        """Returns whether the next field begins here. With `may_be_value`, it could go on from "no"."""
        keys = self.keys
        end = next((n for n in range(at, min(len(keys), at + 20)) if keys[n] in _NOT_WORDS), at)
        is_answered = keys[end] in _ANSWERED or bool(_ANSWERS.at(keys, end + 1)[1])
        if end == at or (keys[end] not in (":", "?") and not (is_answered and keys[end] != STOP)):
            return False
        written = [self.text[start:stop] for _, start, stop in self.tokens[at:end]]
        capitals = [word for word in written if word[0].isupper()]
        if not written[0][0].isupper():
            return not capitals and (len(written) == 1 or (is_answered and len(written) <= _SHORT_LABEL))
        after_acronym = written[0].isupper() and not capitals[-1].isupper()
        return not may_be_value or len(capitals) == 1 or (is_answered and not after_acronym)

    def _answers_in_words(self, start: int, at: int, end: int) -> bool:
        """Returns whether a longer value denies its label: it follows a question, or repeats the label."""
        keys = self.keys
        if keys[end] in _COMPARISONS or set(keys[start:at]) <= {STOP, BULLET}:
            return False
        value = keys[end : end + 4]
        value = value[: next((n for n, key in enumerate(value) if key in _NOT_WORDS), len(value))]
        return "?" in keys[start:at] or keys[start - 1] in value

    def fields(self) -> list[Field]:
        keys = self.keys
        found: list[Field] = []
        leading = keys[0] in _ANSWERED
        for at in [at for at, key in enumerate(keys) if key in _BESIDE_LABELS]:
            key = keys[at]
            answer = key if key in _ANSWERED else ""
            if key == EMPTY or (answer and leading):
                (start, end), answer = self._label_after(at, whole=bool(answer)), answer or NO
            elif answer or (
                key == ":" and not _NOT_WORDS.isdisjoint(keys[max(0, at - _LONGEST_QUESTION) : at])
            ):
                start, end = self._label_before(at)
            elif key == "?" and at + 2 == len(keys):
                (start, end), answer = self._label_before(at), UNKNOWN
            else:
                continue
            if start < end and (answer or self._is_next_label(start, end)):
                field = Field(self.tokens[start][1], self.tokens[end - 1][2], answer)
                if not found or found[-1].end <= field.start:
                    found.append(field)
        return found

    def _label_after(self, at: int, whole: bool) -> tuple[int, int]:
        keys = self.keys
        start = end = at + 1 + (keys[at + 1] in (BAR, DASH))
        ends = (*_ANSWERED, *_BOXES, BAR, BULLET, ";", *(() if whole else (":",)))
        while keys[end] not in ends and (keys[end] != STOP or self._is_comma(end)):
            end += 1
        return start, end

    def _label_before(self, at: int) -> tuple[int, int]:
        """Returns the label that an answer or a colon follows. A column's name, as "Result", is passed."""
        keys = self.keys
        start, end = self._run_before(at)
        if start and keys[at] != ":" and _COLUMNS.issuperset(keys[start:end]):
            start, end = self._run_before(start)
        if start >= end:
            return start, end
        written = self.text[self.tokens[end - 1][2] : self.tokens[at][2]].lower()
        after_value = start > 0 and keys[start - 1] in (":", "?")
        if "?" in written or keys[start] in _ASKING:
            asking = [n for n in range(start, end) if keys[n] in _ASKING and self._is_capital(n)]
            return asking[-1] if asking else start, end
        if "|" in written:
            return start, end
        if context_clauses.is_marker(keys[end - 1]):
            others = (n + 1 for n in range(start, end) if not context_clauses.is_in_markers(keys[n]))
            return max(others, default=start), end
        return self._last_item(start, end, after_value, is_first=not start and "neg" not in written), end

    def _last_item(self, start: int, end: int, after_value: bool, is_first: bool) -> int:
        """Returns where the label begins, among words that may begin with prose or with another value."""
        keys = self.keys
        outside = context_clauses.outside_brackets(keys, start, end)
        if commas := [n for n in outside if keys[n] == STOP]:
            is_prose = any(context_clauses.is_verb(keys[n]) or keys[n] in ("with", "no") for n in outside)
            if is_prose or not (is_first or "or" in keys[commas[-1] : end]):
                start, after_value = commas[-1] + 1, False
            else:
                return start
        outside = [n for n in outside if n >= start]
        capitals = [n for n in outside[1:] if self._is_capital(n) and keys[n - 1] not in _JOINING]
        if after_value and capitals:
            fresh = [n for n in capitals if not self._is_capital(n - 1)]
            return (fresh or capitals)[-1]
        return outside[-_LONGEST_LABEL:][0] if outside else start

    def _run_before(self, at: int) -> tuple[int, int]:
        """Returns the words and commas before a place, from the last other mark outside brackets."""
        keys, end, depth = self.keys, at, 0
        while end > max(0, at - 4) and keys[end - 1] in _SEPARATORS:
            end -= 1
        start = end
        while start > max(0, end - _LONGEST_QUESTION):
            key = keys[start - 1]
            depth += (key == ")") - (key == "(")
            if depth < 0 or (
                not depth and key in _NOT_WORDS and key != "(" and not self._is_comma(start - 1)
            ):
                break
            start -= 1
        return start + (start < end and keys[start] == STOP), end

    def _is_next_label(self, start: int, end: int) -> bool:
        """Returns whether a label with any other value is plain enough to end the reach of a trigger."""
        is_short = end - start <= _SHORT_LABEL and self._is_capital(start)
        return start > 0 and is_short and self.keys[start - 1] not in _JOINING | {":", BULLET}

    def _is_comma(self, at: int) -> bool:
        return self.text.startswith(",", self.tokens[at][1])

    def _is_capital(self, at: int) -> bool:
        start = self.tokens[at][1]
        return self.text[start : start + 1].isupper()

    def _replace(self, changes: list[tuple[int, int, str]]) -> None:
        """Puts one token with the given key in place of each run of tokens."""
        if not changes:
            return
        kept: list[Token] = []
        at = 0
        for start, end, key in changes:
            kept += [*self.tokens[at:start], (key, self.tokens[start][1], self.tokens[end - 1][2])]
            at = end
        self.tokens = kept + self.tokens[at:]
        self.keys = [key for key, _, _ in self.tokens]
