from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from snowsift.client import FailedPrecondition, InvalidArgument, NotFound
from snowsift.corpus_access.embedder import Embedder
from snowsift.snowball import sharing
from snowsift.snowball.answer_log import AnswerLog
from snowsift.text.identity import sentence_id
from snowsift.v1 import snowball_pb2 as pb
from tests.support import HARMLESS, UNRECORDED, new_concept, only_on_sqlite, put, put_letters, review_all


def ids(batch):
    return [question.occurrence.sentence_id for question in batch.questions]


@pytest.fixture
def concept(client, corpus):
    put_letters(client, corpus)
    return new_concept(client, corpus, budget=40)


@only_on_sqlite
def test_a_new_batch_reads_the_log_before_and_after_picking_and_does_not_encode_the_seeds_again(
    client, concept
):
    for sentence in ids(client.next_batch(concept)):
        client.answer(concept, sentence, True)
    with (
        patch.object(AnswerLog, "read", wraps=AnswerLog.read) as read,
        patch.object(Embedder, "vectors", autospec=True, side_effect=Embedder.vectors) as embed,
    ):
        assert {question.origin for question in client.next_batch(concept).questions} == {pb.ORIGIN_BATCH}
    assert (read.call_count, embed.call_count) == (2, 0)


@only_on_sqlite
def test_the_first_batch_is_the_seeds_affirmed_hits_with_their_neighbours(client, corpus, concept):
    questions = client.next_batch(concept).questions
    assert {question.origin for question in questions} == {pb.ORIGIN_SEED}
    assert any("failed to document" in question.occurrence.text for question in questions)
    assert not any("no lack of documentation" in question.occurrence.text for question in questions)
    shown = questions[0].occurrence
    around = client.read_document(corpus, shown.document_id).sentences[shown.index - 1 : shown.index + 2]
    assert [each.text for each in around] == [questions[0].before, shown.text, questions[0].after]


@only_on_sqlite
def test_a_review_resumes_where_it_was_left(client, connect, concept):
    first = ids(client.next_batch(concept))
    client.answer(concept, first[0], "yes")
    client.answer(concept, first[1], "unsure")
    assert ids(connect().next_batch(concept)) == first[2:]


@only_on_sqlite
def test_a_review_ends_on_its_budget_and_goes_on_when_that_is_raised(client, concept):
    asked, last = review_all(client, concept)
    assert len({each.sentence_id for each in asked}) == len(asked) == 40
    assert last.stop == pb.Batch.STOP_BUDGET
    client.update_concept(concept, pb.Concept(budget=43))
    assert len(client.next_batch(concept).questions) == 3


@only_on_sqlite
def test_unsure_neither_comes_back_nor_trains(client, concept):
    asked, _ = review_all(client, concept, lambda text: "unsure")
    assert len({each.sentence_id for each in asked}) == 40
    assert client.concept(concept).tally == pb.Tally(unsure=40, spent=40)
    with pytest.raises(FailedPrecondition, match="add seed phrases") as failure:
        client.train(concept)
    assert failure.value.reason == "NO_POSITIVES"


def test_undo_is_a_new_row_and_brings_the_question_back_across_batches(client, concept):
    first = ids(client.next_batch(concept))
    for each in first:
        client.answer(concept, each, "yes")
    second = ids(client.next_batch(concept))
    client.undo(concept)
    undone = client.undo(concept)
    assert ids(client.next_batch(concept)) == first[-2:] + second
    log = list(client.answers(concept))
    assert (len(log), undone.undoes, undone.occurrence.sentence_id) == (
        len(first) + 2,
        log[len(first) - 2].name,
        first[-2],
    )
    assert client.concept(concept).tally.yes == len(first) - 2


@only_on_sqlite
def test_undoing_a_change_restores_the_answer_before_it(client, connect, concept):
    sentence = ids(client.next_batch(concept))[0]
    client.answer(concept, sentence, "yes")
    client.answer(concept, sentence, "no")
    assert client.concept(concept).tally == pb.Tally(no=1, spent=1)
    with pytest.raises(FailedPrecondition, match="no answer to undo"):
        connect("second").undo(concept)
    client.undo(concept)
    assert client.concept(concept).tally == pb.Tally(yes=1, spent=1)


@only_on_sqlite
def test_an_open_disagreement_does_not_train(client, connect, concept):
    sentence = ids(client.next_batch(concept))[0]
    client.answer(concept, sentence, "yes")
    connect("second").answer(concept, sentence, "no")
    assert client.concept(concept).tally == pb.Tally(disputed=1, spent=1)
    with pytest.raises(FailedPrecondition):
        client.train(concept)


@only_on_sqlite
def test_an_answer_records_who_where_why_and_under_which_definition(client, connect, corpus, concept):
    question = client.next_batch(concept).questions[0]
    client.answer(concept, question.occurrence.sentence_id, True, note="plain")
    client.update_concept(concept, pb.Concept(definition="Something was not written down."))
    found = next(client.search(corpus, "paging log")).occurrence
    connect("zoë").answer(concept, found.sentence_id, False)
    assert [
        (a.occurrence, a.verdict, a.origin, a.reviewer, a.note, a.definition_version)
        for a in client.answers(concept)
    ] == [
        (question.occurrence, pb.VERDICT_YES, pb.ORIGIN_SEED, "first", "plain", 1),
        (found, pb.VERDICT_NO, pb.ORIGIN_SEARCH, "zoë", "", 2),
    ]


@only_on_sqlite
def test_an_answer_keeps_the_very_occurrence_that_was_shown(client, corpus):
    put(client, corpus, "a.txt", UNRECORDED)
    put(client, corpus, "b.txt", f"{UNRECORDED} {HARMLESS} {UNRECORDED}")
    shown = client.read_document(corpus, "b.txt").sentences[2]
    answer = client.answer(new_concept(client, corpus), shown, "no", origin=pb.ORIGIN_FINDING)
    assert (answer.occurrence, answer.origin) == (shown, pb.ORIGIN_FINDING)


@only_on_sqlite
def test_a_seed_that_matches_nothing_falls_back_to_meaning_and_says_so(client, corpus):
    put_letters(client, corpus)
    concept = new_concept(client, corpus, ["charting was omitted entirely"])
    batch = client.next_batch(concept)
    assert list(batch.unmatched_seeds) == ["charting was omitted entirely"]
    assert any("chart" in question.occurrence.text for question in batch.questions[:3])


@only_on_sqlite
def test_a_seed_added_during_a_review_is_searched_next(client, concept):
    for each in ids(client.next_batch(concept)):
        client.answer(concept, each, "yes")
    client.update_concept(concept, pb.Concept(seeds=[*client.concept(concept).seeds, "the surgeon"]))
    questions = client.next_batch(concept).questions
    assert questions and all("surgeon" in question.occurrence.text for question in questions)


@only_on_sqlite
def test_the_paper_recipe_stops_on_a_batch_without_a_yes_until_an_example_is_added(client, corpus):
    put_letters(client, corpus)
    concept = new_concept(client, corpus, ["no documentation"], recipe="paper", prior=0.1)
    _, last = review_all(client, concept, lambda text: "no documentation" in text)
    assert last.stop == pb.Batch.STOP_ALL_NEGATIVE
    put(client, corpus, "new.txt", UNRECORDED)
    client.answer(concept, sentence_id(UNRECORDED), "yes")
    assert len(client.next_batch(concept).questions) == 20


def test_a_small_corpus_is_exhausted_and_an_empty_one_is_refused(client, corpus):
    concept = new_concept(client, corpus)
    with pytest.raises(FailedPrecondition, match="Import documents first"):
        client.next_batch(concept)
    put(client, corpus, "a.txt", f"{UNRECORDED} {HARMLESS}")
    asked, last = review_all(client, concept, lambda text: text == UNRECORDED)
    assert (len(asked), last.stop) == (2, pb.Batch.STOP_EXHAUSTED)


def test_eight_reviewers_at_once_lose_no_answer_and_share_no_sentence(client, connect, corpus):
    put_letters(client, corpus)
    concept = new_concept(client, corpus, budget=160)
    reviewers = {f"reviewer {number}": connect(f"reviewer {number}") for number in range(8)}
    with ThreadPoolExecutor(8) as pool:
        asked = dict(
            zip(
                reviewers,
                pool.map(lambda each: review_all(each, concept)[0], reviewers.values()),
                strict=True,
            )
        )
    given = sorted((name, each.sentence_id) for name, own in asked.items() for each in own)
    assert sorted((a.reviewer, a.occurrence.sentence_id) for a in client.answers(concept)) == given
    assert len({sentence for _, sentence in given}) == len(given) == 160


@only_on_sqlite
def test_questions_that_a_reviewer_left_long_ago_pass_to_another(client, connect, concept, monkeypatch):
    left = ids(client.next_batch(concept))
    assert not set(ids(connect("second").next_batch(concept))) & set(left)
    monkeypatch.setattr(sharing, "HOLD_SECONDS", 0)
    assert ids(connect("third").next_batch(concept))[: len(left)] == left


def test_a_new_revision_keeps_the_answers_on_unchanged_sentences(client, corpus):
    put(client, corpus, "a.txt", f"{UNRECORDED} {HARMLESS}")
    concept = new_concept(client, corpus)
    client.next_batch(concept)
    client.answer(concept, sentence_id(UNRECORDED), "yes")
    put(client, corpus, "a.txt", f"A new start was made. {UNRECORDED}", replace=True)
    assert [q.occurrence.text for q in client.next_batch(concept).questions] == ["A new start was made."]
    assert client.train(concept).positive_count == 1


@only_on_sqlite
def test_a_sentence_and_its_answers_go_with_its_last_document(client, corpus):
    put(client, corpus, "a.txt", f"{UNRECORDED} {HARMLESS}")
    put(client, corpus, "b.txt", UNRECORDED)
    concept = new_concept(client, corpus)
    review_all(client, concept, lambda text: text == UNRECORDED)
    client.train(concept)
    client.delete_document(corpus, "a.txt")
    assert [(a.occurrence.text, a.occurrence.document_id) for a in client.answers(concept)] == [
        (UNRECORDED, "b.txt")
    ]
    assert (list(client.search(corpus, "bees")), client.model(concept).deleted_count) == ([], 1)
    client.delete_document(corpus, "b.txt")
    assert list(client.answers(concept)) == []
    with pytest.raises(NotFound):
        client.answer(concept, sentence_id(UNRECORDED), "yes")


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"seeds": [f"seed {n}" for n in range(51)]}, "concept.seeds"),
        ({"seeds": ["?!"]}, "concept.seeds"),
        ({"prior": 5}, "concept.prior"),
        ({"double_share": float("nan")}, "concept.double_share"),
        ({"recipe": "best"}, "recipe"),
    ],
)
def test_a_bad_concept_is_refused(client, corpus, options, field):
    with pytest.raises(InvalidArgument) as failure:
        new_concept(client, corpus, **options)
    assert failure.value.field == field


@only_on_sqlite
def test_a_bare_name_works_only_where_it_is_unique(client, corpus):
    bare = corpus.removeprefix("corpora/")
    name = new_concept(client, corpus, name=bare)
    assert client.concept(bare).name == name
    new_concept(client, client.create_corpus(f"{bare}-2"), name=bare)
    with pytest.raises(InvalidArgument, match=f"{bare}-2/{bare}"):
        client.concept(bare)
    assert client.concept(f"{bare}/{bare}").name == name
