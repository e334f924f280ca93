"""This module reads the text of a document resource that stands alone."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from snowsift.documents.model import Block, BlockKind, ParsedDocument, Section
from snowsift.documents.readers import html
from snowsift.documents.readers.contents import LINK, Contents
from snowsift.documents.readers.fhir import attachments
from snowsift.documents.readers.fhir.elements import Json, concept, first, kind, objects, string, strings

_NO_DATA = "An attachment has no data."
_NO_RESULTS = (
    "The document refers to results or entries that are not in the file, and they are never fetched."
)
_FIELD_DUMP = re.compile(r"\s*Generated Narrative")
_HEADER_FIELD = re.compile(
    r"\W*(?:(?:patient|subject|name|dob|date of birth|birth ?date|born|sex|gender|mrn|id|identifier|address|"
    r"(?:tele)?phone|fax|e-?mail|status|issued|effective|date|encounter|category|code|author|custodian|"
    r"performer|(?:(?:ordering|referring|attending) )?(?:dr|doctor|physician|provider))\b ?){1,3}"
    r"\s*[:|][^|]{0,200}",
    re.IGNORECASE,
)
_HEADER_WORDS = re.compile(
    r"\b(?:MRN|DOB)\b|\b(?i:report|note|summary|results?) for [A-Z][\w.]+,? [A-Z]|"
    r"\b\d{1,6} (?:[A-Z]\w{1,20}\.? ){1,3}(?:St|Street|Ave|Avenue|Rd|Road|Lane|Ln|Drive|Blvd|Way|Court)\b"
)
_HEADER_CHARACTERS = 150
_REPORT_WORDS = 20
"""A generated narrative with fewer words is a caption, which cannot stand for results that are missing."""
_LABEL = re.compile(r"(?im)^[\w ]{0,40}(?:impression|conclusion|diagnosis|finding)s?(?::|$)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n\s*\n")
_TOKEN = re.compile(r"\w+|[-+<>]")
_VALUES = ("valueString", "valueMarkdown", "valueCodeableConcept.text", "valueCodeableConcept.coding.display")


def parse(resource: Json) -> ParsedDocument:
    reader = _Reader(resource)
    if kind(resource) == "Composition":
        reader.composition()
    elif kind(resource) == "DiagnosticReport":
        reader.report(resource)
    elif kind(resource) == "Binary":
        reader.attach([resource])
    else:
        has_data = reader.attach(objects(resource, "content.attachment"))
        if string(resource, "text.status") == "additional":
            reader.add_new(reader.narrative(resource, is_filtered=has_data))
    return reader.contents.document()


class _Reader:
    def __init__(self, resource: Json) -> None:
        self.contents = Contents()
        self._resource = resource
        self._unvisited = {f"#{string(each, 'id')}": each for each in objects(resource, "contained")}
        self._uncompared: list[attachments.Attachment] = []
        self._sentences: set[str] = set()
        self._has_own_heading = False
        """This is true after a result whose text stands under its name."""

    def attach(self, elements: Iterable[Json]) -> bool:
        """Adds attachments, and returns whether any has data."""
        chosen = attachments.chosen(elements)
        for each in chosen:
            if each.data:
                self.contents.add_file(each.file)
                self._uncompared.append(each)
            else:
                self.contents.mark_unread(LINK if each.url else _NO_DATA)
        return any(each.data for each in chosen)

    def add_new(self, blocks: Iterable[Block]) -> None:
        """Adds the blocks that say something which the document has not said yet, with their headings."""
        new: list[Block] = []
        headings: list[Block] = []
        follows_heading = False
        for block in list(blocks):
            if block.kind == BlockKind.HEADING:
                headings[len(headings) * follows_heading :] = [block]
            elif not self._has_said(block.text):
                new += [*headings, block]
                headings = []
            follows_heading = block.kind == BlockKind.HEADING
        self.contents.add_blocks(new)
        self._sentences.update(spelling for each in new for spelling in _spellings(each.text))

    def narrative(self, resource: Json, is_filtered: bool) -> list[Block]:
        """Returns a resource's own narrative. Filtered, it lacks the lines that repeat the header."""
        document = html.parse(string(resource, "text.div"))
        blocks = document.blocks
        if string(resource, "text.status") == "empty" or (blocks and _FIELD_DUMP.match(blocks[0].text)):
            return []
        for page in document.pages:
            self.contents.mark_unread(page.unread_cause)
            for file in page.embedded:
                self.contents.add_picture(file)
        return _without_header(blocks, resource) if is_filtered else blocks

    def report(self, report: Json) -> None:
        has_form = self.attach(objects(report, "presentedForm"))
        is_generated = string(report, "text.status") != "additional"
        narrative = [] if has_form and is_generated else self.narrative(report, is_generated)
        self.add_new(narrative)
        words = sum(len(each.text.split()) for each in narrative)
        is_whole = has_form or words >= (_REPORT_WORDS if is_generated else 1)
        self.add_new(self._results(objects(report, "result"), is_whole))
        conclusions = [string(report, "conclusion")]
        conclusions += (string(each, "text", "coding.display") for each in objects(report, "conclusionCode"))
        self.add_new([_heading("Conclusion"), *_blocks(*dict.fromkeys(conclusions))])

    def composition(self) -> None:
        sections = objects(self._resource, "section")
        if string(self._resource, "text.status") == "additional" or not sections:
            self.contents.add_blocks(self.narrative(self._resource, is_filtered=True))
        for section in sections:
            self._section(section, "")

    def _section(self, section: Json, parent: str) -> None:
        self._has_own_heading = False
        title = self.contents.open_section(string(section, "title") or concept(section, "code"), parent)
        if div := string(section, "text.div"):
            self.contents.add_document(html.parse(div))
        else:
            self.contents.add_blocks(list(self._results(objects(section, "entry"), is_whole=False)))
        for each in objects(section, "section"):
            self._section(each, title)

    def _has_said(self, text: str) -> bool:
        while self._uncompared:
            self._sentences.update(_spellings(self._uncompared.pop().text))
        return self._sentences.issuperset(_sentences(text))

    def _results(self, references: list[Json], is_whole: bool) -> Iterator[Block]:
        """Yields what the results say. Beside the whole report, only those in words can add to it."""
        for url in (string(each, "reference") for each in references):
            if not url.startswith("#") and not is_whole:
                self.contents.mark_unread(_NO_RESULTS)
            result = self._unvisited.pop(url, {})
            statuses = strings(result, "status", "verificationStatus.coding.code")
            if not result or "cancelled" in statuses or "entered-in-error" in statuses:
                continue
            if kind(result) != "Observation":
                yield from self.narrative(result, is_filtered=True) or _blocks(_described(result))
            for each in (result, *objects(result, "component")):
                yield from self._value(each, is_whole)
            for path in ("valueAttachment", "content.attachment", "presentedForm"):
                self.attach(objects(result, path))
            yield from _blocks(*strings(result, "conclusion", "note.text"))
            yield from self._results(objects(result, "hasMember") + objects(result, "result"), is_whole)

    def _value(self, result: Json, is_whole: bool) -> Iterator[Block]:
        label = concept(result, "code").rstrip(":")
        value = string(result, *_VALUES) or ("" if is_whole else _measured(result))
        is_prose = "\n" in value or bool(_SENTENCE_END.search(value))
        # A short value such as "Negative" may stand in the report for some other field.
        if not value or ((is_prose or value.endswith(".")) and self._has_said(value) and " " in value):
            return
        if is_prose and label:
            yield _heading(label)
        elif self._has_own_heading:
            yield _heading("Results")
        self._has_own_heading = is_prose and bool(label)
        yield from _blocks(f"{label}: {value}" if label and not is_prose else value)


def _measured(result: Json) -> str:
    if isinstance(flag := result.get("valueBoolean"), bool):
        return "Yes" if flag else "No"
    quantity = first(result, "valueQuantity")
    number = string(quantity, "comparator") + string(quantity, "value")
    return f"{number} {string(quantity, 'unit', 'code')}".strip() or string(
        result, "valueInteger", "valueDateTime"
    )


def _described(resource: Json) -> str:
    """Returns a line for a coded entry, such as a Condition, with the status that may deny it."""
    name = concept(resource, "code") or concept(resource, "medicationCodeableConcept")
    status = string(resource, "verificationStatus.coding.code", "status")
    return f"{name}: {status}" if name and status else name


def _without_header(blocks: list[Block], resource: Json) -> list[Block]:
    names = strings(resource, "subject.display", "author.display", "performer.display", "custodian.display")

    def is_header(line: str) -> bool:
        line = " ".join(line.split())
        is_caption = len(line) <= _HEADER_CHARACTERS and not line.endswith(".")
        has_person = is_caption and (_HEADER_WORDS.search(line) or any(name in line for name in names[:20]))
        return bool(has_person or _HEADER_FIELD.fullmatch(line))

    kept = ("\n".join(line for line in each.text.split("\n") if not is_header(line)) for each in blocks)
    return [replace(block, text=text) for block, text in zip(blocks, kept, strict=True) if text.strip()]


def _heading(text: str) -> Block:
    return Block(Section.OTHER, BlockKind.HEADING, "", text)


def _blocks(*texts: str) -> list[Block]:
    paragraphs = (each.strip() for text in texts for each in re.split(r"\n\s*\n", text))
    return [Block(Section.OTHER, BlockKind.PARAGRAPH, "", each) for each in paragraphs if each]


def _sentences(text: str) -> Iterator[str]:
    spelt = (" ".join(_TOKEN.findall(each.lower())) for each in _SENTENCE_END.split(text))
    return filter(None, spelt)


def _spellings(text: str) -> Iterator[str]:
    """Yields a text's sentences as another element might repeat them: also without a heading or a label."""
    yield from _sentences(text)
    yield from _sentences(text.replace("\n", "\n\n"))
    yield from _sentences(_LABEL.sub("\n\n", text))
