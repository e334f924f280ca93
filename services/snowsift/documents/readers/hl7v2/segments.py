"""This module cuts an HL7 v2 file into messages and segments, and decodes their text."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import hl7
import webencodings

from snowsift.documents import decoding, refusals, sniffing
from snowsift.errors import UnreadableFile

MAX_FIELDS = 1_000_000
"""This limits one message. A report has about a dozen fields for each of its lines."""

_HEADER = re.compile(sniffing.HL7.replace("msh|fhs|bhs", "MSH|FHS|BHS").encode())
_TRAILER = re.compile(rb"[\r\n\x1c](BTS|FTS)(?:[^\w\s](\d{0,9})(?:[^\w\s][^\r\n]*)?)?(?=[\r\n\x1c]|\Z)")
_FRAMING = b"\x0b\x1c\x1a\0 \t\r\n\xef\xbb\xbf"
_LINE = re.compile(r"([\r\n]*+)([^\r\n]+)")
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_READ = frozenset("MSH EVN PID MRG PV1 ORC OBR SPM TXA OBX NTE ADD DSC".split())  # noqa: SIM905
_CHARACTER_SETS = (
    {"UNICODE UTF-8": "utf-8", "BIG-5": "big5", "GB 18030-2000": "gb18030", "KS X 1001": "euc-kr"}
    | {"ISO IR14": "shift_jis", "ISO IR100": "latin1"}
    | dict.fromkeys(("ISO IR87", "ISO IR159", "JIS X 0202"), "iso-2022-jp")
    | {f"8859/{part}": f"iso-8859-{part}" for part in range(1, 17)}
)
_OTHER_CHARACTER_SET = (
    "The text is damaged, or is not in the character set of MSH-18, by default UTF-8 or Windows-1252. Have "
    "its sender name the right one there. For a file, you can name its encoding instead (--encoding)."
)
_LAYOUT = {"br": "\n", "ce": "\n", "sp": "\n\n", "sk": " "}


@dataclass(frozen=True)
class Syntax:
    """A syntax holds a message's delimiters, and the character set of its escaped bytes."""

    delimiters: str
    """These are the separators of fields, components and repeats, the escape and the subcomponents' one."""
    encoding: str

    @cached_property
    def _escape(self) -> re.Pattern[str]:
        mark = re.escape(self.delimiters[3])
        codes = r"[FSRETPHN]|Z\w{1,20}|[CM](?i:[\dA-F]{4,6})|\.(?i:br|ce|sp|sk|fi|nf|in|ti) ?[+-]?\d{0,3}"
        return re.compile(rf"((?:{mark}X(?i:[\dA-F]{{2}})++{mark})++)|{mark}({codes}){mark}")

    def unescape(self, text: str) -> str:
        """Resolves the escapes. The library's function logs the text, and drops what follows a lone mark."""
        text = self._escape.sub(self._resolve, text)
        if "\x1b" in text:
            with suppress(UnicodeError):
                return text.encode("ascii").decode("iso2022_jp_2")
        return re.sub("\x1b[$(-.]{1,2}.", "", text)

    def _resolve(self, match: re.Match[str]) -> str:
        if match[1]:
            data = bytes.fromhex(re.sub("[^0-9A-Fa-f]", "", match[1]))
            with suppress(UnicodeError):
                return data.decode()
            codec = self.encoding if self.encoding not in ("", "utf-8") else "windows-1252"
            return str(webencodings.decode(data, codec)[0])
        code = match[2]
        if code[0] in "CM":
            return "\x1b" + bytes.fromhex(code[1:5]).decode("latin-1") + "D" * (code[5:] == "44")
        marks = dict(zip("FSRETP", f"{self.delimiters}#", strict=False))
        return marks.get(code) or (_LAYOUT.get(code[1:3].lower(), "") if code[0] == "." else "")


class Segment:
    def __init__(self, line: str, syntax: Syntax) -> None:
        self.name, self.line, self.syntax = line[:3], line, syntax

    @cached_property
    def _fields(self) -> Any:
        separator = self.syntax.delimiters[0]
        return hl7.parse(f"MSH{self.syntax.delimiters}{separator}\r{self.line}{separator}")[1]

    def raw(self, field: int) -> str:
        """Returns a whole field, with its delimiters and escapes."""
        text = str(self._fields[field]) if field < len(self._fields) else ""
        return "" if text == '""' else text

    def repeats(self, field: int) -> range:
        return range(len(self._fields[field]) if field < len(self._fields) else 0)

    def value(self, field: int, component: int = 1, subcomponent: int = 1, repeat: int = 0) -> str:
        """Returns one value as a line of text, or nothing where the segment lacks it."""
        node = self._fields
        for index in (field, repeat, component - 1, subcomponent - 1):
            node = [node] if isinstance(node, str) else node
            node = node[index] if index < len(node) else ""
        text = " ".join(self.syntax.unescape(node.partition("\n")[0]).replace("\0", "").split())
        return "" if text == '""' else text

    def time(self, field: int, component: int = 1) -> datetime | None:
        with suppress(ValueError, OverflowError):
            if moment := hl7.parse_datetime(self.value(field, component)):
                # The library's time zone cannot be compared where its offset is out of range.
                return datetime.fromtimestamp(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), UTC)
        return None


@dataclass(frozen=True)
class Message:
    number: int
    segments: list[Segment]
    fault: str = ""


def messages(data: bytes, encoding: str) -> Iterator[Message]:
    """Yields each message of a file, without its batch and its MLLP frame. A bad one has a fault.

    A message that the sender cut into several is joined. A batch that lacks messages ends in a fault.
    """
    is_decoded = data.startswith(decoding.MARKS)
    if is_decoded:
        data = decoding.decode(data).encode()
    starts = (match.start() for match in _HEADER.finditer(data) if _is_header(match))
    number, in_batch, unclosed, lacking = 0, 0, set[bytes](), False
    held: Message | None = None
    for start, end in pairwise(chain(starts, [len(data)])):
        piece = data[start:end]
        trailers = list(_TRAILER.finditer(piece))
        if piece.startswith(b"MSH"):
            number, in_batch = number + 1, in_batch + 1
            body = piece[: trailers[0].start() + 1] if trailers else piece
            is_framed = data[start - 1 : start] == b"\x0b"
            is_cut = end == len(data) and not trailers and _is_cut(body, bool(unclosed) or is_framed)
            message = _message(number, body, encoding, is_decoded, is_cut)
            if held and _continues(held, message):
                held.segments[-1:] = message.segments[1:]
            else:
                yield from [_joined(held)] if held else []
                held = message
        else:
            unclosed.add(piece[:1])
            in_batch = 0
        for trailer in trailers:
            unclosed.discard(trailer[1][:1])
            lacking = lacking or (trailer[1] == b"BTS" and int(trailer[2] or 0) > in_batch)
    yield from [_joined(held)] if held else []
    if lacking or (b"B" in unclosed and not (held and held.fault)):
        cause = "has fewer messages than its trailer counts" if lacking else "lacks its trailer (BTS)"
        yield Message(number + 1, [], f"The batch {cause}, so it may be truncated. Copy or export it again.")


def as_file(segments: Iterable[Segment]) -> bytes:
    # The byte order mark outranks MSH-18, which still gives the character set of escaped bytes.
    return "".join(f"{segment.line}\r" for segment in segments).encode("utf-8-sig")


def _is_header(match: re.Match[bytes]) -> bool:
    """Returns whether a header begins a line, or follows a file that was appended without a line end."""
    before = match.string[max(0, match.start() - 64) : match.start()].rstrip(b" \t\xef\xbb\xbf")
    return before[-1:] in b"\r\n\x0b\x1c" or match[0][3:6] == b"|^~"


def _is_cut(body: bytes, must_be_closed: bool) -> bool:
    """Returns whether a file's last message stops within a segment, as far as that shows."""
    if re.search(rb"[\r\n\x1c][\s\x1a\0]*\Z", body[-4096:]):
        return False
    *_, before, last = b"", *body[-(1 << 20) :].splitlines()
    separator = body[3:4]
    lacks_status = last.count(separator) <= 5 and before.count(separator) >= 11
    return must_be_closed or (last[:3] == before[:3] == b"OBX" and lacks_status)


def _message(number: int, data: bytes, encoding: str, is_decoded: bool, is_cut: bool) -> Message:
    head = re.split(b"[\r\n]", data[:4096], maxsplit=1)[0].decode("latin-1")
    _, given, *fields = head.split(head[3]) + [""] * 16
    defaults = (mark for mark in "\\&\1\2" if mark not in given + head[3])
    delimiters = (head[3] + given + "".join(defaults))[: max(5, 1 + len(given))]
    data = data[: len(data.rstrip(_FRAMING[:-3]))].removesuffix(_FRAMING[-3:])
    syntax, fault = Syntax(delimiters, ""), ""
    if len(set(delimiters)) < len(delimiters) or not delimiters.isascii():
        return Message(number, [], "The message's delimiters are not valid. Export it again.")
    try:
        if sum(map(data.count, f"{delimiters[:3]}{delimiters[4]}\r\n".encode())) > MAX_FIELDS:
            data = head.encode()
            raise refusals.too_many("fields", MAX_FIELDS)
        declared = _character_set(fields[15].split(given[1]), is_decoded or data.isascii() or bool(encoding))
        syntax = Syntax(delimiters, declared or decoding.checked_encoding(encoding))
        text = data.decode() if is_decoded else _decoded(data, syntax.encoding)
    except UnreadableFile as error:
        # The headers still name the patient whose document is missing.
        text, fault = data.decode(errors="replace"), error.message
    if is_cut:
        fault = refusals.truncated("message").message
    return Message(number, [Segment(line, syntax) for line in _lines(text, delimiters[0])], fault)


def _decoded(data: bytes, encoding: str) -> str:
    try:
        return decoding.decode(data, encoding)
    except UnreadableFile as error:
        raise UnreadableFile(_OTHER_CHARACTER_SET, reason=error.reason) from None


def _character_set(labels: list[str], is_needless: bool) -> str:
    """Returns the encoding that MSH-18 names. ASCII counts as none, since it is declared by habit."""
    label = next((each for each in map(str.strip, reversed(labels)) if each), "").upper()
    if label in ("", '""', "UNICODE", "ASCII", "US-ASCII", "ISO IR6"):
        return ""
    if found := webencodings.lookup(_CHARACTER_SETS.get(label, label)):
        return "" if found.name.startswith("utf-16") else str(found.name)
    if is_needless or label.startswith("UNICODE"):
        return ""
    raise UnreadableFile(
        "The character set in MSH-18 is not known. Name its encoding (--encoding).", reason="TEXT_NOT_UTF8"
    )


def _lines(text: str, separator: str) -> list[str]:
    """Returns the segments. A line that is none is the rest of a field in which a line end was left raw."""
    start = re.compile(rf"[ \t]*+([A-Z][A-Z\d]{{2}})({re.escape(separator)}|\s*+\Z)")
    ends_in_return = re.match(r"[^\r\n]*\r(?!\n)", text)
    segments: list[list[str]] = []
    strays: list[str] = []
    for ending, line in (match.groups() for match in _LINE.finditer(_COLOURS.sub("", text))):
        found = start.match(line)
        is_sure = found and found[2] == separator and ("\r" in ending or not ends_in_return)
        if not segments or (found and (is_sure or found[1] in _READ)):
            segments += [*([f"ADD{separator}{stray}"] for stray in strays), [line.lstrip()]]
            strays = []
        elif separator not in line and _is_finished(segments[-1][0], separator):
            # Such lines go on with the value, unless they end the message, as a log's own lines do.
            strays.append(line)
        else:
            segments[-1] += ["\n" * min(2, len(ending.replace("\r\n", "\n"))), line]
    return ["".join(parts) for parts in segments]


def _is_finished(line: str, separator: str) -> bool:
    """Returns whether a segment is an observation that has its status, and so its whole value."""
    return line.startswith("OBX") and len(fields := line.split(separator, 12)) > 11 and fields[11] != ""


def _continues(first: Message, second: Message) -> bool:
    if first.fault or second.fault or first.segments[-1].name != "DSC":
        return False
    return first.segments[-1].value(1) == second.segments[0].value(14) != ""


def _joined(message: Message) -> Message:
    """Appends each ADD segment to the segment that it continues."""
    runs: list[list[Segment]] = []
    for segment in message.segments:
        if segment.name == "ADD":
            runs[-1].append(segment)
        else:
            runs.append([segment])
    return Message(message.number, [_with_additions(*run) for run in runs], message.fault)


def _with_additions(segment: Segment, *additions: Segment) -> Segment:
    if not additions:
        return segment
    separator, texts = segment.syntax.delimiters[0], [each.line[4:] for each in additions]
    fields = segment.line.split(separator)
    # Some senders finish an OBX, and then add further lines of its value.
    if _is_finished(segment.line, separator):
        fields[5] = "\n".join([fields[5], *(text.rstrip(separator) for text in texts)])
        return Segment(separator.join(fields), segment.syntax)
    return Segment(segment.line + "".join(texts), segment.syntax)
