import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest

from snowsift import dependencies
from snowsift.client import Client
from snowsift.embedded import Embedded
from snowsift.runtime.settings import Settings
from tests import pages
from tests.segmentation.samples import labelled
from tests.support import HARMLESS, UNRECORDED, idle, new_concept, put, review_all


@pytest.fixture(scope="session")
def serve():
    """Serves a home from this process, and gives its client. Every such server shares one encoder."""
    encoder = cache(lambda make=dependencies.encoder: make(Settings()))

    @contextmanager
    def serving(home, **settings):
        embedded = Embedded(Settings(home=home, **settings))
        try:
            with patch.object(dependencies, "encoder", return_value=encoder()):
                endpoint = embedded.locate()
            with Client(endpoint.address, token=endpoint.token) as client:
                yield client
        finally:
            embedded.close()

    return serving


@pytest.fixture(scope="session")
def sound_home(tmp_path_factory, serve):
    """A store with a file of every kind. It was made in an open folder, under the most open umask."""
    folder = tmp_path_factory.mktemp("sound")
    umask = os.umask(0)
    try:
        (folder / "home").mkdir()
        with serve(folder / "home") as client:
            client.import_file("claims", pages.write_image(folder / "scan.png", UNRECORDED))
            put(client, "claims", "farm.txt", HARMLESS)
            put(client, "claims", "visits.txt", "\n\n".join(f"Visit {n} was routine." for n in range(12)))
            concept = new_concept(client, "claims")
            review_all(client, concept, lambda text: "documentation" in text)
            client.train(concept)
            client.train_filter("claims", labelled())
            client.import_gwas_model("traits", (Path(__file__).parents[1] / "gwas/format-1.zip").read_bytes())
            idle(client, "claims")
        with closing(sqlite3.connect(folder / "home/snowsift.db")) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        os.umask(umask)
    return folder / "home"


@pytest.fixture
def home(sound_home, tmp_path):
    """A copy of the sound store, to harm."""
    return shutil.copytree(sound_home, tmp_path / "home", ignore=shutil.ignore_patterns("*-shm", "*-wal"))
