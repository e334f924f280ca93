"""Sentence ends on the CRAFT articles beside nupunkt and pysbd, and time against length."""

import re
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.common import precision_recall_f1, print_table, records
from snowsift.segmentation.segmenter import SegmentedDocument, split_text
from snowsift.v1.common_pb2 import Box
from snowsift.v1.ocr_pb2 import Line, Page, Paragraph

Ends = Callable[[str], Iterable[int]]
SCALES = (1, 10, 100)
PAGES = (50, 500)
PAGE_LINES = 40
LENGTH = 3_000


def is_development(name: str) -> bool:
    """The third of the documents that rules may be tuned on."""
    return sha256(name.encode()).digest()[0] % 3 == 0


def as_pages(text: str) -> list[Page]:
    return [
        Page(
            number=number,
            paragraphs=[
                Paragraph(lines=[Line(text=line) for line in block.split("\n")])
                for block in page.split("\n\n")
            ],
        )
        for number, page in enumerate(text.split("\f"), 1)
    ]


def run(data: Path) -> None:
    articles = [a for a in records(data / "sentences" / "craft.jsonl.gz") if not is_development(a["doc"])]
    print(f"Sentence ends in {len(articles)} held-out articles\n")
    print_table(
        ["Splitter", "Precision", "Recall", "F1", "Million characters a CPU second"],
        ([name, *_measure(ends, articles)] for name, ends in _splitters()),
    )
    print_table(
        ["Input", *(f"CPU ms at {LENGTH * scale:,} characters" for scale in SCALES)],
        ([name, *(_cost(unit, LENGTH * scale) for scale in SCALES)] for name, unit in _shapes(articles)),
    )
    notes = [as_pages(note["text"]) for note in records(data / "notes" / "mtsamples.jsonl.gz")[::5]]
    inputs = [(f"{len(notes)} clinical notes", notes)] + [
        (f"{count} pages, {name}", [_typeset(articles, count, boxes)])
        for name, boxes in (("text", False), ("a box for each word", True))
        for count in PAGES
    ]
    print_table(
        ["Input", "Sentences", "CPU ms a sentence"],
        ([name, *_cost_of_a_sentence(documents)] for name, documents in inputs),
    )


def _splitters() -> Iterator[tuple[str, Ends]]:
    import nupunkt
    import pysbd

    def by_line(split: Callable[[str], Iterable[str]]) -> Ends:
        """The peers are given one paragraph at a time, as their users would: a heading has no full stop."""

        def ends(text: str) -> Iterator[int]:
            at = 0
            for line in text.split("\n"):
                for sentence in filter(None, map(str.strip, split(line) if line else ())):
                    if (found := text.find(sentence, at)) >= 0:
                        at = found + len(sentence)
                        yield at

        return ends

    yield "Snowsift", lambda text: [sentence.end for sentence in split_text(text)]
    yield "nupunkt", by_line(nupunkt.sent_tokenize)
    yield "pysbd", by_line(pysbd.Segmenter(language="en", clean=False).segment)


def _measure(ends: Ends, articles: Sequence[Any]) -> list[float]:
    list(ends("Load the model. Then start."))
    start = time.process_time()
    found = [set(ends(article["text"])) for article in articles]
    seconds = time.process_time() - start
    wanted = [{end for _, end in article["spans"]} for article in articles]
    right = sum(len(ours & theirs) for ours, theirs in zip(found, wanted, strict=True))
    scores = precision_recall_f1(right, sum(map(len, found)), sum(map(len, wanted)))
    return [*scores, sum(len(article["text"]) for article in articles) / seconds / 1e6]


def _shapes(articles: Sequence[Any]) -> Iterator[tuple[str, Callable[[int], str]]]:
    """Each makes the nth piece of a text."""
    prose = [line for article in articles for line in article["text"].split("\n") if len(line) > 300]
    yield "Paragraphs of prose", lambda n: prose[n] + "\n\n"
    yield "One paragraph on one line", lambda n: prose[n] + " "
    yield "One paragraph of short lines", lambda n: "the nurse wrote down the dose and\n"
    yield "No sentence end", lambda n: "and so on "
    yield "One word of dots and letters", lambda n: "a."
    yield "Short pages with a header", lambda n: f"CITY CLINIC\n\n{prose[n % 999][:200]}\n\n{n + 1}\f"
    yield "A footnote on each page", lambda n: f"it went on as she said{n % 9} and\n\n{n % 9} See it.\f"
    yield "One page of footnotes", lambda n: f"it went on as she said and\n\n{n % 9} See it.\n\n"
    yield "Pages of one address", lambda n: f"City Clinic\n{n % 97} Main Street\nTel 555-010-0142\nSeen.\f"
    yield "Lone numbers", lambda n: f"{n % 999}\n\n"


def _cost(piece: Callable[[int], str], length: int) -> int:
    """Of the whole of segmentation, the filter included."""
    pieces: list[str] = []
    size = 0
    while size < length:
        pieces.append(piece(len(pieces)))
        size += len(pieces[-1])
    return round(_segment(as_pages("".join(pieces)[:length]))[1])


def _cost_of_a_sentence(documents: Sequence[list[Page]]) -> tuple[int, float]:
    counts, costs = zip(*map(_segment, documents), strict=True)
    return sum(counts), sum(costs) / sum(counts)


def _segment(pages: list[Page]) -> tuple[int, float]:
    """The number of sentences, and the CPU milliseconds."""
    start = time.process_time()
    document = SegmentedDocument(pages)
    count, _ = (sum(1 for _ in each) for each in (document.sentences(), document.paragraphs()))
    return count, 1000 * (time.process_time() - start)


def _typeset(articles: Sequence[Any], count: int, boxes: bool) -> list[Page]:
    """The articles as one file, with a running header and page numbers."""
    blocks = (block for article in articles for block in article["text"].split("\n\n"))
    rows = (row for block in blocks for row in (*textwrap.wrap(block, 90), ""))
    bodies = ("\n".join(islice(rows, PAGE_LINES)) for _ in range(count))
    pages = as_pages("\f".join(f"Collected Reports\n\n{body}\n\n{n}" for n, body in enumerate(bodies, 1)))
    for page in pages if boxes else ():
        for row, line in enumerate(line for paragraph in page.paragraphs for line in paragraph.lines):
            top = 0.05 + 0.021 * row
            for word in re.finditer(r"\S+", line.text):
                left, right = (0.05 + 0.01 * edge for edge in word.span())
                line.word_boxes.append(Box(left=left, top=top, right=right, bottom=top + 0.012))
    return pages
