import pytest

from snowsift.client import Client
from snowsift.common.errors import PermissionDenied
from tests.support import HARMLESS, UNRECORDED, new_concept, put, review_all
from tests.web.calling import Caller


def test_it_records_who_read_answered_exported_promoted_and_deleted_what(
    site, snowsift, admin, corpus, token_for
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
    assert [each.name for each in admin.delete_document(corpus, "a.txt")] == [model.name]

    def entries(**filters):
        return {(each.user, each.action, each.outcome) for each in admin.access_log(corpus, **filters)}

    assert entries(document_id="a.txt") >= {
        ("admin", "import", "OK"),
        ("clinician", "read", "OK"),
        ("clinician", "answer", "OK"),
        ("analyst", "export", "OK"),
        ("admin", "delete", "OK"),
    }
    assert entries(document_id="b.txt", user="analyst") == {("analyst", "read", "OK")}
    assert entries(action="promote") == {
        ("clinician", "promote", "PERMISSION_DENIED"),
        ("admin", "promote", "OK"),
    }
    rows = snowsift.rows("access-log", corpus, "--limit", 0)
    assert "blood pressure" not in str(rows) and all(row["request_id"] and row["credential"] for row in rows)
