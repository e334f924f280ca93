"""Redis behind a real Sentinel, demoted, and for a user who lacks rights."""

import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from celery import Celery
from redis import Redis as Client

from deploy.servers import Redis, loopback
from snowsift.client import Client as Snowsift
from snowsift.corpus import delays
from snowsift.corpus.intake.consumer import TASK, consume
from snowsift.embedded import Embedded
from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.runtime.jobs import broker
from snowsift.runtime.settings import Settings
from snowsift.upkeep import doctor, rights
from snowsift.v1.common_pb2 import OperationMetadata
from tests.support import eventually, start_put

pytestmark = pytest.mark.slow


class Replica(Redis):
    def __init__(self, folder, master):
        super().__init__(folder)
        self.master = master

    def secret(self, name="password"):
        return self.master.secret()

    def command(self):
        return [
            *super().command(),
            "--replicaof",
            "127.0.0.1",
            str(self.master.port()),
            "--masterauth",
            self.secret(),
        ]


class Sentinel(Redis):
    def __init__(self, folder, master):
        super().__init__(folder)
        self.master = master

    def prepare(self):
        lines = [
            f"bind 127.0.0.1\nport {self.port()}\nrequirepass {self.secret()}\ndir .",
            f"sentinel monitor ward 127.0.0.1 {self.master.port()} 1",
            f"sentinel auth-pass ward {self.master.secret()}",
            "sentinel down-after-milliseconds ward 500\nsentinel failover-timeout ward 2000\n",
        ]
        self.write_private("redis.conf", "\n".join(lines))

    def command(self):
        return [*super().command(), "--sentinel"]


def waiting(server):
    with closing(Client.from_url(server.url)) as client:
        return client.llen(broker.queue_name("ingest"))


def test_tasks_and_intake_go_on_after_sentinel_has_replaced_the_master(tmp_path):
    master, taken, stopping = Redis(tmp_path / "master"), [], threading.Event()
    with master, closing(Client.from_url(master.url)) as first:
        first.config_set("repl-diskless-sync-delay", 0)
        with Replica(tmp_path / "replica", master) as replica:
            eventually(lambda: first.info().get("slave0", {}).get("state") == "online")
            with (
                Sentinel(tmp_path / "sentinel", master) as sentinel,
                closing(Client.from_url(sentinel.url)) as watch,
            ):
                hosts = f"127.0.0.1:{loopback.pick_port()},127.0.0.1:{sentinel.port()}"
                url = f"redis+sentinel://:{master.secret()}@{hosts}/0?master_name=ward"
                assert "sentinel_password" in broker.problem(url)
                url += f"&sentinel_password={sentinel.secret()}"
                assert "sent, taken and acknowledged" in rights.try_broker(url)
                runner, intake = broker.CeleryRunner(url), SimpleNamespace(take_all=taken.extend)
                threading.Thread(target=consume, args=(url, intake, stopping), daemon=True).start()
                runner.send("ingest", "before")
                eventually(lambda: waiting(replica) == 1 and watch.sentinel_slaves("ward"))
                master.kill()
                eventually(lambda: watch.sentinel_master("ward")["port"] == replica.port())
                # The sweeper sends a task again in the same way.
                eventually(lambda: runner.send("ingest", "after") or waiting(replica) > 1)
                with Celery(broker=replica.url) as sender:
                    sender.send_task(TASK, [{"id": "EHR-17"}])
                eventually(lambda: taken)
                stopping.set()
    assert taken[0][1] == {"id": "EHR-17"}


def test_a_connection_to_a_demoted_master_is_given_up(redis):
    runner = broker.CeleryRunner(redis.url.replace("/0", "/7"))
    with closing(Client.from_url(redis.url)) as client:

        def connections():
            return {each["id"] for each in client.client_list() if each["db"] == "7"}

        runner.send("ingest", "before")
        before = connections()
        client.replicaof("127.0.0.1", loopback.pick_port())
        try:
            assert broker.problem(redis.url) == "The broker is a replica, and takes no writes."
            runner.send("ingest", "refused")
        finally:
            client.replicaof("NO", "ONE")
        runner.send("ingest", "after")
        eventually(lambda: before.isdisjoint(connections()), 10)
    with closing(Client.from_url(redis.url.replace("/0", "/7"))) as client:
        assert client.llen(broker.queue_name("ingest")) == 2
        client.flushdb()


def test_an_operation_says_that_no_worker_runs_or_that_the_broker_refuses(redis, tmp_path, monkeypatch):
    monkeypatch.setattr(delays, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(doctor, "LONGEST_WAIT_SECONDS", 0)
    settings = Settings(home=tmp_path, broker_url=redis.url.replace("/0", "/8"))
    with closing(Embedded(settings)) as embedded, closing(Client.from_url(settings.broker_url)) as client:
        address, token = embedded.host(settings, "127.0.0.1:0")
        with Snowsift(address, token=token) as snowsift:
            operation = start_put(snowsift, snowsift.create_corpus("claims"), "a.txt", "A fall.")

            def status():
                return OperationMetadata.FromString(snowsift.poll(operation).metadata.value).status_message

            eventually(lambda: "No worker is at work on the queue ingest" in status())
            held_up = next(result for result in doctor.examine(settings) if result.check == "jobs")
            assert not held_up.ok and "holds up 1 job: No worker" in held_up.found
            client.config_set("maxmemory", 1)
            try:
                eventually(lambda: status() == "The broker is out of memory.")
            finally:
                client.config_set("maxmemory", 0)
                client.flushdb()


@pytest.mark.parametrize("command", ["lpush", "brpop", "zadd", "evalsha"])
def test_doctor_names_the_command_that_the_user_may_not_run(redis, command):
    with closing(Client.from_url(redis.url)) as client:
        client.execute_command(
            "ACL", "SETUSER", "ward", "reset", "on", ">p", "~*", "&*", "+@all", f"-{command}"
        )
        with pytest.raises(FailedPrecondition, match=f"run the '{command}' command"):
            rights.try_broker(f"redis://ward:p@127.0.0.1:{redis.port()}/0")
        assert not client.keys("*doctor*")


@pytest.mark.parametrize(
    "url", ["sentinel://:hunter2@127.0.0.1:1/0", "redis+sentinel://:hunter2@127.0.0.1:1/0"]
)
def test_another_form_of_a_sentinels_url_is_refused_with_the_right_one(url):
    with pytest.raises(InvalidArgument, match="master_name=NAME"):
        broker.CeleryRunner(url)
