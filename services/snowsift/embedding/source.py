"""This module says where an encoder's files come from."""

from dataclasses import dataclass
from pathlib import Path

DEFAULT_MODEL = "all-MiniLM-L6-v2"
DEFAULT_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"


@dataclass(frozen=True)
class EncoderSource:
    """An EncoderSource says where a model comes from: a folder, or else the hub."""

    name: str
    folder: Path | None = None
