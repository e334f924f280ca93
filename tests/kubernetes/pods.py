"""Stands in for a kubelet: it runs a Pod's containers as processes, each in its image's own environment.

A container gets the arguments and variables of its spec, and no others. Only places change: a mount's path
becomes a folder, 0.0.0.0 becomes the Pod's own loopback address, and a Service's name those of its Pods.
"""

import os
import random
import re
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from deploy import programs
from deploy.servers import S3, Redis, Server, Triton
from snowsift.ocr.scan import tesseract
from tests.kubernetes.chart import ROOT, pod_spec
from tests.support import share_bytecode


class TritonImage(Triton):
    """The Python of NVIDIA's image, with what docker/triton.Dockerfile adds."""

    python = "3.12"

    @staticmethod
    def requirements():
        return ["--no-deps", *re.findall(r"(?m)^\S+==\S+", (ROOT / "docker" / "triton.lock").read_text())]


class Pod(Server):
    def __init__(self, machine, spec, label, sidecar=""):
        super().__init__(machine.folder / "pods" / label / sidecar)
        self._volumes = machine.folder / "pods" / label
        self.name, self.ip, self._machine, self._spec = label, machine.address(label), machine, spec
        (self._main,) = spec["containers"]
        self.stop_seconds = spec.get("terminationGracePeriodSeconds", 2)
        self._triton = TritonImage(self.folder / "server", self.folder)
        (self._volumes / "scratch").mkdir(exist_ok=True)
        self._sidecars = {
            each["name"]: type(self)(
                machine, spec | {"containers": [each], "initContainers": []}, label, each["name"]
            )
            for each in spec.get("initContainers", [])
            if each.get("restartPolicy") == "Always"
        }

    def prepare(self):
        for container in self._spec.get("initContainers", []):
            if sidecar := self._sidecars.get(container["name"]):
                sidecar.start()
            else:
                self.run(container)

    def run(self, container=None):
        """Runs a container to its end, and returns its output."""
        container = container or self._main
        command, environment = self._command(container), self._environment(container)
        done = subprocess.run(command, env=environment, cwd=self.folder, capture_output=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return (done.stdout + done.stderr).decode()

    def mount_again(self):
        """Brings a Secret's new content into the Pod's volumes, as a kubelet does."""
        for mount in self._main["volumeMounts"]:
            Pod._mounted(self, mount)

    def command(self):
        return self._command(self._main)

    def environment(self):
        return self._environment(self._main)

    def healthy(self, probe="readinessProbe"):
        match self._main[probe]:
            case {"grpc": {"port": port, **rest}}:
                with grpc.insecure_channel(f"{self.ip}:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
                    reply = health_pb2_grpc.HealthStub(channel).Check(
                        health_pb2.HealthCheckRequest(**rest), 5
                    )
                return reply.status == reply.SERVING
            case {"tcpSocket": {"port": port}}:
                socket.create_connection((self.ip, port)).close()
                return True
            case {"exec": {"command": [_, script, *arguments]}}:
                command = [sys.executable, ROOT / "docker" / Path(script).name, *map(self._local, arguments)]
                return subprocess.run(command, capture_output=True, check=False).returncode == 0

    def clean_up(self):
        self._triton.clean_up()
        for sidecar in self._sidecars.values():
            sidecar.stop()

    def _command(self, container):
        match container.get("command") or image_of(container):
            case ["redis-server"]:
                program = [Redis.install() / "bin" / "redis-server"]
                after = ["--bind", self.ip]
            case ["weed"]:
                program, after = [S3.install() / "bin" / "weed"], []
            case "triton":
                program, after = self._triton.program(), []
            case image:
                program, after = [self._machine.image(image) / "snowsift"], []
        return [*map(str, program), *self._arguments(container), *after]

    def _arguments(self, container):
        variables = self._variables(container, {})
        return [_expanded(self._local(each, container), variables) for each in container["args"]]

    def _environment(self, container):
        scratch = str(self._volumes / "scratch")
        variables = {"HOME": scratch, "TMPDIR": scratch, "OMP_NUM_THREADS": "1"}
        if image_of(container) == "triton":
            variables |= self._triton.environment()
        elif "command" not in container:
            variables["PATH"] = str(self._machine.image(image_of(container)))
        return self._variables(container, variables)

    def _variables(self, container, variables):
        for variable in container["env"]:
            match variable.get("valueFrom"):
                case None:
                    value = _expanded(self._local(variable["value"], container), variables)
                case {"secretKeyRef": {"key": key, "optional": True}}:
                    value = self._machine.secret.get(key, "")
                case {"secretKeyRef": {"key": key}}:
                    value = self._machine.secret[key]
                case {"fieldRef": {"fieldPath": "metadata.name"}}:
                    value = self.name
                case {"resourceFieldRef": {"resource": "limits.cpu"}}:
                    value = str(min(int(container["resources"]["limits"]["cpu"]), os.cpu_count()))
            variables[variable["name"]] = value
        return variables

    def _local(self, text, container=None):
        mounts = {each["mountPath"]: each for each in (container or self._main)["volumeMounts"]}
        paths = rf"(?<![\w/])({'|'.join(mounts)})(?!\w)"
        text = re.sub(r"0\.0\.0\.0|127\.0\.0\.1", self.ip, text) if "//" not in text else text
        return self._machine.resolved(re.sub(paths, lambda found: self._mounted(mounts[found[1]]), text))

    def _mounted(self, mount):
        match next((each for each in self._spec.get("volumes", []) if each["name"] == mount["name"]), None):
            case {"secret": {"items": items}}:
                (self._volumes / mount["name"]).mkdir(exist_ok=True)
                for item in items:
                    file, value = (
                        self._volumes / mount["name"] / item["path"],
                        self._machine.secret[item["key"]],
                    )
                    if not file.exists() or file.read_text() != value:
                        file.write_text(value)
            case (
                {"secret": {"secretName": name}}
                | {"configMap": {"name": name}}
                | {"persistentVolumeClaim": {"claimName": name}}
            ):
                return str(self._machine.volumes[name] / mount.get("subPath", ""))
        (self._volumes / mount["name"]).mkdir(exist_ok=True)
        return str(self._volumes / mount["name"])


class Machine:
    pod_class = Pod

    def __init__(self, folder):
        self.folder = folder
        self.volumes = {}
        """A folder for each Secret, ConfigMap and claim, by name."""
        self.secret = {}
        """The settings Secret."""
        self._network = "127.{}.{}".format(*random.SystemRandom().sample(range(1, 255), 2))
        self._addresses, self._services = {}, {}
        self.image = cache(self._install)

    def address(self, label):
        return self._addresses.setdefault(label, f"{self._network}.{len(self._addresses) + 1}")

    def pod(self, owner, label):
        pod = self.pod_class(self, pod_spec(owner), label)
        self._services.setdefault(owner["metadata"]["name"], []).append(pod.ip)
        return pod

    def path(self, volume):
        """Where a Pod finds a claim that the chart mounts under its own name."""
        return self.volumes[volume]

    def close(self):
        pass

    def resolved(self, text):
        def addresses(found):
            return ",".join(f"{ip}:{found[2]}" for ip in self._services.get(found[1], [self.address("none")]))

        return re.sub(r"([\w-]+)\.ward\.svc:(\d+)", addresses, text)

    def _install(self, name):
        """What the Dockerfile makes, as a folder of programs."""
        folder = self.folder / "images" / name
        path = os.pathsep.join([str(programs.UV.parent), os.defpath])
        settings = {"PATH": path, "UV_PYTHON": sys.executable, "UV_SYSTEM_CERTS": "1"}
        subprocess.run(["docker/install.sh", name, folder], cwd=ROOT, env=os.environ | settings, check=True)
        share_bytecode(folder)
        if name == "ocr":
            (folder / "bin" / "tesseract").symlink_to(tesseract.find())
        return folder / "bin"


def image_of(container):
    return container["image"].rpartition("/")[2].partition(":")[0]


def _expanded(text, variables):
    return re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], text)
