"""Answers that were stored before they had places."""

import uuid

import pytest
import sqlalchemy as sa

from snowsift.corpus.orm import Sentence
from snowsift.learning.selection.copy_keys import copy_key
from snowsift.runtime.storage import schema
from snowsift.runtime.storage.database import Database
from snowsift.snowball.orm import Answer
from snowsift.text import places
from snowsift.text.identity import sentence_id
from tests.support import HARMLESS, UNRECORDED

FORM = ["Smoker?", "No.", "Consent?", "No.", UNRECORDED, HARMLESS]
_BLANKS = {str: "", int: 0, float: 0, bool: False, bytes: b""}


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def database(request, tmp_path):
    if request.param == "sqlite":
        opened = Database(f"sqlite:///{tmp_path}/snowsift.db")
    else:
        opened = Database(request.getfixturevalue("postgres").create_database(f"t{uuid.uuid4().hex[:12]}"))
    yield opened
    opened.engine.dispose()


def insert(session, name, /, **values):
    """Adds a row to a table as it was then, with a blank in each other column that needs a value."""
    table = sa.Table(name, sa.MetaData(), autoload_with=session.connection(), resolve_fks=False)
    blanks = {
        column.name: [] if isinstance(column.type, sa.JSON) else _BLANKS[column.type.python_type]
        for column in table.columns
        if not column.nullable and not column.primary_key
    }
    session.execute(table.insert().values(blanks | values))


def test_old_answers_take_their_stored_places_and_lose_what_was_on_deleted_documents(database):
    schema.migrate(database, "0003")
    answers = [
        ("No.", "r1", 3, "batch", None),
        (UNRECORDED, "r1", 4, "batch", None),
        (HARMLESS, "r2", 5, "finding", None),
        (UNRECORDED, "r1", 4, "import", "lead"),
        (UNRECORDED, "deleted", 0, "batch", None),
        ("No.", "deleted", 1, "batch", None),
        (HARMLESS, "deleted", 2, "batch", None),
        (HARMLESS, "deleted", 2, "finding", None),
    ]
    with database.write() as session:
        insert(session, "corpora", id=1, name="corpora/c")
        insert(session, "concepts", id=1, name="corpora/c/concepts/n", corpus="corpora/c")
        for text in set(FORM):
            insert(session, "sentences", corpus_id=1, id=sentence_id(text), text=text)
        for id_, name in ((1, "ann"), (2, "bob")):
            insert(session, "documents", id=id_, corpus_id=1, sender_id=name, free_metadata={})
            insert(session, "revisions", id=id_, key=f"r{id_}", document_id=id_, current=True)
            for index, text in enumerate(FORM):
                place = {"revision_id": id_, "index": index, "sentence_id": sentence_id(text)}
                insert(session, "occurrences", corpus_id=1, **place)
        for number, (text, key, index, origin, importer) in enumerate(answers, 1):
            given = {"subject_kind": "sentence", "subject": sentence_id(text), "verdict": "yes", "note": "x"}
            place = {"revision_key": key, "index": index, "origin": origin, "importer": importer}
            insert(session, "answers", concept_id=1, number=number, **given, **place)
    schema.migrate(database)
    with database.read() as session:
        columns = Answer.number, Answer.place_only, Answer.document_id, Answer.anchor, Answer.note
        rows = session.execute(sa.select(*columns).order_by(Answer.number)).all()
    assert rows == [
        (1, True, "ann", places.anchors("reply", [(sentence_id("Consent?"), "")])[0], "x"),
        (2, False, "ann", "n0", "x"),
        (3, True, "bob", "n0", "x"),
        (4, False, None, None, "x"),
        (5, False, None, None, ""),
    ]


def test_stored_sentences_get_the_keys_of_their_near_copies(database):
    schema.migrate(database, "0017")
    with database.write() as session:
        for corpus in (1, 2):
            insert(session, "corpora", id=corpus, name=f"corpora/c{corpus}")
            for text in FORM[-2:]:
                insert(session, "sentences", corpus_id=corpus, id=sentence_id(text), text=text)
    schema.migrate(database)
    keys = {each.text: each.copy_key for each in database.scalars(sa.select(Sentence))}
    assert keys == {text: copy_key(f"7. {text}") for text in FORM[-2:]}
