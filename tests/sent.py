"""This module runs the reader of a message format as an import does, for the tests of those readers."""

from dataclasses import replace

from snowsift.documents.model import BlockKind


class MessageFile:
    def __init__(self, reader, folder):
        self._reader, self._path = reader, folder / "message"

    def split(self, data):
        """Returns the file's documents, and checks that each one's content gives that document again."""
        found = list(self._reader.split(self._saved(data), ""))
        for each in found:
            if not each.fault:
                [again] = self._reader.split(self._saved(each.content), "")
                assert replace(again, place=each.place) == each
        return found

    def one(self, data):
        [sent] = self.split(data)
        return sent

    def read(self, data):
        return self._reader.read(self._saved(data), "")

    def texts(self, data):
        """Returns the blocks, with a # before a heading, each file as its ending and bytes, and any cause."""
        found = []
        for page in self.read(self.one(data).content).pages:
            found += ("#" * (each.kind == BlockKind.HEADING) + each.text for each in page.blocks)
            found += ((each.name.partition(".")[2], each.content()) for each in page.embedded)
            found += [f"UNREAD {page.unread_cause}"] * bool(page.unread_cause)
        return found

    def _saved(self, data):
        self._path.write_bytes(data.encode() if isinstance(data, str) else data)
        return self._path
