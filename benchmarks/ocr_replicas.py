"""How importing scans scales with ocr replicas that each read one page at a time, on the local cluster."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.common import import_paths, print_table, timed
from deploy.cluster import Cluster, Stores
from deploy.cluster.layout import stop_all
from snowsift.client import Client

ROUNDS = 3


def run(data: Path) -> None:
    scans = [path for part in ("legal", "books") for path in sorted((data / "scans" / part).iterdir())]
    scans = [path for path in scans if not path.name.endswith(".gt.txt")]
    seconds: dict[int, list[float]] = {}
    with tempfile.TemporaryDirectory() as temporary:
        stores = Stores.under(Path(temporary))
        try:
            for replicas in (1, 2):
                folder, name = Path(temporary, f"with-{replicas}"), f"with-{replicas}"
                cluster = Cluster(
                    folder, stores, name=name, replicas={"ocr": replicas}, settings={"SNOWSIFT_THREADS": "1"}
                )
                try:
                    cluster.start()
                    with Client(cluster.address) as client:
                        import_paths(client, f"warm-{name}", scans[-6:])
                        runs = [
                            timed(import_paths, client, f"{name}-{turn}", scans) for turn in range(ROUNDS)
                        ]
                finally:
                    cluster.stop()
                if any(failed for failed, _ in runs):
                    raise SystemExit("A scan failed to import.")
                seconds[replicas] = [taken for _, taken in runs]
        finally:
            stop_all(stores.servers)
    one = statistics.median(seconds[1])
    rows = [
        [
            replicas,
            len(scans),
            ", ".join(f"{each:.1f} s" for each in taken),
            f"{one / statistics.median(taken):.2f}",
        ]
        for replicas, taken in seconds.items()
    ]
    print_table(["ocr replicas", "Pages", "Each round", "Speed, by the medians"], rows)
