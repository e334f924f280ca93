"""Runs a Pod's containers from the images that `deploy.images` built, as their user and with real mounts.

They share the machine's network, so addresses change as in `pods`. Paths do not.
"""

import os
import shutil
import stat
from functools import cache
from pathlib import Path

from deploy import images
from tests.kubernetes.pods import Machine, Pod, image_of


class ContainerPod(Pod):
    def _command(self, container):
        if "command" in container:  # The trial's stores have images of their own.
            return super()._command(container)
        name = image_of(container)
        options = [f"--env={key}={value}" for key, value in self._variables(container, {}).items()]
        for mount in container["volumeMounts"]:
            folder = Path(super()._mounted(mount))
            _give_to_group(folder, self._spec["securityContext"]["fsGroup"])
            options.append(
                f"--volume={folder}:{mount['mountPath']}:{'ro' if mount.get('readOnly') else 'rw'}"
            )
        entry_point = images.configuration(images.tag(name))["Entrypoint"]
        run = [*images.BUILDAH, "run", "--isolation=chroot", *options, self._machine.container(name)]
        return [shutil.which(run[0]), *run[1:], *entry_point, *self._arguments(container)]

    def _environment(self, container):
        if "command" in container:
            return super()._environment(container)
        return self._variables(container, {"PATH": os.defpath})

    def _mounted(self, mount):
        return super()._mounted(mount) if "command" in self._main else mount["mountPath"]


class ContainerMachine(Machine):
    pod_class = ContainerPod

    def __init__(self, folder):
        super().__init__(folder)
        self.containers = {}
        """The file system that all Pods of an image share, by the image's name."""
        self.container = cache(self._create)

    def path(self, volume):
        return Path("/", volume)

    def close(self):
        for container in self.containers.values():
            images.buildah("rm", container)

    def _create(self, name):
        self.containers[name] = images.buildah("from", "--pull-never", images.tag(name))
        return self.containers[name]


def _give_to_group(folder, group):
    """What a kubelet does for `fsGroup`."""
    for path in (folder, *folder.rglob("*")):
        os.chown(path, -1, group)
        path.chmod(path.stat().st_mode | (stat.S_IRWXG if path.is_dir() else stat.S_IRGRP))
