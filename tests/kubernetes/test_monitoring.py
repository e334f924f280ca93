"""A real Prometheus reads the Pods, and runs the dashboard's queries and the alert rules."""

import json
import re
from urllib.parse import urlencode

import pytest
import sqlalchemy as sa
import yaml

from deploy import programs
from deploy.servers import Server, loopback
from snowsift.v1.corpus_pb2 import ImportDocumentResponse
from tests.kubernetes.chart import ROOT
from tests.kubernetes.site import get, metric
from tests.support import HARMLESS, UNRECORDED, eventually, put, start_put
from tests.web.calling import Caller

pytestmark = pytest.mark.slow
FOLDER = ROOT / "deploy" / "monitoring"
RULES = {
    each["alert"]: each["expr"]
    for each in yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"][0]["rules"]
}
QUERIES = [
    target["expr"].replace("$namespace", ".*")
    for panel in json.loads((FOLDER / "dashboard.json").read_text())["panels"]
    for target in panel["targets"]
]


class Prometheus(Server):
    name = "prometheus"

    def command(self):
        return [
            str(programs.install("prometheus", "prometheus") / "bin" / "prometheus"),
            f"--web.listen-address={self.url}",
        ]

    def healthy(self):
        return loopback.http_status("GET", self.port(), "/-/ready") == 200

    def ask(self, path, **query):
        return json.loads(get(loopback.HOST, self.port(), f"/api/v1/{path}?{urlencode(query)}"))["data"]


@pytest.fixture(scope="module")
def prometheus(release, tmp_path_factory):
    server = Prometheus(tmp_path_factory.mktemp("prometheus"))
    targets = {
        "targets": [f"{pod.ip}:9090" for pod in release.pods.values()],
        "labels": {"namespace": "ward"},
    }
    config = {
        "global": {"scrape_interval": "2s"},
        "rule_files": [str(FOLDER / "alerts.yaml")],
        "scrape_configs": [{"job_name": "pods", "static_configs": [targets]}],
    }
    server.write_private("prometheus.yml", json.dumps(config))
    with server:
        yield server


def test_every_panel_has_data_and_every_rule_names_real_metrics(prometheus, release, admin, concept):
    put(admin, "claims", "watched.txt", HARMLESS)
    admin.predict(concept, [UNRECORDED])
    Caller(release.values["url"], release.ca)("/reviewer")
    for query in QUERIES:
        assert eventually(lambda: prometheus.ask("query", query=query)["result"]), query  # noqa: B023
    assert [each["name"] for each in prometheus.ask("rules")["groups"][0]["rules"]] == list(RULES)
    assert set(re.findall(r"snowsift_\w+", str(RULES))) <= set(prometheus.ask("label/__name__/values"))
    for name in RULES:
        assert name in (ROOT / "docs/operate/monitoring.md").read_text()


def test_a_task_that_no_worker_takes_raises_the_alert_on_its_age(prometheus, release, admin, concept):
    def alerts():
        return [
            each["metric"]["queue"]
            for each in prometheus.ask("query", query=RULES["SnowsiftQueueIsOld"])["result"]
        ]

    assert alerts() == []
    release.pods["ingest"].stop()
    database = sa.create_engine(release.stores["SNOWSIFT_DATABASE_URL"], poolclass=sa.NullPool)
    try:
        operation = start_put(admin, "claims", "waiting.txt", HARMLESS)
        assert metric(release.pods["corpus"], "snowsift_queue_unfinished_tasks", queue="ingest") == 1
        with database.begin() as connection:
            # A task's id starts with the time when it was made.
            connection.execute(
                sa.text("UPDATE tasks SET id = '00' || substr(id, 3) WHERE state IN ('due', 'sent')")
            )
        assert eventually(alerts) == ["ingest"]
    finally:
        release.pods["ingest"].start()
    admin.wait(operation, ImportDocumentResponse)
    assert eventually(lambda: not alerts())
