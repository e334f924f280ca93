"""This module says what a heading means for the sentences under it.

The anchors of stored answers hold a heading's flags, so an answer loses its place if those change.
"""

import functools
import re

from snowsift.text.context_triggers import RELATIVE
from snowsift.text.words import words

_PARTS = re.compile(r"(?i)[,/&+;]|\band\b")
_ASIDES = re.compile(r"(?i)\([^()]*\)|^\W*(?:[\d.]+|[ivx]+[.)]|[a-z][.)])|\b(?:continued|cont'?d)\b")
_DENIED = re.compile(
    r"((the )?(patient|pt|he|she) )?(denies|denied)( (any of )?the following)?( symptoms)?"
    r"|(ros |review of systems |symptoms |findings )?(denied|negative for|negatives|absent|not present)"
    r"|(pertinent|relevant|significant|important|associated) negatives?( findings| symptoms| include)?"
    r"|negative findings|(diagnoses )?ruled out|no (history|evidence) of"
)
_CONDITIONAL = re.compile(
    r"(return|ed|er) precautions|(when|reasons) to (call|seek|return|get|contact|go)\b.*"
    r"|(please )?(call|return|seek|contact|get|go)\b.* if( you( have| notice| develop| experience)?)?"
)
_RELATIVE = re.compile(rf"((maternal|paternal) )?({RELATIVE})( history)?")
_FAMILY = re.compile(r"\b(family|familial|fam|fh|f h|fhx|fmh|fmhx|famhx)\b")
_ONLY_FAMILY = re.compile(r"family|fh|f h|fhx|fmh|fmhx|famhx")
_HISTORY = re.compile(r"\b(history|histories|hx)\b")
_PAST = re.compile(
    r"\b(pmh|pmhx|psh|pshx|pmsh)\b|\b(past|previous|prior|resolved)\b.*\b(history|histories|hx|illness(es)?"
    r"|surger(y|ies)|operations|procedures|problems|diagnoses|conditions|hospitali[sz]ations|admissions)\b"
    r"|\b(medical|surgical) (history|hx)\b"
)
# A heading with one of these words covers the patient's present too.
_PRESENT = re.compile(
    r"\b(social|sh|shx|present|presenting|current|active|interval|hpi|complaint|review|ros|physical|exam"
    r"|examination|medications|allergies|assessment|form|questionnaire)\b"
)


@functools.lru_cache(maxsize=4096)
def flags(section: str) -> tuple[str, ...]:
    """Returns the names of the flags that a mention gets from standing under this heading.

    A heading that joins several gives only what holds for them all, so "Past medical, family and social
    history" gives none.
    """
    heading = _ASIDES.sub(" ", section)
    whole = _plain(heading)
    if _DENIED.fullmatch(whole):
        return ("negated",)
    if _CONDITIONAL.fullmatch(whole):
        return ("hypothetical",)
    if _RELATIVE.fullmatch(whole):
        return ("other_experiencer",)
    if _PRESENT.search(whole):
        return ()
    if _ONLY_FAMILY.fullmatch(whole) or (_FAMILY.search(whole) and _HISTORY.search(whole)):
        # In "Family history of heart disease and stroke", the parts after "of" are no further headings.
        parts = [part for part in map(_plain, _PARTS.split(re.split(r"(?i)\bof\b", heading)[0])) if part]
        is_shared = re.search(r"\b(personal|patient|medical|surgical)\b.* family", whole)
        others = [part for part in parts if not _FAMILY.search(part) and part not in ("genetic", "history")]
        is_family = not is_shared and (not others or others == ["genetic history"])
        return ("historical", "other_experiencer") if is_family else ("historical",)
    return ("historical",) if _PAST.search(whole) else ()


def _plain(text: str) -> str:
    return " ".join(word for word, _, _ in words(text))
