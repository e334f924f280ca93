"""This module tells a word that was broken for the line, "docu-/mented", from a compound, "pain-/free"."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from snowsift.segmentation import cues
from snowsift.segmentation.model import Line

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_LAST_WORD = re.compile(r"[^\W\d_]*$")
_COMPOUND_STARTS = cues.word_set(
    "well ill self non follow long short high low third year full half cross one two three four five six "
    "seven eight nine ten twenty thirty forty fifty sixty seventy eighty ninety left right first second "
    "beta alpha gamma gram end full part weight life age tumor tumour pain drug dose"
)
_COMPOUND_ENDS = cues.word_set(
    "free negative positive related based induced associated dependent specific resistant sensitive sided up "
    "term type like risk dose grade threatening appearing bearing acting defined controlled differentiated "
    "enhancing guided weighted mediated acquired onset stage lead blind limited containing shaped filled "
    "colored coloured tan white brown yellow pink gray grey sparing lowering blocker blockers inhibitor "
    "inhibitors party pack year month week day hour"
)
_SYLLABLES = cues.word_set("red line lined old op sized")
"""These end a compound after a word, as in "dark-red", and otherwise a word, as in "prefer-red"."""
_SUFFIXES = cues.word_set("ing ings ed er ers est ly teen ty ness less ful ment ments al ous")
_CLOSED_STARTS = re.compile(
    r"(?:un|in|inter|dis|de|re|a|mis|over|under|sub|geno|pheno|proto|sero|karyo|stereo|haplo|base|mid|out|on"
    r"|dead|guide|to|holi|yester|every|birth|mon|tues|wednes|thurs|fri|satur|sun|up|cor|hyper|retro|ante|antero)"
)
_CLOSED_WORDS = re.compile(
    r"(?:ill|end|ten|part|age|high|low|long|short|self|non|year|life|pain|right|well|two)"
    r"(?:[a-z]{1,2}|der\w*|don\w*|sion\w*|tat\w+|ner\w*|os?\w+y|light\w*|way|time|style|killers?|fold|cies|theless)"
)


class Dehyphenator:
    """A Dehyphenator goes by the document's other spellings, and else by the words that form compounds."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines

    @cached_property
    def _vocabulary(self) -> set[str]:
        """Returns the spellings of broken words that occur in the document.

        Keeping all its words would take too much memory.
        """
        wanted: set[str] = set()
        for above, below in pairwise(self._lines):
            if cues.ends_in_hyphen(above.text) and (halves := _halves(above.text, below.text)):
                wanted.update(("".join(halves), "-".join(halves)))
        words = (word for line in self._lines for word in _WORD.findall(line.text.lower()))
        return wanted.intersection(words)

    def only_breaks_word(self, above: str, below: str) -> bool:
        if not (halves := _halves(above, below)):
            return False
        head, tail = halves
        if head + tail in self._vocabulary:
            return True
        if f"{head}-{tail}" in self._vocabulary or "-" in tail or above[: -len(head) - 1].endswith("-"):
            return False
        if len(head) == 1:
            return False
        if tail in _COMPOUND_ENDS:
            return bool(_CLOSED_STARTS.fullmatch(head))
        if tail in _SYLLABLES and (
            head in _COMPOUND_ENDS or head in ("pre", "post", "intra", "dark", "years")
        ):
            return False
        return head not in _COMPOUND_STARTS or tail in _SUFFIXES or bool(_CLOSED_WORDS.fullmatch(head + tail))


def _halves(above: str, below: str) -> tuple[str, str] | None:
    """Returns what stands around a hyphen at a line's end, in lower case, if it can be one word."""
    ending, beginning = _LAST_WORD.search(above[-40:-1]), _WORD.match(below[:40])
    if not ending or not ending[0] or not beginning:
        return None
    if beginning[0][0].isupper() != (ending[0].isupper() and len(ending[0]) > 1):
        return None
    return ending[0].lower(), beginning[0].lower()
