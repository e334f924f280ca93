"""This module runs SeaweedFS as an S3 server, with its master, volume server, filer and gateway together."""

import json
import re
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlencode

from obstore.store import S3Store

from deploy import programs
from deploy.servers.loopback import HOST, http_status
from deploy.servers.server import Server, ServerError

BUCKET = "snowsift"
REGION = "us-east-1"

_PARTS = ("master", "volume", "filer", "s3")


class S3(Server):
    name = "s3"
    # It can linger for half a minute with nothing left to write.
    stop_seconds = 2.0
    limited_keys: ClassVar[dict[str, list[str]]] = {}
    """These are further access keys, each with its actions. They share the secret."""

    @staticmethod
    def install() -> Path:
        return programs.install("seaweedfs", "seaweedfs 4.*")

    @property
    def url(self) -> str:
        return self.bucket_url(BUCKET)

    def create_bucket(self, name: str) -> str:
        """Returns the URL of the bucket of that name, created empty unless it exists."""
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{1,61}[a-z0-9]", name):
            raise ValueError(f"A bucket's name is 3 to 63 small letters, digits and inner hyphens: {name!r}")
        # obstore cannot create buckets, but to the filer a bucket is only a folder.
        status = http_status("POST", self.port("filer"), f"/buckets/{name}/")
        if status not in (201, 409):
            raise ServerError(f"s3 could not create the bucket {name}: HTTP status {status}")
        return self.bucket_url(name)

    def client(self, bucket: str = BUCKET, seconds: float = 60) -> S3Store:
        """Returns a client that is told everything, so that it never looks for cloud credentials."""
        return S3Store(
            bucket,
            endpoint=self._endpoint,
            region=REGION,
            access_key_id=self.secret("key"),
            secret_access_key=self.secret(),
            client_options={"allow_http": True, "timeout": timedelta(seconds=seconds)},
            retry_config={"max_retries": 0},
        )

    def prepare(self) -> None:
        (self.folder / "data").mkdir(0o700, exist_ok=True)
        identity = {
            "name": "snowsift",
            "credentials": [{"accessKey": self.secret("key"), "secretKey": self.secret()}],
            "actions": ["Admin", "Read", "Write", "List", "Tagging"],
        }
        limited = [
            {
                "name": name,
                "credentials": [{"accessKey": name, "secretKey": self.secret()}],
                "actions": actions,
            }
            for name, actions in self.limited_keys.items()
        ]
        self.write_private("identities.json", json.dumps({"identities": [identity, *limited]}))

    def command(self) -> list[str]:
        return [
            str(self.install() / "bin" / "weed"),
            "-logtostderr",
            "server",
            f"-dir={self.folder / 'data'}",
            f"-ip={HOST}",
            f"-ip.bind={HOST}",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=1024",
            "-volume.max=1000",
            "-volume.minFreeSpace=100MiB",
            "-volume.preStopSeconds=0",
            # Relative, because the path of a Unix socket has room for about a hundred bytes.
            "-filer.localSocket=data/filer.sock",
            "-s3.localSocket=data/s3.sock",
            "-s3",
            "-s3.config=identities.json",
            "-s3.port.iceberg=0",
            f"-s3.port={self.port()}",
            *(f"-{part}.port={self.port(part)}" for part in ("master", "volume", "filer")),
            *(f"-{part}.port.grpc={self.port(f'{part}-grpc')}" for part in _PARTS),
        ]

    def environment(self) -> dict[str, str]:
        # Nothing inherited: it would take up AWS keys from the environment and settings from the home folder.
        # Each bucket has volumes of its own, by default seven at a time.
        return {"HOME": str(self.folder), "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}

    def healthy(self) -> bool:
        # Its health endpoints answer well before a volume takes writes, by 15 s after a restart.
        self.create_bucket(BUCKET)
        client = self.client(seconds=5)
        client.put(".probe", b"probe", use_multipart=True)
        client.delete(".probe")
        return True

    def clean_up(self) -> None:
        # No option moves these sockets, and they outlast even a gentle stop.
        for part in _PARTS:
            if port := self.ports.get(f"{part}-grpc"):
                with suppress(FileNotFoundError, PermissionError):
                    Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink()

    @property
    def _endpoint(self) -> str:
        return f"http://{HOST}:{self.port()}"

    def bucket_url(self, bucket: str) -> str:
        query = urlencode({"endpoint": self._endpoint, "region": REGION}, safe=":/")
        return f"s3://{self.secret('key')}:{self.secret()}@{bucket}?{query}"
