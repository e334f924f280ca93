"""Renaming and deleting corpora and concepts."""

import uuid

import pytest
import sqlalchemy as sa

from snowsift import names
from snowsift.client import Aborted, AlreadyExists, FailedPrecondition, InvalidArgument, NotFound
from snowsift.dependencies import Dependencies
from snowsift.runtime.storage.database import Table
from snowsift.v1.snowball_pb2 import Concept
from tests.mirror import Mirror
from tests.support import HARMLESS, UNRECORDED, idle, new_concept, only_on_sqlite, put, start_put


def fresh():
    return f"n{uuid.uuid4().hex[:12]}"


def promoted_concept(client, corpus):
    put(client, corpus, "a.txt", f"{UNRECORDED}\n\n{HARMLESS}\n", case_id="A")
    concept = new_concept(client, corpus)
    for sentence in client.read_document(corpus, "a.txt").sentences:
        client.answer(concept, sentence, sentence.text == UNRECORDED)
    client.train(concept)
    client.promote(concept)
    idle(client, corpus)
    return concept


def ids(client, concept):
    return [finding.finding_id for finding in client.findings(concept)]


@only_on_sqlite
def test_a_rename_keeps_finding_ids_and_the_feed_and_shows_only_the_new_names(client, corpus):
    concept, new = promoted_concept(client, corpus), fresh()
    before, cursors = ids(client, concept), [change.cursor for change in client.finding_changes(corpus)]
    uid = client.corpus(corpus).uid

    client.rename_concept(concept, "missing")
    renamed = client.rename_corpus(corpus, new)

    assert (renamed.name, renamed.uid) == (f"corpora/{new}", uid)
    assert client.corpus(uid).name == renamed.name
    assert len(before) == 1 and ids(client, f"{new}/missing") == before
    assert [change.cursor for change in client.finding_changes(new)] == cursors
    assert client.page(new, "a.txt", 1).sentences[0].text == UNRECORDED
    replies = [
        put(client, new, "b.txt", UNRECORDED),
        client.train(f"{new}/missing"),
        client.create_audit(f"{new}/missing"),
        client.next_batch(f"{new}/missing"),
        *client.predict(f"{new}/missing", UNRECORDED),
        *client.concepts(new),
        *client.search(new, "documentation"),
        *client.answers(f"{new}/missing"),
        *client.summaries(f"{new}/missing"),
        *client.finding_changes(new),
        *client.operations(new),
        *client.access_log(new),
    ]
    said = b"".join(reply.SerializeToString() for reply in replies).decode(errors="ignore")
    said = said.replace(client.concept(f"{new}/missing").permanent_name, "") + client.report(f"{new}/missing")
    assert f"corpora/{new}/concepts/missing/models/2" in said
    assert names.last(corpus) not in said and "concepts/unrecorded" not in said


@only_on_sqlite
def test_errors_use_the_present_names(client, corpus):
    concept, new = new_concept(client, corpus), fresh()
    client.rename_concept(concept, "missing")
    client.rename_corpus(corpus, new)
    for call, message in [
        (lambda: client.corpus(corpus), f"There is no corpus {names.last(corpus)}."),
        (lambda: client.document(new, "x"), f"The corpus {new} has no document x."),
        (lambda: client.concept(f"{new}/unrecorded"), f"The corpus {new} has no concept unrecorded."),
        (lambda: client.model(f"{new}/missing", 7), "The concept missing has no model 7."),
    ]:
        with pytest.raises(NotFound) as raised:
            call()
        assert raised.value.message == message


@only_on_sqlite
def test_users_text_that_looks_like_a_name_is_left_alone(client, corpus):
    new = client.rename_corpus(corpus, fresh()).name
    document = put(client, new, "a.txt", corpus, case_id=corpus).document
    assert document.details.case_id == client.read_document(new, "a.txt").sentences[0].text == corpus


def test_an_old_name_can_be_taken_and_shares_nothing(client, corpus):
    concept = promoted_concept(client, corpus)
    client.grant(corpus, "user:visitor", "reader")
    archive = client.rename_corpus(corpus, fresh())

    assert client.create_corpus(corpus, exist_ok=False) == corpus
    assert client.corpus(corpus).uid != archive.uid
    assert not [*client.documents(corpus), *client.finding_changes(corpus), *client.grants(corpus)]
    assert [grant.corpus for grant in client.grants(archive.name)] == [archive.name]
    assert promoted_concept(client, corpus) == concept
    assert set(ids(client, concept)).isdisjoint(ids(client, f"{archive.name}/concepts/unrecorded"))


def test_names_that_differ_only_by_case_are_refused(client, corpus):
    name, other = names.last(corpus), client.create_corpus(fresh())
    new_concept(client, corpus, name="falls")
    second = new_concept(client, corpus, name="burns")
    for call in (
        lambda: client.create_corpus(name.upper(), exist_ok=False),
        lambda: client.create_corpus(name.upper()),
        lambda: client.rename_corpus(other, name.upper()),
        lambda: new_concept(client, corpus, name="Falls"),
        lambda: client.rename_concept(second, "FALLS"),
    ):
        with pytest.raises(AlreadyExists, match="differ only by case"):
            call()
    with pytest.raises(AlreadyExists):
        client.rename_concept(second, "falls")
    for call in (client.rename_concept, lambda _, name: new_concept(client, corpus, name=name)):
        with pytest.raises(InvalidArgument, match="cannot be a name"):
            call(second, "falls~2")
    assert names.last(client.rename_concept(second, "Burns").name) == "Burns"
    assert sorted(names.last(each.name) for each in client.concepts(corpus)) == ["Burns", "falls"]


@only_on_sqlite
def test_a_stale_view_deletes_and_renames_nothing(client, corpus):
    concept = new_concept(client, corpus)
    seen_corpus, seen_concept = client.corpus(corpus).etag, client.concept(concept).etag
    put(client, corpus, "a.txt", HARMLESS)
    client.update_concept(concept, Concept(budget=7))
    for call in (
        lambda: client.delete_corpus(corpus, force=True, etag=seen_corpus),
        lambda: client.rename_corpus(corpus, fresh(), etag=seen_corpus),
        lambda: client.delete_concept(concept, force=True, etag=seen_concept),
        lambda: client.rename_concept(concept, "other", etag=seen_concept),
    ):
        with pytest.raises(Aborted):
            call()
    assert client.concept(concept).budget == 7


@only_on_sqlite
def test_deleting_a_concept_says_what_stops_and_withdraws_its_findings(client, corpus, settings):
    concept = promoted_concept(client, corpus)
    mirror = Mirror(client, corpus, concept)
    mirror.catch_up()
    assert len(mirror.findings) == 1
    with pytest.raises(FailedPrecondition, match=r"2 answers and 1 model\. Its model 1 is promoted"):
        client.delete_concept(concept)

    client.delete_concept(concept, force=True)

    mirror.catch_up()
    assert not mirror.findings and not list(client.concepts(corpus))
    assert not Dependencies.for_maintenance(settings).blobs.keys(
        f"corpora/{names.storage_key(corpus)}/models"
    )
    put(client, corpus, "b.txt", UNRECORDED)
    assert new_concept(client, corpus) == concept
    assert not [*client.models(concept), *client.answers(concept), *mirror.catch_up()]


def test_deleting_a_corpus_leaves_no_row_file_or_index(client, corpus, settings):
    promoted_concept(client, corpus)
    other = client.create_corpus(fresh())
    put(client, other, "a.txt", UNRECORDED)
    client.delete_document(corpus, put(client, corpus, "gone.txt", HARMLESS).document.document_id)
    with pytest.raises(FailedPrecondition, match=r"1 document.*model 1 is promoted.*feed of findings ends"):
        client.delete_corpus(corpus)
    start_put(client, corpus, "late.txt", "It arrives while the corpus is deleted.")

    client.delete_corpus(corpus, force=True)

    parts = Dependencies.for_maintenance(settings)
    assert not parts.blobs.keys(f"corpora/{names.storage_key(corpus)}")
    assert not parts.index.is_current(names.storage_key(corpus))
    with parts.database.read() as session:
        mentions = {
            table.name
            for table in Table.metadata.sorted_tables
            for row in session.execute(sa.select(table))
            if corpus in repr(tuple(row))
        }
    assert mentions <= {"jobs", "access_log", "resource_names"}
    assert corpus not in [each.name for each in client.corpora()]
    with pytest.raises(NotFound):
        list(client.finding_changes(corpus, 1))
    assert "DeleteCorpus" in [entry.method for entry in client.access_log(f"{names.last(corpus)}~1")]
    assert [hit.occurrence.text for hit in client.search(other, "documentation")] == [UNRECORDED]
    assert client.corpus(client.create_corpus(corpus)).document_count == 0
