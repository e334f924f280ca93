"""Calls over HTTP, as curl and a program without Snowsift make them."""

import http.client
import io
import json
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import pytest
from openapi_schema_validator import OAS30Validator
from openapi_spec_validator import validate

from snowsift import app
from snowsift.errors import InvalidArgument
from snowsift.runtime.access import rules
from snowsift.runtime.settings import Settings
from snowsift.web.api.methods import public_methods
from snowsift.web.server import PageServer
from tests import hl7v2
from tests.support import HARMLESS, UNRECORDED, eventually, new_concept, put
from tests.web.calling import Caller

ROOT = Path(__file__).parents[2]
TEXT = {"Content-Type": "text/plain"}


class Reply(NamedTuple):
    status: int
    headers: dict
    data: bytes

    @property
    def json(self):
        return json.loads(self.data)


def send(address, token, path, body=None, headers=None, **query):
    connection = http.client.HTTPConnection(address, timeout=120)
    headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
    if isinstance(body, dict | list):
        body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
    connection.request(
        "GET" if body is None else "POST", f"/v1/{path}?{urlencode(query, True)}", body, headers
    )
    with connection.getresponse() as response:
        return Reply(response.status, response.headers, response.read())


@pytest.fixture(scope="module")
def claims(admin):
    corpus = admin.create_corpus("over-http")
    put(admin, corpus, "a.txt", f"{UNRECORDED} {HARMLESS}")
    concept = new_concept(admin, corpus)
    for sentence in admin.read_document(corpus, "a.txt").sentences:
        admin.answer(concept, sentence, sentence.text == UNRECORDED)
    admin.promote(concept, admin.train(concept).version)
    return corpus


@pytest.fixture(scope="module")
def call(site, snowsift):
    return lambda *given, **query: send(
        site.web, snowsift.environment["SNOWSIFT_ADMIN_TOKEN"], *given, **query
    )


@pytest.fixture(scope="module")
def description(site):
    return send(site.web, "", "openapi.json").json


def test_the_description_is_valid_and_has_every_public_call_with_its_comments(description):
    validate(description)
    services = {each.descriptor.containing_service.full_name for each in public_methods().values()}
    assert services == set(app.PUBLIC)
    assert {path.removeprefix("/v1/") for path in description["paths"]} >= set(rules.RULES) - {
        "DeleteOperation"
    }
    schemas = description["components"]["schemas"]
    ours = [each for name, each in schemas.items() if name.startswith("snowsift.")]
    assert all(part["description"] for each in ours for part in (each, *each["properties"].values()))
    assert "snowsift.v1.ImportDocumentResponse" in schemas


def test_the_examples_of_the_docs_run_and_their_replies_fit_the_description(
    site, admin, claims, token_for, description, tmp_path
):
    page = (ROOT / "docs" / "integrate" / "http.md").read_text().replace("corpora/claims", claims)
    script = "\n".join(re.findall("```sh\n(.*?)```", page, re.DOTALL)).replace(
        "curl -sS", "curl -w '<end>' -sS"
    )
    token = token_for(claims, "ingester", "reader", user="records")
    environment = {"PATH": os.environ["PATH"], "SNOWSIFT_URL": site.url, "SNOWSIFT_TOKEN": token}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done
    *replies, lines, _ = done.stdout.split("<end>")
    replies = list(map(json.loads, replies))
    for name, reply in zip(re.findall(r"^api '?(\w+)", script, re.MULTILINE), replies, strict=False):
        schema = description["paths"][f"/v1/{name}"]["post"]["responses"]["200"]["content"][
            "application/json"
        ]
        OAS30Validator(schema["schema"] | {"components": description["components"]}).validate(reply)
    texts, _, imported, letter, message, bundle = replies
    assert texts["predictions"][0]["summary"]["status"] == "STATUS_FLAGGED"
    assert imported["response"]["document"]["details"]["case_id"] == "4711"
    assert "wound care" in letter[0]["findings"][0]["occurrence"]["text"] and len(letter) == 2
    assert message["metadata"]["target"].endswith("NORTH%2FEHR%7CD1")
    assert (bundle[-1]["summary"]["case_id"], bundle[-1]["summary"]["finding_count"]) == ("Patient/7", 1)
    assert "wound care" in json.loads(lines.splitlines()[0])["text"]
    eventually(lambda: len(list(admin.access_log(claims, user="records"))) >= 7)
    entries = list(admin.access_log(claims, user="records", document_id="letter.txt"))
    assert {each.method for each in entries} == {"ImportDocument", "ReadDocument"}


def test_every_call_needs_a_token_and_a_cookie_is_none(site, snowsift, claims, token_for):
    assert send(site.web, "", "ListCorpora").headers["WWW-Authenticate"] == "Bearer"
    for name in public_methods():
        request = {"corpus_id": "a"} if name == "CreateCorpus" else {}
        assert send(site.web, "unknown", name, request).status == 401, name
    browser, token = Caller(site.url), snowsift.environment["SNOWSIFT_ADMIN_TOKEN"]
    assert browser("/reviewer", {"token": token}).status == 303 and browser(f"/{claims}").status == 200
    assert {browser("/v1/ListCorpora").status, browser("/v1/CreateCorpus?corpus_id=forged", {}).status} == {
        401
    }
    foreign = send(site.web, token, "ListCorpora", headers={"Origin": "https://other.example"})
    assert not any(name.lower().startswith("access-control") for name in foreign.headers)
    refused = send(site.web, token_for(claims, "ingester"), "Predict", {"name": claims, "texts": ["a"]})
    assert (refused.status, refused.json["error"]["details"][0]["reason"]) == (403, "ROLE_MISSING")


def test_even_the_services_token_is_logged(site, snowsift, admin, claims):
    headers = {"snowsift-via": "job", "snowsift-user": "script", "x-request-id": "over-http-1"}
    reply = send(
        site.web, snowsift.environment["SNOWSIFT_TOKEN"], "ListDocuments", None, headers, parent=claims
    )
    assert reply.headers["x-request-id"] == "over-http-1" and reply.headers["cache-control"] == "no-store"
    (entry,) = eventually(lambda: list(admin.access_log(claims, user="script")))
    assert entry.request_id == "over-http-1"


def test_an_operation_gives_its_state_as_the_status(call, corpus):
    wait = {"Prefer": "wait=100"}
    fields = {"parent": corpus, "details.metadata.ward": "3", "keepAll": "true", "document_id": "a"}
    started = call(
        "ImportDocument",
        "Żółć boli.".encode("cp1250"),
        {"Content-Type": "text/plain; charset=windows-1250"},
        **fields,
    )
    assert started.status == (200 if started.json["done"] else 202)
    assert started.headers["Location"] == f"/v1/GetOperation?name={started.json['name']}"
    done = eventually(
        lambda: call("WaitOperation", name=started.json["name"], timeout="5s").json.get("response")
    )
    assert done["document"]["details"]["metadata"] == {"ward": "3"}
    assert call("ReadDocument", name=f"{corpus}/documents/a").json[0]["text"].strip() == "Żółć boli."
    assert call("ImportDocument", b"Other.", TEXT, **fields).status == 409
    broken = call("ImportDocument", b"%PDF-1.7 and nothing more", wait, parent=corpus)
    assert broken.status == 400 and broken.json["error"]["details"][0]["reason"].startswith("FILE_")
    batch = hl7v2.note("T02", HARMLESS) + hl7v2.result(HARMLESS)
    assert call("ImportDocument", iter([batch.encode()]), wait, parent=corpus).json["response"]["counts"] == {
        "added": 2
    }
    rows = call(
        "ImportDocument", b"id,text\n1,One note.\n", wait, parent=corpus, file_name="n.csv", unpack=""
    )
    assert rows.json["response"]["counts"] == {"added": 1}


def test_two_cases_may_have_the_same_text_without_a_name(call, admin, corpus):
    for case in "aab":
        query = {"parent": corpus, "details.case_id": case}
        assert call("ImportDocument", HARMLESS.encode(), TEXT | {"Prefer": "wait=60"}, **query).status == 200
    admin.import_file(corpus, text=HARMLESS, case="b")
    assert sorted(each.details.case_id for each in admin.documents(corpus)) == ["a", "b"]
    with pytest.raises(InvalidArgument, match=r"file\.read"):
        admin.import_file(corpus, io.BytesIO(b"A fall."))


def test_files_go_both_ways(site, snowsift, call, claims, corpus):
    model = call("ExportModel", name=f"{claims}/concepts/unrecorded")
    assert model.data[:2] == b"PK" and int(model.headers["Content-Length"]) == len(model.data)
    call(
        "CreateConcept",
        {"concept": {"definition": "A gap.", "seeds": ["gap"]}},
        parent=corpus,
        concept_id="copy",
    )
    assert call("ImportModel", model.data, parent=f"{corpus}/concepts/copy").json["version"] == 1
    report = {"resourceType": "DiagnosticReport", "id": "r", "status": "final", "conclusion": UNRECORDED}
    assert call("PredictFile", report, name=claims).json[-1]["summary"]["status"] == "STATUS_FLAGGED"
    pieces = [{"name": claims, "document_id": "a.txt"}, {"chunk": "T25lIG5vdGUu"}]
    assert call("PredictFile", pieces).json[-1]["summary"]["document_id"] == "a.txt"
    release, name = ROOT / "tests" / "releases" / "1", f"{corpus}/gwasModels/m"
    assert call("ImportGwasModel", (release / "gwas-paper.zip").read_bytes(), name=name).status == 200
    parts = [
        f"name={name}",
        *(f"articles=@{release / 'articles' / each}" for each in ("99000042.txt", "99000043.nxml")),
    ]
    command = [
        "curl",
        "-q",
        "--noproxy",
        "*",
        "--oauth2-bearer",
        snowsift.environment["SNOWSIFT_ADMIN_TOKEN"],
    ]
    command += [f"{site.url}/v1/ExtractArticles", *(f"-F{part}" for part in parts)]
    found = subprocess.run(command, capture_output=True, check=True).stdout
    assert b'"99000042"' in found and b'"99000043"' in found and isinstance(json.loads(found), list)


@pytest.mark.parametrize(
    ("path", "body", "headers", "query", "status", "cause"),
    [
        ("Nothing", {}, {}, {}, 404, "no such call"),
        ("DeleteCorpus", None, {}, {}, 405, "with POST"),
        ("Predict", b"{", {}, {}, 400, "not valid JSON"),
        ("Predict", b"[" * 100_000, {}, {}, 400, "not valid JSON"),
        ("Predict", [], {}, {}, 400, "JSON object"),
        ("Predict", {"text": "a"}, {}, {}, 400, "no field named"),
        ("Predict", {"texts": ["\ud800"]}, {}, {}, 400, "not valid"),
        ("Predict", {"texts": ["a" * 5_000_000]}, {}, {}, 413, "4 MiB"),
        ("Predict", b"", {"Content-Length": "9000000"}, {}, 413, "8 MiB"),
        ("PredictFile", b"", {"Content-Length": "3000000000"}, {}, 413, "2,048 MiB"),
        (
            "PredictFile",
            b"a",
            {"Content-Type": "application/x-www-form-urlencoded"},
            {},
            415,
            "--data-binary",
        ),
        ("PredictFile", b"a", {"Content-Encoding": "gzip"}, {}, 415, "Content-Encoding"),
        ("PredictFile", b"a", {"Content-Type": "multipart/form-data"}, {}, 400, "boundary"),
        ("PredictFile", b"a", {"Content-Type": "multipart/form-data; boundary=x"}, {}, 400, ""),
        (
            "PredictFile",
            b"a",
            {"Accept": "application/x-ndjson"},
            {"name": "corpora/absent"},
            404,
            "no corpus",
        ),
        ("ListDocuments", None, {}, {"size": "1"}, 400, "page_size"),
        ("ListDocuments", None, {}, {"page_size": "many"}, 400, "not valid"),
        ("ListDocuments", None, {}, {"parent": ["a", "b"]}, 400, "one value"),
        ("ListDocuments", None, {}, {"criteria": "a"}, 400, "JSON body"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_cause(call, path, body, headers, query, status, cause):
    reply = call(path, body, headers, **query)
    assert (reply.status, reply.json["error"]["code"]) == (status, status), reply
    assert cause in reply.json["error"]["message"]


def test_a_stranger_cannot_upload_and_calls_past_the_limit_are_refused(site, snowsift, admin, corpus):
    assert send(site.web, "unknown", "ImportDocument", b"", {"Content-Length": "1000000000"}).status == 401
    token, server = (
        snowsift.environment["SNOWSIFT_ADMIN_TOKEN"],
        PageServer("127.0.0.1:0", Settings(max_calls=1)),
    )
    server.start(site.address)
    address = server.url.split("/")[2]
    try:
        slow = http.client.HTTPConnection(address)
        headers = {"Authorization": f"Bearer {token}", "Content-Length": "100"}
        slow.request("POST", f"/v1/ImportDocument?parent={corpus}", b"Cut off.", headers)
        eventually(lambda: send(address, token, "GetCaller").headers.get("Retry-After"))
        slow.close()
        eventually(lambda: send(address, token, "GetCaller").status == 200)
    finally:
        server.stop(10)
    assert not list(admin.documents(corpus))
