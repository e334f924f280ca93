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
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n\s*\n")
_TOKEN = re.compile(r"\w+|[-+<>]")
_VALUES = ("valueString", "valueMarkdown", "valueCodeableConcept.text", "valueCodeableConcept.coding.display")


def parse(resource: Json) -> ParsedDocument:
    reader = _Reader(resource)
    if kind(resource) == "Composition":
        reader.composition()
    elif kind(resource) == "DiagnosticReport":
        reader.report()
    elif kind(resource) == "Binary":
        reader.attach([resource])
    else:
        has_data = reader.attach(objects(resource, "content.attachment"))
        if string(resource, "text.status") == "additional":
            reader.add_new(_narrative(resource, is_filtered=has_data))
    return reader.contents.document()


class _Reader:
    def __init__(self, resource: Json) -> None:
        self.contents = Contents()
        self._resource = resource
        self._unvisited = {f"#{string(each, 'id')}": each for each in objects(resource, "contained")}
        self._uncompared: list[attachments.Attachment] = []
        self._sentences: set[str] = set()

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

    def add_new(self, blocks: Iterable[Block], heading: str = "") -> None:
        """Adds the blocks that say something which the document has not said yet."""
        blocks = list(blocks)
        while blocks and self._uncompared:
            self._sentences.update(_spellings(self._uncompared.pop().text))
        new = [each for each in blocks if not self._sentences.issuperset(_sentences(each.text))]
        if any(each.kind != BlockKind.HEADING for each in new):
            self.contents.add_heading(heading)
            self.contents.add_blocks(new)
            self._sentences.update(spelling for each in new for spelling in _spellings(each.text))

    def report(self) -> None:
        report = self._resource
        has_form = self.attach(objects(report, "presentedForm"))
        is_generated = string(report, "text.status") != "additional"
        narrative = [] if has_form and is_generated else _narrative(report, is_generated)
        self.add_new(narrative)
        is_whole = has_form or any(each.kind != BlockKind.HEADING for each in narrative)
        self.add_new(self._results(objects(report, "result"), is_whole))
        conclusions = [string(report, "conclusion")]
        conclusions += (string(each, "text", "coding.display") for each in objects(report, "conclusionCode"))
        self.add_new(_blocks(*dict.fromkeys(conclusions)), "Conclusion")

    def composition(self) -> None:
        sections = objects(self._resource, "section")
        if string(self._resource, "text.status") == "additional" or not sections:
            self.contents.add_blocks(_narrative(self._resource, is_filtered=True))
        for section in sections:
            self._section(section, "")

    def _section(self, section: Json, parent: str) -> None:
        title = self.contents.open_section(string(section, "title") or concept(section, "code"), parent)
        if div := string(section, "text.div"):
            self.contents.add_document(html.parse(div))
        else:
            self.contents.add_blocks(list(self._results(objects(section, "entry"), is_whole=False)))
        for each in objects(section, "section"):
            self._section(each, title)

    def _results(self, references: list[Json], is_whole: bool) -> Iterator[Block]:
        """Yields what the results say. Beside the whole report, only those in words can add to it."""
        for reference in references:
            url = string(reference, "reference")
            result = self._unvisited.pop(url, None)
            if result is None:
                is_missing = not url.startswith("#") and reference.keys() != {"type"}
                self.contents.mark_unread(_NO_RESULTS if is_missing and not is_whole else "")
            elif not {"cancelled", "entered-in-error"} & set(
                strings(result, "status", "verificationStatus.coding.code")
            ):
                if kind(result) != "Observation":
                    yield from _narrative(result, is_filtered=True) or _blocks(_described(result))
                for each in (result, *objects(result, "component")):
                    yield from self._value(each, is_whole)
                self.attach(objects(result, "valueAttachment"))
                yield from _blocks(*strings(result, "note.text"))
                yield from self._results(objects(result, "hasMember"), is_whole)

    def _value(self, result: Json, is_whole: bool) -> Iterator[Block]:
        label, value = concept(result, "code"), string(result, *_VALUES)
        if not value and not is_whole:
            quantity = first(result, "valueQuantity")
            number = string(quantity, "comparator") + string(quantity, "value")
            value = f"{number} {string(quantity, 'unit', 'code')}".strip() or string(result, "valueInteger")
            if isinstance(flag := result.get("valueBoolean"), bool):
                value = "Yes" if flag else "No"
        if "\n" in value or len(_SENTENCE_END.split(value)) > 1:
            if label:
                yield Block(Section.OTHER, BlockKind.HEADING, "", label)
            yield from _blocks(value)
        elif value:
            yield from _blocks(f"{label.rstrip(':')}: {value}" if label else value)


def _described(resource: Json) -> str:
    """Returns a line for a coded entry, such as a Condition, with the status that may deny it."""
    name = concept(resource, "code") or concept(resource, "medicationCodeableConcept")
    status = string(resource, "verificationStatus.coding.code", "status")
    return f"{name}: {status}" if name and status else name


def _narrative(resource: Json, is_filtered: bool) -> list[Block]:
    """Returns a resource's own narrative. Filtered, it lacks the lines that repeat the header's fields."""
    if string(resource, "text.status") == "empty":
        return []
    blocks = html.parse(string(resource, "text.div")).blocks
    if blocks and _FIELD_DUMP.match(blocks[0].text):
        return []
    if not is_filtered:
        return blocks
    names = strings(resource, "subject.display", "author.display", "performer.display", "custodian.display")

    def is_header(line: str) -> bool:
        is_caption = not line.rstrip().endswith(".") and any(name in line for name in names[:20])
        return is_caption or bool(_HEADER_FIELD.fullmatch(line))

    kept = ("\n".join(line for line in each.text.split("\n") if not is_header(line)) for each in blocks)
    return [replace(block, text=text) for block, text in zip(blocks, kept, strict=True) if text.strip()]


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
    yield from _sentences(
        re.sub(r"(?im)^[\w ]{0,40}(?:impression|conclusion|diagnosis|findings)s?(?::|$)", "\n\n", text)
    )
