"""This module decides whether the full stop after an abbreviation ends a sentence, where nupunkt errs.

nupunkt never ends a sentence on a word that it knows as an abbreviation, such as "ten" or "MR", and it does
not know those of hospitals.
"""

import re
from collections.abc import Container, Iterator

from snowsift.segmentation import cues
from snowsift.segmentation.model import Span

_SURE_OPENERS = (
    r"The|This|These|That|There|It|She|We|They|His|Her|Patient|Pt|Denies|Reports|Today|However|Please|If|When"
)
_SURE_OPENER = re.compile(rf"(?:{_SURE_OPENERS}|(?:He|No|A|I)(?= [a-z]{{3}})(?! and))\b(?![.,])")
"""No surname is among these words."""
_OPENER = re.compile(
    rf"(?:{_SURE_OPENERS}|He|No|In|On|At|After|With|As|For|Then|Once|Upon|During|Because|Although|Both|Follow"
    r"|Continue|Return|Recheck|Repeat|Call|Take|Stop|Will|Plan|A(?= [a-z])|I(?= [a-z]))\b"
    r"|[A-Z][A-Z /&]{3,40}:"
)
_SUBJECT = re.compile(
    r"[A-Z][\w/-]*(?: [\w/-]+){0,2}?(?::| (?:is|are|was|were|has|shows?|showed|remains?|began)\b)"
)
_LOWER_CASE_OPENER = r"(?:pt|patient|denies|he|she|no|c/o) "
_STOP = re.compile(rf"\.(?: +(?=\(?[A-Z]|{_LOWER_CASE_OPENER})|(?<=[a-z]{{3}}[a-z)]\.)(?=[A-Z][a-z]* [a-z]))")
_CAPITALIZED = re.compile(r"[A-Z][a-z]|\([A-Z]\) ")
_WORD = re.compile(r"[A-Z](?:[a-z]+|[A-Za-z]{3,})\b|[A-Z]+(?: [a-z\d]|[?:])")
_NEVER_LAST = re.compile(r"(?i:vs?|e\.g|i\.e|cf|viz|approx|incl|esp|prof|mrs|drs)|[dm]r|Dr|Mr|Ms")
_TITLE_OR_FINDING = ("MR", "MS", "DR", "ST")
"""These are also mitral regurgitation, multiple sclerosis, diabetic retinopathy and sinus tachycardia."""
_BEFORE_FINDING = cues.word_set("no mild moderate severe trace trivial significant has have known without")
_BEFORE_NAME = cues.word_set("by to from at per dear see saw thank thanks called attending signed cc")
_BEFORE_DRUG = cues.word_set(
    "on with of and to a give gave given take takes taking took start started continue continued receive "
    "received receives use uses using"
)
_ACRONYM = re.compile(r"(?!(?:INC|LTD|CORP|CO|FIG|SEC|ART|DEPT|IV|IM|PO|SC|SQ)$)[A-Z]{2,5}")
_NOUN = re.compile(r"[HDTSRF]x|p\.[rv]|s\.o\.b|n\.a\.d")
_LETTERED = cues.word_set(
    "hepatitis hep vitamin vit influenza flu strep type stage class grade group factor phase protein lead "
    "metaphase prophase exhibit appendix schedule part room bed unit ward twin specimen block cassette "
    "amphotericin mitomycin cystatin plan option arm"
)
_QUANTITY = re.compile(r"\d\xb0?$|degrees?$")
_DOSE_UNITS = ("mg", "mcg", "gm", "meq", "tab", "tabs", "q", "p.o", "i.v", "i.m", "s.c", "s.q", "s.l")
_FREQUENCY = re.compile(r"[btq]\.i\.d|q\.(?:[od]\.)?[dh](?:\.s)?|h\.s|p\.r\.n|q\.[ap]\.m|q\.?[\d-]+ ?h")

_TITLE = re.compile(r"\b(?:Drs?|Mrs?|Ms|Prof|Fr|Rev|[LR]t|[Ii]nj|e\.g|i\.e|vs)\.$")
_SURE_END = re.compile(r"(?:(?<=[a-z]{5})|(?<=[)\]\d]))\. [A-Z]")
_CAPITAL_TITLE = re.compile(r"(?:\w+\.? )?(?:MRS?|MS|DR)\.")
_MEASURE = re.compile(r"(?:\d ?(?:[cm]m|h|min)|et al ?|\.-?[A-Z])\.$")
_VITAMIN = re.compile(r"[A-EK]\d*\b")
_PLACES = "hosp univ dept ctr cntr med gen mem reg natl inst"
_PLACE = cues.word_set(_PLACES)
_SHORT_FORMS = cues.word_set(
    f"{_PLACES} abd appt bilat cont diff disch elev eval fx hist meds neuro ortho peds pred prev prox pulm "
    "rehab resp surg sx symp temp tbsp sept wt ht lt rt max avg amt freq psych syr soln susp mod lat "
    "tues thurs"
)
_WEEKDAYS = cues.word_set("mon tue tues wed thu thur thurs fri")
_DAY_OF_MONTH = re.compile(r"[A-Z][a-z]{2,8}\.? \d")


def missed_ends(window: str, known: Container[int]) -> Iterator[Span]:
    """Yields the gaps after the full stops that end a sentence, except at the `known` ends."""
    for stop in _STOP.finditer(window):
        if stop.start() + 1 not in known:
            before = window[max(stop.start() - 40, 0) : stop.start()].split(" ")
            if before[-1].lstrip("(") and _ends(before, window[stop.end() : stop.end() + 60]):
                yield stop.start() + 1, stop.end()


def _ends(before: list[str], after: str) -> bool:
    """Returns whether the stop between some words and the text after them ends a sentence."""
    word, previous = before[-1].lstrip("("), before[-2].lower() if len(before) > 1 else ""
    if _NEVER_LAST.fullmatch(word):
        return False
    if after[0].islower():
        return (
            word.isalpha()
            and word.islower()
            and word not in ("al", "pt", "pts", "etc", "no")
            and len(word) > 1
        )
    if word.lower() == "no":
        if previous.endswith("?"):
            return True
        return bool(_WORD.match(after) or _OPENER.match(after)) and (word != "NO" or not after[:4].isupper())
    if word in _TITLE_OR_FINDING:
        if previous in _BEFORE_FINDING or _SURE_OPENER.match(after):
            return True
        if previous in ("and", "or") and len(before) > 2:
            is_title = before[-3].istitle()
        else:
            is_title = not previous[-1:].isalpha() or not before[-2].islower() or previous in _BEFORE_NAME
        return not is_title and bool(_CAPITALIZED.match(after) or _SUBJECT.match(after))
    if word.lower() in ("st", "mt"):
        return bool(_SURE_OPENER.match(after))
    if len(word) == 1 and word.isupper():
        return _ends_on_capital(before, after)
    if _OPENER.match(after):
        return True
    if word in _DOSE_UNITS or _FREQUENCY.fullmatch(word):
        # A drug's name may follow its dose, unless it came before it.
        drug = next(
            (each.lower() for each in before[-2::-1] if each.isalpha() and each not in _DOSE_UNITS), ""
        )
        return bool(drug and _CAPITALIZED.match(after)) and (
            drug not in _BEFORE_DRUG or bool(_SUBJECT.match(after))
        )
    if word in ("a.m", "p.m"):
        return bool(_SUBJECT.match(after))
    # A name may follow a capitalized abbreviation.
    if word[0].islower() and "." not in word:
        return bool(_CAPITALIZED.match(after) or _SUBJECT.match(after))
    if word in ("Neg", "Pos") or _ACRONYM.fullmatch(word) or (previous and _NOUN.fullmatch(word)):
        return bool(_CAPITALIZED.match(after) or _SUBJECT.match(after))
    # A degree follows a comma: "Pat Doe, M.D."
    return previous.endswith(",") and len(word) < 6 and "." in word and bool(_SUBJECT.match(after))


def _ends_on_capital(before: list[str], after: str) -> bool:
    """Returns whether a single capital ends a sentence, and is no initial and no item's letter."""
    previous = before[-2] if len(before) > 1 else ""
    if previous.lower() in ("vit.", "hep.") or (previous in ("in", "on", "the") and before[-1] in "LR"):
        return True
    if not previous or before[-1][0] == "(" or (previous[-1] in ".:;," and not _TITLE.search(previous)):
        return False
    if previous.lower().lstrip("(") in _LETTERED or _SURE_OPENER.match(after):
        return True
    if _TITLE.search(previous):
        return bool(_OPENER.match(after))
    if _QUANTITY.search(previous):
        return before[-1] in "CFLU"
    # "hepatitis B and C."
    return previous in ("and", "or") and len(before) > 3 and before[-4].lower() in _LETTERED


def is_false_end(text: str, sentence: Span, following: int) -> bool:
    """Returns whether a sentence ends on an abbreviation, and goes on at the offset `following`."""
    start, end = sentence
    if text[end - 1] != "." or _SURE_END.match(text, end - 1):
        return False
    word, head = text[max(start, end - 8) : end - 1].rpartition(" ")[2].lower(), text[following]
    if head.isupper() and len(word) > 5:
        return False
    if _TITLE.search(text, max(start, end - 8), end) or (
        end - start < 8 and _CAPITAL_TITLE.fullmatch(text, start, end)
    ):
        return True
    after = text[following : following + 12]
    if word in ("vit", "hep"):
        return bool(_VITAMIN.match(after))
    if word in _WEEKDAYS and _DAY_OF_MONTH.match(after):
        return True
    if head.isupper():
        return word in _PLACE and after.partition(".")[0].lower() in _PLACE
    if word in _SHORT_FORMS:
        return not cues.opens_clause(after) and not cues.is_list_item(after)
    return head.islower() and bool(_MEASURE.search(text, max(start, end - 8), end))
