"""This module finds the folder that names a file's case."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# A folder with such a name sorts one patient's documents by kind, and is never a case by itself.
_KIND = re.compile(
    r"(admission|attachment|bill|chart|clinic|consent|correspondence|discharge|doc|document|email|fax|faxe|file"
    r"|form|image|imaging|lab|letter|misc|note|nursing|other|pathology|pdf|radiology|record|referral|report"
    r"|result|scan|summarie|summary|text|txt|visit)s?",
    re.IGNORECASE,
)
_CASE_NUMBER = re.compile(r"(?i)(case|claim|mrn|patient|pat|pt|p|id|study|subject)?[\s_#-]*\d+")
_DATE = re.compile(r"(19|20)\d\d(\d\d){0,2}")


class Level(NamedTuple):
    depth: int
    """This is 0 if a folder is one case, and 1 if it holds the folders of cases."""
    is_certain: bool


def folders_of(path: str) -> list[str]:
    """Returns the folders above a file, outermost first. An archive counts as a folder, without its ending.

    >>> folders_of("CASE-1/scans.zip/a.pdf")
    ['CASE-1', 'scans']
    """
    return [without_zip(part) for part in path.split("/")[:-1]]


def without_zip(name: str) -> str:
    return re.sub(r"(?i)(?<=.)\.zip$", "", name)


def is_kind(name: str) -> bool:
    """Returns whether a folder is named for a kind of document, as "Discharge letters" is."""
    return all(_KIND.fullmatch(word) for word in re.split(r"[\s_-]+", name))


def level_of(name: str, paths: Sequence[str], has_siblings: bool = False) -> Level:
    """Returns where the cases lie in a folder that has these paths in it.

    Names alone cannot tell "batch/smith" from "smith/Cardiology", so that is only a guess.

    >>> level_of("smith", ["letters/a.txt", "b.txt"]), level_of("batch", ["CASE-1/a.txt"])
    (Level(depth=0, is_certain=True), Level(depth=1, is_certain=True))
    >>> level_of("batch", ["smith/a.txt"]).is_certain
    False
    """
    below = [folders_of(f"{path}/" if path != without_zip(path) else path) for path in paths]
    inner = {folders[0] for folders in below if folders}
    if all(map(is_kind, inner)):
        return Level(int(is_kind(name)), True)
    if _is_case_number(name) or any(map(is_kind, inner)):
        return Level(int(is_kind(name)), False)
    if all(below) and all(map(_is_case_number, inner)):
        return Level(1, True)
    return Level(int(is_kind(name) or not has_siblings), False)


def archive_cases(name: str, members: Sequence[str]) -> tuple[list[str], bool]:
    """Returns the case of each member of an archive that lies in no case's folder, and if that is certain.

    The archive is taken as a folder. Where it only wraps one folder, that one is taken in its place.
    """
    name, tops = without_zip(name), {member.partition("/")[0] for member in members}
    if len(tops) == 1 and all("/" in member for member in members) and not is_kind(min(tops)):
        name, members = tops.pop(), [member.partition("/")[2] for member in members]
    depth, is_certain = level_of(name, members)
    return [next(iter(folders_of(member)), "") if depth else name for member in members], is_certain


def _is_case_number(name: str) -> bool:
    return bool(_CASE_NUMBER.fullmatch(name)) and not _DATE.fullmatch(name)
