"""A page and the counts of the table of cases, over gRPC, at 100,000 cases and 10 concepts.

The concepts, their models and the passages are real. The rows are written straight into the database, as
copies of a few scored cases, since importing that many would take hours and is not what is measured.
"""

import os
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import sqlalchemy as sa

from benchmarks.common import import_paths, print_table, timed
from benchmarks.served import served
from deploy.servers import Postgres
from snowsift.client import Client
from snowsift.demo.letters import is_lack_of_documentation, load_letters
from snowsift.inference.cases.orm import FOUND, CaseResult, CaseRow
from snowsift.presentation import case_table
from snowsift.runtime.storage.database import Database, batched
from snowsift.text.identity import sentence_id
from snowsift.v1 import inference_pb2 as pb

CASES, CONCEPTS, REPEATS, PAGE = 100_000, 10, 3, 50
SHARES = [0.01, 0.01, 0.02, 0.03, 0.05, 0.05, 0.08, 0.1, 0.2, 0.3]
"""This share of the cases has each concept."""
CORPUS = "claims"


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        _measure("SQLite", Path(home), f"sqlite:///{home}/snowsift.db")
    with _postgres() as url, tempfile.TemporaryDirectory() as home:
        _measure("PostgreSQL", Path(home), url)


@contextmanager
def _postgres() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder)) as server:
        url = server.create_database("snowsift")
        with patch.dict(os.environ, SNOWSIFT_DATABASE_URL=url):
            yield url


def _measure(title: str, home: Path, url: str) -> None:
    with served(home) as server, server.client() as client:
        answered = _train(client)
        _multiply(Database(url))
        print_table(
            [title, "Rows", "A page, ms", "The next page", "The counts"],
            (_row(client, name, *asked) for name, asked in _questions().items()),
        )
        client.answer(f"{CORPUS}/concept-0", answered, "no")
        _, seconds = timed(client.case_rows_page, CORPUS, size=PAGE, wait=True)
        print(f"The first page after an answer took {1000 * seconds:.0f} ms.\n")


def _questions() -> dict[str, tuple[pb.CaseRowCriteria, pb.CaseRowOrder]]:
    has, order = partial(case_table.cell_condition, CORPUS), partial(case_table.order, CORPUS)
    both = [has("concept-9", case_table.EITHER), has("concept-8", "nothing found")]
    return {
        "All cases": (pb.CaseRowCriteria(), order("case", False)),
        "By date": (pb.CaseRowCriteria(), order("date", True)),
        "By a concept's probability": (pb.CaseRowCriteria(), order("concept-9", True)),
        "By a field": (pb.CaseRowCriteria(), order("field:site", False)),
        "With one concept, without another": (pb.CaseRowCriteria(cells=both), order("case", False)),
        "Text": (pb.CaseRowCriteria(text="7"), order("case", False)),
        "Two concepts, dates and a field, by probability": (
            pb.CaseRowCriteria(cells=both, first_date="2012", last_date="2020", fields={"site": "site 3"}),
            order("concept-7", True),
        ),
    }


def _row(client: Client, name: str, criteria: pb.CaseRowCriteria, order: pb.CaseRowOrder) -> list[object]:
    page = partial(client.case_rows_page, CORPUS, criteria, order=order, size=PAGE, wait=True)
    first = page()
    calls = (
        page,
        partial(page, token=first.next_page_token),
        partial(client.summarize_cases, CORPUS, criteria),
    )
    return [name, first.total_size, *map(_milliseconds, calls)]


def _milliseconds(call: Callable[[], object]) -> int:
    return round(1000 * statistics.median(timed(call)[1] for _ in range(REPEATS)))


def _train(client: Client) -> str:
    """Gives every concept one model, scores the demo's letters, and returns a confirmed sentence's id."""
    letters = load_letters()
    with tempfile.TemporaryDirectory() as folder:
        for number, letter in enumerate(letters):
            Path(folder, f"{number}.txt").write_text("\n\n".join(letter.sentences), encoding="utf-8")
        import_paths(client, CORPUS, [Path(folder)])
    sentences = [text for letter in letters[:3] for text in letter.sentences if text.endswith(".")]
    concepts = [
        client.create_concept(CORPUS, f"concept-{at}", "Care was not recorded.", ["no documentation"]).name
        for at in range(CONCEPTS)
    ]
    for text in sentences:
        client.answer(concepts[0], sentence_id(text), is_lack_of_documentation(text))
    file = client.export_model(concepts[0], client.train(concepts[0]).version)
    for concept in concepts[1:]:
        client.import_model(concept, file)
    client.summarize_cases(CORPUS)
    return sentence_id(next(filter(is_lack_of_documentation, sentences)))


def _multiply(database: Database) -> None:
    chance = random.Random(0)
    with database.write() as session:
        connection = session.connection()
        real = connection.execute(sa.select(CaseRow)).mappings().all()
        results = connection.execute(sa.select(CaseResult)).mappings().all()
        columns = sorted({result["column_id"] for result in results})
        found, empty = (
            next(dict(r) for r in results if (r["shown"] in FOUND) == is_found) for is_found in (1, 0)
        )
        first = max(row["id"] for row in real) + 1
        for ids in batched(range(first, first + CASES - len(real)), 5000):
            connection.execute(sa.insert(CaseRow), [dict(real[0]) | _case(id_, chance) for id_ in ids])
            cells = [
                (found if chance.random() < share else empty)
                | {"column_id": column, "row_id": id_, "probability": round(chance.random(), 4)}
                for id_ in ids
                for column, share in zip(columns, SHARES, strict=True)
            ]
            connection.execute(sa.insert(CaseResult), cells)
    if not database.file:
        # PostgreSQL would do this by itself within a minute.
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")


def _case(id_: int, chance: random.Random) -> dict[str, object]:
    case_id = f"{chance.getrandbits(48):012x}"
    fields = {"site": f"site {chance.randrange(8)}", "age": str(chance.randrange(100))}
    return {
        "id": id_,
        "case_id": case_id,
        "document_id": "",
        "date": f"{chance.randrange(2005, 2025)}-{chance.randrange(1, 13):02}-{chance.randrange(1, 29):02}",
        "fields": fields,
        "contents": case_id,
        "search_text": "\n".join([case_id, *fields.values()]),
    }
