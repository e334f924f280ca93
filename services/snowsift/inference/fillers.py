"""A filler is a version of a curated table's model. It fills stored documents and files alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from snowsift import names
from snowsift.corpus_access import keys
from snowsift.corpus_access.context import Runtime
from snowsift.curation.kinds import key_of
from snowsift.curation.model import TableModel
from snowsift.curation.records import Cell, Column, Value
from snowsift.errors import InvalidArgument
from snowsift.inference.extractors import CACHED_MODELS, model_file
from snowsift.inference.publishing import lasting
from snowsift.internal.v1.table_pb2 import ListCuratedRowsResponse
from snowsift.learning.models.scorers import Sentence
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.filling_pb2 import FilledCell, FilledTable
from snowsift.v1.table_pb2 import GetTableRequest, Table
from snowsift.v1.training_pb2 import GetModelRequest

CANNOT_FILL = "The model cannot fill it."
PARTLY_READ = "Not all of it could be read."


@dataclass(frozen=True)
class Reading:
    """A Reading is what could be read of a document, or of a case."""

    documents: Sequence[tuple[str, Sequence[Sentence]]]
    """These are the documents' ids and sentences, in order of date."""
    unread: str


@dataclass(frozen=True)
class Filler:
    table: FilledTable
    model: TableModel | None
    """Without a model, `table.problem` says why."""
    is_promoted: bool = False
    etag: str = ""
    """This is the table's etag."""

    @property
    def by_case(self) -> bool:
        return self.table.key_kind == Table.KEY_KIND_CASE

    def key(self, case_id: str, document_id: str) -> str:
        return (self.by_case and case_id) or keys.key_of(self.table.key_kind, document_id)

    def fill(self, readings: Sequence[Reading]) -> list[list[FilledCell]]:
        """Returns each reading's cells, whose passages have only a document's id and an index.

        A model that fails on a reading abstains on it, and so holds up no import.
        """
        if self.model is None:
            return [self._abstaining(self.table.problem) for _ in readings]
        texts = [[(id_, own) for id_, own in reading.documents if own] for reading in readings]
        try:
            given = [[sentences for _, sentences in own] for own in texts if own]
            filled = iter(self.model.fill(given) if given else ())
        except Exception as failure:
            cause = f"{CANNOT_FILL} {lasting(failure)}"
            if len(readings) == 1:
                return [self._abstaining(cause)]
            return [cells for reading in readings for cells in self.fill([reading])]
        rows = []
        for reading, own in zip(readings, texts, strict=True):
            if own:
                cells, ids = next(filled), [id_ for id_, _ in own]
                rows.append([_cell(name, cells[name], ids, reading.unread) for name in self.table.columns])
            else:
                rows.append(
                    self._abstaining("It could not be read." if reading.unread else "It has no text.")
                )
        return rows

    def overridden(self, cell: FilledCell, curated: ListCuratedRowsResponse.Row) -> FilledCell:
        """Returns the cell that users see. What the model thought otherwise becomes the alternatives."""
        if cell.column not in curated.cells:
            return cell
        given, thought = (
            curated.cells[cell.column],
            self.distinct(cell.column, [*cell.values, *cell.alternatives]),
        )
        state = FilledCell.STATE_CORRECTED if given.correction else FilledCell.STATE_CURATED
        shown = FilledCell(column=cell.column, state=state, correction=given.correction)
        for text in given.values:
            value = shown.values.add()
            value.CopyFrom(thought.pop(self.value_key(cell.column, text), FilledCell.Value()))
            value.text = text
        shown.alternatives.extend(thought.values())
        return shown

    def value_key(self, column: str, text: str) -> str:
        """Returns what the spellings of a value share, such as "Y" and "yes", in one line."""
        own = self._columns.get(column) or Column(column, "none")
        return " ".join((key_of(own, text) or text).replace("\0", " ").split())

    def distinct(self, column: str, values: Iterable[FilledCell.Value]) -> dict[str, FilledCell.Value]:
        """Returns the first value for each key."""
        first: dict[str, FilledCell.Value] = {}
        for value in values:
            first.setdefault(self.value_key(column, value.text), value)
        return first

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return {column.name: column for column in self.model.columns} if self.model else {}

    def _abstaining(self, cause: str) -> list[FilledCell]:
        state = FilledCell.STATE_ABSTAINED
        return [FilledCell(column=column, state=state, cause=cause) for column in self.table.columns]


class Fillers:
    def __init__(self, runtime: Runtime) -> None:
        self._peers = runtime.peers
        self._model = lru_cache(CACHED_MODELS)(self._download)

    def get(self, name: str, field: str = "name") -> Filler:
        """Returns the version that a model's name stands for, or a table's version in use."""
        table_name = names.split_model(name, field)[0]
        if not names.is_table(table_name):
            raise InvalidArgument(f"{names.last(table_name)} is a concept, and not a table.", field=field)
        table = self._peers.tables.GetTable(GetTableRequest(name=table_name))
        info = self._peers.training.GetModel(GetModelRequest(name=name))
        filled = FilledTable(
            name=table.name, model=info.name, key_column=table.key_column, key_kind=table.key_kind
        )
        try:
            model = self._model(info.name, info.create_time.ToNanoseconds())
        except Exception as failure:
            filled.problem = f"{CANNOT_FILL} {lasting(failure)}"
            filled.columns.extend(each.column for each in info.figures if not each.skip_reason)
            return Filler(filled, None, info.promoted, table.etag)
        filled.columns.extend(column.name for column in model.columns)
        return Filler(filled, model, info.promoted, table.etag)

    def _download(self, name: str, _created: int) -> TableModel:
        return TableModel.from_bytes(model_file(self._peers, name))


def _cell(column: str, cell: Cell, document_ids: Sequence[str], unread: str) -> FilledCell:
    def values(given: Iterable[Value]) -> Iterable[FilledCell.Value]:
        for value in given:
            at = value.place
            passage = at and Occurrence(document_id=document_ids[at.document], index=at.sentence)
            yield FilledCell.Value(text=value.text, passage=passage)

    if cell.abstains or (unread and (cell.is_negative or not cell.values)):
        return FilledCell(
            column=column,
            state=FilledCell.STATE_ABSTAINED,
            alternatives=values((*(() if cell.is_negative else cell.values), *cell.alternatives)),
            cause=PARTLY_READ if unread else "The model cannot tell.",
        )
    return FilledCell(
        column=column,
        state=FilledCell.STATE_SURE if cell.is_sure and not unread else FilledCell.STATE_TO_CHECK,
        values=values(cell.values),
        confidence=round(cell.confidence, 6),
        alternatives=values(cell.alternatives),
        cause=PARTLY_READ if unread else "",
    )
