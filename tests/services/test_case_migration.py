"""An earlier release's documents have cases and can be searched, and its exclusions still hold."""

import sqlalchemy as sa

from snowsift.corpus import catalog, filters
from snowsift.corpus.cases import reading
from snowsift.corpus.orm import Document, Sentence
from snowsift.learning.selection.copy_keys import copy_key
from snowsift.runtime.storage import schema
from snowsift.snowball.orm import Exclusion
from tests.services.test_model_migration import CORPUS, add, database

__all__ = ["database"]


def test_earlier_documents_have_cases_and_are_found(database):
    schema.migrate(database, "0014")
    with database.write() as session:
        add(session, "corpora", id=1, name=CORPUS)
        for id_, (date, ward) in enumerate((("2021-03", "Östra"), ("", "West"), ("2022", "West")), 1):
            own = {"sender_id": f"d{id_}", "case_id": "7", "date": date, "free_metadata": {"ward": ward}}
            add(session, "documents", id=id_, corpus_id=1, **own)
    schema.migrate(database)
    with database.read() as session:
        (case,), _ = reading.page(session, catalog.get_corpus(session, CORPUS), "", 10)
        found = session.scalars(sa.select(Document.sender_id).where(*filters.for_query("öSTRA"))).all()
    assert (case.case_id, case.date, case.document_count, found) == ("7", "2021-03", 3, ["d1"])


def test_exclusions_cover_their_sentences_under_the_new_keys(database):
    old_keys = {
        "Section 4. The fee is due.": 1,
        "Section 9. The fee is due.": 2,
        "2 in 10 cores hold tumor.": 3,
        "7 in 10 cores hold tumor.": 3,
        "She fell in the hall.": 4,
    }
    schema.migrate(database, "0020")
    with database.write() as session:
        add(session, "corpora", id=1, name=CORPUS)
        for id_, (text, key) in enumerate(old_keys.items()):
            add(session, "sentences", corpus_id=1, id=str(id_), text=text, copy_key=key)
        for key in (1, 2, 3):
            add(session, "exclusions", id=f"e{key}", corpus=CORPUS, copy_key=key)
    schema.migrate(database)
    keys = list(database.scalars(sa.select(Sentence.copy_key).order_by(Sentence.id)))
    assert keys == list(map(copy_key, old_keys))
    excluded = {row.id: row.copy_key for row in database.scalars(sa.select(Exclusion))}
    assert excluded == {"e1": keys[0], "e3": keys[2], "e3-1": keys[3]}
