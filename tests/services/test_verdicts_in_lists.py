"""What a verdict on a case does to the lists of documents and of findings."""

from snowsift.cli import findings
from snowsift.cli.output import Format
from snowsift.presentation import counts
from snowsift.v1.corpus_pb2 import DocumentCriteria
from snowsift.v1.inference_pb2 import STATUS_CONFIRMED, STATUS_FLAGGED, STATUS_NOTHING_FOUND, FindingCriteria
from snowsift.v1.snowball_pb2 import ORIGIN_FINDING
from tests.services.test_verifying import FILLER, filled, trained
from tests.support import UNRECORDED, only_on_sqlite, put


@only_on_sqlite
def test_a_no_holds_for_each_document_of_its_case_and_a_finding_that_is_left_says_so(client, capsys):
    corpus = filled(client, 0)
    put(client, corpus, "a.txt", UNRECORDED, case_id="ann", type="letter")
    put(client, corpus, "b.txt", FILLER[2], case_id="ann")
    put(client, corpus, "alone.txt", FILLER[2])
    concept = trained(client, corpus)
    client.promote(concept)

    def listed(**options):
        rows = client.summaries(concept, **options)
        return {row.document_id or row.case_id: (row.status, row.verified) for row in rows}

    client.verify_case(client.next_case(concept, case="ann").question, "no", passages=[])
    client.verify_case(client.next_case(concept, document_id="alone.txt").question, "yes")
    told = [each for each in client.finding_changes(corpus) if each.kind == each.KIND_VERDICT_CHANGED]
    assert [(each.case_id, each.document_id) for each in told] == [("ann", ""), ("", "alone.txt")]
    letters = FindingCriteria(documents=DocumentCriteria(type="letter"))
    assert listed()["a.txt"] == listed(by_case=True, criteria=letters)["ann"] == (STATUS_NOTHING_FOUND, True)
    assert listed()["alone.txt"] == listed(by_case=True)["alone.txt"] == (STATUS_CONFIRMED, True)
    assert not any(verified for _, verified in listed(ignore_answers=True).values())

    rejected = counts.rejected_cases(client.case_verdicts(concept, standing_only=True))
    findings.print_findings(client.findings(concept), Format.TABLE, rejected)
    marked = [line for line in capsys.readouterr().out.splitlines() if "verdict on its case is no" in line]
    assert [line.split()[0] for line in marked] == ["a.txt"]

    client.answer(concept, client.read_document(corpus, "b.txt").sentences[0], "yes", origin=ORIGIN_FINDING)
    assert listed()["a.txt"] == (STATUS_FLAGGED, False)
