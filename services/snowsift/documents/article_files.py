"""This module chooses the files of a folder or an archive that are articles to read."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

_LITTER = re.compile(
    r"(?:^|/)(?:\.(?!\.?/)|__MACOSX/|~\$|(?:readme|license|licence)(?:\.\w+)?$|thumbs\.db$|desktop\.ini$)"
    r"|\.(?:jpe?g|gif|png|tiff?|eps|svg|mp4|mov|avi)$",
    re.I,
)
_BEST_FIRST = (".nxml", ".xml", ".json", ".txt", ".pdf")


def wanted(names: Sequence[str], archive: str = "") -> set[str]:
    """Returns the names without litter, figures, an article's second format and a PMC package's extras."""
    paths = {name: PurePosixPath(name) for name in names if not _LITTER.search(name)}

    def article(path: PurePosixPath) -> PurePosixPath:
        folder = path.parent.name or PurePosixPath(archive).name
        is_package = path.parent in with_xml and re.match(r"PMC\d+(?:\.|$)", folder)
        return path.parent if is_package else path.parent / path.stem

    def rank(path: PurePosixPath) -> int:
        return (*_BEST_FIRST, path.suffix.lower()).index(path.suffix.lower())

    with_xml = {path.parent for path in paths.values() if rank(path) < 2}
    best: dict[PurePosixPath, int] = {}
    for path in paths.values():
        best[article(path)] = min(rank(path), best.get(article(path), len(_BEST_FIRST)))
    return {name for name, path in paths.items() if rank(path) == best[article(path)]}
