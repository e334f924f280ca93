"""This module reads an archive or a table that is attached to a document, and so is part of that document."""

import re
from functools import partial
from itertools import islice
from pathlib import Path

from snowsift.documents import formats, zip_files
from snowsift.documents.model import EmbeddedFile, ParsedDocument, ParsedPage
from snowsift.documents.readers.flow import Budget, Flow
from snowsift.documents.tabular import sheets
from snowsift.documents.tabular.lines import RowFault, Sheet
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_MARKUP_BYTES

_LITTER = re.compile(r"(?:^|/)(?:\.|__MACOSX/|thumbs\.db$|desktop\.ini$)", re.IGNORECASE)


def read(path: Path, name: str, encoding: str) -> ParsedDocument:
    with path.open("rb") as file:
        is_zip = formats.by_content(file.read(formats.HEAD_BYTES)) is formats.ZIP
        members = zip_files.opened(file, "archive").infolist() if is_zip else []
    if is_zip and formats.of_zip([member.filename for member in members]) is formats.ZIP:
        unpack = zip_files.reader(path, "archive")
        named = ((zip_files.member_name(member), member) for member in members if not member.is_dir())
        files = [
            EmbeddedFile(own, partial(unpack, member)) for own, member in named if not _LITTER.search(own)
        ]
        return ParsedDocument([ParsedPage(embedded=files)])
    if formats.by_name(name) is formats.JSON:
        raise UnreadableFile("The file is JSON data. Import it by itself.", reason="FILE_UNSUPPORTED")
    flow = Flow(Budget())
    with sheets.candidate_parses(path, name, MAX_MARKUP_BYTES, encoding) as parses:
        for sheet in max(parses, key=_width) if len(parses) > 1 else parses[0]:
            _write(flow, sheet)
    return flow.document()


def _width(parse: list[Sheet]) -> int:
    """Returns how many cells the first lines have, which is most under the right separator."""
    rows = (cells for sheet in parse for _, cells in islice(sheet.lines(), 20))
    return sum(len(cells) for cells in rows if not isinstance(cells, RowFault))


def _write(flow: Flow, sheet: Sheet) -> None:
    width = 0
    for _, cells in sheet.lines():
        if isinstance(cells, RowFault):
            flow.insert("A row of an attached table is damaged.")
        elif any(cells):
            width = max(width, min(len(cells), 100))
            flow.start_row()
            for cell in (*cells, *[""] * (width - len(cells))):
                flow.write(cell)
                flow.end_cell()
            flow.end_row()
    flow.end_table()
