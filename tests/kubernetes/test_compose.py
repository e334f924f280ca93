import json
import os
import subprocess
from pathlib import Path

import pytest

from deploy import programs
from snowsift.runtime import listening
from snowsift.runtime.settings import SERVICES, Settings
from snowsift.upkeep import secrets
from tests.kubernetes.chart import CHART, ROOT, named, pod_spec, render

pytestmark = pytest.mark.slow


@pytest.fixture
def compose(tmp_path):
    secrets.write(tmp_path / "secrets", ["localhost"], 1)
    program = programs.install("compose", "docker-compose 5.*") / "bin" / "docker-compose"
    files = ["--file", ROOT / "deploy" / "compose.yaml", "--env-file", tmp_path / "secrets" / "secrets.env"]

    def services(**variables):
        command, environment = [program, *files, "config", "--format", "json"], {"HOME": tmp_path} | variables
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        assert not done.stderr
        return json.loads(done.stdout)["services"]

    return services


def test_it_runs_the_images_and_commands_of_the_chart(compose):
    services = compose(COMPOSE_PROFILES="gpu")
    objects = render(
        {"triton": {"enabled": True}, "intake": {"enabled": True}}, "-f", CHART / "values-trial.yaml"
    )
    for name, deployment in named(objects, "Deployment").items():
        (container,) = pod_spec(deployment)["containers"]
        assert f"/{services[name]['image']}:" in container["image"]
        assert set(services[name]["command"]) <= set(container["args"])
        assert name == "triton" or services[name]["command"] == container["args"]
    assert services["s3"]["command"] == pod_spec(named(objects, "StatefulSet")["s3"])["containers"][0]["args"]
    assert services["embedding"]["environment"]["SNOWSIFT_TRITON_URL"] == "triton-tls:50051"
    sidecar = pod_spec(named(objects, "Deployment")["triton"])["initContainers"][-1]
    assert services["triton-tls"]["command"] == sidecar["args"]
    for name in ("triton", "triton-tls"):
        assert {each["target"]: each["source"] for each in services[name]["volumes"]}["/tmp"] == "encoder"
    built = sorted(each["image"] for each in services.values() if "build" in each)
    assert built == sorted(
        {each["image"] for each in services.values() if each["image"].startswith("snowsift/")}
    )


def test_its_settings_load_and_only_loopback_is_published(compose, monkeypatch, tmp_path):
    services = compose()
    assert "triton" not in services and not services["embedding"]["environment"]["SNOWSIFT_TRITON_URL"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", [])} == {"127.0.0.1"}
    for service in (each for each in services.values() if each["image"].startswith("snowsift/")):
        mounted = {each["target"]: Path(each.get("source", "")).name for each in service["volumes"]}
        file = Path(service["environment"]["SNOWSIFT_TOKEN_FILE"])
        token = {"SNOWSIFT_TOKEN_FILE": str(tmp_path / "secrets" / mounted[str(file.parent)] / file.name)}
        monkeypatch.setattr(os, "environ", service["environment"] | token)
        settings = Settings.load()
        assert {name.lower().removeprefix("snowsift_") for name in os.environ} <= set(Settings.model_fields)
        assert settings.addresses == {name: f"{name}:50051" for name in SERVICES}
        assert settings.search_url.startswith("elasticsearch+")
        listening.check(settings.listen, settings, has_tls=bool(settings.mtls_folder))


def test_both_open_the_mllp_port_only_for_senders(compose, monkeypatch):
    senders = {"engine": {"corpus": "ward", "addresses": ["10.2.0.0/24"]}}
    for given in ({}, senders):
        entry = compose(SNOWSIFT_MLLP_SENDERS=json.dumps(given) if given else "")["entry"]
        objects = render({"mllp": {"senders": given}})
        (container,) = pod_spec(named(objects, "Deployment")["entry"])["containers"]
        for variables in (
            entry["environment"],
            {each["name"]: each.get("value", "") for each in container["env"]},
        ):
            monkeypatch.setattr(os, "environ", variables | {"SNOWSIFT_TOKEN_FILE": ""})
            settings = Settings.load()
            assert (settings.mllp_listen, list(settings.mllp_senders)) == (
                "0.0.0.0:2575" * len(given),
                list(given),
            )
        opened = (
            [port.get("published") for port in entry["ports"]],
            named(objects, "Service")["entry"]["spec"]["ports"],
            named(objects, "NetworkPolicy")["entry"]["spec"]["ingress"],
        )
        assert {"2575" in str(each) for each in opened} == {bool(given)}
        monkeypatch.undo()
