"""This module finds an article's sections from its headings, in the same way for every format."""

import re

from snowsift.documents.model import Section

_NUMBER = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)(?:\.\s*|\)?\s+(?:\| )?)(?=[A-Z])|[IVX]{1,4}\.\s+")
_AND = r"(?:,? and |, |/)"
_METHOD_WORD = (
    r"(?:(?:research|study|experimental) )?(?:methods?|methodology|materials?|subjects?|patients?"
    r"|participants|samples?|procedures?|design|population|data|measures|analysis|statistics)"
)
_MAIN = {
    Section.INTRODUCTION: re.compile(r"introduction|background|main(?: text)?|to the editors?"),
    Section.METHODS: re.compile(
        r"(?=.*(?:method|experimental))"
        r"(?:(?:online|on-line|full|detailed|extended|supplement\w+|star|brief|concise|general)[ *+\u2605]*)?"
        rf"{_METHOD_WORD}(?:{_AND}{_METHOD_WORD})*(?: summary| online| section)?|experimental(?: section)?"
    ),
    Section.RESULTS: re.compile(rf"(?:(?:methods|analysis){_AND})?(?:results?|findings)(?:{_AND}\w+)?"),
    Section.DISCUSSION: re.compile(
        rf"(?:general |summary{_AND})?(?:discussion|conclusions?)(?:{_AND}[\w ]+)?"
        r"|comments?|concluding remarks"
    ),
    Section.OTHER: re.compile(
        r"acknowledge?ments?(?: and \w+)?|appendi(?:x|ces)\b.*|(?:foot|end)?notes|extended data"
        r"|(?:electronic )?(?:supplement\w+|supporting|additional) (?:materials?|information|data|files?)"
        r"|(?:authors?'?s?'? )?(?:contributions?|contributors|information|affiliations)|authorship"
        r"|.{0,30}(?:conflicts? of interests?|competing (?:financial )?interests?|disclosures?)"
        r"(?: statement)?"
        r"|declarations?(?: of interests?)?|(?:sources? of )?funding(?: sources?| information)?"
        r"|(?:financial|grant) support|(?:figures?|tables?)(?: and \w+| legends?)?"
    ),
}
# These interrupt a section, which goes on at the next heading.
_ASIDE = re.compile(
    r"urls?|web resources|accession (?:codes?|numbers?)"
    r"|(?:data|code)(?: and \w+)? availability(?: statement)?"
    r"|(?:list of |non-?standard )?abbreviations?(?: used.*| list| and acronyms)?|glossary"
    r"|consortia|key ?words|(?:research |study )?highlights|key (?:messages?|points)"
    r"|role of the funding sources?"
)
_METHODS_TOPIC = re.compile(
    r"(?:study |the )?(?:subjects|participants|patients|populations?|samples?|cohorts?|design)(?: and .*)?"
    r"|statistic.*|(?:snp )?genotyping.*"
)
_REFERENCES = re.compile(
    r"(?:[\w-]+ ){0,2}references(?: and notes| cited| for .*)?|reference(?: list)?|bibliography"
    r"|(?:literature|works) cited"
)


def key(heading: str) -> str:
    """Returns a heading without its number, case and punctuation. No known heading is long."""
    return unnumbered(heading[:200]).casefold().replace("&", "and").strip(" .:-")


def unnumbered(heading: str) -> str:
    number = _NUMBER.match(heading)
    return heading[number.end() :] if number else heading


def is_numbered_subheading(heading: str) -> bool:
    number = _NUMBER.match(heading)
    return bool(number and "." in (number[1] or "").removesuffix(".0"))


def is_references(heading: str) -> bool:
    return bool(_REFERENCES.fullmatch(key(heading)))


def is_known(heading: str) -> bool:
    return bool(section_of(heading) or _ASIDE.fullmatch(key(heading)) or is_references(heading))


def section_of(heading: str) -> Section | None:
    """Returns the section that the heading opens, if it is one of the usual ones."""
    words = key(heading)
    return next((section for section, pattern in _MAIN.items() if pattern.fullmatch(words)), None)


class Outline:
    """An outline follows an article's headings. Text before the first is the introduction."""

    def __init__(self, section: Section = Section.INTRODUCTION) -> None:
        self.section = self._main = self._body = section

    def enter(self, heading: str, nested: bool) -> None:
        words, opened = key(heading), section_of(heading)
        aside = bool(_ASIDE.fullmatch(words))
        if opened == Section.INTRODUCTION and self._body != Section.INTRODUCTION:
            opened = None
        # A box of key points has findings too.
        if words == "findings" and self.section == Section.OTHER:
            opened = None
        if nested and self._main not in (Section.INTRODUCTION, Section.OTHER) and words != "discussion":
            aside, opened = aside or opened == Section.OTHER, None
        self._main = opened or self._main
        # Plain text does not show that "Funding" was only a subheading of the methods.
        if _METHODS_TOPIC.fullmatch(words) and self._main == Section.OTHER and self._body == Section.METHODS:
            self._main = Section.METHODS
        if self._main != Section.OTHER:
            self._body = self._main
        self.section = Section.OTHER if aside else self._main
        if self.section == Section.INTRODUCTION and _METHODS_TOPIC.fullmatch(words):
            self.section = Section.METHODS
