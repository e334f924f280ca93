"""An import never takes another document's place unasked."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from snowsift.client import Aborted, AlreadyExists, InvalidArgument, TableOptions
from snowsift.corpus import problems
from snowsift.corpus_access.shards import document_folder
from snowsift.runtime.storage.blobs import Blobs
from snowsift.v1.corpus_pb2 import Document, ImportProblem
from snowsift.v1.corpus_pb2 import ImportDocumentResponse as Response
from tests.support import HARMLESS, UNRECORDED, idle, only_on_sqlite, put, start_put, write_files

BAD = "Жалоб нет".encode("cp1251")


@pytest.fixture
def blobs(settings):
    return Blobs(settings.blob_url or (settings.home / "blobs").as_uri())


def originals(blobs, corpus, document_id):
    return blobs.keys(f"{document_folder(corpus, document_id)}/originals")


def stored(client, corpus):
    return {
        each.document_id: (each.details.case_id, client.read_document(corpus, each.document_id).text)
        for each in client.documents(corpus)
    }


@only_on_sqlite
@pytest.mark.parametrize(
    ("content", "options"),
    [
        (HARMLESS, {}),
        (HARMLESS, {"case_id": "smith", "revision": 3}),
        (UNRECORDED, {"case_id": "jones"}),
        (BAD, {}),
    ],
)
def test_another_document_under_a_known_id_is_refused_and_changes_nothing(
    client, corpus, blobs, content, options
):
    before = put(client, corpus, "scan.txt", UNRECORDED, case_id="smith", revision=3).document
    with pytest.raises(AlreadyExists, match=r"scan\.txt \(case smith\).*Keep both.*replace") as refusal:
        put(client, corpus, "scan.txt", content, **options)
    assert refusal.value.reason == "DOCUMENT_EXISTS"
    assert list(client.documents(corpus)) == [before]
    assert len(originals(blobs, corpus, "scan.txt")) == 1


@pytest.mark.parametrize("keep_both", [False, True])
def test_of_racing_imports_one_gets_the_id(client, corpus, blobs, keep_both):
    def attempt(number):
        try:
            return put(
                client, corpus, "a.txt", f"It is note {number}.", case_id=str(number), keep_both=keep_both
            )
        except AlreadyExists:
            return None

    with ThreadPoolExecutor(4) as pool:
        accepted = [each.document for each in pool.map(attempt, range(4)) if each]
    assert len(accepted) == (4 if keep_both else 1)
    assert stored(client, corpus) == {
        each.document_id: (each.details.case_id, f"It is note {each.details.case_id}.") for each in accepted
    }
    assert len(originals(blobs, corpus, "a.txt")) == 1


def test_a_replacement_that_is_still_being_read_counts(client, corpus):
    seen = put(client, corpus, "a.txt", UNRECORDED, revision=1).document
    start_put(client, corpus, "a.txt", HARMLESS, revision=2)
    with pytest.raises(AlreadyExists):
        start_put(client, corpus, "a.txt", "It rained.", revision=2)
    with pytest.raises(Aborted):
        start_put(client, corpus, "a.txt", "It rained.", replace=True, etag=seen.etag)
    assert put(client, corpus, "a.txt", UNRECORDED).outcome == Response.OUTCOME_SUPERSEDED
    idle(client, corpus)
    assert stored(client, corpus) == {"a.txt": ("", HARMLESS)}


@only_on_sqlite
def test_a_better_copy_of_an_unreadable_file_needs_asking_and_is_not_undone(client, corpus):
    with pytest.raises(InvalidArgument):
        put(client, corpus, "a.txt", BAD, case_id="smith")
    with pytest.raises(AlreadyExists):
        put(client, corpus, "a.txt", HARMLESS)
    better = put(client, corpus, "a.txt", UNRECORDED, replace=True).document
    again = put(client, corpus, "a.txt", BAD, case_id="smith")
    assert (again.outcome, again.document) == (Response.OUTCOME_SUPERSEDED, better)
    assert (better.state, better.details.case_id) == (Document.STATE_READ, "smith")


@only_on_sqlite
def test_a_first_revision_does_not_replace_another_case_s_unnumbered_document(client, corpus):
    put(client, corpus, "1", UNRECORDED, case_id="smith")
    with pytest.raises(AlreadyExists):
        put(client, corpus, "1", HARMLESS, case_id="jones", revision=1)
    assert (
        put(client, corpus, "1", HARMLESS, case_id="smith", revision=1).outcome == Response.OUTCOME_REPLACED
    )


@only_on_sqlite
def test_naming_the_encoding_mends_a_file_without_replacing(client, corpus, tmp_path):
    path = write_files(tmp_path, {"a.txt": BAD}) / "a.txt"
    assert client.import_all(corpus, path)[0][1].reason == "TEXT_NOT_UTF8"
    client.import_all(corpus, path, TableOptions(encoding="windows-1251"))
    assert stored(client, corpus) == {"a.txt": ("", "Жалоб нет")}


@only_on_sqlite
def test_a_deleted_document_comes_back_only_when_asked(client, corpus, blobs):
    put(client, corpus, "a.txt", UNRECORDED, revision=2)
    client.delete_document(corpus, "a.txt")
    for options in ({}, {"keep_both": True}, {"revision": 2}):
        with pytest.raises(AlreadyExists, match="stays deleted") as refusal:
            put(client, corpus, "a.txt", UNRECORDED, **options)
        assert refusal.value.reason == "DOCUMENT_DELETED"
    assert (stored(client, corpus), originals(blobs, corpus, "a.txt")) == ({}, [])
    assert put(client, corpus, "a.txt", UNRECORDED, replace=True).outcome == Response.OUTCOME_ADDED


@only_on_sqlite
def test_keeping_both_gives_each_file_and_patient_one_lasting_id(client, corpus):
    sent = [("smith", UNRECORDED), ("jones", HARMLESS), ("brown", HARMLESS), ("green", UNRECORDED)]
    ids = [
        put(client, corpus, "a.txt", text, case_id=case, keep_both=True).document.document_id
        for case, text in sent
    ]
    assert ids[0] == "a.txt" and all(each.startswith("a~") and each.endswith(".txt") for each in ids[1:])
    for keep_both in (True, False):
        again = [put(client, corpus, "a.txt", text, case_id=case, keep_both=keep_both) for case, text in sent]
        assert {each.outcome for each in again} == {Response.OUTCOME_UNCHANGED}
    assert stored(client, corpus) == dict(zip(ids, sent, strict=True))

    client.delete_document(corpus, ids[1])
    with pytest.raises(AlreadyExists, match="stays deleted"):
        put(client, corpus, "a.txt", HARMLESS, case_id="jones", keep_both=True)
    assert put(client, corpus, "a.txt", HARMLESS, case_id="brown").document.document_id == ids[2]


@only_on_sqlite
def test_rows_with_one_id_and_one_text_are_told_apart_by_their_details(client, corpus, tmp_path):
    write_files(tmp_path, {f"{mrn}.csv": f"id,mrn,text\n1,{mrn},No change.\n" for mrn in ("17", "18")})
    client.import_all(corpus, tmp_path / "17.csv")
    assert client.import_all(corpus, tmp_path / "18.csv")[0][1].reason == "DOCUMENT_EXISTS"
    assert [each.source for each in client.import_problems(corpus)] == ["18.csv"]
    client.import_all(corpus, tmp_path / "18.csv", keep_both=True)
    assert [each.details.metadata["mrn"] for each in client.documents(corpus)] == ["17", "18"]
    assert not list(client.import_problems(corpus))


@only_on_sqlite
def test_a_write_from_a_stale_view_is_refused(client, corpus):
    writes = [
        lambda etag: put(client, corpus, "a.txt", "It rained.", replace=True, etag=etag),
        lambda etag: client.retry_document(corpus, "a.txt", etag=etag),
        lambda etag: client.hold_out(corpus, ["a.txt"], etags={"a.txt": etag}),
        lambda etag: client.delete_document(corpus, "a.txt", etag=etag),
    ]

    def refuses(etag, change):
        before = list(client.documents(corpus))
        for write in writes:
            with pytest.raises(Aborted, match=change):
                write(etag)
        assert list(client.documents(corpus)) == before

    operation = start_put(client, corpus, "a.txt", UNRECORDED)
    first = client.document(corpus, "a.txt").etag
    assert client.wait(operation, Response).document.etag == first
    assert put(client, corpus, "a.txt", UNRECORDED).document.etag == first
    second = put(client, corpus, "a.txt", HARMLESS, replace=True, etag=first).document.etag
    refuses(first, "changed meanwhile")
    client.delete_document(corpus, "a.txt", etag=second)
    refuses(second, "deleted meanwhile")
    put(client, corpus, "a.txt", UNRECORDED, replace=True, etag="absent")
    for etag in (first, "absent"):
        refuses(etag, "changed meanwhile")


def test_the_same_file_restores_its_missing_or_damaged_original(client, corpus, blobs):
    put(client, corpus, "a.txt", UNRECORDED)
    put(client, corpus, "a.txt", HARMLESS, replace=True)
    earlier, current = keys = sorted(originals(blobs, corpus, "a.txt"))
    blobs.put(earlier, UNRECORDED[:9].encode())
    blobs.delete([current])
    results = [put(client, corpus, "a.txt", text) for text in (UNRECORDED, HARMLESS, HARMLESS)]
    assert [(each.original_restored, each.document.revision) for each in results] == [(1, 2), (1, 2), (0, 2)]
    assert sorted(originals(blobs, corpus, "a.txt")) == keys
    assert [blobs.get(key).decode() for key in keys] == [UNRECORDED, HARMLESS]


def test_an_import_that_falls_silent_is_listed_as_cut_off(client, corpus, monkeypatch):
    sending = ImportProblem(state=ImportProblem.STATE_SENDING, source="in", total_count=3, options={"a": "b"})
    client.report_import_problem(corpus, "one", sending)
    assert [each.state for each in client.import_problems(corpus)] == [ImportProblem.STATE_SENDING]
    monkeypatch.setattr(problems, "SILENT_SECONDS", -1)
    (listed,) = client.import_problems(corpus)
    assert (listed.state, dict(listed.options)) == (ImportProblem.STATE_CUT_OFF, {"a": "b"})
    with pytest.raises(InvalidArgument):
        client.report_import_problem(corpus, "../two", sending)
    client.dismiss_import_problem(corpus, "one")
    assert not list(client.import_problems(corpus))


@only_on_sqlite
def test_a_row_never_takes_on_the_details_of_the_row_that_it_meets(client, corpus, tmp_path):
    tables = {
        "jan.csv": "id,case,mrn,text\n1,smith,111,No change.\n",
        "other.csv": "id,patient,text\n1,222,No change.\n",
        "feb.csv": "id,text\n1,It rained.\n",
    }
    write_files(tmp_path, tables)
    client.import_all(corpus, tmp_path / "jan.csv")
    assert client.import_all(corpus, tmp_path / "other.csv")[0][1].reason == "DOCUMENT_EXISTS"
    with pytest.raises(AlreadyExists, match="If it replaces that, it gets the case smith"):
        put(client, corpus, "1", HARMLESS)
    ((_, result),) = client.import_all(corpus, tmp_path / "feb.csv", replace=True)
    assert stored(client, corpus) == {"1": ("", "It rained.")} and not result.document.details.metadata
