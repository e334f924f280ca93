"""The documents of an earlier release have cases, and can be searched."""

import sqlalchemy as sa

from snowsift.corpus import catalog, filters
from snowsift.corpus.cases import reading
from snowsift.corpus.orm import Document
from snowsift.runtime.storage import schema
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
