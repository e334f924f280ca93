"""This module joins lines into paragraphs, for text that may be hard-wrapped."""

import itertools
import re
from collections.abc import Sequence
from statistics import median

from snowsift.documents.readers.articles import headings
from snowsift.documents.readers.articles.builder import LABEL

_WIDEST_WRAP = 160
_NEAR = 6
_LIST_MARK = re.compile(r"^\s*(?:\[?[\d.]*\d[.)\]]|\u2022)\t(?=[^\t]*$)")
_ENDS_SENTENCE = re.compile(r"[.!?:][\"'\u201d)\]\d,\u2013-]*$")
_BROKEN_WORD = re.compile(r"([A-Za-z]+)[-\xad]$")
_WORD = re.compile(r"[a-z]+(?:-[a-z]+)*")
_COMPOUND_STARTS = {"genome", "meta", "non", "case", "follow", "self", "well", "african", "population"}


def paragraphs(lines: Sequence[str]) -> list[str]:
    """Returns the paragraphs. A table is one, and the only kind that holds tabs and line ends."""
    lines = _with_tabs_in_tables_only(lines)
    width = _wrap_width([line for line in lines if line and "\t" not in line])
    words = set(_WORD.findall(" ".join(lines).lower())) if width else set()
    found: list[list[str]] = []
    above, gap = "", False
    for line in lines:
        if not line:
            gap = True
            continue
        if "\t" in line and "\t" in above and not gap:
            found[-1].append(f"\n{line}")
        elif width and above and "\t" not in above + line and _runs_on(above, line, width, gap):
            found[-1][-1:] = _joined(found[-1][-1], line, words)
        else:
            found.append([line])
        above, gap = line, False
    return ["".join(parts) for parts in found]


def _with_tabs_in_tables_only(lines: Sequence[str]) -> list[str]:
    """Keeps only the tabs on lines near each other, since a tab also indents or follows a number."""
    tabbed = [at for at, line in enumerate(lines) if "\t" in _LIST_MARK.sub("", line).strip()]
    rows: set[int] = set()
    for above, below in itertools.pairwise(tabbed):
        # A row with one cell names the rows below it.
        between = lines[above + 1 : below] if below - above <= _NEAR else [""]
        if all(line and len(line) < _WIDEST_WRAP and not LABEL.match(line) for line in between):
            rows.update(range(above, below + 1))
    # The first or the last row may have only one cell filled.
    edges = {at + step for at in rows for step in (-1, 1) if 0 <= at + step < len(lines)} - rows
    rows |= {at for at in edges if "\t" in lines[at] and len(lines[at]) < _WIDEST_WRAP}
    return [f"{line}\t" if at in rows else " ".join(line.split()) for at, line in enumerate(lines)]


def _wrap_width(lines: Sequence[str]) -> float:
    """Returns the usual length of a full line, or 0 where each paragraph has one line."""
    full = [len(lines[at - 1]) for at in range(1, len(lines)) if lines[at][0].islower()]
    long = sum(len(line) for line in lines if len(line) > _WIDEST_WRAP)
    return median(full) if full and long < sum(map(len, lines)) / 2 else 0


def _runs_on(above: str, line: str, width: float, gap: bool) -> bool:
    full = len(above) + len(line.partition(" ")[0]) > 0.8 * width
    if gap:
        # A page or a column ends, or the text is double-spaced.
        return full and line[0].islower() and not _ENDS_SENTENCE.search(above[-20:])
    if above[0].isupper() and headings.is_known(above) and above[-1] != ".":
        return False
    if line[0].isupper() and _ENDS_SENTENCE.search(above[-20:]) and headings.is_known(line):
        return False
    return full or line[0].islower()


def _joined(above: str, line: str, words: set[str]) -> list[str]:
    """Tells "repli-/cation" from "genome-/wide", by how the article spells the word elsewhere."""
    ends_in_hyphen = above.endswith(("-", "\xad", "\u2013")) and not above.endswith(" -")
    if not ends_in_hyphen or line.startswith(("and ", "or ")):
        return [above, f" {line}"]
    broken, rest = _BROKEN_WORD.search(above[-40:]), _WORD.match(line)
    if broken and rest:
        head, tail = broken[1].lower(), rest[0]
        compound = f"{head}-{tail}" in words or head in _COMPOUND_STARTS or broken[1].isupper()
        if head + tail in words or not compound:
            return [above[:-1], line]
    return [above, line]
