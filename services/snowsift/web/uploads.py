"""This module saves uploaded files to disk, where the client can read them, for the length of a request."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from starlette.datastructures import UploadFile

from snowsift.errors import SnowsiftError
from snowsift.system.scratch import scratch_folder

_FOLDER = re.compile(r"\S*/upload-\w+/")
_NAME_BYTES = 200
_TABLE_OPTIONS = {
    "with --key": "under “Key”",
    "add --replace": "import it with “Drop what the file lacks”",
    "with --match documents or --match cases": "again, and say what the keys name",
    "`snowsift table unmatched`": "“Rows and columns”",
    "`snowsift table columns`": "“Rows and columns”",
}


@contextmanager
def saving() -> Iterator[Callable[[UploadFile], Path]]:
    """Yields a function that saves an upload and returns its path.

    Each file keeps its name, since readers go by its ending and errors quote it.
    """
    with scratch_folder() as folder:

        def save(upload: UploadFile) -> Path:
            name = re.split(r"[/\\\0]", upload.filename or "")[-1].lstrip(".")
            short = name.encode(errors="replace")[-_NAME_BYTES:].decode(errors="ignore")
            path = Path(mkdtemp(prefix="upload-", dir=folder), short or "file")
            with path.open("wb") as file:
                shutil.copyfileobj(upload.file, file)
            return path

        try:
            yield save
        except SnowsiftError as error:
            error.message = without_folders(error.message)
            raise


def without_folders(text: str) -> str:
    """Removes the temporary folders from a message, since the user knows a file only by its name."""
    return _FOLDER.sub("", text)


def for_table_form(message: str) -> str:
    """Rewords a message on a curated table, since the page has a field where a command has an option."""
    for option, field in _TABLE_OPTIONS.items():
        message = message.replace(option, field)
    return message
