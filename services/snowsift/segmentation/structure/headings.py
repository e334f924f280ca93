"""This module knows the wording of headings and labels, and reads one from the start of a sentence."""

import re
from functools import lru_cache
from typing import NamedTuple

from snowsift.segmentation import cues

MAX_CHARACTERS = 100
_MAX_WORDS = 9

# A clinical heading has one of the nouns or abbreviations, and besides those only qualifiers.
_NOUNS = cues.word_set(
    "history histories hx complaint complaints illness systems symptoms exam examination vitals signs labs "
    "data results studies investigations imaging findings impression impressions assessment plan plans "
    "recommendation recommendations diagnosis diagnoses problems medication medications meds allergy "
    "allergies immunizations immunisations procedure procedures operation operations surgeries course "
    "instructions precautions disposition followup indication indications reason technique comparison "
    "description specimen specimens anesthesia anaesthesia complications subjective objective addendum "
    "conclusion conclusions summary interpretation discussion comment comments habits information details "
    "microscopy macroscopy synopsis orders directives making"
)
_ABBREVIATIONS = cues.word_set(
    "cc pc hpi hpc hopi pmh pmhx psh pshx pfsh fh fhx fmh fmhx famhx sh shx sochx dh dhx ros pe pex oe ap "
    "imp dx ddx mdm ebl mse vs"
)
_QUALIFIERS = cues.word_set(
    "a and of the for on at to in s past prior previous present presenting current home active chief brief "
    "pertinent relevant significant other additional medical med surgical surg family fam familial social "
    "soc personal clinical psychiatric psychosocial obstetric ob gyn gynecologic birth developmental "
    "occupational sexual travel substance use drug interval patient review system physical vital mental "
    "status laboratory lab test diagnostic radiology pathology pathologic pathological histopathological "
    "final primary secondary principal differential admission admitting discharge hospital emergency "
    "department ed outpatient inpatient pre post op preop postop preoperative postoperative operative "
    "intraoperative preprocedure postprocedure performed detail surgery visit consult consultation referral "
    "study treatment care return gross microscopic macroscopic frozen section submitted received list known "
    "adverse reactions decision advance maternal paternal cancer health general gen"
)
_PHRASES = re.compile(
    r"follow up|problem list|estimated blood loss|(?:discharge )?condition(?: (?:on|at) discharge)?"
    r"|synoptic (?:report|data)|gross|microscopic|macroscopic|social|family|lifestyle"
)
_INITIALS = re.compile(r"\b(?:a ?[/&] ?p|o/e|h/o|[fs]/h|p/c)\b")
_ASIDE = re.compile(r"\([^()]*\)")
_WORD = re.compile(r"[^\W_]+")

_FAMILY = re.compile(r"\b(?:fam(?:ily|ilial)?|f[m/]?hx?|famhx)\b", re.IGNORECASE)
_HISTORY = re.compile(r"\b(?:past|previous|prior|(?:medical|surgical) h\w+|p[ms]hx?)\b", re.IGNORECASE)
_BY_SYSTEM = re.compile(
    r"\b(?:exam\w*|systems?|ros|pex?|o/e|objective|findings|assessment|plan|a ?[/&] ?p|course|o)\b",
    re.IGNORECASE,
)
RELATIVE = re.compile(
    r"\b(?:(?:grand|step)?(?:mother|father|parent|son|daughter|child|m[ao]m|mum|dad|ma|pa)s?(?<!\b[mp]a)"
    r"|(?:sister|brother|sibling|sib|aunt|uncle|cousin|niece|nephew|twin|relative|relation|spouse)s?"
    r"|(?:grand)?children|wife|husband|[mp]aternal|[mp]g[mf]|famil(?:y|ial)|relationship)\b",
    re.IGNORECASE,
)
DISEASE = re.compile(
    r"\b(?:cancers?|diseases?|disorders?|illness(?:es)?|syndrome|conditions?|problems?|diabetes|hypertension"
    r"|stroke|asthma|attack|failure|depression|dementia|epilepsy|seizures|migraines?|obesity|gout|death"
    r"|cholesterol|pressure|clots|defects|suicide|ca|cad|chf|ckd|copd|cva|dm|dvt|htn|mi"
    r"|[a-z]{2,}(?:oma|itis|osis|emia|enia|pathy|ism))\W*$",
    re.IGNORECASE,
)
BODY_SYSTEM = re.compile(
    r"(?:gen(?:eral)?|constitution|vital|heent|head|eye|ear|nose|throat|mouth|ent\b|neck|thyroid|chest|breast"
    r"|lung|pleura|pulm|resp|heart|card|cvs?\b|vascular|mediastin|abd|gastro|g[iu]\b|genit|uro|renal|kidney"
    r"|liver|spleen|pancrea|bowel|pelvi|rectal|back|spine|bone|ext|musc|msk|skin|derm|integument|neuro|cns?\b"
    r"|cranial|motor|sensory|reflex|gait|mental status$|psych\w*$|endo|h[ae]+m|lymph|allergic|immunol"
    r"|childhood|adult)",
    re.IGNORECASE,
)

# A hyphen parts a label from its value only if it is doubled or has a space beside it.
_SEPARATOR = re.compile(
    r"[-:|\n\u2013\u2014](?:(?<=[|\n\u2014])|(?<=:)(?!//)|(?<=-)-+|(?<= [-\u2013])|(?<!:)(?= ))"
)
_NUMBER = re.compile(
    r"(?:(?i:section|article|part|chapter) [\dIVXL]{1,6}(?:\.\d+)*\.?|\d{1,2}(?:\.\d{1,2})*[.)]?"
    r"|\(?(?:[IVX]{1,5}|[A-Z])[.)])(?: +|$)"
)
_BULLET = re.compile(rf"[{cues.BULLETS}] *|[-*\u2013] +")
_DECORATION = "#*=_-[]<> \t"
_CAPITALS = re.compile(r"(?:[A-Z][A-Z/&]+|[A-Z]\w*[Hh]x)(?: [A-Z/&]+\b)*(?= +\S|,[A-Z][a-z])")


class Label(NamedTuple):
    """A Label is what stands before a colon or a dash, or else a whole short sentence."""

    name: str
    """This is as written, with its number."""
    title: str
    """This is the name without its number."""
    separator: str
    value: str
    is_clinical: bool


def label_of(text: str) -> Label | None:
    """Returns the start of a sentence, if that is short enough to be a heading or a label.

    >>> label_of("2. Family history: Mother had gout.")[1:]
    ('Family history', ':', 'Mother had gout.', True)
    """
    if not text[0].isalpha():
        bullet = _BULLET.match(text)
        text = text[bullet.end() if bullet else 0 :].lstrip(_DECORATION)
    if separator := _SEPARATOR.search(text, 0, MAX_CHARACTERS):
        name, mark, value = text[: separator.start()], separator[0].strip(), text[separator.end() :]
    elif text[-1:] == "." and text[text.rfind(" ") + 1].islower() and not text[:2].isupper():
        return None
    elif len(text) <= MAX_CHARACTERS:
        name, mark, value = text, "." if text.endswith(".") else "", ""
    else:
        name = mark = value = ""
    label = _label(name, mark, value) if name and name.count(" ") < _MAX_WORDS else None
    if not (label and label.is_clinical) and (capitals := _CAPITALS.match(text, 0, MAX_CHARACTERS)):
        # "FAMILY HISTORY Mother had gout" has lost its colon.
        run_in = _label(capitals[0], " ", text[capitals.end() :])
        return run_in if run_in.is_clinical else label
    return label


def _label(name: str, separator: str, value: str) -> Label:
    name = " ".join(name.rstrip(f"{_DECORATION}.,").split())
    number = _NUMBER.match(name)
    title = name[number.end() :] if number else name
    return Label(name, title, separator, value.lstrip("*_, \t\r\n"), is_clinical(title))


def is_clinical(title: str) -> bool:
    """Returns whether the words are one of the usual headings of a clinical note or a report."""
    first = _WORD.match(title)
    if not first or len(title) > MAX_CHARACTERS:
        return False
    return first[0].lower() in _FIRST_WORDS and _is_clinical(title.lower())


@lru_cache(2048)
def _is_clinical(title: str) -> bool:
    is_plain = title.replace(" ", "").isalpha()
    words = title.split() if is_plain else _WORD.findall(_INITIALS.sub(_joined, _ASIDE.sub("", title)))
    others = [word for word in words if word not in _QUALIFIERS]
    if others and all(word in _NOUNS or word in _ABBREVIATIONS for word in others):
        # "History of:" opens a list.
        return not cues.is_unfinished(words[-1])
    return bool(_PHRASES.fullmatch(" ".join(words)))


_FIRST_WORDS = (
    _NOUNS
    | _ABBREVIATIONS
    | _QUALIFIERS
    | cues.word_set("o f p follow problem estimated condition synoptic lifestyle")
) - cues.word_set("and of the for at to in")


def _joined(initials: re.Match[str]) -> str:
    return "of" if initials[0] == "h/o" else initials[0][0] + initials[0][-1]


def is_clinical_line(text: str) -> bool:
    """Returns whether the line is a clinical heading, or starts with one and a colon or a dash."""
    if not (label := label_of(text[: 2 * MAX_CHARACTERS])) or not label.is_clinical:
        return False
    return label.separator == ":" or (label.title[0].isupper() and len(label.title) > 2)


def is_family(title: str) -> bool:
    return bool(_FAMILY.search(title))


def is_past_history(title: str) -> bool:
    return bool(_HISTORY.search(title))


def lists_systems(title: str) -> bool:
    """Returns whether such a section has a subheading for each part of the body, or for each disease."""
    return bool(_BY_SYSTEM.search(title)) or is_past_history(title)
