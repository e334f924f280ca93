"""Verdicts on cases, and the counts that follow from them."""

import uuid

import numpy as np
import pytest
import sqlalchemy as sa

from snowsift.client import Aborted, Client, FailedPrecondition, InvalidArgument, NotFound
from snowsift.dependencies import Dependencies
from snowsift.inference.cases import rows
from snowsift.inference.cases.orm import CaseRow, CaseTableState
from snowsift.inference.verification import choosing, expressions, orm
from snowsift.inference.verification.frames import Frame
from snowsift.learning import counting
from snowsift.presentation import counts
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2 import ImportDocumentResponse, ImportProblem
from snowsift.v1.inference_pb2 import STATUS_CONFIRMED, STATUS_NOT_FULLY_READ, CaseRowCriteria
from snowsift.v1.snowball_pb2 import ORIGIN_FINDING, VERDICT_NO, VERDICT_UNSURE, VERDICT_YES, Concept
from snowsift.v1.verification_pb2 import CaseCount, CaseQuestion, NextCaseRequest
from tests.support import HARMLESS, UNRECORDED, new_concept, only_on_sqlite, put, start_put

FILLER = ["The hearing was held in the spring.", "Her brother drives a bus.", "The clinic is near the river."]
SIGNS = {"unrecorded": "document", "bees": "bees"}
SIZE = 12
"""Every third case is unrecorded, and every second keeps bees."""


def text_of(number):
    signs = [f"The nurse failed to document dose {number} in the chart."] * (number % 3 == 0)
    signs += [f"The claimant keeps bees in {number + 2} hives."] * (number % 2 == 0)
    return "\n\n".join([*FILLER, f"The visit lasted {number + 2} hours.", *signs])


def filled(client, size):
    corpus = client.create_corpus(f"c{uuid.uuid4().hex[:12]}")
    started = [start_put(client, corpus, "taught.txt", "\n\n".join([UNRECORDED, HARMLESS, *FILLER[:2]]))]
    for number in range(size):
        details = {"case_id": f"case{number}", "date": f"{2020 + number // 6}-03-01"}
        started.append(start_put(client, corpus, f"{number}.txt", text_of(number), **details))
    for operation in started:
        client.wait(operation, ImportDocumentResponse)
    return corpus


def trained(client, corpus, sign="unrecorded"):
    concept = new_concept(client, corpus, [SIGNS[sign]], name=f"{sign}-{uuid.uuid4().hex[:6]}")
    for sentence in client.read_document(corpus, "taught.txt").sentences:
        client.answer(concept, sentence, SIGNS[sign] in sentence.text)
    client.train(concept)
    return concept


@pytest.fixture(scope="module")
def corpus(endpoint):
    with Client(endpoint.address, token=endpoint.token) as client:
        return filled(client, SIZE)


def id_of(concept):
    return concept.rpartition("/")[2]


def total(client, concept):
    return client.count_cases(concept.partition("/concepts/")[0], id_of(concept))[0].total


def verify(client, question):
    sign = SIGNS[id_of(question.concept).partition("-")[0]]
    meant = [each.occurrence for each in question.passages if sign in each.occurrence.text]
    return client.verify_case(question, bool(meant), passages=meant[:1] or None)


def verify_some(client, concepts, most=100):
    for _ in range(most):
        if not (response := client.next_case(concepts)).HasField("question"):
            break
        verify(client, response.question)


def standing_answers(client, concept):
    answers = [each for each in client.answers(concept) if each.standing]
    return {
        each.occurrence.text: each.verdict for each in answers if each.occurrence.document_id != "taught.txt"
    }


def test_a_count_gets_an_interval_that_outlasts_a_new_model_and_closes(client, corpus):
    concept = trained(client, corpus)
    verify(client, client.next_case(concept, case="case0").question)
    (counted,) = client.count_cases(corpus, id_of(concept))
    assert (counted.total.basis, counted.total.HasField("low")) == (CaseCount.BASIS_MODEL, False)
    assert (counted.total.case_count, counted.total.yes_count) == (SIZE + 1, 2)
    assert "the model's alone" in counted.notes[0]

    verify_some(client, concept, 4)
    before = total(client, concept)
    assert (before.basis, before.sampled_count) == (CaseCount.BASIS_SAMPLE, 4)
    assert before.low <= 5 <= before.high
    groups = client.count_cases(corpus, id_of(concept), by="month")[0].groups
    assert sum(round(group.estimate) for group in groups) == before.estimate
    client.train(concept)
    after = total(client, concept)
    assert (after.low, after.high, after.sampled_count) == (before.low, before.high, 4)
    verify(client, client.next_case(concept, new_sample=True).question)
    assert total(client, concept).sampled_count == 1

    verify_some(client, concept)
    (counted,) = client.count_cases(corpus, id_of(concept), by="year")
    assert (counted.total.basis, counted.total.low, counted.total.high) == (CaseCount.BASIS_COMPLETE, 5, 5)
    assert [(each.group, each.estimate) for each in counted.groups] == [("2020", 2), ("2021", 2), ("", 1)]
    assert "8 of 8 verdicts of no came from the best passages" in counted.notes[1]


def test_a_filtered_count_is_that_of_its_group(client, corpus):
    concept = trained(client, corpus)
    client.update_case(corpus, "case3", fields={"site": "North"})
    verify_some(client, concept, 5)

    def counted(by="", **criteria):
        return client.count_cases(corpus, id_of(concept), criteria=CaseRowCriteria(**criteria), by=by)[0]

    group, own = counted("year").groups[1], counted("month", first_date="2021", last_date="2021")
    assert (own.total.case_count, [each.group for each in own.groups]) == (6, ["2021-03"])
    for field in ("low", "high", "sampled_count", "basis"):
        assert getattr(own.total, field) == getattr(group, field)
    assert counted(fields={"site": "North"}).total.case_count == counted(text="nort").total.case_count == 1
    nothing = counted("year", first_date="2030")
    assert (nothing.total.case_count, nothing.total.HasField("high"), len(nothing.groups)) == (0, False, 0)
    with pytest.raises(InvalidArgument, match="No case has a field 'ward'"):
        counted(fields={"ward": "B"})
    with pytest.raises(InvalidArgument, match="no filter by status"):
        counted(cells=[CaseRowCriteria.Cell(concept=concept, statuses=[STATUS_CONFIRMED])])


@only_on_sqlite
def test_a_second_reviewer_gets_the_same_passages_and_not_the_verdict(client, connect, corpus):
    concept, other = trained(client, corpus), connect("second")
    first = client.next_case(concept, case="case3").question
    client.verify_case(first, "no")
    assert client.next_case(concept, case="case3").question.earlier.verdict == VERDICT_NO
    second = other.next_case(concept, case="case3").question
    assert second.passages == first.passages
    assert (second.earlier.reviewer, second.earlier.verdict, second.earlier.passages) == ("first", 0, [])
    assert counts.background(second).endswith("random. first has given a verdict, which shows after yours.")
    assert counts.replacement(verify(other, second)) == "first had said no. Yours counts now."
    assert client.next_case(concept, case="case3").question.earlier.verdict == VERDICT_YES


@only_on_sqlite
def test_verifying_two_concepts_in_turn_counts_their_overlaps(client, corpus):
    concepts = [trained(client, corpus, sign) for sign in SIGNS]
    first, second = map(id_of, concepts)
    verify_some(client, concepts, 6)
    assert client.count_cases(corpus, f"{first} and not {second}")[0].total.sampled_count == 3
    verify_some(client, concepts)
    counted = client.count_cases(corpus, [first, second], overlaps=True)
    assert [each.total.estimate for each in counted] == [5, 7, 3, 2, 4, 4]
    assert counted[3].expression == f"{first} and not {second}"
    client.rename_concept(concepts[0], "renamed")
    assert client.count_cases(corpus, "not renamed")[0].total.estimate == 8
    with pytest.raises(NotFound, match=first):
        client.count_cases(corpus, first)


def test_a_verdict_answers_the_passages_meant_and_an_undo_takes_them_back(client, connect, corpus):
    concept = trained(client, corpus)
    question = client.next_case(concept, case="case3").question
    shown = [each.occurrence for each in question.passages]
    no = client.verify_case(question, "no", request_id="once")
    assert client.verify_case(question, "no", request_id="once") == no
    assert standing_answers(client, concept) == {each.text: VERDICT_NO for each in shown}
    unseen = client.read_document(corpus, "3.txt").sentences[0]
    client.answer(concept, unseen, "yes", origin=ORIGIN_FINDING)
    summaries = client.summaries(concept, by_case=True)
    assert [row.status for row in summaries if row.case_id == "case3"] == [STATUS_CONFIRMED]
    assert (total(client, concept).yes_count, total(client, concept).no_count) == (2, 0)
    client.undo(concept)
    with pytest.raises(FailedPrecondition):
        connect("second").undo_case_verdict(no.name)
    assert client.undo_case_verdict(concept).undone
    assert not standing_answers(client, concept)

    with pytest.raises(InvalidArgument, match="no such passage"):
        client.verify_case(question, "yes", passages=[Occurrence(document_id="4.txt")])
    client.verify_case(question, "yes", passages=shown[1:2], opened=True)
    assert standing_answers(client, concept) == {shown[1].text: VERDICT_YES}
    client.verify_case(client.next_case(concept, case="case3").question, "unsure")
    assert (total(client, concept).unsure_count, total(client, concept).yes_count) == (1, 1)
    assert client.next_case(concept, order="unsure").question.earlier.verdict == VERDICT_UNSURE
    client.undo_case_verdict(concept)
    assert standing_answers(client, concept) == {shown[1].text: VERDICT_YES}
    (standing,) = client.case_verdicts(concept, standing_only=True)
    assert (standing.opened, standing.reviewer, list(standing.passages)) == (True, "first", shown[1:2])


@only_on_sqlite
def test_two_reviewers_get_different_cases_and_a_stale_verdict_is_refused(client, connect, corpus):
    concept, other = trained(client, corpus), connect("second")
    mine, theirs = client.next_case(concept).question, other.next_case(concept)
    assert (mine.reason, theirs.held_count) == (CaseQuestion.REASON_DRAWN, 1)
    assert theirs.question.case_id != mine.case_id == client.next_case(concept).question.case_id
    other.verify_case(other.next_case(concept, case=mine.case_id).question, "unsure")
    with pytest.raises(Aborted):
        client.verify_case(mine, "no")
    client.update_concept(concept, Concept(definition="Something else."))
    with pytest.raises(Aborted):
        other.verify_case(theirs.question, "no")


def test_the_orders_by_choice_and_the_cases_that_a_new_model_flags():
    before, now = np.array([0.1, 0.2, 0.6, 0.9, 0.3]), np.array([0.7, 0.2, 0.6, 0.9, 0.3])
    zeros, every = np.zeros(5, int), np.ones(5, bool)
    cases = counting.Cases(
        before, counting.strata(before, before > 0.5, zeros), now, zeros, zeros, ~every, ~every
    )
    frame = Frame("", "", "", None, cases, every, now, now > 0.5, every, [None] * 2, zeros[:0])
    assert choosing.queue([frame], NextCaseRequest.ORDER_FLAGGED).positions.tolist() == [2, 0, 3]
    assert choosing.queue([frame], NextCaseRequest.ORDER_MISSES).positions.tolist() == [4, 1]
    third = choosing.queue([frame], NextCaseRequest.ORDER_UNSPECIFIED)
    assert (third.positions[0], third.reasons[0]) == (0, CaseQuestion.REASON_NEWLY_FLAGGED)


@only_on_sqlite
def test_a_combination_has_no_interval_until_each_concept_has_a_sample(client, corpus):
    drawn, other = (trained(client, corpus, sign) for sign in SIGNS)
    question = client.next_case(drawn).question
    client.verify_case(client.next_case(other, case=question.case_id).question, "yes")
    verify(client, question)
    (counted,) = client.count_cases(corpus, f"{id_of(drawn)} or {id_of(other)}")
    assert (counted.total.basis, counted.total.HasField("low")) == (CaseCount.BASIS_MODEL, False)


def test_verdicts_follow_their_cases_documents(client, settings):
    corpus = filled(client, 4)
    concept = trained(client, corpus)
    verify_some(client, concept)
    put(client, corpus, "more0.txt", FILLER[0], case_id="case0")
    put(client, corpus, "more1.txt", text_of(6), case_id="case1")
    question = client.next_case(concept).question
    assert (question.case_id, question.earlier.verdict, question.earlier.standing) == (
        "case1",
        VERDICT_NO,
        False,
    )
    verify(client, question)
    assert not client.next_case(concept).HasField("question")

    client.merge_cases(corpus, "case2", "case0")
    assert (total(client, concept).case_count, total(client, concept).high) == (4, 4)
    client.undo_case_merge(corpus, "case2")
    assert total(client, concept).no_count == 1

    with pytest.raises(InvalidArgument):
        put(client, corpus, "broken.pdf", b"%PDF-1.7 cut off", case_id="case3")
    counted = total(client, concept)
    assert (counted.case_count, counted.high, counted.unread_count, counted.unread_found_count) == (
        4,
        3,
        1,
        1,
    )

    client.delete_case(corpus, "case1", force=True)
    assert "case1" not in [verdict.case_id for verdict in client.case_verdicts(concept)]
    other = trained(client, corpus)
    verify_some(client, other, 1)
    database = Dependencies.for_maintenance(settings).database

    def left(name):
        tables = (orm.CaseVerdict, orm.Sample, orm.CaseClaim)
        return any(database.scalars(sa.select(table).filter_by(concept=name)) for table in tables)

    client.delete_concept(concept, force=True)
    assert left(other) and not left(concept)
    client.delete_corpus(corpus, force=True)
    assert not left(other)


def test_a_yes_stands_while_the_documents_that_it_covered_do(client):
    corpus = filled(client, 3)
    concept = trained(client, corpus)

    def is_confirmed(case):
        (row,) = client.case_rows(corpus, CaseRowCriteria(case_id=case))
        (listed,) = [each for each in client.summaries(concept, by_case=True) if each.case_id == case]
        assert listed.status == row.cells[0].status
        assert total(client, concept).yes_count == 1 + (listed.status == STATUS_CONFIRMED)
        return listed.status == STATUS_CONFIRMED

    def say(case, verdict):
        return client.verify_case(client.next_case(concept, case=case).question, verdict, passages=[])

    case = client.next_case(concept).question.case_id
    yes = say(case, "yes")
    assert total(client, concept).sampled_count == 1
    put(client, corpus, "more.txt", FILLER[0], case_id=case)
    assert is_confirmed(case) and total(client, concept).sampled_count == 0

    say(case, "no")
    put(client, corpus, "other.txt", FILLER[1], case_id="other")
    client.merge_cases(corpus, case, "other")
    assert not is_confirmed("other") and total(client, concept).no_count == 0
    client.undo_case_verdict(concept)
    client.delete_document(corpus, "more.txt")
    assert is_confirmed("other")
    standing = client.case_verdicts(concept, standing_only=True)
    assert [(each.name, each.case_id) for each in standing] == [(yes.name, "other")]
    client.undo_case_verdict(yes.name)
    assert not is_confirmed("other")

    say("other", "yes")
    put(client, corpus, "last.txt", FILLER[2], case_id="other")
    client.update_document(corpus, "other.txt", case="elsewhere")
    assert not is_confirmed("other")


def test_a_case_with_only_refused_files_is_shown_and_counted_apart_but_never_asked(client, settings):
    corpus = filled(client, 1)
    concept = trained(client, corpus)
    put(client, corpus, "gone.txt", FILLER[0], case_id="deleted")
    client.update_case(corpus, "deleted", date="1999")
    client.delete_document(corpus, "gone.txt")
    for case in ("dismissed", "deleted"):
        problem = ImportProblem(state=ImportProblem.STATE_REFUSED, source="all.zip", case_ids=[case, ""])
        client.report_import_problem(corpus, case, problem)
    unread = [row for row in client.case_rows(corpus) if row.unread]
    assert [(row.case_id, row.cells[0].status, "all.zip" in row.unread) for row in unread] == [
        (case, STATUS_NOT_FULLY_READ, True) for case in ("deleted", "dismissed")
    ]
    assert unread[0].date == "1999"
    in_table = [(row.case_id, row.cells[0].status, row.unread) for row in client.case_rows(corpus)]
    for best_first in (False, True):
        listed, token = [], None
        while token != "":
            page = client.summaries_page(
                concept, by_case=True, size=1, token=token or "", best_first=best_first
            )
            listed, token = [*listed, *page.summaries], page.next_page_token
        assert sorted((row.case_id, row.status, row.unread) for row in listed) == in_table
    assert client.case_results(corpus, "dismissed")[0].summary.status == STATUS_NOT_FULLY_READ
    curve = client.threshold_curve(concept)
    assert (curve.total_count, curve.unread_count) == (4, 2)
    verify_some(client, concept)
    assert not client.next_case(concept, order="misses").HasField("question")
    with pytest.raises(NotFound):
        client.next_case(concept, case="deleted")
    assert (total(client, concept).case_count, total(client, concept).unread_count) == (2, 2)

    client.delete_case(corpus, "deleted", force=True)
    database = Dependencies.for_maintenance(settings).database
    assert "deleted" not in database.scalars(sa.select(CaseRow.case_id).filter_by(corpus=corpus))
    assert client.case(corpus, "dismissed").document_count == 0
    client.dismiss_import_problem(corpus, "dismissed")
    problem.case_ids[:] = ["unseen"]
    client.report_import_problem(corpus, "unseen", problem)
    assert total(client, concept).unread_count == 1
    client.delete_case(corpus, "unseen", force=True)
    assert [row.case_id for row in client.case_rows(corpus)] == ["", "case0"]


@pytest.fixture(scope="module")
def small(endpoint):
    """A corpus of four cases and its concept. Each test changes cases of its own."""
    with Client(endpoint.address, token=endpoint.token, user="first") as client:
        corpus = filled(client, 4)
        return corpus, trained(client, corpus)


def test_a_verdict_follows_a_corrected_case_id_and_an_alias_names_its_case(client, small):
    corpus, concept = small
    client.update_case(corpus, "case1", fields={"site": "North"})
    verify(client, client.next_case(concept, case="case1").question)
    client.update_document(corpus, "1.txt", case="right")
    client.delete_case(corpus, "case1", force=True)
    assert "right" in [verdict.case_id for verdict in client.case_verdicts(concept, standing_only=True)]
    client.merge_cases(corpus, "right", "case2")
    assert client.next_case(concept, case="right").question.case_id == "case2"
    assert [row.case_id for row in client.case_rows(corpus, CaseRowCriteria(case_id="right"))] == ["case2"]


@only_on_sqlite
def test_a_case_shows_the_confirmed_passage_first_and_none_after_undos_in_any_order(client, small):
    corpus, concept = small
    weak = client.read_document(corpus, "3.txt").sentences[2]
    yes = client.verify_case(client.next_case(concept, case="case3").question, "yes", passages=[weak])
    (result,), (row,) = (
        client.case_results(corpus, "case3"),
        client.case_rows(corpus, CaseRowCriteria(case_id="case3"), passages=3),
    )
    assert result.passages == list(row.cells[0].passages)
    assert result.passages[0].occurrence.text == weak.text
    no = client.verify_case(client.next_case(concept, case="case3").question, "no")
    for verdict in (yes, no):
        client.undo_case_verdict(verdict.name)
    assert client.case_results(corpus, "case3")[0].summary.status != STATUS_CONFIRMED


@only_on_sqlite
def test_an_unread_group_is_not_verified_and_a_deleted_documents_id_leaves_the_table(client, small, settings):
    corpus, concept = small
    with pytest.raises(InvalidArgument):
        put(client, corpus, "broken.pdf", b"%PDF-1.7 cut off", case_id="case0")
    client.update_case(corpus, "case0", date="1999")
    group = client.count_cases(corpus, id_of(concept), by="year")[0].groups[0]
    assert (group.unread_count, group.basis, group.HasField("high")) == (1, CaseCount.BASIS_MODEL, False)

    database = Dependencies.for_maintenance(settings).database
    with database.write() as session:
        state = session.get_one(CaseTableState, corpus)
        rows.set_lacking(session, state, {"case0": rows.pending_cause("broken.pdf")})
    client.delete_document(corpus, "broken.pdf")
    assert not database.get(CaseTableState, corpus).refused
    assert not any(database.scalars(sa.select(CaseRow.unread).filter_by(corpus=corpus)))


@pytest.mark.parametrize(
    ("text", "truths"),
    [
        ("a or b and not c", (0, 1, 0)),
        ("NOT(a or b)", (0, 0)),
        ("not not a", (1,)),
        ("and", (1,)),
        ('"or" or a', (1, 0)),
    ],
)
def test_an_expression_is_read_as_in_logic(text, truths):
    expression = expressions.parse(text)
    assert expression.holds(truths)
    assert not expression.holds([0] * len(truths)) or not expression.holds([1] * len(truths))


@pytest.mark.parametrize(
    "text", ["", "a b", "a and", "(a", "a)", "a and or b", "(" * 500, " or ".join("abcdefg")]
)
def test_a_broken_expression_is_refused(text):
    with pytest.raises(InvalidArgument, match="expression"):
        expressions.parse(text)
