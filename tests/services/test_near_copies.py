"""Near-copies, boilerplate, suggested wordings, and finding one's answers again."""

import pytest
import sqlalchemy as sa

from snowsift.client import Aborted, AlreadyExists, InvalidArgument, NotFound
from snowsift.dependencies import Dependencies
from snowsift.snowball.orm import Exclusion
from snowsift.text.identity import sentence_id
from snowsift.v1 import inference_pb2
from snowsift.v1 import snowball_pb2 as pb
from tests.support import HARMLESS, UNRECORDED, new_concept, only_on_sqlite, put, review_all

RULE = "NRS 41A.100 provides that no documentation of care is evidence of neglect."
OTHER_RULE = RULE.replace("100", "110")
FIRST, SECOND, THIRD, LATE = f"22) {RULE}", f"7) {RULE}", RULE.upper(), f"9) {RULE}".replace("vid", "vld")
REPLY = "Not that I know of."
SLIP = UNRECORDED.replace("patient", "patlent")


@pytest.fixture
def concept(client, corpus):
    put(client, corpus, "a.txt", f"{FIRST}\n\n{UNRECORDED}\n\n{HARMLESS}", case_id="ann")
    put(client, corpus, "b.txt", f"{REPLY}\n\n{SECOND}\n\n{SLIP}", case_id="bob")
    put(client, corpus, "c.txt", f"{THIRD}\n\n{SECOND}\n\n{OTHER_RULE}", case_id="bob")
    return new_concept(client, corpus, ["no documentation"])


def findings(client, concept):
    return {each.occurrence.text: each for each in client.findings(concept)}


def asked(client, concept):
    return {each.occurrence.text: each.coverage for each in client.next_batch(concept).questions}


@only_on_sqlite
def test_near_copies_are_asked_once_and_take_the_answer(client, corpus, concept):
    questions = asked(client, concept)
    (rule,) = questions.keys() & {FIRST, SECOND, THIRD}
    assert questions[rule] == pb.Coverage(sentence_count=3, place_count=4)
    assert questions[OTHER_RULE] == pb.Coverage(sentence_count=1, place_count=1)
    listed = [hit.occurrence for hit in client.copies(corpus, sentence_id(SECOND))]
    assert [each.document_id for each in listed if each.text == SECOND] == ["b.txt", "c.txt"]
    assert {each.text for each in listed[:3]} == {FIRST, SECOND, THIRD}

    # An answer from a search takes its near-copy's open question away, and an undo brings that back.
    other = FIRST if rule != FIRST else SECOND
    client.answer(concept, sentence_id(other), "unsure")
    assert rule not in asked(client, concept)
    client.undo(concept)
    assert rule in asked(client, concept)

    client.answer(concept, sentence_id(FIRST), "no")
    client.answer(concept, sentence_id(UNRECORDED), "yes")
    rest, last = review_all(client, concept, lambda text: text == OTHER_RULE)
    assert not {each.text for each in rest} & {SECOND, THIRD, SLIP} and last.stop == pb.Batch.STOP_EXHAUSTED
    assert next(client.answers(concept, standing_only=True)).coverage.place_count == 4
    assert client.train(concept).positive_count == 3
    found = findings(client, concept)
    assert found.keys() == {UNRECORDED, SLIP, OTHER_RULE}
    assert found[SLIP].status == inference_pb2.STATUS_FLAGGED and found[SLIP].copy_of_confirmed

    client.answer(concept, sentence_id(FIRST), "yes")
    put(client, corpus, "d.txt", LATE)
    assert findings(client, concept)[LATE].copy_of_confirmed
    client.answer(concept, sentence_id(SECOND), "no")
    found = findings(client, concept)
    assert SECOND not in found and found[FIRST].status == inference_pb2.STATUS_CONFIRMED
    assert len(asked(client, concept).keys() & {THIRD, LATE}) == 1


def test_boilerplate_is_excluded_for_every_concept_until_it_is_taken_back(client, corpus, concept, settings):
    second = new_concept(client, corpus, ["neglect"], name="neglect")
    for text in (HARMLESS, FIRST):
        client.answer(concept, sentence_id(text), text == FIRST)
    client.promote(concept, client.train(concept).version)
    client.undo(concept)
    assert {FIRST, SECOND} <= findings(client, concept).keys()
    assert asked(client, concept).keys() & {FIRST, SECOND, THIRD}

    planned = client.exclude(corpus, text=RULE, validate_only=True)
    assert planned.coverage == pb.Coverage(sentence_count=3, place_count=4) and not planned.name
    client.answer(second, sentence_id(FIRST), "yes")
    with pytest.raises(Aborted):
        client.exclude(corpus, text=RULE, etag=planned.etag)
    made = client.exclude(corpus, sentence_id(THIRD), request_id="once")
    assert [(each.concept, each.answer_count) for each in made.standing_yeses] == [(second, 1)]
    assert client.exclude(corpus, sentence_id(THIRD), request_id="once") == made
    for text, error in ((FIRST, AlreadyExists), (REPLY, InvalidArgument), ("Absent text.", NotFound)):
        with pytest.raises(error):
            client.exclude(corpus, text=text)

    put(client, corpus, "d.txt", LATE)
    assert not findings(client, concept).keys() & {FIRST, SECOND, THIRD, LATE}
    assert LATE not in {change.finding.occurrence.text for change in client.finding_changes(corpus)}
    assert not asked(client, concept).keys() & {FIRST, SECOND, THIRD, LATE}
    client.train(second)
    assert {FIRST, SECOND, LATE} <= findings(client, second).keys()
    client.delete_exclusion(corpus, made.name)
    assert LATE in findings(client, concept) and not list(client.exclusions(corpus))

    client.exclude(corpus, text=FIRST)
    client.exclude(corpus, text=HARMLESS)
    client.delete_document(corpus, "a.txt")
    assert [each.occurrence.text for each in client.exclusions(corpus)] == [SECOND]
    database = Dependencies.for_maintenance(settings).database
    assert len(database.scalars(sa.select(Exclusion).filter_by(corpus=corpus))) == 1
    client.delete_corpus(corpus, force=True)
    assert not database.scalars(sa.select(Exclusion).filter_by(corpus=corpus))


@only_on_sqlite
def test_answers_are_filtered_and_lists_page_both_ways(client, connect, corpus, concept):
    for text in (FIRST, UNRECORDED, OTHER_RULE):
        client.answer(concept, sentence_id(text), text == UNRECORDED, note="See the Index" * (text == FIRST))
    connect("second").answer(concept, sentence_id(HARMLESS), "unsure", origin=pb.ORIGIN_AUDIT)

    def texts(**filters):
        return [each.occurrence.text for each in client.answers(concept, **filters)]

    assert texts(verdict="no") == texts(text=" nrs  41a") == [FIRST, OTHER_RULE]
    assert texts(text="index") == texts(verdict="no", document_id="a.txt") == [FIRST]
    assert texts(reviewer="Second") == texts(origins=[pb.ORIGIN_AUDIT]) == [HARMLESS]
    assert (texts(case_id="bob"), texts(case_id="nobody"), texts(text="%")) == ([OTHER_RULE], [], [])

    lists = {
        "answers": lambda token: client.answers_page(concept, newest_first=True, size=1, token=token),
        "hits": lambda token: client.search_page(corpus, "care", size=1, token=token),
    }
    for rows, get in lists.items():
        pages = [get("")]
        while token := pages[-1].next_page_token:
            pages.append(get(token))
        back = [pages[-1]]
        while token := back[-1].previous_page_token:
            back.append(get(token))
        assert len(pages) == 4
        assert [getattr(page, rows) for page in back] == [getattr(page, rows) for page in reversed(pages)]


@only_on_sqlite
def test_wordings_lead_to_what_no_seed_finds_and_progress_tells_of_new_ones(client, corpus):
    missed = [f"The {what} was never charted by the nurse." for what in ("pulse", "dose", "wound")]
    other = [f"The claimant bought {number} hives for the farm." for number in range(90)]
    found = [UNRECORDED, "Nobody wrote down her weight on admission."]
    put(client, corpus, "a.txt", "\n\n".join([*found, *missed, *other]))
    concept = new_concept(client, corpus, ["no documentation"])
    assert not client.review_progress(concept).wording_text

    def answer(texts):
        for text in texts:
            client.answer(concept, sentence_id(text), text in found, origin=pb.ORIGIN_BATCH)
        return client.review_progress(concept)

    progress = answer([*other[:38], *found])
    assert progress.finds_new_wordings and "keeps finding new wordings: 2" in progress.wording_text
    offered = client.suggest_wordings(concept)
    best = max(offered[:2], key=lambda each: each.hit_count)
    assert offered[0].example.text in missed and best.example.text in missed and best.hit_count == 3
    assert not any(each.phrase in " ".join(found).lower() for each in offered)
    client.add_seeds(concept, [best.phrase])
    assert asked(client, concept).keys() == set(missed)
    progress = answer(other[38:78])
    assert not progress.finds_new_wordings and "has stopped" in progress.wording_text


@only_on_sqlite
def test_headings_files_that_are_not_stored_and_audits(client, corpus, concept):
    put(client, corpus, "e.txt", f"FAMILY HISTORY:\n\n3) {RULE}")
    client.answer(concept, sentence_id(HARMLESS), "no")
    client.answer(concept, sentence_id(FIRST), "yes")
    client.train(concept)
    assert list(client.answers(concept))[-1].coverage == pb.Coverage(sentence_count=3, place_count=4)
    assert not findings(client, concept)[f"3) {RULE}"].copy_of_confirmed
    (late,) = client.predict(concept, [LATE])
    assert late.findings[0].copy_of_confirmed

    client.undo(concept)
    assert client.exclude(corpus, text=RULE).coverage == pb.Coverage(sentence_count=4, place_count=5)
    assert not [text for text in findings(client, concept) if RULE in text]
    (late,) = client.predict(concept, [LATE])
    assert not late.findings
    stored = client.corpus(corpus).occurrence_count
    assert sum(band.sentence_count for band in client.create_audit(concept).bands) == stored - 5
