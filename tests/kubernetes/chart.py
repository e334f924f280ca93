"""Helm, and a real API server with no node behind it."""

import json
import subprocess
from pathlib import Path

import yaml

from deploy import programs
from deploy.servers import Server, loopback
from snowsift.upkeep import secrets

ROOT = Path(__file__).parents[2]
CHART = ROOT / "k8s" / "snowsift"
NEEDED = {"url": "https://snowsift.example.org", "images": {"registry": "registry.example.org/snowsift"}}


def program(name):
    specs = ("kubernetes-server 1.34.*", "kubernetes-client 1.34.*", "etcd", "kubernetes-helm 4.*")
    return str(programs.install("kubernetes", *specs) / "bin" / name)


def run(name, *arguments, kubeconfig="/dev/null", given="", check=True):
    """Never with the user's own cluster or plugins."""
    environment = {"KUBECONFIG": str(kubeconfig), "HOME": str(Path(kubeconfig).parent)}
    command = [program(name), *map(str, arguments)]
    done = subprocess.run(command, input=given, env=environment, capture_output=True, text=True, check=False)
    assert not (check and done.returncode), done.stderr
    return done


def template(values, *options, check=True):
    arguments = ("template", "snowsift", CHART, "--namespace", "ward", *options, "--values", "-")
    return run("helm", *arguments, given=json.dumps(NEEDED | values), check=check)


def render(values, *options):
    return list(filter(None, yaml.safe_load_all(template(values, *options).stdout)))


def named(objects, kind):
    return {
        each["metadata"]["name"].removeprefix("snowsift-"): each for each in objects if each["kind"] == kind
    }


def pod_spec(owner):
    spec = owner["spec"].get("jobTemplate", owner)["spec"]
    return spec["template"]["spec"] if "template" in spec else spec


class Etcd(Server):
    name = "etcd"

    def command(self):
        clients, peers = (f"http://{loopback.HOST}:{self.port(name)}" for name in ("main", "peer"))
        return [
            program("etcd"),
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        ]

    def healthy(self):
        return loopback.http_status("GET", self.port(), "/health") == 200


class ApiServer(Server):
    name = "kube-apiserver"
    stop_seconds = 1.0

    def __init__(self, folder, etcd):
        super().__init__(folder)
        self._etcd, self.kubeconfig = etcd, self.folder / "kubeconfig"

    def prepare(self):
        secrets.write(self.folder / "secrets", [loopback.HOST], 1)
        self.write_private("tokens.csv", f"{self.secret()},admin,1,system:masters\n")
        cluster = {"server": f"https://{self.url}", "certificate-authority": "secrets/tls/ca.crt"}
        config = {
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self.secret()}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        self.write_private(self.kubeconfig.name, json.dumps(config))

    def command(self):
        return [
            program("kube-apiserver"),
            f"--etcd-servers=http://{self._etcd.url}",
            f"--bind-address={loopback.HOST}",
            f"--advertise-address={loopback.HOST}",
            f"--secure-port={self.port()}",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=secrets/tls/tls.crt",
            "--tls-private-key-file=secrets/tls/tls.key",
            "--token-auth-file=tokens.csv",
            "--service-account-issuer=test",
            "--service-account-key-file=secrets/mtls/tls.crt",
            "--service-account-signing-key-file=secrets/mtls/tls.key",
            "--service-cluster-ip-range=10.96.0.0/24",
        ]

    def healthy(self):
        return self.run("kubectl", "get", "--raw", "/readyz").stdout == "ok"

    def run(self, name, *arguments, **options):
        return run(name, *arguments, kubeconfig=self.kubeconfig, **options)
