"""SeaweedFS with keys that lack rights, and a stand-in for the refusals that only AWS documents."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import pytest

from snowsift.errors import FailedPrecondition, InvalidArgument, Unavailable
from snowsift.runtime.storage.blobs import Blobs
from snowsift.upkeep import rights


@pytest.fixture
def aws():
    """Answers every request with the status and the error that the test sets."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, error = server.reply
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            body = b"" if self.command == "HEAD" else f"<Error>{error}</Error>".encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_HEAD = do_PUT = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.endpoint = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "error", "cause"),
    [
        (403, "<Code>AccessDenied</Code>", "s3:ListBucket, without which a missing file"),
        (301, "<Code>PermanentRedirect</Code>", "in another region. Set `region`"),
        (400, "<Code>AuthorizationHeaderMalformed</Code><Region>eu-west-2</Region>", "region, eu-west-2"),
        (403, "<Code>RequestTimeTooSkewed</Code>", "clock"),
        (400, "<Code>ExpiredToken</Code>", "session token"),
    ],
)
def test_a_refusal_by_aws_says_its_cause_and_is_not_taken_for_a_missing_file(aws, status, error, cause):
    aws.reply = status, error
    with pytest.raises(Unavailable, match=cause) as refusal:
        Blobs(f"s3://key:secret@ward?endpoint={aws.endpoint}&region=r").find("Quimby/credentials.txt")
    assert "bucket ward" in refusal.value.message and "Quimby" not in refusal.value.message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "named"),
    [
        ("no-list", ["list its files. It needs s3:ListBucket"]),
        ("no-read", ["s3:GetObject"]),
        ("no-write", ["s3:PutObject", "s3:DeleteObject"]),
        ("unknown", ["does not know the access key"]),
    ],
)
def test_doctor_names_each_right_that_a_key_lacks(s3, key, named):
    with pytest.raises(FailedPrecondition) as fault:
        rights.try_blobs(Blobs(s3.url.replace(s3.secret("key"), key)))
    assert [right for right in named if right in fault.value.message] == named
    assert "was written, read, listed and deleted" in rights.try_blobs(Blobs(s3.url))
    assert not Blobs(s3.url).keys("_doctor")


def test_doctor_opens_a_file_of_the_inbox_and_makes_no_folder_for_it(tmp_path, monkeypatch):
    inbox, outbox = tmp_path / "in", (tmp_path / "out").as_uri()
    with pytest.raises(FailedPrecondition, match="There is no folder"):
        rights.try_inbox(inbox.as_uri(), outbox)
    inbox.mkdir()
    assert "no file to try" in rights.try_inbox(inbox.as_uri(), outbox)
    (inbox / "a.txt").write_text("A fall.")
    assert "can be read" in rights.try_inbox(inbox.as_uri(), outbox)
    monkeypatch.setattr(Blobs, "stream", Mock(side_effect=Unavailable("It needs kms:Decrypt.")))
    with pytest.raises(FailedPrecondition, match="kms:Decrypt"):
        rights.try_inbox(inbox.as_uri(), outbox)


@pytest.mark.slow
def test_a_missing_bucket_and_a_wrong_secret_are_named(s3):
    with pytest.raises(Unavailable, match="bucket misspelt does not exist"):
        Blobs(s3.bucket_url("misspelt")).find("a")
    with pytest.raises(Unavailable, match="refuses the secret key"):
        Blobs(s3.url.replace(s3.secret(), "hunter2")).find("a")


@pytest.mark.slow
def test_keys_region_and_endpoint_come_from_a_profile(s3, tmp_path, monkeypatch):
    key, secret, place = s3.secret("key"), s3.secret(), f"endpoint_url = http://127.0.0.1:{s3.port()}"
    (tmp_path / "keys").write_text(json.dumps({"Version": 1, "AccessKeyId": key, "SecretAccessKey": secret}))
    (tmp_path / "credentials").write_text(
        f"[default]\naws_access_key_id = {key}\naws_secret_access_key = {secret}"
    )
    (tmp_path / "config").write_text(
        f"[default]\nregion = us-east-1\n{place}\n"
        f"[profile helper]\n{place}\ncredential_process = cat {tmp_path / 'keys'}\n"
        f"[profile lapsed]\n{place}\ncredential_process = {sys.executable} -c exit(1)\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    # Were the profile ignored, the library would still ask only this server.
    url = f"s3://snowsift/profiles?metadata_endpoint=http://127.0.0.1:{s3.port()}"
    explicit = f"{url}&endpoint=http://127.0.0.1:{s3.port()}"
    Blobs(explicit).put("a", b"A fall.")
    assert Blobs(f"{explicit}&profile=helper").get("a") == b"A fall."
    assert Blobs(url)._store.config["endpoint"] == f"http://127.0.0.1:{s3.port()}"
    monkeypatch.setenv("AWS_PROFILE", "lapsed")
    with pytest.raises(Unavailable, match="no keys from the AWS profile"):
        Blobs(explicit).get("a")
    with pytest.raises(InvalidArgument, match="profile misspelt is not in"):
        Blobs(f"{explicit}&profile=misspelt")


def test_a_role_that_gives_no_keys_is_named(aws):
    aws.reply = 403, ""
    with pytest.raises(Unavailable, match="has no keys"):
        Blobs(f"s3://ward?endpoint={aws.endpoint}&metadata_endpoint={aws.endpoint}&region=r").find("a")


def test_an_unknown_option_is_refused():
    with pytest.raises(InvalidArgument, match="unknown option"):
        Blobs("s3://key:secret@ward?endpoint=http://127.0.0.1:1&regoin=r")
