"""This module opens a workbook with its cells' text on disk, where openpyxl would hold it in a list."""

from typing import IO, Any

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from snowsift.system.spool import ByteSpool

_STRING_TAG = f"{{{SHEET_MAIN_NS}}}si"


def load(file: IO[bytes]) -> Any:
    """Returns a read-only workbook that has values for its formulas."""
    reader = _Reader(file, read_only=True, data_only=True, keep_links=False)
    reader.read()
    return reader.wb


class _SharedStrings:
    def __init__(self, source: IO[bytes]) -> None:
        self._strings = ByteSpool()
        events = iterparse(source, events=("start", "end"))
        _, root = next(events)
        for event, node in events:
            if event == "end" and node.tag == _STRING_TAG:
                # Excel writes an underscore that could open an escape as _x005F_.
                self._strings.append(Text.from_tree(node).content.replace("x005F_", "").encode())
                root.clear()

    def __getitem__(self, index: int) -> str:
        return self._strings[index].decode()


class _Reader(ExcelReader):  # type: ignore[misc]
    def read_strings(self) -> None:
        if part := self.package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as source:
                self.shared_strings = _SharedStrings(source)
