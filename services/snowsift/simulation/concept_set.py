"""Reads a labelled benchmark: a folder with `sentences.jsonl.gz` (or `.jsonl`) and `concepts.json`."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from snowsift import errors
from snowsift.text.identity import normalize, sentence_id

_SENTENCE_FILES = ("sentences.jsonl.gz", "sentences.jsonl")
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True, slots=True)
class GoldSentence:
    id: str
    text: str
    labels: frozenset[str]


@dataclass(frozen=True)
class ConceptSet:
    seeds: dict[str, list[str]]
    """These are the seed phrases of each concept."""
    documents: dict[str, list[GoldSentence]]


def read_concept_set(folder: Path) -> ConceptSet:
    if not folder.is_dir():
        raise _bad(folder, "not a folder" if folder.exists() else "no such folder")
    paths = [folder / name for name in _SENTENCE_FILES if (folder / name).exists()]
    if not paths:
        raise _bad(folder, f"the folder has no {' or '.join(_SENTENCE_FILES)}")
    return ConceptSet(_read_seeds(folder / "concepts.json"), _read_documents(paths[0]))


def part_of(document: str) -> Literal["test", "development", "pool"]:
    """Returns the part of the benchmark that a document's name puts it in."""
    digest = hashlib.sha256(document.encode()).digest()
    if digest[0] % 3 == 0:
        return "test"
    return "development" if digest[1] % 3 == 0 else "pool"


def _read_seeds(path: Path) -> dict[str, list[str]]:
    try:
        concepts = _parse(path.read_bytes(), path, 1)
    except OSError as error:
        raise _bad(path, error.strerror or str(error)) from error
    if not isinstance(concepts, dict) or not concepts:
        raise _bad(path, 'expected an object such as {"name": {"definition": "...", "seeds": ["..."]}}')
    for name, concept in concepts.items():
        seeds = concept.get("seeds") if isinstance(concept, dict) else None
        if not isinstance(seeds, list) or not seeds or not all(map(_is_text, seeds)):
            raise _bad(path, f'the concept {name!r} needs "seeds", a list of one or more phrases')
    return {name: [normalize(seed) for seed in concept["seeds"]] for name, concept in concepts.items()}


def _read_documents(path: Path) -> dict[str, list[GoldSentence]]:
    documents: dict[str, dict[int, GoldSentence]] = {}
    for number, line in _lines(path):
        record = _parse(line, path, number)
        if fault := _fault(record):
            raise _bad(path, fault, number)
        sentences = documents.setdefault(record["doc"], {})
        if record["n"] in sentences:
            raise _bad(path, f'its document already has a sentence with "n" {record["n"]}', number)
        text = normalize(record["text"])
        sentences[record["n"]] = GoldSentence(sentence_id(text), text, frozenset(record["labels"]))
    if not documents:
        raise _bad(path, "the file has no sentences")
    return {name: [numbered[n] for n in sorted(numbered)] for name, numbered in sorted(documents.items())}


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Yields the lines that are not blank.

    The content decides about gzip, as browsers unpack without renaming.
    """
    number = 0
    try:
        with path.open("rb") as file:
            lines = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
            for number, line in enumerate(lines, 1):
                if line.removeprefix(b"\xef\xbb\xbf").strip():
                    yield number, line.rstrip(b"\r\n")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise _bad(path, f"the gzip data is cut short or damaged ({error})", number + 1) from error
    except OSError as error:
        raise _bad(path, error.strerror or str(error)) from error


def _parse(data: bytes, path: Path, first_line: int) -> Any:
    try:
        return json.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise _bad(path, "not UTF-8 text", first_line + data.count(b"\n", 0, error.start)) from error
    except json.JSONDecodeError as error:
        cause = f"not JSON ({error.msg}, column {error.colno})"
        raise _bad(path, cause, first_line + error.lineno - 1) from error


def _fault(record: Any) -> str:
    if not isinstance(record, dict):
        return 'expected an object with "doc", "n", "text" and "labels"'
    for key in ("doc", "text"):
        if not _is_text(record.get(key)):
            return f'"{key}" must be a string of valid Unicode that is not blank'
    if type(record.get("n")) is not int:
        return '"n" must be a whole number, the position of the sentence in its document'
    labels = record.get("labels")
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        return '"labels" must be a list of concept names'
    return ""


def _is_text(value: Any) -> bool:
    # JSON can spell half of a surrogate pair, which has no UTF-8 form to hash.
    return isinstance(value, str) and bool(value.strip()) and value.encode(errors="ignore").decode() == value


def _bad(path: Path, cause: str, line: int = 0) -> errors.InvalidArgument:
    place = f"{path}, line {line}" if line else str(path)
    return errors.InvalidArgument(f"{place}: {cause}.", reason="BAD_CONCEPT_SET", field="folder")
