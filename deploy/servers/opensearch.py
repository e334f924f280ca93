"""This module runs OpenSearch, by default as a single node."""

import json
import os
import socket
from pathlib import Path

from deploy import programs
from deploy.servers import unprivileged
from deploy.servers.loopback import HOST, http_status
from deploy.servers.server import Server

_JAVA_OPTIONS = [
    "-XX:+UseSerialGC",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",
    "--enable-native-access=ALL-UNNAMED",
    "-Djava.awt.headless=true",
    "-Djava.net.preferIPv4Stack=true",
    "-Djava.locale.providers=SPI,CLDR",
    "-Dfile.encoding=UTF-8",
    "-Dio.netty.noUnsafe=true",
    "-Dlog4j2.disable.jmx=true",
    "-Dlog4j.shutdownHookEnabled=false",
    "-Dopensearch.distribution.type=tar",
]

_LOGGING = """\
appender.out.type = Console
appender.out.name = out
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = %d{ISO8601} %p %c{1} %m%n
rootLogger.level = info
rootLogger.appenderRef.out.ref = out
"""


class OpenSearch(Server):
    name = "opensearch"
    refuses_root = True
    start_seconds = 300.0
    # The quick compiler: a fast start matters more here than peak speed.
    tuning: tuple[str, ...] = ("-Xms512m", "-Xmx512m", "-XX:TieredStopAtLevel=1")

    @staticmethod
    def install() -> Path:
        prefix = programs.install("opensearch", "opensearch 3.*")
        # The package leaves this folder out, and the server does not start without it.
        (prefix / "libexec" / "opensearch" / "plugins").mkdir(exist_ok=True)
        return prefix

    @property
    def url(self) -> str:
        return f"opensearch+http://{HOST}:{self.port()}"

    def membership(self) -> dict[str, object]:
        """Returns the settings that name the node and its cluster's other nodes."""
        return {"node.name": "snowsift", "discovery.type": "single-node"}

    def prepare(self) -> None:
        for name in ("config", "data", "logs", "tmp"):
            (self.folder / name).mkdir(0o700, exist_ok=True)
            unprivileged.hand_over(self.folder / name)
        settings = {
            "cluster.name": "snowsift",
            **self.membership(),
            "network.host": HOST,
            "http.port": self.port(),
            "transport.port": self.port("transport"),
            "path.data": str(self.folder / "data"),
            "path.logs": str(self.folder / "logs"),
            # Otherwise a fairly full disk turns every index read-only.
            "cluster.routing.allocation.disk.threshold_enabled": False,
        }
        unprivileged.hand_over(
            self.write_private("config/opensearch.yml", json.dumps(settings, indent=2)),
            self.write_private("config/log4j2.properties", _LOGGING),
            # With a hosts file of its own, Java asks no name server.
            self.write_private("config/hosts", f"{HOST} localhost {socket.gethostname()}\n"),
        )

    def command(self) -> list[str]:
        prefix = self.install()
        home = prefix / "libexec" / "opensearch"
        # bin/opensearch would start five other JVMs first, only to work out these options.
        return [
            str(prefix / "bin" / "java"),
            *self.tuning,
            *_JAVA_OPTIONS,
            f"-javaagent:{home / 'agent' / 'opensearch-agent.jar'}",
            f"-Djava.io.tmpdir={self.folder / 'tmp'}",
            f"-Djdk.net.hosts.file={self.folder / 'config' / 'hosts'}",
            f"-Dopensearch.path.home={home}",
            f"-Dopensearch.path.conf={self.folder / 'config'}",
            "-cp",
            str(home / "lib" / "*"),
            "org.opensearch.bootstrap.OpenSearch",
        ]

    def environment(self) -> dict[str, str]:
        return {"PATH": os.defpath, "LC_ALL": "C.UTF-8"}

    def healthy(self) -> bool:
        # Yellow means that every index from before a restart can be searched again.
        return http_status("GET", self.port(), "/_cluster/health?wait_for_status=yellow&timeout=1s") == 200
