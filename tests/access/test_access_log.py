import pytest
import sqlalchemy as sa

from snowsift import names
from snowsift.client import Client
from snowsift.errors import FailedPrecondition, InvalidArgument, PermissionDenied
from snowsift.runtime.access.gate import Gate
from snowsift.runtime.access.log import AccessLog, document_of
from snowsift.runtime.access.orm import AccessRecord
from snowsift.runtime.storage import schema
from snowsift.runtime.storage.database import Database
from snowsift.v1.training_pb2 import ExportModelRequest, ExportModelResponse
from tests.support import HARMLESS, UNRECORDED, new_concept, put, review_all
from tests.web.calling import Caller


def test_it_records_who_read_answered_exported_promoted_and_deleted_what(
    site, snowsift, admin, corpus, token_for, tmp_path
):
    put(admin, corpus, "a.txt", f"{UNRECORDED} {HARMLESS}")
    put(admin, corpus, "b.txt", "The claimant rides a bicycle.")
    concept = new_concept(admin, corpus)
    with Client(site.address, token=token_for(corpus, "reviewer", user="clinician")) as clinician:
        review_all(clinician, concept, lambda text: text == UNRECORDED)
        model = clinician.train(concept)
        with pytest.raises(PermissionDenied):
            clinician.promote(concept)
    admin.promote(concept, model.version)
    browser = Caller(site.url)
    browser("/reviewer", {"token": token_for(corpus, "reader", user="analyst")})
    assert "bicycle" in browser(f"/{corpus}/document?id=b.txt").text
    assert UNRECORDED in browser(f"/{concept}/findings.csv").text
    assert browser(f"/{corpus}/document/delete?id=b.txt", {"a": "b"}).status == 403
    with Client(site.address, token=token_for(corpus, "reader", user="auditor")) as auditor:
        auditor.report(concept)
        (tmp_path / "own.txt").write_text(HARMLESS)
        auditor.predict_file(concept, tmp_path / "own.txt", document_id="elsewhere.txt")
    assert [each.name for each in admin.delete_document(corpus, "a.txt")] == [model.name]

    def entries(**filters):
        return {(each.user, each.action, each.outcome) for each in admin.access_log(corpus, **filters)}

    assert entries(document_id="a.txt") >= {
        ("admin", "import", "OK"),
        ("clinician", "read", "OK"),
        ("clinician", "answer", "OK"),
        ("analyst", "export", "OK"),
        ("auditor", "export", "OK"),
        ("admin", "delete", "OK"),
    }
    assert entries(document_id="elsewhere.txt") == set()
    (refusal,) = (each for each in admin.access_log(corpus, user="analyst") if each.outcome != "OK")
    assert refusal.detail == f"POST /{corpus}/document/delete"
    assert entries(document_id="b.txt", user="analyst") == {("analyst", "read", "OK")}
    assert entries(action="promote") == {
        ("clinician", "promote", "PERMISSION_DENIED"),
        ("admin", "promote", "OK"),
    }
    rows = snowsift.rows("access-log", corpus, "--limit", 0)
    assert "blood pressure" not in str(rows) and all(row["request_id"] and row["credential"] for row in rows)


def test_its_filters_forgive_letter_case_and_stray_spaces(admin, corpus):
    for name in ("Letter.txt", "Other.txt", "other.txt"):
        put(admin, corpus, name, HARMLESS)

    def documents(**filters):
        return {id_ for each in admin.access_log(corpus, **filters) for id_ in each.document_ids}

    user = next(admin.access_log(corpus)).user
    assert documents(document_id="letter.TXT ", action="Import ", user=f"{user.upper()} ") == {"Letter.txt"}
    assert documents(document_id="other.txt", action="import") == {"other.txt"}
    with pytest.raises(InvalidArgument, match=r"one of: answer, .*import"):
        documents(action="improt")


@pytest.mark.parametrize("spelling", ["ward%2Fa.txt", "ward/a.txt"])
def test_a_document_is_logged_under_the_id_that_the_services_read(spelling):
    name = f"corpora/c/documents/{spelling}"
    assert document_of(name) == names.split_document(name)[1] == "ward/a.txt"


def test_an_export_is_on_disk_before_its_first_reply_or_is_not_sent(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/log.db")
    schema.migrate(database)

    def export():
        admission = Gate("", log=AccessLog(database)).admit(
            "snowsift.v1.TrainingService", "ExportModel", {}, "r"
        )
        admission.check(ExportModelRequest(name="corpora/c/concepts/n"))
        admission.release(ExportModelResponse())
        return admission

    def outcomes():
        with database.read() as session:
            return session.scalars(sa.select(AccessRecord.outcome)).all()

    admission = export()
    assert outcomes() == ["OK"]
    admission.release(ExportModelResponse())
    admission.end("OK")
    assert outcomes() == ["OK"]
    with database.write() as session:
        session.execute(sa.text("DROP TABLE access_log"))
    with pytest.raises(FailedPrecondition, match="damaged"):
        export()


def test_only_the_services_can_mark_a_call_as_a_jobs():
    claims = [{"snowsift-via": "job", "authorization": f"Bearer {token}"} for token in ("theirs", "ours")]
    assert list(map(Gate("ours").is_from_a_job, claims)) == [False, True]
