"""A curated table is imported, corrected and learned, and follows its documents and cases."""

import uuid
from contextlib import closing

import pytest

from snowsift import app, names
from snowsift.cli.tables import training as commands
from snowsift.client import (
    Aborted,
    AlreadyExists,
    Cancelled,
    Client,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
)
from snowsift.internal.v1.table_pb2 import ListCuratedRowsRequest, ListWrittenRowsRequest
from snowsift.runtime.rpc.peers import Peers
from snowsift.v1.corpus_pb2 import ImportDocumentResponse
from snowsift.v1.table_pb2 import RowProblem, Table, TableColumn
from snowsift.v1.training_pb2 import Model
from tests.support import HARMLESS, new_concept, only_on_sqlite, put, start_put

SITES = {"LUNG": "The bronchus holds a mass.", "SKIN": "The dermis holds a mole."}
SLIP = "r3"


@pytest.fixture
def save(tmp_path):
    def saved(*lines):
        (tmp_path / "table.csv").write_text("\n".join(lines))
        return tmp_path / "table.csv"

    return saved


@pytest.fixture
def peers(endpoint):
    with closing(Peers(dict.fromkeys(app.SERVICES, endpoint.address), endpoint.token)) as opened:
        yield opened


@pytest.fixture
def said(peers):
    def by_subject(table, **options):
        pieces = peers.curated_rows.ListCuratedRows(ListCuratedRowsRequest(name=table, **options))
        rows = [row for piece in pieces for row in piece.rows]
        return {row.subject: {name: list(cell.values) for name, cell in row.cells.items()} for row in rows}

    return by_subject


@pytest.fixture
def table(corpus):
    return f"{corpus}/tables/registry"


def put_all(client, corpus, texts, cases=None):
    started = [
        start_put(client, corpus, id_, texts[id_], case_id=(cases or {}).get(id_, "")) for id_ in texts
    ]
    for operation in started:
        client.wait(operation, ImportDocumentResponse)


def problems(client, table):
    return {each.key: RowProblem.Cause.Name(each.cause)[6:] for each in client.row_problems(table)}


def test_rows_follow_their_documents(client, corpus, table, save, said, peers):
    put_all(client, corpus, dict.fromkeys(["a/1.txt", "a/2.txt", "b/2.txt", "a/3.txt", "a/4.txt"], HARMLESS))
    rows = ["file,site,grade", "1,lung,G1", "2,skin,G2", "3,lung,G1", "3,skin,", "5,skin,G3", ",lung,G1"]
    result = client.import_table(table, save(*rows))
    assert (result.table.key_kind, result.unmatched_document_count) == (Table.KEY_KIND_FILE_STEM, 3)
    assert problems(client, table) == {"2": "AMBIGUOUS", "3": "DUPLICATE", "5": "NO_MATCH", "": "NO_KEY"}
    assert [each.document_id for each in client.unmatched_documents(table)] == [
        "a/2.txt",
        "a/4.txt",
        "b/2.txt",
    ]
    assert said(table) == {"a/1.txt": {"site": ["lung"], "grade": ["G1"]}, "a/3.txt": {"grade": ["G1"]}}

    client.correct(table, "site", "skin", document_id="a/1.txt")
    version = next(peers.curated_rows.ListCuratedRows(ListCuratedRowsRequest(name=table))).version
    put(client, corpus, "5.txt", HARMLESS)
    client.delete_document(corpus, "b/2.txt")
    client.delete_document(corpus, "a/1.txt")
    changed = said(table, after_version=version)
    assert {id_: cells.get("grade") for id_, cells in changed.items() if cells} == {
        "5.txt": ["G3"],
        "a/2.txt": ["G2"],
    }
    assert changed["a/1.txt"] == {}
    assert not list(client.corrections(table))
    pieces = peers.curated_rows.ListWrittenRows(ListWrittenRowsRequest(name=table))
    assert [row.cells["file"] for piece in pieces for row in piece.rows] == ["2", "3", "3", "5", ""]
    client.delete_corpus(corpus, force=True)


@only_on_sqlite
def test_a_changed_file_updates_the_rows_and_loses_nothing(client, corpus, table, save, said):
    put_all(client, corpus, dict.fromkeys(["01.txt", "02.txt", "03.txt"], HARMLESS))
    first = client.import_table(table, file := save("file,site,grade", "01,lung,G1", "02,skin,G2"))
    again = client.import_table(table, file)
    assert (again.unchanged_count, again.table.etag) == (2, first.table.etag)
    client.correct(table, "site", "nose", document_id="01.txt")
    client.update_column(table, "site", separator="+", etag=first.table.etag)
    with pytest.raises(Aborted):
        client.update_column(table, "site", kind="name", etag=first.table.etag)

    result = client.import_table(table, file := save("File,SITE", "1,liver", "3,skin+lung"))
    assert (result.added_count, result.changed_count, result.kept_count) == (1, 1, 1)
    assert "grade, which were kept" in result.notes[0]
    assert "outweigh 1 changed cell" in result.notes[1]
    assert said(table) == {
        "01.txt": {"site": ["nose"], "grade": ["G1"]},
        "02.txt": {"site": ["skin"], "grade": ["G2"]},
        "03.txt": {"site": ["skin", "lung"]},
    }
    assert client.import_table(table, file, replace=True).dropped_count == 1
    assert said(table) == {"01.txt": {"site": ["nose"]}, "03.txt": {"site": ["skin", "lung"]}}
    with pytest.raises(FailedPrecondition, match="--replace"):
        client.import_table(table, save("other,site", "x9,lung"))
    with pytest.raises(FailedPrecondition, match="2 can be learned from"):
        client.train(table)


@only_on_sqlite
def test_keys_that_cannot_be_right_are_refused(client, corpus, table, save):
    put_all(client, corpus, dict.fromkeys(["1.txt", "2.txt"], HARMLESS), {"1.txt": "2", "2.txt": "1"})
    for lines, cause in [
        (["row,file", "a,1.txt"], "some in 'file' do"),
        (["1.txt,lung", "2.txt,skin"], "begins with a row"),
        (["id,site", "1,lung", "2,skin"], "--match documents or --match cases"),
        (["id,site", "1.23457E+17,lung"], "line 2 has a key that a spreadsheet has rounded"),
    ]:
        with pytest.raises(InvalidArgument, match=cause):
            client.import_table(table, save(*lines))
    assert not list(client.tables(corpus))
    assert (
        client.import_table(table, save("id,site", "1,lung"), match="cases").table.key_kind
        == Table.KEY_KIND_CASE
    )


@only_on_sqlite
def test_rows_and_corrections_follow_their_cases(client, corpus, table, save, said):
    client.import_table(table, save("patient,site", "P1,lung", "P2,"))
    put_all(client, corpus, dict.fromkeys(["a.txt", "b.txt"], HARMLESS), {"a.txt": "P1", "b.txt": "P2"})
    first = client.correct(table, "site", "nose", case_id="P1")
    with pytest.raises(Aborted):
        client.correct(table, "site", "ear", case_id="P1")
    client.merge_cases(corpus, "P1", "P2")
    assert said(table) == {"P2": {"site": ["nose"]}}
    second = client.correct(table, "site", [], case_id="P1", replaces=first.name)
    with pytest.raises(Aborted):
        client.undo_correction(first.name)
    assert client.undo_correction(second.name).undone
    assert [each.stands for each in client.corrections(table)] == [False, True]
    client.undo_case_merge(corpus, "P1")
    assert said(table) == {"P1": {"site": ["nose"]}, "P2": {"site": []}}
    client.delete_case(corpus, "P1", force=True)
    assert (client.table(table).row_count, client.table(table).correction_count) == (1, 0)
    put(client, corpus, "c.txt", HARMLESS, case_id="P2")
    for id_, left in (("b.txt", 1), ("c.txt", 0)):
        client.delete_document(corpus, id_)
        assert client.table(table).row_count == left


def test_a_document_without_a_case_is_corrected_and_takes_that_into_its_case(
    client, corpus, table, save, said
):
    put_all(client, corpus, dict.fromkeys(["a.txt", "b.txt"], HARMLESS), {"a.txt": "412"})
    client.import_table(table, save("patient,site", "412,lung", "0412,skin"))
    client.update_column(table, "site", kind="category", separator=";")
    given = client.correct(table, "site", ["SKIN", "nose"], document_id="b.txt")
    assert (given.document_id, given.values, given.new_values) == ("b.txt", ["skin", "nose"], ["nose"])
    with pytest.raises(InvalidArgument, match="name the case"):
        client.correct(table, "site", "nose", document_id="a.txt")
    client.update_document(corpus, "b.txt", case="7")
    assert said(table) == {"412": {"site": ["lung"]}, "7": {"site": ["skin", "nose"]}}
    client.delete_document(corpus, "b.txt")
    client.delete_case(corpus, "412", force=True)
    assert (said(table), problems(client, table)) == ({}, {"0412": "NO_MATCH"})


@only_on_sqlite
def test_rows_that_repeat_differ_only_in_their_meaning(client, corpus, table, save, said):
    put(client, corpus, "a.txt", HARMLESS)
    client.import_table(
        table, save("file,smoker,seen,site", "a,Y,2024-03-25,N/A", "a,yes,25 March 2024,lung")
    )
    client.update_column(table, "smoker", kind="yes_no")
    client.update_column(table, "seen", kind="date")
    assert said(table) == {"a.txt": {"smoker": ["yes"], "seen": ["25 March 2024"], "site": ["lung"]}}


@only_on_sqlite
def test_the_last_rows_that_nobody_reached_say_nothing(client, corpus, table, save, said):
    # By their ids, the blank rows would lie between the others.
    filled = [f"{2 * at:02},{'lung' if at % 2 else 'skin'},{'x' * (at < 6)}" for at in range(12)]
    blank = [f"{2 * at + 1:02},," for at in range(5)]
    put_all(client, corpus, {f"{line[:2]}.txt": HARMLESS for line in (*filled, *blank)})
    result = client.import_table(table, save("file,site,smoker", *filled, *blank))
    assert "one block of rows" in result.table.columns[0].reason
    assert result.notes == ["Rows that are blank throughout, and count as not abstracted: 5."]
    assert (said(table)["01.txt"], said(table)["22.txt"]) == ({}, {"site": ["lung"], "smoker": []})


@only_on_sqlite
def test_tables_and_concepts_share_their_names(client, corpus, table, save):
    file, short = save("file,site", "1,lung"), names.last(corpus)
    new_concept(client, corpus, name="taken")
    with pytest.raises(AlreadyExists, match="A concept named taken"):
        client.import_table(f"{short}/Taken", file)
    client.import_table(table, file)
    with pytest.raises(AlreadyExists, match="A table named registry"):
        new_concept(client, corpus, name="registry")
    client.rename_table(table, "tumours")
    with pytest.raises(InvalidArgument, match="The table tumours is no concept"):
        client.next_batch(f"{short}/tumours")
    client.rename_corpus(short, f"{short}-2")
    assert client.table(f"{short}-2/tumours").name == f"{corpus}-2/tables/tumours"
    assert client.import_table(f"{short}-2/registry", file).added_count == 1
    client.delete_table(f"{short}-2/tumours", force=True)
    assert [names.last(each.name) for each in client.tables(f"{short}-2")] == ["registry"]


@pytest.fixture(scope="module")
def trained(endpoint, tmp_path_factory):
    """Trains on reports whose site is never written as the table writes it.

    One row has a slip, one is held out, and one document has only a correction.
    """
    sites = {f"r{number}": list(SITES)[number % 2] for number in range(30)}
    lines = [f"{key},{'LUNG' if key == SLIP else site},{at}" for at, (key, site) in enumerate(sites.items())]
    file = tmp_path_factory.mktemp("table") / "table.csv"
    file.write_text("\n".join(["report,site,row", *lines]))
    with Client(endpoint.address, token=endpoint.token) as client:
        corpus = client.create_corpus(f"c{uuid.uuid4().hex[:12]}")
        put_all(client, corpus, {f"{key}.txt": f"{HARMLESS}\n\n{SITES[site]}" for key, site in sites.items()})
        client.hold_out(corpus, ["r0.txt"])
        put(client, corpus, "rowless.txt", SITES["LUNG"])
        client.import_table(f"{corpus}/tables/registry", file)
        client.correct(f"{corpus}/tables/registry", "site", "LUNG", document_id="rowless.txt")
        commands.train.__wrapped__(client, f"{names.last(corpus)}/registry", file)
    return f"{names.last(corpus)}/registry"


@only_on_sqlite
def test_a_version_has_figures_and_finds_the_slip(client, trained, capsys):
    model = client.model(trained)
    site, row = model.figures
    assert (model.row_count, site.kind, row.skip_reason) == (
        30,
        TableColumn.KIND_CATEGORY,
        "It numbers the rows.",
    )
    assert site.accuracy > 0.9
    (slip,) = client.contradictions(trained)
    assert (slip.key, slip.curated_values, slip.model_values) == (SLIP, ["LUNG"], ["SKIN"])
    commands.contradictions.__wrapped__(client, trained)
    assert SITES["SKIN"] in capsys.readouterr().out
    confirmation = client.correct(trained, "site", slip.curated_values, document_id=slip.document_id)
    assert not list(client.contradictions(trained))
    client.undo_correction(confirmation.name)
    assert list(client.contradictions(trained)) == [slip]


@only_on_sqlite
def test_a_cancelled_training_leaves_nothing(client, trained, settings):
    operation = client.start_training(trained)
    client.cancel(operation)
    with pytest.raises(Cancelled):
        client.wait(operation, Model)
    assert len(list(client.models(trained))) == 1
    folder = names.storage_key(names.corpus_of(operation.name))
    assert not list((settings.home / "blobs" / "corpora" / folder).glob("work/*"))


@only_on_sqlite
def test_what_is_for_concepts_says_what_to_use(client, trained):
    for call in (client.report, client.create_audit, lambda name: client.move_threshold(name, threshold=0.5)):
        with pytest.raises(InvalidArgument, match="snowsift table fill"):
            call(trained)


@only_on_sqlite
def test_a_model_brings_its_table_to_another_corpus(client, corpus, table, trained):
    data = client.export_model(trained)
    imported = client.import_model(table, data)
    assert (imported.imported, imported.figures) == (True, client.model(trained).figures)
    assert (client.table(table).headings, client.table(table).key_kind) == (
        ["report", "site"],
        Table.KEY_KIND_FILE_STEM,
    )
    assert client.import_model(table, data).version == 1
    assert client.promote(table).promoted
    client.delete_model(table, 1, force=True)
    with pytest.raises(NotFound, match="has no model yet"):
        client.model(table)


@only_on_sqlite
def test_a_deleted_document_takes_its_contradictions_and_names_the_model(client, trained):
    corpus = trained.partition("/")[0]
    assert not client.delete_document(corpus, "r0.txt")
    (model,) = client.delete_document(corpus, f"{SLIP}.txt")
    assert (model.name, model.deleted_count) == (client.model(trained).name, 1)
    assert not list(client.contradictions(trained))
