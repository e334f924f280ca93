"""This module undoes what mail programs do to text: they wrap it, quote it and repeat headers within it."""

import re
from dataclasses import replace
from itertools import groupby

from snowsift.documents.model import Block

_FLOWED_MARKS = re.compile(">+ ?")
_MARKS = re.compile(r"(?:>(?![\d=]) ?)++")
_QUOTED_WORDS = re.compile(r"(?:>(?![\d=]) ?)++(?!\d)")
_PGP = re.compile(
    r"^-----BEGIN PGP SIGNED MESSAGE-----\n(?:Hash:.*\n)*+|"
    r"^-----BEGIN PGP SIGNATURE-----\n(?:[^-\n].*\n|\n)*+-----END PGP SIGNATURE-----",
    re.MULTILINE,
)
_FIELD = re.compile(
    r"\W{0,3}(from|sent|date|to|b?cc|reply-to|subject|importance)\*? ?[:|]\W?\s*", re.IGNORECASE
)
_PREFIXES = re.compile(r"^(?:(?:re|fwd?|aw|wg) ?: *|\[external\] *)+", re.IGNORECASE)
_DIVIDER = re.compile(r"[-_ ]*(?:original message|(?:begin )?forwarded message)[-_: ]*", re.IGNORECASE)
_ATTRIBUTION = re.compile(r"^On (?=[^@]{1,160}@)[^\n]{1,160}(?:\n[^\n]{0,160})?\swrote:[ \t]*$", re.MULTILINE)


def unquoted(text: str, is_flowed: bool, deletes_space: bool) -> str:
    """Returns plain text without its quote marks, and with the lines of `format=flowed` joined."""
    lines = _PGP.sub("", "\n".join(text.splitlines())).split("\n")
    pieces: list[str] = []
    last_depth, is_open = 0, False
    for index, line in enumerate(lines):
        marks = (_FLOWED_MARKS if is_flowed else _MARKS).match(line)
        # A line such as "> 5 cm" is a comparison, unless it stands beside quoted words.
        if not is_flowed and not any(map(_QUOTED_WORDS.match, lines[max(0, index - 1) : index + 2])):
            marks = None
        depth, line = (marks[0].count(">"), line[marks.end() :]) if marks else (0, line)
        if is_flowed and not depth:
            line = line.removeprefix(" ")
        pieces.append("\n\n" if depth != last_depth else "" if is_open and line else "\n")
        last_depth, is_open = depth, is_flowed and line.endswith(" ") and line != "-- "
        pieces.append(line[:-1] if is_open and deletes_space else line)
    return "".join(pieces)


def bare_subject(subject: str) -> str:
    """Returns a subject without "RE:" and the like, which would pass for a heading."""
    return _PREFIXES.sub("", subject.strip(), count=1)


def without_headers(blocks: list[Block]) -> list[Block]:
    """Returns the blocks without the header of any message that they quote, but for its subject."""
    lines = [
        (number, line)
        for number, block in enumerate(blocks)
        for line in _ATTRIBUTION.sub("", block.text).split("\n")
    ]
    kept: list[tuple[int, str]] = []
    at = 0
    while at < len(lines):
        end, subjects = _header(lines, at)
        if end > at:
            kept += [(lines[at][0], ""), *subjects]
        elif not _DIVIDER.fullmatch(lines[at][1][:100]):
            kept.append(lines[at])
        at = max(end, at + 1)
    texts = (
        (number, "\n".join(line for _, line in run)) for number, run in groupby(kept, lambda each: each[0])
    )
    return [replace(blocks[number], text=text.strip("\n")) for number, text in texts if text.strip()]


def _header(lines: list[tuple[int, str]], start: int) -> tuple[int, list[tuple[int, str]]]:
    """Returns where a header that begins at `start` ends, and its subject. "From: ICU" alone begins none."""
    names: list[str] = []
    subjects: list[tuple[int, str]] = []
    end, has_address = start, False
    for number, line in lines[start : start + 30]:
        found = _FIELD.match(line)
        if found and (name := found[1].lower()) not in names and (names or name in ("from", "subject")):
            names.append(name)
            if name == "subject":
                subjects += [(number, bare_subject(line[found.end() :])), (number, "")]
        elif not (names and names[-1] in ("from", "to", "cc") and ("@" in line or ";" in line)):
            break
        end, has_address = end + 1, has_address or "@" in line
    is_header = len(names) >= 3 and "from" in names and (has_address or "sent" in names)
    return (end, subjects) if is_header else (start, [])
