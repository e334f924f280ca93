"""This module reads tokens from a file, so that they can change while a process runs.

The file lists them with commas or line breaks. The first is sent, and all are accepted.
"""

import re
from functools import cache, partial
from pathlib import Path
from typing import Self

from snowsift.errors import FailedPrecondition, os_errors_as
from snowsift.system.watched import Watched

SHORTEST_SECRET = 32
_REFERENCE = "file\n"


class FileToken(str):
    """A FileToken equals its file's first token as it once was. `accepted` gives the present ones."""

    path: Path

    @classmethod
    def of(cls, path: Path) -> Self:
        path = path.expanduser().absolute()
        token = cls(_watched(path).get()[0])
        token.path = path
        return token


def accepted(token: str) -> tuple[str, ...]:
    """Returns the tokens that this one stands for now, starting with the one to send."""
    return _watched(token.path).get() if isinstance(token, FileToken) else (token,)


def reference(token: str) -> str:
    """Returns what to write down for another process, so that it too follows the file."""
    return f"{_REFERENCE}{token.path}" if isinstance(token, FileToken) else str(token)


def referred_to(text: str) -> str:
    return FileToken.of(Path(text.removeprefix(_REFERENCE))) if text.startswith(_REFERENCE) else text


def read(path: Path) -> tuple[str, ...]:
    with os_errors_as(FailedPrecondition, f"SNOWSIFT_TOKEN_FILE ({path}) cannot be read"):
        parts = re.split("[,\n]", path.read_text("ascii", "replace"))
    tokens = tuple(filter(None, map(str.strip, parts)))
    if not tokens or not all(re.fullmatch(f"[ -~]{{{SHORTEST_SECRET},}}", token) for token in tokens):
        raise FailedPrecondition(
            f"SNOWSIFT_TOKEN_FILE ({path}) must list tokens of {SHORTEST_SECRET} ASCII characters or more, "
            "with commas or line breaks between them."
        )
    return tokens


@cache
def _watched(path: Path) -> Watched[tuple[str, ...]]:
    return Watched([path], partial(read, path))
