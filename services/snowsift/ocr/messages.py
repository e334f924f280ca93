"""This module cuts a page into messages that stay well under gRPC's size limit."""

from collections.abc import Iterator

from snowsift.v1.ocr_pb2 import Line, Page, Paragraph, ReadFileResponse

_MAX_PART_BYTES = 1024**2
"""This limits the paragraphs of a message, and the lines of a paragraph. Each can run over by one item."""

_MAX_LINE_CHARACTERS = 20_000
_FRAMING_BYTES = 4


def responses(page: Page, page_count: int) -> Iterator[ReadFileResponse]:
    if page.ByteSize() <= _MAX_PART_BYTES:
        yield ReadFileResponse(page=page, page_count=page_count)
        return

    def response(paragraphs: list[Paragraph]) -> ReadFileResponse:
        part = Page(
            number=page.number,
            paragraphs=paragraphs,
            source=page.source,
            confidence=page.confidence,
            poor=page.poor,
            rotation=page.rotation,
            unread_cause=page.unread_cause,
            embedded_file=page.embedded_file,
        )
        return ReadFileResponse(page=part, page_count=page_count)

    batch: list[Paragraph] = []
    size = 0
    for whole in page.paragraphs:
        for paragraph in _paragraph_parts(whole):
            needed = paragraph.ByteSize() + _FRAMING_BYTES
            if batch and size + needed > _MAX_PART_BYTES:
                yield response(batch)
                batch, size = [], 0
            batch.append(paragraph)
            size += needed
    yield response(batch)


def _paragraph_parts(paragraph: Paragraph) -> Iterator[Paragraph]:
    if paragraph.ByteSize() <= _MAX_PART_BYTES:
        yield paragraph
        return
    box = paragraph.box if paragraph.HasField("box") else None
    lines: list[Line] = []
    size = 0
    for whole in paragraph.lines:
        for line in _line_parts(whole):
            lines.append(line)
            size += line.ByteSize() + _FRAMING_BYTES
            # The cut reads as a paragraph break, so it is made at a full stop if one comes in time.
            if size > _MAX_PART_BYTES or (size > _MAX_PART_BYTES / 2 and line.text.endswith(".")):
                yield Paragraph(lines=lines, box=box, confidence=paragraph.confidence, kind=paragraph.kind)
                lines, size = [], 0
    if lines:
        yield Paragraph(lines=lines, box=box, confidence=paragraph.confidence, kind=paragraph.kind)


def _line_parts(line: Line) -> Iterator[Line]:
    text = line.text
    if len(text) <= _MAX_LINE_CHARACTERS:
        yield line
        return
    start = first_word = 0
    while start < len(text):
        end = start + _MAX_LINE_CHARACTERS
        if end < len(text):
            space = text.rfind(". ", start, end) + 1 or text.rfind(" ", start, end)
            end = space if space > start else end
        part = text[start:end]
        last_word = first_word + part.count(" ")
        yield Line(text=part, word_boxes=line.word_boxes[first_word : last_word + 1])
        at_space = text.startswith(" ", end)
        start, first_word = end + at_space, last_word + at_space
