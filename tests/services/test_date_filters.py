import pytest
import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus import filters
from snowsift.corpus.orm import Corpus, Document
from snowsift.v1.corpus_pb2 import DocumentCriteria

DATES = ["", "2023-12-31", "2024", "2024-06", "2024-06-15", "2024-07", "2025"]


@pytest.mark.parametrize(
    ("first", "last", "meeting"),
    [
        ("2024-06-20", "2024-06-30", "2024 2024-06"),
        ("2024-07-01", "", "2024 2024-07 2025"),
        ("", "2024-01-01", "2023-12-31 2024"),
        ("2024-06-15", "2024-06-15", "2024 2024-06 2024-06-15"),
        (" 2024-06-20", "2024 ", "2024 2024-06 2024-07"),
    ],
)
def test_a_year_or_a_month_meets_a_period_with_any_of_its_days(first, last, meeting):
    with Session(sa.create_engine("sqlite://")) as session:
        session.execute(sa.text("CREATE TABLE documents (date TEXT)"))
        session.execute(sa.text("INSERT INTO documents VALUES (:date)"), [{"date": date} for date in DATES])
        criteria = DocumentCriteria(first_date=first, last_date=last)
        conditions = filters.for_criteria(session, Corpus(id=1), criteria, "criteria")
        assert session.scalars(sa.select(Document.date).where(*conditions)).all() == meeting.split()
