"""This module turns the OBX and NTE segments of one document into its text and its attachments."""

import binascii
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise

from snowsift.documents import formats, refusals
from snowsift.documents.model import Block, BlockKind, EmbeddedFile, ParsedPage, Section
from snowsift.documents.readers.hl7v2.segments import Segment
from snowsift.documents.tabular import cell_text
from snowsift.errors import UnreadableFile

NARRATIVE = ("TX", "FT")
TEXT = (*NARRATIVE, "ST", "")
REMOVED = ("D", "W")
"""An observation with one of these statuses is deleted, or was posted in error."""

_CODED = ("CE", "CWE", "CNE", "CF")
_NOT_TEXT = frozenset("AD CN CX EI HD MA NA CD PN PL TN XAD XCN XON XPN XTN".split())  # noqa: SIM905
"""Values of these types are names, addresses, ids and waveforms."""
_PARTS = {"IMP": "Impression", "REC": "Recommendation", "ADT": "Addendum", "GDT": ""}
_GENERIC = re.compile(
    r"(?:^\W*|\b(?:note|report|result|document|body|line|free|txt|gdt)s?\b|^text|^narrative)"
    r"(?:\W*(?:text|narrative|content)s?)?\W*\d*\W*$",
    re.IGNORECASE,
)
"""This matches the name of a whole text, such as "Progress note", "Report text" or "Line 2"."""
_PADDING = re.compile(r"^path(?:ology)? report[. ]+(?=[a-z])|(?<=\w) (?:narrative|text)$", re.IGNORECASE)
"""LOINC puts this around the name of a section, as in "Path report.final diagnosis"."""
_FLAGS = {"H": "high", "HH": "critically high", "L": "low", "LL": "critically low"}
_FLAGS |= {"A": "abnormal", "AA": "critically abnormal", "R": "resistant", "S": "susceptible"}
_ENCODED = re.compile(r"(?=\D*+\d)[A-Za-z\d+/]{60}[A-Za-z\d+/=\r\n]*+")
_SUFFIXES = {"html": ".html", "htm": ".html", "rtf": ".rtf", "pdf": ".pdf"}
_SHORT_WORDS = 4
_LONGEST_NAME = 300
_LINK = "A part of it was sent only as a link (RP), which is never fetched."


def is_content(segment: Segment) -> bool:
    """Returns whether a segment is an observation that has something to read."""
    if segment.name != "OBX" or segment.value(11) in REMOVED or segment.value(2) in _NOT_TEXT:
        return False
    if segment.value(2) == "ED":
        return bool(_data(segment)[1].strip())
    return bool(segment.raw(5).strip(segment.syntax.delimiters + " "))


def name_of(segment: Segment) -> str:
    """Returns what an observation is called. The standard marks a report's parts by a suffix, as in &IMP."""
    if (part := segment.value(3, 1, 2)) in _PARTS:
        return _PARTS[part]
    code = segment.value(3)
    name = segment.value(3, 2) or segment.value(3, 9) or segment.value(3, 5)
    is_word = segment.value(2) not in NARRATIVE or (len(code) > 3 and code.replace(" ", "").isalpha())
    return (name or _PARTS.get(code, code if is_word else "")).rstrip(": ")


def section_of(segment: Segment) -> str:
    """Returns the name of the section or the field that a text belongs to, or nothing for running text."""
    name = name_of(segment)[:_LONGEST_NAME]
    if _GENERIC.search(name):
        return ""
    bare = _PADDING.sub("", name)
    return name if bare == name else bare[:1].upper() + bare[1:]


def pages(segments: Sequence[Segment], title: str) -> list[ParsedPage]:
    """Returns a document's pages. An observation that bears the document's `title` is its running text."""
    found = [ParsedPage()]
    kept = (
        segment
        for segment in segments
        if segment.name == "NTE"
        or (segment.name == "OBX" and segment.value(11) not in REMOVED and segment.value(2) not in _NOT_TEXT)
    )
    for (kind, name), run in groupby(_with_kinds(list(kept)), lambda item: item[0]):
        for part in _parts(kind, name, [segment for _, segment in run], title):
            if isinstance(part, str):
                found[-1].unread_cause = part
            elif isinstance(part, EmbeddedFile):
                found[-1].embedded.append(part)
            else:
                found += [ParsedPage()] if found[-1].embedded else []
                found[-1].blocks.append(part)
    return found


def _with_kinds(segments: Sequence[Segment]) -> Iterator[tuple[tuple[str, str], Segment]]:
    """Yields each segment with a key that is the same for the lines of one text."""
    key = ("", "")
    for segment in segments:
        kind = "NTE" if segment.name == "NTE" else segment.value(2)
        if kind in TEXT and "base64" in segment.raw(5)[:200].lower().split(segment.syntax.delimiters[1])[1:]:
            kind = "ED"
        if kind == "NTE":
            key = (kind, "")
        elif kind not in TEXT:
            key = (kind, name_of(segment))
        elif key[0] != "text" or segment.raw(3):
            key = ("text", section_of(segment))
        yield key, segment


def _parts(kind: str, name: str, run: Sequence[Segment], title: str) -> Iterator[Block | EmbeddedFile | str]:
    """Yields the blocks and files in a run of like segments, and the cause for what is not read."""
    if kind == "ED":
        yield from _attachments(run)
    elif kind == "RP":
        yield from [_LINK] if any(map(is_content, run)) else []
    elif kind in ("text", "NTE"):
        yield from _text(name, run, title)
    else:
        yield from (_field(name, _measurement(segment)) for segment in run if is_content(segment))


def _text(name: str, run: Sequence[Segment], title: str) -> Iterator[Block | EmbeddedFile]:
    syntax = run[0].syntax
    repeat, values = syntax.delimiters[2], [_raw_text(segment) for segment in run]
    whole = "".join(values).strip()
    if whole.startswith(("{\\rtf", "{{{0}E{0}rtf".format(syntax.delimiters[3]))):
        # RTF's own "\~" is a fixed space.
        source = _rtf([line for value in values for line in re.split(rf"(?<!\\){re.escape(repeat)}", value)])
        source = source if whole.startswith("{\\rtf") else syntax.unescape(source.replace(repeat, "\n"))
        yield EmbeddedFile(
            "note.rtf", partial(source.strip().encode, "ascii" if source.isascii() else "utf-8-sig")
        )
        return
    if _ENCODED.fullmatch(whole):
        yield EmbeddedFile("note", partial(_decode, "base64", [whole]), syntax.encoding)
        return
    text = syntax.unescape(("" if _is_chunked(values) else "\n").join(values).replace(repeat, "\n"))
    if "<" in text and cell_text.as_file(text)[0] == cell_text.HTML:
        if any(first.endswith(" ") or second.startswith(" ") for first, second in pairwise(values)):
            text = syntax.unescape(whole.replace(repeat, "\n"))
        yield EmbeddedFile(cell_text.HTML, partial(cell_text.as_file(text)[1].encode, "utf-8-sig"))
        return
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    if not lines:
        return
    is_short = all(len(line.split()) <= _SHORT_WORDS for line in lines)
    is_string = all(segment.value(2) == "ST" for segment in run)
    is_title = name == title and not (is_short and len(lines) == 1)
    if is_title or lines[0].lower().startswith(name.lower()):
        name = ""
    if name and len(lines) == 1:
        yield _field(name, f"{lines[0]} {run[0].value(6) if is_string else ''}".rstrip())
    elif name and is_short and is_string:
        yield from (_field(name, line) for line in lines)
    else:
        yield from [Block(Section.OTHER, BlockKind.HEADING, name, name)] if name else []
        for has_text, paragraph in groupby(text.splitlines(), lambda line: bool(line.strip())):
            if has_text:
                yield Block(Section.OTHER, BlockKind.PARAGRAPH, name, "\n".join(paragraph))


def _raw_text(segment: Segment) -> str:
    if segment.name == "NTE":
        return segment.raw(3)
    # Narrative has no units, so what follows it there is text after a separator that was not escaped.
    end = 6
    while segment.value(2) in NARRATIVE and end < 11 and segment.raw(end).strip():
        end += 1
    return segment.syntax.delimiters[0].join(map(segment.raw, range(5, end)))


def _is_chunked(values: Sequence[str]) -> bool:
    """Returns whether a text was cut after so many characters, even within a word, and not into lines."""
    size, full = len(values[0]), values[:-1]
    if not full or any(len(value) != size or value.endswith("  ") for value in full):
        return False
    return size >= len(values[-1]) and size >= (30_000, 200, 200, 40)[min(len(full), 4) - 1]


def _rtf(pieces: Sequence[str]) -> str:
    """Joins RTF that was cut anywhere, or else at its line ends, which end a control word."""
    parts = [pieces[0]]
    for first, second in pairwise(pieces):
        word = re.search(r"\\([a-z]+)-?\d*\Z", first[-40:])
        is_break = word and word[1] in ("par", "line", "tab") and not re.match(r"d\b", second)
        parts += ["\n" * bool(word and (second[:1].isupper() or (is_break and second[:1].isalnum()))), second]
    return "".join(parts)


def _field(name: str, value: str) -> Block:
    return Block(Section.OTHER, BlockKind.PARAGRAPH, "", f"{name}: {value}" if name else value)


def _measurement(segment: Segment) -> str:
    """Returns a coded or numeric value, with its unit and flag."""
    values = []
    for repeat in segment.repeats(5):
        parts = [segment.value(5, component, repeat=repeat) for component in range(1, 10)]
        if segment.value(2) in _CODED:
            values.append(parts[1] or parts[8] or parts[4] or parts[0])
        else:
            values.append(("" if segment.value(2) == "SN" else " ").join(filter(None, parts)))
    flag = _FLAGS.get(segment.value(8))
    words = ", ".join(filter(None, values)), segment.value(6) or segment.value(6, 2), flag and f"({flag})"
    return " ".join(filter(None, words))


def _data(segment: Segment) -> tuple[str, str, str]:
    """Returns the encoding, the data and the ending of the name of encapsulated data.

    Senders leave out or shift components, so the one that names the encoding is looked for.
    """
    component, repeat = segment.syntax.delimiters[1], segment.syntax.delimiters[2]
    encoding, pieces, kinds = "base64", [], list[str]()
    for value in segment.raw(5).split(repeat):
        parts = value.split(component)
        at = next((at for at, part in enumerate(parts[:5]) if part.lower() in ("base64", "hex", "a")), None)
        if at is not None:
            encoding, kinds = parts[at].lower(), kinds + parts[:at]
            pieces.append(component.join(parts[at + 1 :]).rstrip(component))
        else:
            kinds += parts[:-1]
            pieces.append(parts[-1])
    data = "\n".join(pieces)
    if encoding == "base64" and (data.startswith(("{", "<")) or re.search(r"[a-z][,.] ", data[:4096])):
        encoding = "a"
    words = re.findall("[a-z]+", " ".join(kinds).lower())
    suffix = next((_SUFFIXES[word] for word in words if word in _SUFFIXES), "")
    return encoding, data if data.startswith("{\\rtf") else segment.syntax.unescape(data), suffix


def _attachments(run: Sequence[Segment]) -> Iterator[EmbeddedFile | str]:
    """Yields the files. A piece that does not begin as a file does continues the file before it."""
    files: list[tuple[str, str, list[str]]] = []
    is_open = False
    for encoding, data, suffix in map(_data, run):
        if not data.strip():
            continue
        try:
            begins = formats.by_content(_decode(encoding, ["".join(data[:512].split())[:256]]))
        except UnreadableFile:
            begins = None
        if begins or not is_open or encoding != files[-1][0] or suffix not in ("", files[-1][1]):
            files.append((encoding, suffix, []))
            is_known = bool(begins)
        files[-1][2].append(data)
        is_open = is_known or not data.rstrip().endswith("=")
    for encoding, suffix, pieces in files:
        yield EmbeddedFile(f"attachment{suffix}", partial(_decode, encoding, pieces), run[0].syntax.encoding)
    if not files:
        yield "An attachment (ED) was sent without its data."


def _decode(encoding: str, pieces: Sequence[str]) -> bytes:
    if encoding == "a":
        is_rtf = pieces[0].startswith("{")
        text = _rtf(pieces) if is_rtf else ("" if _is_chunked(pieces) else "\n").join(pieces)
        return text.encode("ascii" if text.isascii() else "utf-8-sig")
    data = re.sub(r"\s+", "", "".join(pieces))
    try:
        if encoding == "hex":
            return bytes.fromhex(data)
        # Each piece may have been encoded and padded by itself.
        runs = (run + "=" * (-len(run) % 4) for run in data.split("=") if run)
        return b"".join(binascii.a2b_base64(run, strict_mode=True) for run in runs)
    except ValueError:
        raise refusals.damaged("attachment") from None
