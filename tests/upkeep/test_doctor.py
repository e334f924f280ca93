import json

from deploy.servers import loopback
from snowsift.upkeep import secrets
from tests.support import Command


def test_a_sound_machine_passes(tmp_path):
    rows = Command(tmp_path / "home").rows("doctor")
    assert {row["check"] for row in rows} >= {"home", "database", "blobs", "search", "tesseract", "encoder"}
    assert all(row["ok"] for row in rows)


def test_each_fault_is_named_with_its_remedy_and_without_a_password(tmp_path):
    nobody = f"127.0.0.1:{loopback.pick_port()}"
    secrets.write(tmp_path / "secrets", ["localhost"], 2)
    faults = {
        "settings": ("TRHEADS", "2"),
        "database": ("DATABASE_URL", f"postgresql://a:hunter2@{nobody}/b"),
        "blobs": ("BLOB_URL", f"s3://a:hunter2@b?endpoint=http://{nobody}&region=r"),
        "search": ("SEARCH_URL", f"opensearch+http://a:hunter2@{nobody}"),
        "broker": ("BROKER_URL", f"redis://:hunter2@{nobody}"),
        "intake": ("INTAKE_URL", f"redis://:hunter2@{nobody}"),
        "tls": ("TLS_FOLDER", str(tmp_path / "secrets" / "tls")),
        "mtls": ("MTLS_FOLDER", str(tmp_path)),
        "oidc": ("OIDC_ISSUER", f"http://{nobody}"),
        "service gwas": ("ADDRESSES", json.dumps({"gwas": nobody})),
        "tesseract": ("OCR_LANGUAGE", "xyz"),
        "encoder": ("TRITON_URL", nobody),
    }
    settings = {f"SNOWSIFT_{name}": value for name, value in faults.values()}
    snowsift = Command(tmp_path / "home", SNOWSIFT_TOKEN="t", SNOWSIFT_OIDC_CLIENT_ID="c", **settings)
    failed = {row["check"]: row for row in snowsift.rows("doctor", status=1) if not row["ok"]}
    assert set(failed) == set(faults)
    for check, (name, _) in faults.items():
        assert f"SNOWSIFT_{name}" in failed[check]["found"] + failed[check]["mend"]
    assert "hunter2" not in str(failed)
