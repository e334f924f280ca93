import json
import os
import re
import subprocess
import tomllib
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from snowsift.runtime import listening
from snowsift.runtime.settings import QUEUES, SERVICES, Settings
from tests.kubernetes import chart
from tests.kubernetes.chart import CHART, NEEDED, ROOT, named, pod_spec, render
from tests.support import eventually

pytestmark = pytest.mark.slow
TRIAL = ("--values", CHART / "values-trial.yaml")
EVERYTHING = {
    "images": NEEDED["images"] | {"pullSecrets": ["pull"], "tag": "7"},
    "siteCA": "site",
    "triton": {"enabled": True},
    "intake": {"enabled": True, "claim": "inboxes"},
    "mllp": {"senders": {"engine": {"corpus": "ward", "certificate": "engine"}}, "clientCA": "engines"},
    "encoder": {"claim": "models", "path": "minilm"},
    "backups": {"claim": "backups", "restore": "last"},
    "autoscaling": {"queues": "external"},
    "service": {"type": "LoadBalancer"},
    "components": {"train": {"image": "deep"}, "triton": {"runtimeClassName": "nvidia"}},
}
CASES = {
    "plain": ({}, ()),
    "trial": ({}, TRIAL),
    "everything": (EVERYTHING, ()),
    "bucket": ({"encoder": {"fromBucket": True}, "podUser": None, "listenHost": "[::]"}, ()),
    "identity": ({"networkPolicy": {"workloadIdentity": "agent"}}, ()),
}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with (
        chart.Etcd(tmp_path_factory.mktemp("etcd")) as etcd,
        chart.ApiServer(tmp_path_factory.mktemp("api"), etcd) as server,
    ):
        yield server


@pytest.fixture
def restricted(api):
    name = f"n{uuid.uuid4().hex[:8]}"
    api.run("kubectl", "create", "namespace", name)
    levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
    api.run("kubectl", "label", "namespace", name, *levels)
    return "--namespace", name


def apply(api, namespace, text, **options):
    arguments = ("apply", *namespace, "--warnings-as-errors", "--validate=strict", "--filename", "-")
    return api.run("kubectl", *arguments, given=text, **options)


@pytest.mark.parametrize(("values", "options"), CASES.values(), ids=CASES)
def test_it_applies_under_the_restricted_level_without_a_warning(api, restricted, values, options):
    assert (
        "job.batch/snowsift-migrate" in apply(api, restricted, chart.template(values, *options).stdout).stdout
    )


def test_that_check_refuses_a_pod_that_runs_as_root(api, restricted):
    text = chart.template({"podUser": {"runAsUser": 0}}).stdout
    refused = apply(api, restricted, text, check=False)
    assert refused.returncode and "PodSecurity" in refused.stderr


def end_check(api, namespace, succeeds):
    """Ends the upgrade's check as the Job controller would, once Helm has made it."""
    job, now = "job/snowsift-upgrade-check", "2030-01-01T00:00:00Z"

    def is_new():
        found = api.run("kubectl", "get", job, *namespace, "--output", "json", check=False)
        return not found.returncode and not json.loads(found.stdout)["status"]

    kinds = ("SuccessCriteriaMet", "Complete") if succeeds else ("FailureTarget", "Failed")
    status = {"startTime": now, "conditions": [{"type": kind, "status": "True"} for kind in kinds]}
    status |= {"completionTime": now, "succeeded": 1} if succeeds else {"failed": 1}
    eventually(is_new)
    patch = json.dumps({"status": status})
    api.run("kubectl", "patch", job, *namespace, "--subresource=status", "--type=merge", "--patch", patch)


def test_helm_upgrades_it_only_after_the_check_and_migrates_each_time(api, restricted):
    def helm(values):
        arguments = ("upgrade", "--install", "snowsift", CHART, *restricted, "--timeout=2m", "--values", "-")
        return api.run("helm", *arguments, given=json.dumps(NEEDED | values), check=False)

    def upgrade(check_succeeds):
        with ThreadPoolExecutor(1) as thread:
            upgrading = thread.submit(helm, EVERYTHING)
            end_check(api, restricted, check_succeeds)
            return upgrading.result()

    def listed(kind, field):
        return set(api.run("kubectl", "get", kind, *restricted, f"-o=jsonpath={{..{field}}}").stdout.split())

    assert "helm test" in helm({}).stdout
    images, jobs = listed("deployments", "image"), listed("jobs", "metadata.name")
    assert "pre-upgrade hooks failed" in upgrade(check_succeeds=False).stderr
    assert listed("deployments", "image") == images
    # The guide's steps. No garbage collector runs here, so the failed check is deleted by hand too.
    api.run("kubectl", "delete", "deployments", *restricted, "--selector=app.kubernetes.io/instance=snowsift")
    api.run("kubectl", "delete", "job/snowsift-upgrade-check", *restricted)
    assert "helm test" in upgrade(check_succeeds=True).stdout
    assert {each.rpartition(":")[2] for each in listed("deployments", "image")} == {"7"}
    assert len([each for each in jobs | listed("jobs", "metadata.name") if "migrate" in each]) == 2


def test_each_service_and_queue_has_a_deployment_that_is_probed_bounded_and_fenced():
    objects = render(EVERYTHING)
    deployments = named(objects, "Deployment")
    assert set(deployments) == {*SERVICES, *QUEUES, "intake", "entry", "triton"}
    assert (
        set(deployments) == set(named(objects, "PodDisruptionBudget")) <= set(named(objects, "NetworkPolicy"))
    )
    assert [name for name, each in named(objects, "Service").items() if "clusterIP" not in each["spec"]] == [
        "entry"
    ]
    scaled = named(objects, "HorizontalPodAutoscaler")
    assert {name for name, each in scaled.items() if "external" in each["spec"]["metrics"][0]} == set(QUEUES)
    for name, deployment in deployments.items():
        spec = pod_spec(deployment)
        (container,) = spec["containers"]
        assert ("replicas" in deployment["spec"]) != (name in scaled)
        assert re.fullmatch(r"registry\.example\.org/snowsift/\w+:7", container["image"])
        assert spec["imagePullSecrets"] == [{"name": "pull"}]
        assert {"cpu", "memory"} <= set(container["resources"]["requests"])
        assert name == "triton" or "grpc" in container["readinessProbe"]
    assert pod_spec(deployments["triton"])["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == 1
    classes = {name: pod_spec(each).get("runtimeClassName") for name, each in deployments.items()}
    assert classes == dict.fromkeys(deployments) | {"triton": "nvidia"}


def test_a_pod_gets_by_reference_only_the_secrets_that_it_needs():
    objects = render(EVERYTHING)
    assert not named(objects, "Secret")
    holders = {}
    for name, deployment in named(objects, "Deployment").items():
        for variable in pod_spec(deployment)["containers"][0]["env"]:
            if "secretKeyRef" in variable.get("valueFrom", {}):
                holders.setdefault(variable["name"], set()).add(name)
    assert "SNOWSIFT_ADMIN_TOKEN" not in holders and holders["SNOWSIFT_INTAKE_URL"] == {"intake"}
    assert holders["SNOWSIFT_DATABASE_URL"].isdisjoint({"ocr", "segmentation", "embedding", "triton"})
    (doctor,) = (c for pod in named(objects, "Pod").values() for c in pod["spec"]["containers"])
    assert "SNOWSIFT_OIDC_CLIENT_SECRET" in {variable["name"] for variable in doctor["env"]}


def test_the_settings_allow_listening_on_every_address(monkeypatch, tmp_path):
    for variable in pod_spec(named(render({}), "Deployment")["entry"])["containers"][0]["env"]:
        monkeypatch.setenv(variable["name"], variable.get("value", "x" * 32))
    (tmp_path / "token").write_text("x" * 32)
    monkeypatch.setenv("SNOWSIFT_TOKEN_FILE", str(tmp_path / "token"))
    settings = Settings.load()
    assert settings.listen.startswith("0.0.0.0:") and settings.web_url and settings.mtls_folder
    listening.check(settings.web_listen, settings, has_tls=bool(settings.tls_folder))


def leaving(values, to=None):
    """The ports that each component may reach at these peers, or by default at any address."""
    return {
        name: [each["port"] for each in rule["ports"]]
        for name, policy in named(render(values), "NetworkPolicy").items()
        for rule in policy["spec"]["egress"]
        if rule.get("to") == to
    }


def test_a_workload_identity_is_open_to_the_pods_that_use_the_bucket():
    users = {*SERVICES, *QUEUES, "intake", "upkeep"} - {"embedding"}
    opened = {"pods": [53, 53]} | {name: [443] for name in users}
    with_role = EVERYTHING | {
        "serviceAccountAnnotations": {"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/a"}
    }
    assert "workloadIdentity: sts" in chart.template(with_role, check=False).stderr
    assert leaving(with_role | {"networkPolicy": {"workloadIdentity": "sts"}}) == opened
    assert leaving(with_role | {"networkPolicy": {"workloadIdentity": "none"}}) == {"pods": [53, 53]}
    with_agent = EVERYTHING | {"networkPolicy": {"workloadIdentity": "agent"}}
    agent = [{"ipBlock": {"cidr": cidr}} for cidr in ("169.254.170.23/32", "fd00:ec2::23/128")]
    assert leaving(with_agent) == opened
    assert leaving(with_agent, agent) == {name: [80] for name in users}
    assert "triton" in leaving(with_agent | {"encoder": {"fromBucket": True}}, agent)


def test_only_the_download_of_the_encoder_leaves_the_sites_networks():
    assert leaving({}) == {"pods": [53, 53], "embedding": [443]}
    assert leaving(EVERYTHING) == {"pods": [53, 53]}


def test_keda_and_the_prometheus_operator_are_used_on_request():
    objects = render({"autoscaling": {"queues": "keda"}, "podMonitor": {"enabled": True}})
    assert set(named(objects, "ScaledObject")) == set(QUEUES) and named(objects, "PodMonitor")
    assert set(named(objects, "HorizontalPodAutoscaler")).isdisjoint(QUEUES)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"url": ""}, "Set url"),
        ({"images": {}}, "Set images.registry"),
        ({"settings": {"SNOWSIFT_DATABASE_URL": "postgresql://a:b@c/d"}}, "is a secret"),
        ({"components": {"orc": {"replicas": 2}}}, "no component orc"),
        ({"autoscaling": {"queues": "yes"}}, "keda, external or empty"),
        ({"networkPolicy": {"workloadIdentity": "yes"}}, "sts, agent, none or empty"),
        ({"encoder": {"claim": "a", "fromBucket": True}}, "Give either"),
        ({"backups": {"restore": "last"}}, "Set backups.claim"),
    ],
)
def test_a_wrong_value_is_named(values, words):
    assert words in chart.template(values, check=False).stderr


def test_the_images_hold_all_of_snowsifts_dependencies_between_them_at_its_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    groups = [each for name, each in project["dependency-groups"].items() if name.startswith("image-")]
    declared = project["project"]["dependencies"] + project["project"]["optional-dependencies"]["deep"]
    assert {name for group in groups for name in group if isinstance(name, str)} == {
        each.partition(">")[0] for each in declared
    }
    assert f"appVersion: {project['project']['version']}\n" in (CHART / "Chart.yaml").read_text()


def test_triton_has_the_onnx_runtime_of_the_other_images():
    ours = re.findall(r"(?m)^onnxruntime==(\S+)", (ROOT / "requirements.lock").read_text())
    assert re.findall(r"(?m)^onnxruntime-gpu==(\S+)", (ROOT / "docker" / "triton.lock").read_text()) == ours


@pytest.mark.parametrize(
    ("given", "index", "goes_to_pytorch"),
    [
        ({}, "", True),
        ({"PIP_INDEX_URL": "https://mirror.example.org"}, "https://mirror.example.org", False),
        ({"UV_DEFAULT_INDEX": "https://mirror.example.org"}, "https://mirror.example.org", False),
        ({"UV_FIND_LINKS": "/wheels"}, "", False),
    ],
)
def test_the_deep_image_keeps_to_a_sites_mirror(tmp_path, given, index, goes_to_pytorch):
    (tmp_path / "lib/python3.11/site-packages").mkdir(parents=True)
    (tmp_path / "uv").write_text('#!/bin/sh\necho "[$UV_DEFAULT_INDEX] $*"\n')
    (tmp_path / "uv").chmod(0o700)
    environment = given | {"PATH": f"{tmp_path}:{os.defpath}"}
    calls = subprocess.check_output(
        [ROOT / "docker/install.sh", "deep", tmp_path], env=environment, text=True
    )
    (call,) = (line for line in calls.splitlines() if "torch==" in line)
    assert call.startswith(f"[{index}]") and ("--torch-backend" in call) == goes_to_pytorch
    assert "TORCH_BACKEND" not in (ROOT / "docker" / "Dockerfile").read_text()
