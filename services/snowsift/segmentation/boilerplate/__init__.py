"""These modules hold the rules that mark page numbers, fax banners, stamps, headers and footers.

The rules look at one document only, so text is never dropped because it recurs in others. When in doubt, they
keep a line.
"""

from collections import Counter
from itertools import groupby

from snowsift.segmentation.boilerplate import letterheads, running, single_page, stamps, unpaged
from snowsift.segmentation.boilerplate.edges import Edges
from snowsift.segmentation.model import Line


def mark(lines: list[Line]) -> None:
    """Sets `drop_reason` on the lines that are not part of the text."""
    lines = [line for line in lines if not line.drop_reason]
    pages = {number: list(group) for number, group in groupby(lines, key=lambda line: line.page)}
    sizes = Counter(line.paragraph for line in lines)
    stamps.mark(lines, len(pages))
    if len(pages) > 1 or any(line.box for line in lines):
        running.mark(lines, Edges(pages), sizes)
    if len(pages) == 1:
        single_page.mark(lines)
    for page in pages.values():
        if page[0].box is None:
            unpaged.mark(page, sizes)
    letterheads.mark(list(pages.values()))
