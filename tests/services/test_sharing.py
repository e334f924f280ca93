"""Several reviewers on one concept, and what a review page asks of the service."""

import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from snowsift.cli.reviewing import answers as answer_commands
from snowsift.client import FailedPrecondition, InvalidArgument, NotFound
from snowsift.snowball import sharing
from snowsift.text import words
from snowsift.text.identity import sentence_id
from snowsift.v1 import snowball_pb2 as pb
from tests.support import HARMLESS, UNRECORDED, new_concept, only_on_sqlite, put, review_all

DAYS = [f"The ward was calm on day {day}." for day in range(70)]
GAPS = [f"There is no documentation of visit {number}." for number in range(6)]
Advice = pb.ReviewProgress


def ids(batch):
    return [question.occurrence.sentence_id for question in batch.questions]


@pytest.fixture
def ward(client, corpus):
    put(client, corpus, "ward.txt", "\n\n".join([*GAPS, *DAYS]))
    return corpus


@pytest.fixture
def disputed(client, connect, corpus):
    """A concept in which `first` said yes and `second` no on UNRECORDED."""
    put(client, corpus, "a.txt", f"{HARMLESS} {UNRECORDED} It rained.")
    concept = new_concept(client, corpus)
    client.answer(concept, sentence_id(UNRECORDED), "yes")
    connect("second").answer(concept, sentence_id(UNRECORDED), "no")
    return concept


def test_eight_reviewers_answer_the_double_share_twice_and_the_rest_once(client, connect, ward):
    concept = new_concept(client, ward, budget=30, double_share=0.5)
    reviewers = [connect(f"reviewer {number}") for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda each: review_all(each, concept, GAPS.__contains__), reviewers))
    # Whoever answered last left seconds behind for the others.
    assert review_all(client, concept, GAPS.__contains__)[1].stop == pb.Batch.STOP_BUDGET
    given = [(each.occurrence.sentence_id, each.reviewer) for each in client.answers(concept)]
    times = Counter(sentence for sentence, _ in set(given))
    assert len(given) == len(set(given)) and len(times) == 30
    assert times == {sentence: 1 + sharing.is_doubled(sentence, 0.5) for sentence in times}
    progress = client.review_progress(concept)
    assert 0 < progress.double_count == progress.agreed_count == len(given) - 30 < 30
    assert (progress.concept.tally.spent, progress.waiting_count) == (30, 0)


def test_a_second_question_looks_like_the_first_and_goes_to_one_other_reviewer(
    client, connect, ward, monkeypatch
):
    concept = new_concept(client, ward, budget=3, double_share=1)
    second, third = connect("second"), connect("third")
    first = client.next_batch(concept).questions
    assert second.next_batch(concept).stop == pb.Batch.STOP_HANDED_OUT
    assert review_all(client, concept)[1].stop == pb.Batch.STOP_BUDGET
    assert client.review_progress(concept).waiting_count == 3
    assert second.next_batch(concept).questions == first
    assert third.next_batch(concept).stop == pb.Batch.STOP_BUDGET
    second.answer(concept, first[0].occurrence, "no")
    with monkeypatch.context() as patch:
        patch.setattr(sharing, "HOLD_SECONDS", 0)
        assert list(third.next_batch(concept).questions) == first[1:]
    second.undo(concept)
    assert list(second.next_batch(concept).questions) == first[:1]
    client.hold_out(ward, ["ward.txt"])
    assert not third.next_batch(concept).questions and not client.review_progress(concept).waiting_count


@only_on_sqlite
def test_fetching_ahead_gives_the_next_batch_and_keeps_within_the_budget(client, connect, ward):
    concept = new_concept(client, ward, ["no documentation"], budget=30)
    held = ids(client.next_batch(concept))
    assert ids(client.next_batch(concept, held=held[:2])) == held[2:]
    following = ids(client.next_batch(concept, held=held))
    assert ids(client.next_batch(concept, held=held)) == following and len(following) == 20
    last = ids(client.next_batch(concept, held=held + following))
    assert len({*held, *following, *last}) == 30
    assert client.next_batch(concept, held=held + following + last).stop == pb.Batch.STOP_BUDGET
    assert connect("second").next_batch(concept).stop == pb.Batch.STOP_HANDED_OUT
    assert ids(client.next_batch(concept)) == held + following + last
    for bad in (["7"], held * 40):
        with pytest.raises(InvalidArgument) as refusal:
            client.next_batch(concept, held=bad)
        assert refusal.value.field == "held_sentence_ids"


@only_on_sqlite
def test_a_settlement_decides_until_it_is_undone_or_contradicted(client, connect, disputed):
    sentence, judge = sentence_id(UNRECORDED), connect("judge")
    (open_,) = client.disagreements(disputed)
    assert (open_.question.before, open_.question.occurrence.text) == (HARMLESS, UNRECORDED)
    assert [each.reviewer for each in open_.answers] == ["first", "second"] and not open_.settled
    with ThreadPoolExecutor(8) as pool:
        sent = pool.map(
            lambda _: judge.answer(disputed, sentence, "yes", settles=True, request_id="r"), range(8)
        )
    (name,) = {each.name for each in sent}
    assert client.concept(disputed).tally == pb.Tally(yes=1, spent=1)
    assert not list(client.disagreements(disputed))
    (settled,) = client.disagreements(disputed, show_settled=True)
    assert (settled.settled, settled.settlement.name, settled.answers) == (True, name, open_.answers)

    client.answer(disputed, sentence, "no", settles=True)
    assert client.concept(disputed).tally == pb.Tally(no=1, spent=1)
    client.undo(disputed)
    assert client.concept(disputed).tally == pb.Tally(yes=1, spent=1)
    connect("second").answer(disputed, sentence, "no")
    (reopened,) = client.disagreements(disputed)
    assert (reopened.settled, reopened.settlement.name) == (False, name)
    connect("second").undo(disputed)
    judge.undo(disputed)
    assert list(client.disagreements(disputed)) == [open_]

    with pytest.raises(InvalidArgument, match="a yes or a no"):
        judge.answer(disputed, sentence, "unsure", settles=True)
    with pytest.raises(FailedPrecondition, match="nothing to settle"):
        judge.answer(disputed, sentence_id(HARMLESS), "no", settles=True)


@only_on_sqlite
def test_a_disagreement_moves_to_another_document_and_goes_with_the_last(client, corpus, disputed):
    put(client, corpus, "b.txt", f"{UNRECORDED} It snowed.")
    client.delete_document(corpus, "a.txt")
    (moved,) = client.disagreements(disputed)
    assert (moved.question.occurrence.document_id, moved.question.after) == ("b.txt", "It snowed.")
    client.delete_document(corpus, "b.txt")
    assert not list(client.disagreements(disputed, show_settled=True))


def test_answers_are_listed_by_reviewer_sentence_and_standing(client, disputed):
    client.answer(disputed, sentence_id(HARMLESS), "yes")
    client.answer(disputed, sentence_id(HARMLESS), "no")
    client.answer(disputed, sentence_id(UNRECORDED), "no")
    client.undo(disputed)

    def numbers(**options):
        found, token = [], ""
        while True:
            page = client.answers_page(disputed, size=2, token=token, **options)
            found += [int(each.name.rpartition("/")[2]) for each in page.answers]
            if not (token := page.next_page_token):
                assert page.total_size == len(found)
                return found

    assert [each.standing for each in client.answers(disputed)] == [True, True, False, True, False, False]
    assert numbers(newest_first=True) == [6, 5, 4, 3, 2, 1]
    assert numbers(sentence_id=sentence_id(UNRECORDED)) == [1, 2, 5, 6]
    assert numbers(reviewer="first", standing_only=True, newest_first=True) == [4, 1]
    assert numbers(reviewer="nobody") == []


def test_an_undo_can_name_its_sentence_or_term(client, disputed):
    client.answer_term(disputed, "charts", "yes")
    client.answer(disputed, sentence_id(HARMLESS), "no")
    assert client.undo(disputed, sentence_id=sentence_id(UNRECORDED)).undoes.endswith("/1")
    assert client.undo(disputed, term="Chart").undoes.endswith("/3")
    with pytest.raises(FailedPrecondition, match="no answer to undo"):
        client.undo(disputed, sentence_id=sentence_id(UNRECORDED))
    assert client.concept(disputed).tally == pb.Tally(no=2, spent=2)


@only_on_sqlite
@pytest.mark.parametrize("command", ["export", "list"])
def test_a_settlement_and_a_later_dissent_survive_export_and_import(
    client, connect, corpus, disputed, endpoint, tmp_path, command
):
    def run(*arguments):
        result = CliRunner(env={"SNOWSIFT_TOKEN": endpoint.token}).invoke(
            answer_commands.app, [*map(str, arguments), "--server", endpoint.address], catch_exceptions=False
        )
        assert result.exit_code == 0
        return result.stdout

    def copied(name):
        (tmp_path / "answers.csv").write_text(run(command, disputed, "--format", "csv"))
        run("import", name, tmp_path / "answers.csv")
        return client.concept(name).tally

    assert run("disagreements", disputed, "--format", "csv").count(UNRECORDED) == 2
    run("add", disputed, sentence_id(UNRECORDED), "no", "--settles")
    assert run("disagreements", disputed, "--settled", "--format", "csv").count(UNRECORDED) == 3
    copy = new_concept(client, corpus, name="copy")
    assert copied(copy) == copied(copy) == pb.Tally(no=1) and len(list(client.answers(copy))) == 3
    connect("third").answer(disputed, sentence_id(UNRECORDED), "yes")
    client.answer(disputed, sentence_id(UNRECORDED), "no", settles=True)
    assert copied(copy) == pb.Tally(no=1)
    client.answer(disputed, sentence_id(UNRECORDED), "yes")
    assert copied(new_concept(client, corpus, name="later")) == pb.Tally(disputed=1)


@only_on_sqlite
def test_kappa_is_that_of_the_blind_answers(client, connect, ward):
    concept, second = new_concept(client, ward), connect("second")
    pairs = [("yes", "yes"), ("yes", "no"), ("no", "no"), ("no", "no"), ("yes", "unsure")]
    for text, (one, other) in zip(DAYS, pairs, strict=False):
        client.answer(concept, sentence_id(text), one)
        second.answer(concept, sentence_id(text), other)
    client.answer(concept, sentence_id(DAYS[1]), "yes", settles=True)
    second.answer(concept, sentence_id(DAYS[1]), "yes")
    progress = client.review_progress(concept)
    assert (progress.double_count, progress.agreed_count, progress.kappa) == (4, 3, 0.5)
    assert [(each.reviewer, each.answer_count, each.yes_count) for each in progress.reviewers] == [
        ("first", 5, 3),
        ("second", 5, 2),
    ]
    assert progress.found_counts == [1, 2, 2, 2, 3]


@only_on_sqlite
def test_the_advice_follows_the_yield(client, ward):
    concept = new_concept(client, ward, budget=3)

    def advice_after(texts, origin=pb.ORIGIN_BATCH):
        for text in texts:
            client.answer(concept, sentence_id(text), text in GAPS, origin=origin)
        return client.review_progress(concept).advice

    assert advice_after([]) == Advice.ADVICE_GO_ON
    assert advice_after(GAPS[:3]) == Advice.ADVICE_RAISE_BUDGET
    client.update_concept(concept, pb.Concept(budget=300))
    assert advice_after(DAYS[:38]) == Advice.ADVICE_ADD_EXAMPLES
    assert advice_after(GAPS[3:], pb.ORIGIN_FINDING) == Advice.ADVICE_GO_ON
    assert advice_after(DAYS[38:40]) == Advice.ADVICE_STOP
    progress = client.review_progress(concept)
    assert "the last 40 answers held no yes" in progress.advice_text
    assert progress.found_counts == [1, 2, *[3] * 41] and progress.concept.tally.spent == 43


@only_on_sqlite
def test_second_answers_that_outlast_the_budget_are_in_the_advice(client, connect, ward):
    concept = new_concept(client, ward, budget=3, double_share=1)
    review_all(client, concept, lambda _: True)
    assert client.review_progress(concept).advice_text.startswith(
        "Waiting for a second reviewer: 3 sentences."
    )
    seen = connect("second").review_progress(concept)
    assert (seen.advice, seen.advice_text) == (seen.ADVICE_GO_ON, "Keep going: 3 questions left for you.")


@only_on_sqlite
def test_a_review_that_has_run_out_is_not_told_to_go_on(client, corpus):
    put(client, corpus, "a.txt", " ".join(GAPS))
    concept = new_concept(client, corpus)
    review_all(client, concept, GAPS.__contains__)
    assert client.review_progress(concept).advice == Advice.ADVICE_STOP
    client.undo(concept)
    client.next_batch(concept)
    assert client.review_progress(concept).advice == Advice.ADVICE_GO_ON


@only_on_sqlite
def test_suggested_seeds_find_what_the_seeds_miss_in_the_documents_in_use(client, corpus):
    assert not client.suggest_seeds(corpus, ["no documentation"]).suggestions
    missed = ["The pulse was not recorded.", "Her weight was not recorded.", "Rounds were not recorded."]
    put(client, corpus, "a.txt", " ".join([*GAPS, *missed, HARMLESS]))
    put(client, corpus, "b.txt", "The notes were never documented. Doses were never documented.")
    client.hold_out(corpus, ["b.txt"])
    found = client.suggest_seeds(corpus, ["No documents", "?"], most=3)
    assert [(each.hit_count, each.example.text in GAPS) for each in found.seeds] == [(6, True), (0, False)]
    best = found.suggestions[0]
    assert (best.phrase, best.hit_count, best.example.text in missed) == ("not recorded", 3, True)
    assert len(found.suggestions) <= 3 and all("document" not in each.phrase for each in found.suggestions)
    led = client.suggest_seeds(corpus, [], definition="Someone is a beekeeper.").suggestions
    assert "bee" in words.terms(led[0].phrase)
    with pytest.raises(InvalidArgument, match="up to 50"):
        client.suggest_seeds(corpus, ["a"] * 51)
    with pytest.raises(NotFound):
        client.suggest_seeds(f"c{uuid.uuid4().hex[:12]}", [])
