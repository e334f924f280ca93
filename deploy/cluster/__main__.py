"""Carries out `make cluster`, `make cluster-stop` and `make demo-cluster`."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from deploy.cluster import sender
from deploy.cluster.layout import INBOX, Cluster, Stores, stop_all
from deploy.servers import ServerError
from snowsift.cli import demo
from snowsift.cli.output import Bars, say
from snowsift.client import Client, SnowsiftError

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / ".cluster"
SENDERS = "SNOWSIFT_MLLP_SENDERS"


def start(cluster: Cluster) -> None:
    """Starts the cluster. If a part does not come up, stops those that this call started."""
    everything = [*cluster.processes.values(), cluster.intake, *cluster.stores.servers]
    down = [server for server in everything if not server.running]
    if down:
        say("Starting the stores, then each service and worker. The first run also installs the stores.")
    try:
        cluster.start()
    except BaseException:
        stop_all(down)
        raise


def stop(cluster: Cluster) -> None:
    cluster.stop()
    stop_all(cluster.stores.servers)
    say(f"The cluster is stopped. Its data stays in {FOLDER}.")


def describe(cluster: Cluster) -> None:
    with Client(cluster.address, home=cluster.home) as client:
        link = client.link(client.create_owner_link(), f"http://{cluster.processes['web'].url}")
    mllp = f"To send HL7 v2 over MLLP, stop the cluster, and start it with {SENDERS} set."
    if os.environ.get(SENDERS):
        mllp = f"HL7 v2 is taken over MLLP on {cluster.mllp}."
    print(f"""
The cluster is running. Each part's data and log are in {FOLDER}.

  export SNOWSIFT_SERVER={cluster.address}
  export SNOWSIFT_HOME={shlex.quote(str(cluster.home))}
  .venv/bin/snowsift corpus list

This link signs you in to the web page, once. `snowsift sign-in` prints another.

  {link}

To send documents by queue, see docs/integrate/intake.md. The inbox "{INBOX}" takes "demo" and "inbox":

  broker   {cluster.intake.url}
  inbox    {cluster.inbox}
  outbox   {cluster.outbox}

{mllp} See docs/integrate/mllp.md.

Stop it with: make cluster-stop""")


def run_demo(cluster: Cluster) -> None:
    def by_queue(letters: Path) -> None:
        messages = sender.messages_for(letters, cluster.inbox, INBOX, demo.CORPUS)
        receipts = sender.deliver(
            cluster.intake.url,
            cluster.outbox,
            messages,
            lambda done: bars.show("Importing", done, len(messages), "files"),
        )
        bars.hide("Importing")
        if failed := [receipt for receipt in receipts if "error" in receipt]:
            sys.exit(f"{failed[0]['document_id']}: {failed[0]['error']}")
        say(
            f"{len(messages)} messages went through the intake queue. Their receipts are in {cluster.outbox}."
        )

    with Bars() as bars, Client(cluster.address, home=cluster.home, progress=bars.operation) as client:
        demo.run(client, FOLDER / "demo", by_queue, bars)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["start", "stop", "demo"])
    action = parser.parse_args().action
    if action == "stop" and not FOLDER.exists():
        return
    FOLDER.mkdir(0o700, exist_ok=True)
    try:
        senders = {SENDERS: os.environ.get(SENDERS, "")}
        cluster = Cluster(FOLDER, Stores.under(FOLDER), settings=senders, with_page=True)
        if action == "stop":
            stop(cluster)
            return
        start(cluster)
        if action == "demo":
            run_demo(cluster)
        describe(cluster)
    except (ServerError, SnowsiftError, TimeoutError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
