"""From a key press to the next sentence on the screen, in Chromium, on all of CUAD."""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.common import import_paths, print_table, records, timed
from benchmarks.end_to_end import Contract
from snowsift.client import Client
from snowsift.v1.corpus_pb2 import Document

HOME = Path(__file__).parent.parent / ".bench" / "key-press"


def file_name(contract: str) -> str:
    return f"{hashlib.sha256(contract.encode()).hexdigest()[:12]}.txt"


def import_contracts(client: Client, cuad: Path) -> None:
    """Only those that an earlier run has not imported."""
    client.create_corpus("cuad")
    read = {each.document_id for each in client.documents("cuad") if each.state == Document.STATE_READ}
    texts = {file_name(each["doc"]): each["text"] for each in records(cuad / "documents.jsonl.gz")}
    if missing := texts.keys() - read:
        with tempfile.TemporaryDirectory() as folder:
            for name in missing:
                Path(folder, name).write_text(texts[name], encoding="utf-8")
            import_paths(client, "cuad", [Path(folder)])
