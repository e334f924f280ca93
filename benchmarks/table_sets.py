"""The curated tables of the benchmarks: their records, their folds, and the scoring of filled cells."""

import csv
import gzip
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks import common
from snowsift.curation.records import Cell, Record, Row
from snowsift.documents.readers import plain_text
from snowsift.learning.models.scorers import Sentence
from snowsift.runtime.settings import Settings
from snowsift.segmentation.segmenter import SegmentedDocument
from snowsift.text.cleaning import clean
from snowsift.text.identity import normalize
from snowsift.v1.ocr_pb2 import Line, Page, Paragraph

NAMES = ("pathology", "nda", "contracts")
FOLDS = 5


@dataclass(frozen=True)
class TableSet:
    headings: list[str]
    """The key's heading is not among these."""
    keys: list[str]
    rows: list[Row]
    records: list[Record]

    def take(self, wanted: Iterable[int]) -> "TableSet":
        places = list(wanted)
        return TableSet(
            self.headings, *([each[at] for at in places] for each in (self.keys, self.rows, self.records))
        )

    def split(self, fold: int) -> tuple["TableSet", "TableSet"]:
        """Returns the rows to train on, and the fold's own."""
        folds = [fold_of(key) for key in self.keys]
        return (
            self.take(at for at, own in enumerate(folds) if own != fold),
            self.take(at for at, own in enumerate(folds) if own == fold),
        )


class Score(NamedTuple):
    f1: float
    macro_f1: float


class Scores(NamedTuple):
    columns: dict[str, Score]
    f1: float
    """This is over all columns' values."""
    mean_f1: float


def fold_of(key: str) -> int:
    return sha256(key.encode()).digest()[0] % FOLDS


def load(data: Path, name: str, *, fresh: bool = False) -> TableSet:
    """Reads a set. Its sentences come from the cache, unless `fresh` asks for today's segmentation."""
    with (data / "tables" / name / "table.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    source = data / ("concepts/cuad" if name == "contracts" else f"tables/{name}") / "documents.jsonl.gz"
    cached = Settings.load().cache / "table-sets" / f"{sha256(source.read_bytes()).hexdigest()[:16]}.json.gz"
    if fresh or not cached.exists():
        segmented = {each["doc"]: sentences_of(each["text"]) for each in common.records(source)}
        cached.parent.mkdir(parents=True, exist_ok=True)
        cached.with_suffix(".new").write_bytes(gzip.compress(json.dumps(segmented).encode(), 1))
        cached.with_suffix(".new").replace(cached)
    documents = json.loads(gzip.decompress(cached.read_bytes()))
    keys = [row.pop("doc") for row in rows]
    return TableSet(
        list(rows[0]), keys, list(rows), [[[Sentence(*each) for each in documents[key]]] for key in keys]
    )


def sentences_of(text: str) -> list[Sentence]:
    """Returns the sentences that an import of this text file would give."""
    pages = [
        Page(
            number=number,
            paragraphs=[
                Paragraph(lines=[Line(text=clean(line)) for line in block.text.split("\n")])
                for block in page.blocks
            ],
        )
        for number, page in enumerate(plain_text.parse(text).pages, 1)
    ]
    return [Sentence(normalize(each.text), each.section) for each in SegmentedDocument(pages).sentences()]


def as_row(cells: Mapping[str, Cell]) -> Row:
    return {name: "; ".join(value.text for value in cell.values) for name, cell in cells.items()}


def scored_values(cell: str) -> set[str]:
    """Returns a cell's values without case and punctuation. Equal dates are equal, and "No" is no value."""
    return {_comparable(value) for value in cell.split(";")} - {"", "no"}


def score(headings: Sequence[str], curated: Sequence[Row], filled: Sequence[Row]) -> Scores:
    """Scores pairs of a row and a value. Macro F1 is over the curated values."""
    columns, all_wanted, all_given = {}, set(), set()
    for name in headings:
        wanted, given = (
            {(name, at, value) for at, row in enumerate(rows) for value in scored_values(row.get(name, ""))}
            for rows in (curated, filled)
        )
        by_value = [
            _f1(*({pair for pair in side if pair[2] == value} for side in (wanted, given)))
            for value in {pair[2] for pair in wanted}
        ]
        columns[name] = Score(_f1(wanted, given), fmean(by_value or [0]))
        all_wanted |= wanted
        all_given |= given
    return Scores(columns, _f1(all_wanted, all_given), fmean(each.f1 for each in columns.values()))


def _f1(wanted: set[tuple[str, int, str]], given: set[tuple[str, int, str]]) -> float:
    return common.precision_recall_f1(len(wanted & given), len(given), len(wanted))[2]


def _comparable(value: str) -> str:
    for layout in ("%m/%d/%y", "%m/%d/%Y") if "/" in value else ():
        with suppress(ValueError):
            return f"{datetime.strptime(value.strip(), layout):%Y%m%d}"  # noqa: DTZ007
    return re.sub(r"[\W_]+", "", value.casefold())
