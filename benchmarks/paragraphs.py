"""The paragraph filter on labelled blocks beside a margin rule, and on a scanned book."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from rapidfuzz import fuzz

from benchmarks.common import print_table, records
from benchmarks.sentence_ends import as_pages, is_development
from snowsift.ocr.reader import Reader
from snowsift.segmentation.segmenter import SegmentedDocument
from snowsift.segmentation.trained.classifier import ParagraphClassifier
from snowsift.segmentation.trained.training import train
from snowsift.v1.common_pb2 import Box
from snowsift.v1.ocr_pb2 import Line, Page, Paragraph
from snowsift.v1.segmentation_pb2 import LabelledParagraph, MarkedParagraph

FURNITURE = ("Header", "Footer")
BOOK_HEADERS = ("THE BOY APPRENTICED TO AN ENCHANTER", "THE STORY OF EEAN THE FISHERMAN'S SON")
FOLDS = 5

Blocks = Sequence[Any]
Verdict = tuple[Any, float]
"""A block, and the share of its parts that was dropped."""


def run(data: Path) -> None:
    blocks = (block for block in records(data / "layout" / "blocks.jsonl.gz") if block["text"].strip())
    pages = [list(page) for _, page in groupby(blocks, key=lambda block: block["doc"])]
    tuned_on = [page for page in pages if is_development(page[0]["doc"])]
    held_out = [page for page in pages if not is_development(page[0]["doc"])]
    trained = _train(tuned_on)
    print_table(
        ["Pages", "Filter", "Body blocks kept", "Headers and footers dropped", "F2 of keeping"],
        [
            _row("Held out", "Margin rule", held_out, _margin_rule),
            _row("Held out", "Snowsift", held_out, _ours),
            _row("Held out", "Snowsift, trained on the rest", held_out, lambda page: _ours(page, trained)),
            _row("All", "Margin rule", pages, _margin_rule),
            _row("All", "Snowsift", pages, _ours),
            _row("All", f"Snowsift, trained in {FOLDS} folds", pages, _cross_validated(pages)),
        ],
    )
    print_table(
        [
            "book_6_pages.tif",
            "Running headers dropped",
            "Left in the text",
            "Page numbers dropped",
            "Else dropped",
        ],
        _book(data / "scans" / "formats" / "book_6_pages.tif"),
    )


def as_page(blocks: Blocks) -> Page:
    return Page(
        number=1,
        paragraphs=[
            Paragraph(lines=[Line(text=line) for line in block["text"].split("\n")], box=_box(block))
            for block in blocks
        ],
    )


def _box(block: Any) -> Box:
    left, top, right, bottom = (min(max(edge, 0), 1) for edge in block["bbox"])
    return Box(left=left, top=top, right=right, bottom=bottom)


def _margin_rule(blocks: Blocks) -> Iterator[Verdict]:
    for block in blocks:
        _, top, _, bottom = block["bbox"]
        yield block, len(block["text"]) <= 80 and (bottom <= 0.08 or top >= 0.92)


def _marked(
    blocks: Blocks, trained: ParagraphClassifier | None
) -> Iterator[tuple[Any, list[MarkedParagraph]]]:
    """Each block with the paragraphs that it became, which have its box."""
    paragraphs = list(SegmentedDocument([as_page(blocks)], trained=trained).paragraphs())
    return ((block, [each for each in paragraphs if each.box == _box(block)]) for block in blocks)


def _ours(blocks: Blocks, trained: ParagraphClassifier | None = None) -> Iterator[Verdict]:
    for block, parts in _marked(blocks, trained):
        yield block, sum(bool(each.drop_reason) for each in parts) / len(parts)


def _train(pages: Sequence[Blocks]) -> ParagraphClassifier:
    return train(
        LabelledParagraph(
            text=each.text,
            informative=block["label"] not in FURNITURE,
            document_id=block["doc"],
            box=each.box,
            rule_reason=each.drop_reason,
        )
        for page in pages
        for block, parts in _marked(page, None)
        for each in parts
    )


def _cross_validated(pages: Sequence[Blocks]) -> Callable[[Blocks], Iterator[Verdict]]:
    """Neighbouring pages are often of one publication, so a fold is a run of pages."""
    fold = {page[0]["doc"]: at * FOLDS // len(pages) for at, page in enumerate(pages)}
    filters = [_train([page for page in pages if fold[page[0]["doc"]] != held]) for held in range(FOLDS)]
    return lambda page: _ours(page, filters[fold[page[0]["doc"]]])


def _row(
    split: str, name: str, pages: Sequence[Blocks], judge: Callable[[Blocks], Iterator[Verdict]]
) -> list[object]:
    """A body block counts as kept, and a header as dropped, only when all of it is."""
    verdicts = [verdict for page in pages for verdict in judge(page)]
    kept = [share == 0 for block, share in verdicts if block["label"] not in FURNITURE]
    dropped = [share == 1 for block, share in verdicts if block["label"] in FURNITURE]
    f2 = 5 * sum(kept) / (4 * len(kept) + sum(kept) + dropped.count(False))
    shares = (f"{sum(each):,} of {len(each):,} ({sum(each) / len(each):.1%})" for each in (kept, dropped))
    return [f"{split} ({len(pages)})", name, *shares, f"{f2:.4f}"]


def _book(path: Path) -> Iterator[list[object]]:
    """Each page has one of the two headers, and its number at the foot."""
    pages = [page for page, _ in Reader().read(path, path.name)]
    text = "\f".join(
        "\n\n".join("\n".join(line.text for line in each.lines) for each in page.paragraphs) for page in pages
    )
    for name, form in (("As scanned", pages), ("Its text and page breaks, with no boxes", as_pages(text))):
        document = SegmentedDocument(form)
        dropped = [each.text for each in document.paragraphs() if each.drop_reason]
        kept = [
            line for each in document.paragraphs() if not each.drop_reason for line in each.text.split("\n")
        ]
        headers = sum(map(_is_header, dropped))
        numbers = sum(bool(re.fullmatch(r"\w\d", each)) for each in dropped)
        yield [
            name,
            f"{headers} of {len(pages)}",
            sum(map(_is_header, kept)),
            f"{numbers} of {len(pages)}",
            len(dropped) - headers - numbers,
        ]


def _is_header(text: str) -> bool:
    return any(fuzz.ratio(text, header) > 80 for header in BOOK_HEADERS)
