"""This module trains a table's model in a child process, and adds the table's layout to the model's file."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from snowsift.curation.model import TableModel
from snowsift.curation.records import Column, Contradiction, Kind, Record, Row
from snowsift.errors import FailedPrecondition
from snowsift.learning.models import model_zip
from snowsift.limits import MAX_CURATED_COLUMNS

MEMBER = "table.json"
_Heading = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,250}$")]
_Share = Annotated[float, Field(ge=0, le=1)]


class _Figures(BaseModel):
    column: _Heading
    kind: Kind
    skip_reason: Annotated[str, Field(max_length=500)] = ""
    row_count: Annotated[int, Field(ge=0, lt=2**31)] = 0
    accuracy: _Share = 0
    f1: _Share = 0
    macro_f1: _Share = 0
    sure_share: _Share = 0
    sure_accuracy: _Share = 0


class Layout(BaseModel):
    """A Layout is what another corpus needs to know of the table that a model was trained on."""

    key_column: _Heading
    key_kind: Literal["document_id", "document_stem", "file_name", "file_stem", "case"]
    figures: Annotated[list[_Figures], Field(max_length=MAX_CURATED_COLUMNS)] = []

    def stored_figures(self) -> list[dict[str, Any]]:
        return [each.model_dump() | {"kind": f"KIND_{each.kind.upper()}"} for each in self.figures]


class TableFile(NamedTuple):
    model: TableModel
    layout: Layout


class Learned(NamedTuple):
    data: bytes
    layout: Layout
    contradictions: Sequence[Contradiction]


def read(data: bytes) -> TableFile:
    model = TableModel.from_bytes(data)
    with model_zip.opened(data) as archive:
        layout = Layout.model_validate_json(archive.read(MEMBER))
        if not {each.name for each in model.columns} <= {each.column for each in layout.figures}:
            raise ValueError(f"{MEMBER} lacks a column")
    return TableFile(model, layout)


def train(
    layout: Layout,
    columns: Sequence[Column],
    rows: Sequence[Row],
    records: Sequence[Record],
    recipe: str,
    *,
    progress: Callable[[int, int], None],
) -> Learned:
    from snowsift.curation import training

    result = training.train(columns, rows, records, recipe, progress, finds_unreached=False)
    if not result.figures:
        reasons = " ".join(f"{name}: {reason}" for name, reason in list(result.skipped.items())[:5])
        raise FailedPrecondition(f"No column could be learned. {reasons}", reason="NOTHING_LEARNED")
    for column in columns:
        figures = asdict(result.figures[column.name]) if column.name in result.figures else {}
        reason = result.skipped.get(column.name, "")
        layout.figures.append(_Figures(column=column.name, kind=column.kind, skip_reason=reason, **figures))
    with model_zip.opened(result.model.to_bytes()) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    data = model_zip.archive(members | {MEMBER: layout.model_dump_json(indent=1).encode()})
    return Learned(data, layout, result.contradictions)
