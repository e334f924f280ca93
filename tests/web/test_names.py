"""Renaming and deleting on the page, while someone else reviews."""

from snowsift import names
from tests.support import new_concept, put_letters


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
