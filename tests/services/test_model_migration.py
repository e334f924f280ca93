"""What the release stored of models keeps its meaning."""

import uuid

import pytest
import sqlalchemy as sa

from snowsift.runtime.rpc import requests
from snowsift.runtime.storage import schema
from snowsift.runtime.storage.database import Database
from snowsift.training import versions
from snowsift.training.orm import Audit, CorpusChange, Evaluation, ModelVersion
from snowsift.v1 import assessment_pb2

CORPUS, CONCEPT = "corpora/c", "corpora/c/concepts/n"
BLANKS = {str: "", int: 0, float: 0.0, bool: False, bytes: b""}


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def database(request, tmp_path):
    url = f"sqlite:///{tmp_path}/records.db"
    if request.param == "postgres":
        url = request.getfixturevalue("postgres").create_database(f"t{uuid.uuid4().hex[:12]}")
    opened = Database(url)
    yield opened
    opened.engine.dispose()


def add(session, name, /, **values):
    """Adds a row, with a blank in each required column that is not given."""
    table = sa.Table(name, sa.MetaData(), autoload_with=session.connection())
    blanks = {each.name: BLANKS.get(each.type.python_type, {}) for each in table.c if not each.nullable}
    session.execute(sa.insert(table).values(blanks | values))


def test_earlier_models_and_figures_get_the_definition_and_the_corpus_of_their_time(database):
    schema.migrate(database, "0003")
    with database.write() as session:
        add(session, "corpora", id=1, name=CORPUS)
        add(session, "concepts", id=1, name=CONCEPT, corpus=CORPUS)
        for version, text, time in ((1, "First.", 10), (2, "Second.", 40)):
            add(session, "definitions", concept_id=1, version=version, text=text, time=time)
        for position, (kind, time) in enumerate((("ADDED", 5), ("ADDED", 31), ("PROMOTED", 60)), 1):
            add(session, "changes", corpus_id=1, position=position, kind=f"KIND_{kind}", time=time)
        models = ((20, None, False), (45, 1, False), (50, None, False), (55, None, True))
        for version, (time, moved_from, imported) in enumerate(models, 1):
            own = {"create_time": time, "moved_from": moved_from, "imported": imported}
            add(session, "models", id=10 + version, corpus=CORPUS, concept=CONCEPT, version=version, **own)
        for number, model_id in enumerate((11, 13), 1):
            add(session, "promotions", id=number, concept=CONCEPT, model_id=model_id)
        for kind, start in (("audit", 30), ("audit", 70), ("evaluate", 80)):
            own = {"target": f"{CONCEPT}/models/1", "create_time": start, "end_time": start + 3}
            add(session, "jobs", id=str(start), corpus=CORPUS, kind=kind, **own)
        for number, time in enumerate((32, 72, 90), 1):
            add(session, "audits", id=number, model_id=11, number=number, create_time=time)
        result = assessment_pb2.Evaluation(create_time=requests.timestamp(82))
        add(session, "evaluations", id=1, model_id=11, result=result.SerializeToString())
    schema.migrate(database)
    with database.read() as session:
        definitions = session.scalars(sa.select(ModelVersion.definition).order_by(ModelVersion.version)).all()
        assert definitions == ["First.", "First.", "Second.", ""]
        promoted = [versions.get(session, f"{CONCEPT}/models/{each}") for each in ("promoted", "previous")]
        assert [each.version for each in promoted] == [3, 1]
        assert session.get_one(CorpusChange, CORPUS).position == 2
        # A document came while the first audit was drawn, and nothing says when the last one began.
        bases = [
            (row.position, row.definition_version)
            for table in (Audit, Evaluation)
            for row in session.scalars(sa.select(table).order_by(table.id))
        ]
        assert bases == [(1, 1), (2, 2), (0, 0), (2, 2)]
