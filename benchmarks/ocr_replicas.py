"""How importing scans scales with ocr replicas that each read one page at a time."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.common import import_paths, print_table, timed
from deploy.cluster import Cluster, Stores
from deploy.cluster.layout import start_all, stop_all
from deploy.cluster.processes import Service
from snowsift.client import Client
from snowsift.runtime.settings import SERVICES

ONE_AT_A_TIME = {"SNOWSIFT_THREADS": "1"}


@contextmanager
def one_process(folder: Path, replicas: int) -> Iterator[Client]:
    """The replicas, and every other service in one process on SQLite and a folder."""
    home = {"SNOWSIFT_HOME": str(folder / "home")}
    readers = [Service(folder / f"ocr-{n}", "ocr", lambda: home | ONE_AT_A_TIME) for n in range(replicas)]

    def settings() -> dict[str, str]:
        addresses = json.dumps({"ocr": ",".join(each.url for each in readers)})
        return home | {"SNOWSIFT_ADDRESSES": addresses, "SNOWSIFT_THREADS": "5"}

    rest = Service(folder / "rest", " ".join(name for name in SERVICES if name != "ocr"), settings)
    try:
        start_all([*readers, rest])
        with Client(rest.url, home=folder / "home") as client:
            yield client
    finally:
        stop_all([*readers, rest])


@contextmanager
def whole_cluster(folder: Path, replicas: int) -> Iterator[Client]:
    stores = Stores.under(folder)
    cluster = Cluster(folder / "cluster", stores, replicas={"ocr": replicas}, settings=ONE_AT_A_TIME)
    try:
        cluster.start()
        with Client(cluster.address, home=cluster.home) as client:
            yield client
    finally:
        cluster.stop()
        stop_all(stores.servers)


SET_UPS = {"One process": one_process, "The whole local cluster": whole_cluster}


def seconds(set_up: str, replicas: int, scans: list[Path]) -> float:
    """After a few pages to warm up."""
    with (
        tempfile.TemporaryDirectory() as folder,
        SET_UPS[set_up](Path(folder), replicas) as client,
    ):
        import_paths(client, "warm", scans[-6:])
        failed, taken = timed(import_paths, client, "timed", scans)
    if failed:
        raise SystemExit("A scan failed to import.")
    return taken


def run(data: Path) -> None:
    scans = [path for part in ("legal", "books") for path in sorted((data / "scans" / part).iterdir())]
    scans = [path for path in scans if not path.name.endswith(".gt.txt")]
    times = ((name, seconds(name, 1, scans), seconds(name, 2, scans)) for name in SET_UPS)
    rows = (
        [name, len(scans), f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}"] for name, one, two in times
    )
    print_table(["The other services", "Pages", "One replica", "Two", "Speed-up"], rows)
