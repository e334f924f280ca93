"""An answer holds where it should: at its own place, or for every copy of its sentence."""

import pytest

from snowsift.client import Aborted, InvalidArgument, NotFound
from snowsift.text.identity import sentence_id
from snowsift.v1 import snowball_pb2 as pb
from snowsift.v1.inference_pb2 import STATUS_CONFIRMED, STATUS_FLAGGED
from tests.support import HARMLESS, UNRECORDED, new_concept, only_on_sqlite, put, review_all

SMOKES, CONSENT = "The patient was asked whether she smokes.", "We asked whether consent was recorded."
FORM = [SMOKES, "No.", CONSENT, "No.", HARMLESS, UNRECORDED]
NO = sentence_id("No.")


@pytest.fixture
def at(client, corpus):
    """Two patients' forms. Returns the occurrence at an index of one."""
    for name in ("ann", "bob"):
        put(client, corpus, f"{name}.txt", "\n\n".join(FORM), case_id=name)
    return lambda name, index: client.read_document(corpus, f"{name}.txt").sentences[index]


@pytest.fixture
def concept(client, corpus, at):
    return new_concept(client, corpus)


@pytest.fixture
def trained(client, concept, at):
    client.answer(concept, at("ann", 5), "yes")
    client.answer(concept, at("ann", 4), "no")
    client.train(concept)
    return concept


def found(client, concept, text):
    return [
        (
            each.occurrence.document_id,
            each.occurrence.index,
            "copy" if each.copy_of_confirmed else each.status,
        )
        for each in client.findings(concept)
        if each.occurrence.text == text
    ]


@only_on_sqlite
def test_a_yes_on_a_short_answer_confirms_its_own_place_alone(client, connect, trained, at):
    assert client.answer(trained, at("bob", 3), "yes").place_only
    connect("second").answer(trained, at("ann", 3), "no")
    assert client.concept(trained).tally == pb.Tally(yes=2, no=2, spent=4)
    assert found(client, trained, "No.") == [("bob.txt", 3, STATUS_CONFIRMED)]
    assert not client.predict(trained, ["No."])[0].findings
    assert client.train(trained).positive_count == 1

    client.answer(trained, at("bob", 1), "no")
    assert [each.verdict for each in client.answers_page(trained, shown=at("bob", 3)).answers] == [
        pb.VERDICT_YES
    ]
    assert client.undo(trained, shown=at("bob", 3)).occurrence == at("bob", 3)
    assert client.concept(trained).tally == pb.Tally(yes=1, no=3, spent=4)
    with pytest.raises(InvalidArgument, match="stands in several"):
        connect("third").answer(trained, NO, "yes")


@only_on_sqlite
def test_a_copy_of_a_confirmed_sentence_is_flagged_until_someone_sees_it(client, trained, at, tmp_path):
    assert found(client, trained, UNRECORDED) == [("ann.txt", 5, STATUS_CONFIRMED), ("bob.txt", 5, "copy")]
    assert [each.status for each in client.summaries(trained, by_case=True)] == [
        STATUS_CONFIRMED,
        STATUS_FLAGGED,
    ]
    (tmp_path / "ann.txt").write_text(UNRECORDED)
    for unstored in (
        client.predict(trained, [UNRECORDED])[0],
        client.predict_file(trained, tmp_path / "ann.txt"),
    ):
        assert [(each.status, each.copy_of_confirmed) for each in unstored.findings] == [
            (STATUS_FLAGGED, True)
        ]
    client.answer(trained, at("bob", 5), "yes")
    assert [status for *_, status in found(client, trained, UNRECORDED)] == [STATUS_CONFIRMED] * 2


@only_on_sqlite
def test_a_mark_on_a_finding_leaves_the_other_places_alone(client, connect, trained, at):
    client.answer(trained, at("bob", 5), "no", origin=pb.ORIGIN_FINDING)
    assert found(client, trained, UNRECORDED) == [("ann.txt", 5, STATUS_CONFIRMED)]
    assert client.train(trained).positive_count == 1
    client.undo(trained)
    connect("second").answer(trained, at("ann", 5), "no", origin=pb.ORIGIN_FINDING)
    assert client.concept(trained).tally.disputed == 1
    connect("second").undo(trained)
    client.answer(trained, at("ann", 5), "no", origin=pb.ORIGIN_FINDING)
    assert found(client, trained, UNRECORDED) == [("bob.txt", 5, STATUS_FLAGGED)]


@only_on_sqlite
def test_an_answer_follows_its_question_into_a_new_revision_and_no_other(client, corpus, trained, at):
    client.answer(trained, at("bob", 3), "yes")
    put(client, corpus, "bob.txt", "\n\n".join([CONSENT, "No.", SMOKES, "No."]), replace=True)
    assert found(client, trained, "No.") == [("bob.txt", 1, STATUS_CONFIRMED)]
    put(
        client,
        corpus,
        "bob.txt",
        "\n\n".join(["The patient was asked about any allergies.", "No.", SMOKES, "No."]),
        replace=True,
    )
    assert found(client, trained, "No.") == []


@only_on_sqlite
def test_a_review_of_cases_goes_on_past_a_yes_on_a_short_answer(client, corpus, at):
    concept = new_concept(client, corpus, aim="cases")
    client.answer(concept, at("ann", 3), "yes")
    asked, _ = review_all(client, concept, lambda _: False)
    assert {each.document_id for each in asked} == {"bob.txt"}


def test_a_note_and_an_answer_for_one_place_go_with_their_document(client, corpus, concept, at):
    shown = at("ann", 5)
    client.answer(concept, shown, "yes", note="Ann's daughter rang.")
    client.answer(concept, at("ann", 3), "yes", note="Ann refused.")
    client.answer(concept, at("ann", 4), "yes")
    client.answer(concept, at("ann", 4), "no", origin=pb.ORIGIN_FINDING)
    client.answer(concept, at("bob", 3), "no", note="Bob signed.")
    client.delete_document(corpus, "ann.txt")
    assert [(each.occurrence, each.note, bool(each.anchor)) for each in client.answers(concept)] == [
        (at("bob", 5), "", False),
        (at("bob", 3), "Bob signed.", True),
    ]
    with pytest.raises(NotFound, match="may have been deleted"):
        client.answer(concept, shown, "no", note="Sent late.")
    put(client, corpus, "ann.txt", "\n\n".join(FORM), replace=True)
    client.train(concept)
    assert found(client, concept, UNRECORDED) == [("ann.txt", 5, "copy"), ("bob.txt", 5, "copy")]


def test_imported_answers_keep_their_places_or_are_refused(client, corpus, concept, at):
    given = [client.answer(concept, at("bob", index), verdict) for index, verdict in ((1, "no"), (3, "yes"))]
    rows = [
        *(
            pb.ImportedAnswer(text="No.", verdict=each.verdict, document_id="bob.txt", anchor=each.anchor)
            for each in given
        ),
        pb.ImportedAnswer(text="No.", verdict=pb.VERDICT_YES),
        pb.ImportedAnswer(text="No.", verdict=pb.VERDICT_YES, document_id="ann.txt"),
        pb.ImportedAnswer(text=UNRECORDED, verdict=pb.VERDICT_YES, document_id="gone.txt", note="Of Cy."),
    ]
    copy = new_concept(client, corpus, name="copy")
    assert client.import_answers(copy, rows) == pb.ImportAnswersResponse(
        added_count=3, unknown=[2, 3], unplaced=[2, 3], without_note=[4]
    )
    assert client.import_answers(copy, rows).added_count == 0
    assert [(each.anchor, each.note) for each in client.answers(copy)] == [
        *((each.anchor, "") for each in given),
        ("", ""),
    ]


@only_on_sqlite
def test_a_change_keeps_its_note_at_its_place_and_an_undo_names_what_stands(client, concept, at):
    client.answer(concept, at("bob", 5), "yes", note="See the chart.")
    changed = client.answer(concept, sentence_id(UNRECORDED), "no")
    assert (changed.note, changed.occurrence, changed.earlier_verdict) == (
        "See the chart.",
        at("bob", 5),
        pb.VERDICT_YES,
    )
    assert client.undo(concept).earlier_verdict == pb.VERDICT_YES
    assert client.answer(concept, at("bob", 5), "no", note="").note == ""
    client.undo(concept)
    assert client.answer(concept, at("ann", 5), "no").note == ""
    with pytest.raises(Aborted, match="already answered no"):
        client.answer(concept, at("ann", 5), "yes", expect_unanswered=True)


@only_on_sqlite
def test_a_second_reviewer_is_shown_the_place_of_the_first_answer(client, connect, corpus, at):
    concept, second = new_concept(client, corpus, ["no"], double_share=1), connect("second")
    assert NO in [each.occurrence.sentence_id for each in client.next_batch(concept).questions]
    client.answer(concept, at("bob", 3), "yes")
    (shown,) = [
        each.occurrence for each in second.next_batch(concept).questions if each.occurrence.text == "No."
    ]
    second.answer(concept, shown, "no")
    (disagreement,) = client.disagreements(concept)
    assert disagreement.question.occurrence == at("bob", 3)
    assert client.answer(concept, NO, "yes", settles=True).occurrence == at("bob", 3)
    assert client.concept(concept).tally.disputed == 0
