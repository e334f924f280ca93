import hashlib

import pytest

from snowsift.client import AlreadyExists, Cancelled, InvalidArgument, NotFound
from snowsift.v1.corpus_pb2 import Document, DocumentDetails
from snowsift.v1.corpus_pb2 import ImportDocumentResponse as Response
from tests import pages
from tests.hl7v2 import note
from tests.support import HARMLESS, UNRECORDED, idle, only_on_sqlite, put, sentences_of, start_put


def texts(client, corpus, phrase):
    return [hit.occurrence.text for hit in client.search(corpus, phrase)]


def test_a_form_feed_ends_a_page_and_a_sentence_that_goes_on_is_kept_whole(client, corpus):
    put(
        client,
        corpus,
        "a.txt",
        "The café was shut. The nurse failed to\n\ndocument the fall, and\fnobody asked why.\fThe end came.",
    )
    read = client.read_document(corpus, "a.txt")
    assert [(" ".join(s.text.split()), s.page, [r.page for r in s.regions]) for s in read.sentences] == [
        ("The café was shut.", 1, [1]),
        ("The nurse failed to document the fall, and nobody asked why.", 1, [1, 2]),
        ("The end came.", 3, [3]),
    ]
    assert all(read.text[s.start : s.end] == s.text for s in read.sentences)
    assert read.sentences[0].sentence_id == hashlib.sha256("The café was shut.".encode()).hexdigest()[:32]


@pytest.mark.parametrize(
    ("name", "write"),
    [("a.pdf", pages.write_scanned_pdf), ("b.pdf", pages.write_text_pdf), ("c.tif", pages.write_tiff)],
)
def test_pages_and_boxes_are_stored(client, corpus, tmp_path, name, write):
    client.import_file(corpus, write(tmp_path / name, [HARMLESS, UNRECORDED]))
    (hit,) = client.search(corpus, "blood pressure")
    (region,) = hit.occurrence.regions
    assert (hit.occurrence.document_id, hit.occurrence.text, region.page) == (name, UNRECORDED, 2)
    assert 0 < region.boxes[0].left < region.boxes[0].right < 1


def test_a_long_file_is_read_in_ranges_and_put_together_in_order(client, corpus, tmp_path):
    animals = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "ibis", "jay", "koi"]
    wanted = [f"The {animal} was seen near the ward on that day." for animal in animals]
    operation = client.start_import(
        corpus, pages.write_text_pdf(tmp_path / "long.pdf", wanted), keep_all=True
    )
    assert client.wait(operation, Response).document.page_count == 11
    assert [(s.page, s.text) for s in client.read_document(corpus, "long.pdf").sentences] == list(
        enumerate(wanted, 1)
    )


@only_on_sqlite
@pytest.mark.parametrize("numbers", [["D1"], ["D1", "D2"]])
def test_the_access_log_names_the_documents_that_a_message_became(client, corpus, numbers):
    put(client, corpus, "feed.hl7", "".join(note("T02", HARMLESS, number=each) for each in numbers))
    (sent,) = client.access_log(corpus, document_id="feed.hl7", action="import")
    for number in numbers:
        (stored,) = client.access_log(corpus, document_id=f"NORTH/EHR|{number}", action="import")
        assert (stored.user, stored.request_id) == ("first", sent.request_id)


def test_importing_again_changes_nothing(client, corpus):
    first = put(client, corpus, "a.txt", UNRECORDED, case_id="7")
    again = put(client, corpus, "a.txt", UNRECORDED)
    assert (first.outcome, again.outcome) == (Response.OUTCOME_ADDED, Response.OUTCOME_UNCHANGED)
    assert again.document == first.document
    assert (first.document.updater, first.document.details.case_id) == ("first", "7")


def test_the_same_content_under_two_names_is_two_documents_and_one_sentence(client, corpus):
    put(client, corpus, "a.txt", UNRECORDED)
    put(client, corpus, "dir/ü %2F?.txt", UNRECORDED)
    assert list(sentences_of(client, corpus)) == ["a.txt", "dir/ü %2F?.txt"]
    assert texts(client, corpus, "blood pressure") == [UNRECORDED]


def test_new_details_make_no_revision(client, corpus):
    put(client, corpus, "a.txt", UNRECORDED, case_id="7", metadata={"ward": "3"})
    updated = put(client, corpus, "a.txt", UNRECORDED, date="2026-02-03", metadata={"bed": "9"})
    assert (updated.outcome, updated.document.revision) == (Response.OUTCOME_UPDATED, 1)
    assert updated.document.details == DocumentDetails(case_id="7", date="2026-02-03", metadata={"bed": "9"})


def test_other_content_replaces_the_text_in_search_too(client, corpus):
    put(client, corpus, "a.txt", UNRECORDED)
    replaced = put(client, corpus, "a.txt", HARMLESS, replace=True)
    assert (replaced.outcome, replaced.document.revision) == (Response.OUTCOME_REPLACED, 2)
    assert (texts(client, corpus, "blood pressure"), texts(client, corpus, "bees")) == ([], [HARMLESS])


def test_an_older_revision_never_wins(client, corpus):
    put(client, corpus, "a.txt", UNRECORDED, revision=5)
    assert put(client, corpus, "a.txt", HARMLESS, revision=4).outcome == Response.OUTCOME_SUPERSEDED
    assert (
        put(client, corpus, "a.txt", "It had no number.", replace=True).outcome == Response.OUTCOME_REPLACED
    )
    assert put(client, corpus, "a.txt", HARMLESS, revision=4).outcome == Response.OUTCOME_SUPERSEDED


def test_of_files_sent_at_once_the_last_wins(client, corpus):
    for text in [UNRECORDED, HARMLESS, UNRECORDED, HARMLESS, UNRECORDED]:
        start_put(client, corpus, "a.txt", text, replace=True)
    idle(client, corpus)
    assert client.read_document(corpus, "a.txt").text == UNRECORDED


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.pdf", b"", "FILE_EMPTY"),
        ("a.pdf", b"Not a PDF at all.", "FILE_MISNAMED"),
        ("a.txt", "café".encode()[:-1], None),
    ],
)
def test_an_unreadable_file_is_listed_with_its_cause(client, corpus, name, content, reason):
    with pytest.raises(InvalidArgument) as failure:
        put(client, corpus, name, content, case_id="7")
    assert failure.value.reason == reason or "UTF-8" in failure.value.message
    (document,) = client.documents(corpus)
    assert (document.state, document.error, document.details.case_id) == (
        Document.STATE_UNREADABLE,
        failure.value.message,
        "7",
    )
    with pytest.raises(InvalidArgument):
        client.retry_document(corpus, name)
    assert list(client.documents(corpus)) == [document]


def test_a_bad_new_file_loses_nothing_of_the_old(client, corpus):
    put(client, corpus, "a.txt", UNRECORDED)
    with pytest.raises(InvalidArgument):
        put(client, corpus, "a.txt", b"caf\xc3\xa9 au l\xe2it", replace=True)
    assert next(client.documents(corpus)).state == Document.STATE_PARTLY_READ
    assert texts(client, corpus, "blood pressure") == [UNRECORDED]
    mended = put(client, corpus, "a.txt", UNRECORDED).document
    assert (mended.state, mended.revision) == (Document.STATE_READ, 1)


def test_a_file_past_the_limit_is_refused_before_it_is_sent(client, corpus, tmp_path):
    with (tmp_path / "huge.pdf").open("wb") as file:
        file.truncate(1 << 40)
    with pytest.raises(InvalidArgument, match="limit of 2,048 MiB"):
        client.import_file(corpus, tmp_path / "huge.pdf")
    assert next(client.documents(corpus)).state == Document.STATE_UNREADABLE


@pytest.mark.parametrize(
    ("details", "field"),
    [
        ({"date": "03/02/2026"}, "details.date"),
        ({"case_id": "a\0b"}, "details.case_id"),
        ({"revision": -1}, "sender_revision"),
    ],
)
def test_an_error_names_the_field(client, corpus, details, field):
    with pytest.raises(InvalidArgument) as failure:
        put(client, corpus, "a.txt", UNRECORDED, **details)
    assert failure.value.field == field
    assert list(client.documents(corpus)) == []


def test_a_file_is_listed_as_pending_and_once_cancelled_as_unread(client, corpus, tmp_path):
    operation = client.start_import(corpus, pages.write_tiff(tmp_path / "long.tif", [UNRECORDED] * 30))
    assert [document.state for document in client.documents(corpus)] == [Document.STATE_PENDING]
    client.cancel(operation)
    with pytest.raises(Cancelled):
        client.wait(operation, Response)
    (document,) = client.documents(corpus)
    assert (document.state, document.occurrence_count) == (Document.STATE_UNREADABLE, 0)


def test_a_deletion_stops_a_pending_import_and_older_revisions_but_no_later_import(client, corpus, tmp_path):
    client.start_import(corpus, pages.write_tiff(tmp_path / "long.tif", [UNRECORDED] * 30))
    client.delete_document(corpus, "long.tif")
    put(client, corpus, "a.txt", UNRECORDED, revision=5, metadata={"patient": "marker"})
    client.delete_document(corpus, "a.txt")
    assert put(client, corpus, "a.txt", HARMLESS, revision=4).outcome == Response.OUTCOME_SUPERSEDED
    idle(client, corpus)
    assert list(client.documents(corpus)) == []
    assert not any(b"marker" in each.SerializeToString() for each in client.operations(corpus))
    assert put(client, corpus, "a.txt", UNRECORDED, revision=6).outcome == Response.OUTCOME_ADDED


def test_a_higher_revision_replaces_the_details_whole(client, corpus):
    put(client, corpus, "a.txt", UNRECORDED, revision=1, case_id="wrong", metadata={"ward": "3"})
    assert put(
        client, corpus, "a.txt", UNRECORDED, revision=2, type="note"
    ).document.details == DocumentDetails(type="note")


def test_corpora_share_nothing(client, corpus):
    put(client, corpus, "a.txt", UNRECORDED)
    other = client.create_corpus(f"{corpus}-other")
    assert texts(client, other, "blood pressure") == []
    with pytest.raises(NotFound):
        client.read_document(other, "a.txt")
    with pytest.raises(AlreadyExists):
        client.create_corpus(other, exist_ok=False)
    with pytest.raises(InvalidArgument, match="such as 'my-claims'"):
        client.create_corpus("my claims")


def test_search_flags_mentions_and_pages_through_all_hits(client, corpus):
    many = [f"Nurse {number} failed to document the dose." for number in range(130)]
    put(client, corpus, "a.txt", "\n\n".join([*many, "There was no failure to document."]))
    hits = list(client.search(corpus, 'failure to "document'))
    (negated,) = [hit for hit in hits if hit.mentions[0].negated]
    assert (
        negated.occurrence.text[negated.mentions[0].start : negated.mentions[0].end] == "failure to document"
    )
    affirmed = client.search(corpus, "failure to document", affirmed_only=True)
    assert sorted(hit.occurrence.text for hit in affirmed) == sorted(many)
