"""Filters take what people type: any letter case and stray spaces. One that can match nothing is refused."""

import io

import pytest
from PIL import Image

from snowsift.client import InvalidArgument
from snowsift.corpus_access import reading
from snowsift.presentation import outcomes
from snowsift.text.identity import sentence_id
from snowsift.v1.corpus_pb2 import DocumentCriteria, ImportProblem
from snowsift.v1.inference_pb2 import CaseRowCriteria, CaseRowOrder, FindingCriteria
from tests.support import HARMLESS, UNRECORDED, new_concept, only_on_sqlite, put, start_put

WARD = r"Süd (Οδός) 3.a\d+ [x]"


def test_letter_case_and_stray_spaces_do_not_matter(client, corpus):
    put(client, corpus, "Ä.txt", UNRECORDED, case_id="Case-1", date="2020-03", metadata={"Ward": WARD})
    put(client, corpus, "b.txt", HARMLESS, case_id="Case-2", metadata={"Ward": WARD.replace(".", "-")})
    put(client, corpus, "B.txt", "She fell.", case_id="Case-3", metadata={"Room": WARD, "Ward": f"{WARD}2"})
    client.update_case(corpus, "Case-1", fields={"Région": "Île de France"})
    concept = new_concept(client, corpus)
    for text in (UNRECORDED, HARMLESS):
        client.answer(concept, sentence_id(text), text == UNRECORDED)
    client.train(concept)

    criteria = DocumentCriteria(metadata={"ward ": f" {WARD.upper()} "}, last_date="2020 ")
    assert [each.document_id for each in client.documents(corpus, criteria=criteria)] == ["Ä.txt"]
    criteria.ClearField("last_date")
    assert [each.document_id for each in client.documents(corpus, criteria=criteria)] == ["Ä.txt"]

    def cases(**given):
        return [row.case_id for row in client.case_table(corpus, CaseRowCriteria(**given))[1]]

    region = {"RÉGION ": "île  de france "}
    assert cases(fields=region) == cases(case_id="case-1 ") == cases(first_date="2020 ") == ["Case-1"]
    assert cases(fields={"région": " "}) == ["Case-2", "Case-3"]
    (counted,) = client.count_cases(corpus, ["unrecorded"], criteria=CaseRowCriteria(fields=region))
    assert counted.total.case_count == 1

    def groups(by, **given):
        (counted,) = client.count_cases(corpus, ["unrecorded"], criteria=CaseRowCriteria(**given), by=by)
        return {each.group: each.case_count for each in counted.groups}

    client.update_case(corpus, "Case-2", fields={"région": "île de  france"})
    assert groups("Région", fields=region) == {"Île de France": 2}
    assert groups("RÉGION") == {"Île de France": 2, "": 1}
    assert groups("Year") == groups("year") == {"2020": 1, "": 2}
    client.update_case(corpus, "Case-3", fields={"Year": "First"})
    assert (groups("Year"), groups("year")) == ({"First": 1, "": 2}, {"2020": 1, "": 2})

    refused = ImportProblem(state=ImportProblem.STATE_REFUSED, source="all.zip", case_ids=["Z-9", "case-1"])
    client.report_import_problem(corpus, "k", refused)
    for typed, found in (("Z-9", "Z-9"), ("z-9 ", "Z-9"), ("Case-1", "Case-1")):
        wanted = FindingCriteria(documents=DocumentCriteria(case_id=typed))
        assert [row.case_id for row in client.summaries(concept, by_case=True, criteria=wanted)] == [found]
        assert [row.case_id for row in client.case_rows(corpus, CaseRowCriteria(case_id=typed))] == [found]
    assert [row.case_id for row in client.case_rows(corpus, order=CaseRowOrder(field="YEAR"))][-1] == "Case-3"

    def answered(document_id):
        return [each.occurrence.document_id for each in client.answers(concept, document_id=document_id)]

    assert (answered("ä.TXT "), answered("b.txt"), answered("B.txt")) == (["Ä.txt"], ["b.txt"], [])
    with pytest.raises(InvalidArgument, match="first date is after the last"):
        list(client.documents(corpus, criteria=DocumentCriteria(first_date="2021", last_date="2020-12")))


def test_a_documents_new_field_is_trimmed_and_one_that_was_sent_with_spaces_can_go(client, corpus):
    put(client, corpus, "a.txt", HARMLESS, metadata={"Ward": "A", "Bed ": "2"})
    client.update_document(corpus, "a.txt", metadata={" Ward ": "B", "Bed ": ""})
    assert client.document(corpus, "a.txt").details.metadata == {"Ward": "B"}


def test_files_that_failed_are_counted_apart_and_an_earlier_copy_is_named(client, corpus):
    put(client, corpus, "a.txt", HARMLESS)
    said = {}
    for name in ("a.txt", "new.pdf"):
        operation = client.poll(start_put(client, corpus, name, b"%PDF-1.7\n", replace=True).name, 60)
        (remark,) = outcomes.of_operation(operation, name, lambda id_: client.document(corpus, id_)).remarks
        listed = reading.unread_in(client.document(corpus, name))
        said[name] = ["earlier copy is still in use" in text for text in (remark, listed)]
    assert said == {"a.txt": [True, True], "new.pdf": [False, False]}
    assert (
        outcomes.holdings(client.corpus(corpus)) == "1 document with 1 sentence, and 1 that could not be read"
    )


@only_on_sqlite
def test_a_scan_that_gives_nothing_does_not_displace_a_copy_with_text(client, corpus):
    Image.new("L", (850, 1100)).save(black := io.BytesIO(), "PNG")
    put(client, corpus, "a", HARMLESS)
    with pytest.raises(InvalidArgument, match=r"no sentence\. Page 1: It read badly"):
        put(client, corpus, "a", black.getvalue(), replace=True)
    assert client.read_document(corpus, "a").text.strip() == HARMLESS
    assert "earlier copy is still in use" in reading.unread_in(client.document(corpus, "a"))
    assert "read badly" in reading.unread_in(put(client, corpus, "b", black.getvalue()).document)
