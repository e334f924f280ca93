"""A follower whose cursor belongs to a lost history is refused, and can start again."""

import shutil
from contextlib import contextmanager

import pytest

from snowsift.client import Client, InvalidArgument
from snowsift.dependencies import Dependencies
from snowsift.embedded import Embedded
from snowsift.runtime.settings import Settings
from snowsift.text.identity import sentence_id
from snowsift.upkeep import backups
from tests.mirror import Mirror
from tests.support import HARMLESS, UNRECORDED, idle, new_concept, put

CONCEPT = "corpora/claims/concepts/unrecorded"


@contextmanager
def served(home):
    embedded = Embedded(Settings(home=home))
    try:
        with Client(embedded.locate) as client:
            yield client
    finally:
        embedded.close()


def promoted(client, corpus):
    put(client, client.create_corpus(corpus), "first.txt", f"{UNRECORDED} {HARMLESS}")
    concept = new_concept(client, corpus)
    client.answer(concept, sentence_id(UNRECORDED), "yes")
    client.promote(concept, client.train(concept).version)
    idle(client, corpus)


def last_after(client, *document_ids, corpus="claims"):
    for document_id in document_ids:
        put(client, corpus, document_id, UNRECORDED)
    return list(client.finding_changes(corpus))[-1]


def assert_refused(client, cursor, etag="", corpus="claims"):
    with pytest.raises(InvalidArgument, match="read it again from cursor 0") as refusal:
        next(client.finding_changes(corpus, cursor, etag))
    assert refusal.value.reason == "STALE_CURSOR"


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A backup and a plain copy of a store, with the last change before them and one after."""
    folder = tmp_path_factory.mktemp("history")
    with served(folder / "home") as client:
        promoted(client, "claims")
        kept = last_after(client)
        backups.back_up(
            Dependencies.for_maintenance(Settings(home=folder / "home")), folder / "backup", lambda *_: None
        )
        shutil.copytree(folder / "home", folder / "copy", ignore=shutil.ignore_patterns("*.json", "*-shm"))
        lost = last_after(client, "lost.txt")
    return folder, kept, lost


def test_a_cursor_beyond_the_backup_is_refused_after_each_restore(history, tmp_path):
    folder, kept, lost = history
    given = [lost.cursor]
    for home in (tmp_path / "once", tmp_path / "twice"):
        backups.restore(Dependencies.for_maintenance(Settings(home=home)), folder / "backup", lambda *_: None)
        with served(home) as client:
            last = last_after(client, "a.txt", "b.txt")
            for cursor in given:
                assert_refused(client, cursor)
            later = list(client.finding_changes("claims", kept.cursor, kept.etag))
            assert [each.document_id for each in later] == ["a.txt", "a.txt", "b.txt", "b.txt"]
            assert [each.cursor for each in later] == list(range(last.cursor - 3, last.cursor + 1))
            mirror = Mirror(client, "claims", CONCEPT)
            assert mirror.catch_up(gaps=True) and mirror.agrees() and last.cursor < 2**53
            given += [each.cursor for each in later]


def test_an_etag_detects_a_restore_by_other_means_and_a_corpus_made_again(history):
    folder, kept, lost = history
    with served(folder / "copy") as client:
        assert_refused(client, lost.cursor)
        assert last_after(client, "other.txt").cursor == lost.cursor
        assert_refused(client, lost.cursor, lost.etag)
        assert len(list(client.finding_changes("claims", kept.cursor, kept.etag))) == 2

        client.delete_corpus("claims", force=True)
        promoted(client, "claims")
        assert last_after(client).cursor == kept.cursor
        assert_refused(client, kept.cursor, kept.etag)
