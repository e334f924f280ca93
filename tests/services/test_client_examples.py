"""The examples in the client's docstrings run against an embedded store."""

import doctest
import pkgutil
import shutil
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest

import snowsift.client
from snowsift.client import Client
from snowsift.embedded import Embedded
from snowsift.runtime.settings import Settings
from tests.support import HARMLESS, new_concept, put, write_files

RELEASE = Path(__file__).parents[1] / "releases" / "1"
LETTER = f"There is no documentation of the pulse in the chart.\n\n{HARMLESS}"
NOTE = (
    "The nurse failed to document the dose in the chart.\n\n"
    "There is no documentation of the visit in May.\n\n"
    "The weather was fine on the day of the hearing.\n\nHer brother drives a bus in the city."
)
MODULES = [
    snowsift.client,
    *(
        import_module(module.name)
        for module in pkgutil.walk_packages(snowsift.client.__path__, "snowsift.client.")
    ),
]
EXAMPLES = [test for module in MODULES for test in doctest.DocTestFinder().find(module) if test.examples]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Serves the store that the package's docstring describes."""
    home = tmp_path_factory.mktemp("home")
    with closing(Embedded(Settings(home=home))) as embedded, Client(embedded.locate) as client:
        corpus = client.create_corpus("claims")
        put(client, corpus, "letter.txt", LETTER, case_id="smith")
        put(client, corpus, "note.txt", NOTE, case_id="jones")
        concept = new_concept(client, corpus)
        for document in ("letter.txt", "note.txt"):
            for sentence in client.read_document(corpus, document).sentences:
                client.answer(concept, sentence, "document" in sentence.text)
        client.promote(concept, client.train(concept).version)
        client.score_corpus(concept)
        client.import_gwas_model("catalog", (RELEASE / "gwas-paper.zip").read_bytes())
        yield home, embedded


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name.rpartition(".")[2])
def test_an_example_prints_what_it_says(example, store, tmp_path, monkeypatch):
    home, embedded = store
    monkeypatch.setenv("SNOWSIFT_HOME", str(home))
    monkeypatch.chdir(write_files(tmp_path, {"letter.txt": LETTER}))
    shutil.copy(RELEASE / "articles" / "99000043.nxml", "article.nxml")
    with Client(embedded.locate) as client:
        example.globs = {"client": client}
        assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed
