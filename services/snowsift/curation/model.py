"""This module holds a table's trained model and its file, whose format lasts for good."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from snowsift.curation.calibration import Calibration
from snowsift.curation.kinds import KINDS
from snowsift.curation.learner import ColumnModel, Records
from snowsift.curation.records import Cell, Column, Record
from snowsift.learning.arrays import pack, unpack
from snowsift.learning.models import model_zip, serialization
from snowsift.learning.models.model_zip import MANIFEST, typed
from snowsift.learning.models.scorers import Sentence

FORMAT_VERSION = 1
_KIND = "table"
_TRIAL: Record = [[Sentence("On May 8, 2014, Acme Inc. had no tumor of 2 cm.")]]


@dataclass(frozen=True, eq=False)
class LearnedColumn:
    column: Column
    model: ColumnModel
    calibration: Calibration


@dataclass(frozen=True, eq=False)
class TableModel:
    recipe: str
    recipe_version: int
    learned: Sequence[LearnedColumn]

    @property
    def columns(self) -> Sequence[Column]:
        return [each.column for each in self.learned]

    def fill(self, records: Sequence[Record]) -> list[dict[str, Cell]]:
        """Returns each record's cells by column. Those of a record without a sentence abstain."""
        shared, wanted = Records(records), [at for at, record in enumerate(records) if any(record)]
        rows = [{column.name: Cell(abstains=True) for column in self.columns} for _ in records]
        for each in self.learned if wanted else ():
            for at, guess in zip(wanted, each.model.guess(shared, wanted), strict=True):
                rows[at][each.column.name] = each.calibration.cell(each.column, guess)
        return rows

    def to_bytes(self) -> bytes:
        columns, members = [], {}
        for number, each in enumerate(self.learned):
            settings, arrays = serialization.dump(each.model)
            members[_weights(number)] = pack(arrays)
            column, calibration = serialization.dump(each.column)[0], serialization.dump(each.calibration)[0]
            columns.append({"column": column, "model": settings, "calibration": calibration})
        manifest = {
            "kind": _KIND,
            "format_version": FORMAT_VERSION,
            "recipe": {"name": self.recipe, "version": self.recipe_version},
            "columns": columns,
        }
        text = json.dumps(manifest, indent=1, sort_keys=True, allow_nan=False)
        return model_zip.archive({MANIFEST: text.encode() + b"\n", **members})

    @classmethod
    def from_bytes(cls, data: bytes) -> "TableModel":
        with model_zip.opened(data) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest.get("kind") != _KIND:
                raise ValueError("it is not a model for a table")
            if (version := typed(manifest["format_version"], int)) != FORMAT_VERSION:
                raise model_zip.too_new(f"has format version {version}, not {FORMAT_VERSION}")
            learned = [
                _column(entry, archive.read(_weights(number)))
                for number, entry in enumerate(manifest["columns"])
            ]
            recipe = manifest["recipe"]
            model = cls(typed(recipe["name"], str), typed(recipe["version"], int), learned)
            if len({column.name for column in model.columns}) < len(learned):
                raise ValueError("two columns have one name")
            # Weights of the wrong shape fail here, and not on some later document.
            model.fill([_TRIAL])
        return model


def _weights(number: int) -> str:
    return f"column-{number}.safetensors"


def _column(entry: Any, weights: bytes) -> LearnedColumn:
    if (kind := typed(entry["column"]["kind"], str)) not in KINDS:
        raise model_zip.too_new(f"has a column of the unknown kind {kind!r}")
    try:
        return LearnedColumn(
            serialization.load(Column, entry["column"], {}),
            serialization.load(KINDS[kind].model, entry["model"], unpack(weights)[0]),
            serialization.load(Calibration, entry["calibration"], {}),
        )
    except ValueError:
        # pydantic's own message quotes the values, which come from a table.
        raise ValueError("a column's settings or weights cannot be read") from None
