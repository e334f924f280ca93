import json
import re

import pytest

from snowsift.cli.main import app
from snowsift.embedded import Embedded
from snowsift.runtime.settings import Settings
from tests.support import DEFINITION, HARMLESS, UNRECORDED, Command, write_files

FORMULA = "=1+1; no documentation of the \u201cdose\u201d, at all."
HELD = "There is no documentation of the pulse in the chart."
TEXTS = {"a.txt": f"{UNRECORDED}\n\n{FORMULA}\n\n{HARMLESS}", "held/b.txt": f"{HELD} It rained all day."}


@pytest.fixture
def snowsift(tmp_path):
    return Command(tmp_path / "home")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    embedded = Embedded(Settings(home=tmp_path_factory.mktemp("home")))
    yield embedded.locate()
    embedded.close()


@pytest.fixture
def run(server, tmp_path, monkeypatch, capsys):
    """The command in this process, on a corpus and a concept of its own, with a model."""
    monkeypatch.setenv("SNOWSIFT_TOKEN", server.token)
    monkeypatch.chdir(tmp_path)
    corpus = re.sub(r"\W", "", tmp_path.name)

    def command(line, *more, keys=(), status=0):
        typed = iter(keys)
        monkeypatch.setattr("builtins.input", lambda: next(typed, "q"))
        capsys.readouterr()
        words = [*line.format(c=corpus, n=f"{corpus}/n").split(), *more, "--server", server.address]
        assert (app(words, standalone_mode=False) or 0) == status
        return capsys.readouterr()

    write_files(tmp_path / "in", TEXTS)
    command("ingest {c} in/held --prefix held/ --hold-out")
    command("ingest {c} in")
    command("concept create n --corpus {c} --seed documentation --definition", DEFINITION)
    answers = [(UNRECORDED, "Yes"), (FORMULA, 1), (HARMLESS, False)]
    write_files(tmp_path, {"a.jsonl": "\n".join(json.dumps({"text": t, "label": v}) for t, v in answers)})
    assert "3 added" in command("answer import {n} a.jsonl").err
    command("train {n}")
    return command
