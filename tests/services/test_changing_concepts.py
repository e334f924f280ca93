"""A concept whose settings change during its review, and reviewers who work from what they read earlier."""

from unittest.mock import patch

import pytest

from snowsift.client import Aborted, InvalidArgument, NotFound
from snowsift.corpus_access.pool_cache import PoolCache
from snowsift.v1 import snowball_pb2 as pb
from tests.support import new_concept, only_on_sqlite, put, review_all

GAPS = [f"There is no documentation of visit {number}." for number in range(4)]
DAYS = [f"The ward was calm on day {day}." for day in range(4)]


def texts(batch):
    return [question.occurrence.text for question in batch.questions]


@pytest.fixture
def ward(client, corpus):
    """Returns the occurrences of the gaps and then the days."""
    put(client, corpus, "ward.txt", "\n\n".join([*GAPS, *DAYS]))
    return client.read_document(corpus, "ward.txt").sentences


@pytest.fixture
def concept(client, corpus, ward):
    return new_concept(client, corpus, ["no documentation"])


def test_other_seeds_drop_the_open_questions(client, concept):
    client.answer(concept, client.next_batch(concept).questions[0].occurrence, "yes")
    client.update_concept(concept, pb.Concept(budget=200))
    assert len(left := texts(client.next_batch(concept))) == 3 and set(left) < set(GAPS)
    client.update_concept(concept, pb.Concept(seeds=["ward was calm"]))
    assert sorted(texts(client.next_batch(concept))) == DAYS
    client.update_concept(concept, pb.Concept(recipe="supervised"))
    assert {each.origin for each in client.next_batch(concept).questions} == {pb.ORIGIN_BATCH}


def test_old_answers_are_asked_again_under_a_new_definition(client, connect, concept, ward):
    other = connect("other")
    client.answer(concept, ward[4], "no")
    other.answer(concept, ward[0], "yes")
    client.answer(concept, ward[1], "no", origin=pb.ORIGIN_FINDING)
    assert client.next_batch(concept, recheck=True).stop == pb.Batch.STOP_RECHECKED
    assert client.update_concept(concept, pb.Concept(definition="Narrower.")).tally.outdated == 3
    assert other.answer(concept, ward[5], "no", definition_version=1).definition_version == 1
    with pytest.raises(InvalidArgument, match="no such version"):
        other.answer(concept, ward[5], "no", definition_version=3)

    questions = client.next_batch(concept, recheck=True).questions
    assert [each.occurrence for each in questions] == [ward[0], ward[4], ward[1], ward[5]]
    assert [each.earlier_verdict for each in questions] == [pb.VERDICT_YES, *[pb.VERDICT_NO] * 3]
    given = [client.answer(concept, each.occurrence, "no", origin=each.origin) for each in questions]
    assert [each.place_only for each in given] == [False, False, True, False]
    assert client.concept(concept).tally == pb.Tally(no=4, spent=3)
    assert client.next_batch(concept, recheck=True).stop == pb.Batch.STOP_RECHECKED
    client.undo(concept, shown=ward[0])
    assert client.concept(concept).tally == pb.Tally(yes=1, no=3, spent=3, outdated=1)


@only_on_sqlite
def test_settings_that_were_read_before_a_change_are_refused(client, connect, concept, ward):
    read = client.concept(concept)
    client.answer(concept, ward[0], "yes")
    connect("other").update_concept(concept, pb.Concept(budget=500, etag=read.etag))
    with pytest.raises(Aborted, match="changed this concept's settings"):
        client.update_concept(concept, pb.Concept(budget=103, etag=read.etag))
    assert client.concept(concept).budget == 500


@only_on_sqlite
def test_a_settlement_from_a_stale_view_is_refused(client, connect, concept, ward):
    other = connect("other")
    client.answer(concept, ward[0], "yes")
    other.answer(concept, ward[0], "no")
    (read,) = client.disagreements(concept)
    settled = other.answer(concept, ward[0], "no", settles=True, etag=read.etag)
    with pytest.raises(Aborted, match="answered or settled"):
        client.answer(concept, ward[0], "yes", settles=True, etag=read.etag)
    assert client.concept(concept).tally == pb.Tally(no=1, spent=1)
    client.answer(concept, ward[0], "yes", settles=True, etag=settled.etag)
    assert client.concept(concept).tally == pb.Tally(yes=1, spent=1)


@only_on_sqlite
def test_nothing_that_a_second_reviewer_sees_depends_on_the_first_answers(client, connect, corpus, ward):
    second = connect("second")

    def seen_by_second(name, first_verdict):
        concept, seen = new_concept(client, corpus, ["no documentation"], name, budget=4, double_share=1), []
        asked, _ = review_all(client, concept, lambda _: first_verdict)
        for shown in asked:
            progress, batch = second.review_progress(concept), second.next_batch(concept)
            seen += [progress.concept.tally, batch.concept.tally, second.concept(concept).tally]
            progress.ClearField("concept")
            seen += [progress, batch.recent_yes, len(list(second.disagreements(concept)))]
            seen.append([(each.verdict, each.hidden) for each in second.answers(concept)])
            second.answer(concept, shown, "yes")
        last = second.review_progress(concept)
        return concept, [*seen, last.concept.tally.yes, last.found_counts, last.advice_text]

    (_, agreeing), (concept, differing) = seen_by_second("a", True), seen_by_second("b", False)
    assert agreeing == differing and differing[0] == pb.Tally(spent=4, hidden=4)
    assert differing[-3:-1] == [4, [1, 2, 3, 4]]
    assert second.concept(concept).tally == pb.Tally(disputed=4, spent=4)
    assert not any(each.hidden for each in second.answers(concept))


@only_on_sqlite
def test_an_export_is_whole_only_for_someone_outside_the_review(client, connect, corpus, ward):
    concept = new_concept(client, corpus, ["no documentation"], budget=2, double_share=1)
    review_all(client, concept, lambda _: True)
    connect("second").next_batch(concept)
    for user, hidden in (("second", True), ("lead", False)):
        assert [each.hidden for each in connect(user).answers(concept, show_hidden=True)] == [hidden] * 2


@only_on_sqlite
def test_names_that_differ_by_case_are_one_reviewer(connect, concept):
    lower, upper = connect("ann"), connect("Ann")
    first, *rest = lower.next_batch(concept).questions
    lower.answer(concept, first.occurrence, "yes")
    assert list(upper.next_batch(concept).questions) == rest
    upper.answer(concept, first.occurrence, "no")
    progress = upper.review_progress(concept)
    assert (progress.concept.tally, len(progress.reviewers)) == (pb.Tally(no=1, spent=1), 1)
    assert [each.own for each in lower.answers(concept, reviewer="ANN")] == [True, True]
    assert lower.undo(concept).earlier_verdict == pb.VERDICT_YES


@only_on_sqlite
def test_a_rename_shows_a_second_reviewer_no_hidden_verdict(client, connect, corpus, ward):
    concept, second = (
        new_concept(client, corpus, ["no documentation"], budget=2, double_share=1),
        connect("b"),
    )
    review_all(client, concept, lambda _: True)
    tally = second.rename_concept(concept, "renamed").tally
    assert (tally.yes, tally.hidden) == (0, 2)


@only_on_sqlite
def test_questions_picked_for_a_deleted_concept_go_to_no_other(client, corpus, concept):
    snapshot, made = PoolCache.snapshot, []

    def replace_the_concept(*arguments, **options):
        client.delete_concept(concept, force=True)
        made.append(new_concept(client, corpus, ["ward was calm"], name="other"))
        return snapshot(*arguments, **options)

    with patch.object(PoolCache, "snapshot", replace_the_concept), pytest.raises(NotFound):
        client.next_batch(concept)
    assert sorted(texts(client.next_batch(made[0]))) == DAYS
