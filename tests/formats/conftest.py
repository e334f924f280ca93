import os

import pytest

from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.unpacking import Unpacker
from snowsift.errors import InvalidArgument
from snowsift.ocr.reader import Reader


class Unpacked:
    """A file's documents as an import reads them: `texts` by id, and `faults` by place."""

    def __init__(self, path, options):
        self.told, self.texts, self.faults, self.details = [], {}, {}, {}
        self.sources = Unpacker(options, self.told.append).sources(path, path.name)
        for source in self.sources:
            try:
                with source.file() as file:
                    pages = Reader().read(file, file.name, encoding=source.encoding)
                    found = [each for page, _ in pages for each in page.paragraphs]
            except InvalidArgument as error:
                self.faults[source.place.strip()] = error
            else:
                lines = ("\n".join(line.text for line in each.lines) for each in found)
                self.texts[source.document_id] = "\n\n".join(lines)
                self.details[source.document_id] = source.details

    @property
    def reasons(self):
        return {place: error.reason for place, error in self.faults.items()}

    @property
    def refusal(self):
        """Of the whole file."""
        assert (self.texts, list(self.faults)) == ({}, [""])
        return self.faults[""]


@pytest.fixture
def unpack(tmp_path):
    def unpack(name, data, size=0, **options):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        if size:
            os.truncate(tmp_path / name, size)
        return Unpacked(tmp_path / name, TableOptions(**options))

    return unpack
