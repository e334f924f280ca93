"""Renaming and deleting on the page, while someone else reviews."""

from snowsift import names
from tests.support import HARMLESS, idle, new_concept, put_letters, review_all, write_files


def test_a_rename_loses_no_answer_and_a_deletion_needs_the_name(arrive, client, corpus):
    put_letters(client, corpus)
    concept, new = new_concept(client, corpus), f"{names.last(corpus)}-old"
    admin, reviewer = arrive("Ann"), arrive("Bo")
    reviewer.open(f"{concept}/review")
    reviewer.answer(1)

    admin.open(f"{concept}/manage")
    admin.inspect("manage")
    admin.fill("New name", "missing")
    admin.follow("Rename the concept")
    admin.open(f"{corpus}/settings")
    admin.fill("New name", new)
    admin.follow("Rename the corpus")
    put_letters(client, client.create_corpus(corpus))
    assert new_concept(client, corpus) == concept

    reviewer.answer(2)
    reviewer.saved()
    assert [each.occurrence.text for each in client.answers(f"{new}/missing")] == reviewer.asked
    assert not list(client.answers(concept))

    admin.open(f"corpora/{new}/settings")
    admin.sees("The concept missing goes, with 3 answers and 0 models.")
    admin.fill(f"Type {new}", names.last(corpus))
    admin.use("Delete the corpus")
    admin.sees("Nothing was deleted.")
    admin.fill(f"Type {new}", new)
    admin.follow("Delete the corpus")
    admin.sees("The corpus is deleted.")
    assert f"corpora/{new}" not in [each.name for each in client.corpora()]


def test_a_deletion_is_refused_if_a_colleague_has_answered_since_it_was_described(arrive, client, corpus):
    put_letters(client, corpus)
    concept, admin = new_concept(client, corpus, budget=3), arrive("Ann")
    admin.open(f"{concept}/manage")
    admin.sees("with 0 answers and 0 models")
    review_all(client, concept)
    admin.fill("Type unrecorded", "unrecorded")
    admin.use("Delete the concept")
    admin.sees("have changed since you were told what would be lost")
    assert len(list(client.answers(concept))) == 3


def test_an_open_documents_screen_follows_its_corpus_through_a_rename(arrive, client, corpus, tmp_path):
    person, new = arrive("Ann"), f"{names.last(corpus)}-old"
    person.open(f"{corpus}/documents")
    client.rename_corpus(corpus, new)
    client.create_corpus(corpus)
    person.choose("Choose files", write_files(tmp_path, {"a.txt": HARMLESS}) / "a.txt")
    person.use("Add 1 document")
    person.sees("1 added", "#sending")
    idle(client, new)
    assert [client.corpus(name).document_count for name in (new, corpus)] == [1, 0]
