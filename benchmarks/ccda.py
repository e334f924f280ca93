"""The words of C-CDA narrative that reach Snowsift's sentences, beside those that ccda-to-fhir keeps."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from benchmarks.common import print_table
from snowsift.errors import UnreadableFile
from snowsift.ocr.reader import Reader
from snowsift.segmentation.segmenter import SegmentedDocument


def words(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in re.findall(r"\w+", text.lower()))


def in_sections(path: Path, name: str) -> Counter[str]:
    """Counts the words in one child of every section, with a parser that the reader does not use."""
    elements = ElementTree.parse(path).iterfind(f".//{{*}}section/{{*}}{name}")
    return words(text for element in elements for text in element.itertext())


def with_snowsift(path: Path) -> Counter[str]:
    try:
        pages = [page for page, _ in Reader().read(path, path.name)]
    except UnreadableFile:
        return Counter()
    return words(sentence.text for sentence in SegmentedDocument(pages).sentences())


def with_peer(path: Path) -> Counter[str]:
    """Counts the words in the titles and the narrative of the Composition that the peer makes."""
    from ccda_to_fhir import convert_document

    def texts(parent: Any) -> Iterator[str]:
        for section in parent.get("section", []):
            yield section.get("title", "")
            yield from ElementTree.fromstring(section.get("text", {}).get("div", "<div/>")).itertext()
            yield from texts(section)

    logging.disable(logging.ERROR)
    try:
        bundle = convert_document(path.read_text(encoding="utf-8-sig"))["bundle"]
    finally:
        logging.disable(logging.NOTSET)
    return words(texts(bundle["entry"][0]["resource"]))


def run(data: Path) -> None:
    rows, others = [], []
    for path in sorted((data / "hospital" / "ccda").glob("*.xml")):
        narrative, titles = in_sections(path, "text"), in_sections(path, "title")
        found = with_snowsift(path), with_peer(path)
        if not narrative:
            others.append([path.stem, found[0].total()])
            continue
        # Titles are taken off first, so that none stands in for a word of the narrative.
        bodies = [each - titles for each in found]
        read = [(each & narrative).total() for each in bodies]
        rows.append([path.stem, narrative.total(), *read, *((each - narrative).total() for each in bodies)])
    rows.append(["All", *map(sum, list(zip(*rows, strict=True))[1:])])
    print_table(
        [
            "Document",
            "Narrative words",
            "Read by Snowsift",
            "By ccda-to-fhir",
            "Added by Snowsift",
            "By ccda-to-fhir",
        ],
        rows,
    )
    print_table(["Document whose body is not XML", "Words read by Snowsift"], others)
