"""This module finds the folder that names a file's case."""

import re
from collections.abc import Iterable, Sequence

# A folder with such a name sorts one patient's documents by kind, and is never a case by itself.
_KIND = re.compile(
    r"(admission|attachment|bill|chart|clinic|consent|correspondence|discharge|doc|document|email|fax|faxe|file"
    r"|form|image|imaging|lab|letter|misc|note|nursing|other|pathology|pdf|radiology|record|referral|report"
    r"|result|scan|summarie|summary|text|txt|visit)s?",
    re.IGNORECASE,
)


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


def holds_one_case(paths: Iterable[str]) -> bool:
    """Returns whether a folder with these paths in it is one case, and not a folder of cases.

    >>> holds_one_case(["letters/a.txt", "b.txt"]), holds_one_case(["CASE-1/letters/a.txt"])
    (True, False)
    """
    inner = {without_zip(path.split("/")[0]) for path in paths if "/" in path or path != without_zip(path)}
    return all(map(is_kind, inner))


def archive_cases(name: str, members: Sequence[str]) -> list[str]:
    """Returns the case of each member of an archive that lies in no case's folder.

    The archive is taken as a folder. Where it only wraps one folder, that one is taken in its place.
    """
    tops = {member.partition("/")[0] for member in members}
    if len(tops) == 1 and all("/" in member for member in members) and not holds_one_case(members):
        name, members = tops.pop(), [member.partition("/")[2] for member in members]
    if holds_one_case(members):
        return [without_zip(name)] * len(members)
    return [next(iter(folders_of(member)), "") for member in members]
